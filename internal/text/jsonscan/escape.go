package jsonscan

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape decodes the escape that begins text, which has at least two bytes.
func Unescape(text []byte) (character rune, length int) {
	const unitLength = len(`\u0000`)
	unit := func(text []byte) (rune, bool) {
		if len(text) < unitLength || text[0] != '\\' || text[1] != 'u' {
			return 0, false
		}
		code, err := strconv.ParseUint(string(text[2:unitLength]), 16, 16)
		return rune(code), err == nil
	}
	if first, ok := unit(text); ok {
		second, _ := unit(text[unitLength:])
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unitLength
		}
		return first, unitLength
	}
	if letter := bytes.IndexByte([]byte("bfnrt"), text[1]); letter >= 0 {
		return rune("\b\f\n\r\t"[letter]), 2
	}
	if bytes.IndexByte([]byte(`"\/'`), text[1]) < 0 {
		return '\\', 1 // No escape, as in C:\Data in JSON that was built by hand.
	}
	return rune(text[1]), 2
}

// AppendEscaped appends text as it stands between a string's quotes.
func AppendEscaped(out, text []byte) []byte {
	for _, c := range text {
		switch {
		case c == '"', c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return out
}
