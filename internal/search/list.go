package search

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxListBytes leaves room for line ends and blank lines.
const maxListBytes = MaxPatternBytes + 1<<20

// ReadPatterns reads UTF-8 text with a pattern on each line. Lines may end in
// any of the three usual ways, and blank ones are left out. Padding is dropped:
// it is easy to paste and hard to see, and would quietly match nothing.
func ReadPatterns(r io.Reader) (patterns []string, err error) {
	text, err := io.ReadAll(io.LimitReader(r, maxListBytes+1))
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		line = strings.TrimFunc(line, isPadding)
		switch number++; {
		case strings.Contains(line, "\x00") || !utf8.ValidString(line) && len(text) <= maxListBytes:
			return nil, fmt.Errorf("line %d is not text in UTF-8 or UTF-16; save the list of patterns as UTF-8", number)
		case len(patterns) > MaxPatterns || len(text) > maxListBytes:
			return nil, errTooMany
		case line != "":
			patterns = append(patterns, line)
		}
	}
	if len(patterns) == 0 {
		return nil, errors.New("it holds no pattern; write one on each line")
	}
	return patterns, nil
}

// isPadding includes the byte-order marks of files that were joined together, and the zero-width spaces of web pages.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }
