package reports

import (
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// width is the number of terminal columns that safe text takes.
func width(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return i + twwidth.WidthNoCache(s[i:])
		}
	}
	return len(s)
}

// nextPiece returns the start of s up to a place where a line may end without
// changing what s seems to say: after a space or, if paths may be broken, after
// a slash. A host is never split, so 192.0.2.15 cannot be read as 192.0.2.1.
func nextPiece(s string, breakPaths bool) string {
	separators := " "
	if breakPaths {
		separators = ` \/`
	}
	end := strings.IndexAny(s, separators)
	if end < 0 {
		return s
	}
	for end < len(s) && strings.IndexByte(separators, s[end]) >= 0 {
		end++
	}
	return s[:end]
}

// narrowest is the least width to which s wraps without a forced break.
func narrowest(s string) (least int) {
	for s != "" {
		piece := nextPiece(s, true)
		least = max(least, width(strings.TrimRight(piece, " ")))
		s = s[len(piece):]
	}
	return least
}

// wrap breaks safe text into lines of at most limit columns. A word that fits
// a line stays whole. A break that had to be forced ends in mark.
func wrap(s string, limit int, mark string) []string {
	if limit <= 0 || width(s) <= limit {
		return []string{s}
	}
	w := wrapper{limit: limit, mark: mark}
	w.add(s, false)
	return append(w.lines, strings.TrimRight(w.line, " "))
}

type wrapper struct {
	limit int
	mark  string
	lines []string
	line  string
	used  int
}

func (w *wrapper) add(s string, breakPaths bool) {
	for s != "" {
		piece := nextPiece(s, breakPaths)
		s = s[len(piece):]
		switch needed := width(strings.TrimRight(piece, " ")); {
		case needed <= w.limit:
			if w.used+needed > w.limit {
				w.endLine("")
			}
			w.line, w.used = w.line+piece, w.used+width(piece)
		case !breakPaths:
			w.add(piece, true)
		default:
			w.force(piece)
		}
	}
}

func (w *wrapper) force(piece string) {
	if w.used > 0 {
		w.endLine("")
	}
	room := w.limit - width(w.mark)
	start := 0
	for i, r := range strings.TrimRight(piece, " ") {
		needed := width(string(r))
		if w.used > 0 && w.used+needed > room {
			w.line, start = piece[start:i], i
			w.endLine(w.mark)
		}
		w.used += needed
	}
	w.line, w.used = piece[start:], width(piece[start:])
}

func (w *wrapper) endLine(mark string) {
	w.lines = append(w.lines, strings.TrimRight(w.line, " ")+mark)
	w.line, w.used = "", 0
}
