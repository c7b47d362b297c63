package search

import (
	"unicode"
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
