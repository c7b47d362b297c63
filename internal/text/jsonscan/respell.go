package jsonscan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Speller writes new text into the strings of one document, with the escapes that the document uses.
type Speller struct {
	Doc []byte
	// Holds, if set, says whether the document's encoding has a character beyond ASCII.
	Holds func(rune) bool

	// habits holds the document's escapes, by the character that they stand for.
	habits map[rune]string
	// unit is the format of a \u escape, and onlyASCII says that the document spells every other character so.
	unit      string
	onlyASCII bool
}

// Respell turns edits of what a string stands for into edits of the document. start and end take in its quotes.
func (s *Speller) Respell(start, end int, edits []splice.Edit) []splice.Edit {
	splice.ThroughEscapes(s.Doc[start+1:end-1], edits, '\\', func(text []byte) (plainSize, size int) {
		if len(text) == 1 {
			return 1, 1
		}
		character, size := Unescape(text)
		return len(string(character)), size
	})
	for i, e := range edits {
		edits[i].With = s.spell(e.With, rune(s.Doc[start]))
	}
	return splice.Shift(edits, start+1)
}

func (s *Speller) spell(text []byte, quote rune) []byte {
	isPlain := func(r rune) bool {
		return r == ' ' || r == '.' || r == '-' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z'
	}
	var out []byte
	for _, r := range string(text) {
		if isPlain(r) {
			out = append(out, byte(r))
		} else {
			out = append(out, s.spelling(r, quote)...)
		}
	}
	return out
}

func (s *Speller) spelling(r, quote rune) string {
	if s.habits == nil {
		s.learn()
	}
	habit := s.habits[r]
	switch short := strings.IndexRune("\b\f\n\r\t", r); {
	case r == quote, r == '\\':
		return cmp.Or(habit, `\`+string(r))
	case habit != "" && r != '"':
		return habit
	case short >= 0:
		return `\` + "bfnrt"[short:short+1]
	case r >= ' ' && r < utf8.RuneSelf, r >= utf8.RuneSelf && !s.onlyASCII && (s.Holds == nil || s.Holds(r)):
		return string(r)
	}
	escape := ""
	for _, unit := range utf16.AppendRune(nil, r) {
		escape += fmt.Sprintf(s.unit, unit)
	}
	return escape
}

func (s *Speller) learn() {
	s.habits, s.unit = map[rune]string{}, `\u%04x`
	var plain [utf8.RuneSelf]bool
	var plainBeyondASCII bool
	for rest := s.Doc; len(rest) > 1; {
		size := 1
		switch c := rest[0]; {
		case c >= utf8.RuneSelf:
			plainBeyondASCII = true
		case c != '\\':
			plain[c] = true
		default:
			var character rune
			character, size = Unescape(rest)
			if size > 1 {
				s.habits[character] = string(rest[:size])
			}
			if bytes.ContainsAny(rest[:size], "ABCDEF") {
				s.unit = `\u%04X`
			}
			s.onlyASCII = s.onlyASCII || character >= utf8.RuneSelf
		}
		rest = rest[size:]
	}
	s.onlyASCII = s.onlyASCII && !plainBeyondASCII
	// An escape is no habit if the character also stands for itself, as a slash does beside "\/Date(0)\/".
	for c := ' '; c < utf8.RuneSelf; c++ {
		if plain[c] && c != '"' {
			delete(s.habits, c)
		}
	}
}

// SameType reports whether text is strict JSON for a value of the type that old has. Neither is a string.
func SameType(old, text []byte) bool {
	typeOf := func(value []byte) byte {
		switch first := value[0]; first {
		case '"', '[', '{', 'n', 't':
			return first
		case 'f':
			return 't'
		}
		return '0'
	}
	return json.Valid(text) && len(bytes.TrimSpace(text)) == len(text) && typeOf(old) == typeOf(text)
}
