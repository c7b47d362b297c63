package search

import (
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// symbol stands for a character and, when case is ignored, its other cases.
// Zero stands for everything that is in no pattern.
type symbol = int32

// alphabet maps characters to symbols.
type alphabet []symbol

func newAlphabet(patterns []string, ignoreCase bool) alphabet {
	var a alphabet
	for _, pattern := range patterns {
		for _, r := range pattern {
			if a.symbol(r) != 0 {
				continue
			}
			for _, form := range cases(r, ignoreCase) {
				if int(form) >= len(a) {
					a = append(a, make(alphabet, int(form)+1-len(a))...)
				}
				a[form] = r + 1
			}
		}
	}
	return a
}

// cases returns r and the characters that match it.
func cases(r rune, ignoreCase bool) []rune {
	forms := []rune{r}
	if !ignoreCase {
		return forms
	}
	for form := unicode.SimpleFold(r); form != r; form = unicode.SimpleFold(form) {
		if (form < utf8.RuneSelf) == (r < utf8.RuneSelf) {
			forms = append(forms, form)
		}
	}
	return forms
}

func (a alphabet) symbol(r rune) symbol {
	if uint(r) < uint(len(a)) {
		return a[r]
	}
	return 0
}

// matchPrefix returns the size of the pattern at the start of text, or zero.
func (a alphabet) matchPrefix(text []byte, pattern string, encoding Encoding) int {
	at := 0
	for _, want := range pattern {
		r, size := encoding.Decode(text[at:])
		if a.symbol(r) != a[want] {
			return 0
		}
		at += size
	}
	return at
}

// NotCharacter is what Decode returns for bytes that encode no character.
const NotCharacter rune = -1

// Decode returns the first character of text and its size, which is zero only
// for empty text.
func (e Encoding) Decode(text []byte) (rune, int) {
	if e == UTF8 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size <= 1 {
			return NotCharacter, size
		}
		return r, size
	}
	if len(text) < 2 {
		return NotCharacter, len(text)
	}
	r := e.unit(text)
	if !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(text) >= 4 {
		if r = utf16.DecodeRune(r, e.unit(text[2:])); r != utf8.RuneError {
			return r, 4
		}
	}
	return NotCharacter, 2
}

func (e Encoding) unit(text []byte) rune {
	if e == UTF16LE {
		return rune(text[0]) | rune(text[1])<<8
	}
	return rune(text[0])<<8 | rune(text[1])
}

func (e Encoding) appendRune(text []byte, r rune) []byte {
	if e == UTF8 {
		return utf8.AppendRune(text, r)
	}
	var units [2]uint16
	for _, unit := range utf16.AppendRune(units[:0], r) {
		if e == UTF16LE {
			text = append(text, byte(unit), byte(unit>>8))
		} else {
			text = append(text, byte(unit>>8), byte(unit))
		}
	}
	return text
}
