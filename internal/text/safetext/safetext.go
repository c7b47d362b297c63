// Package safetext makes text that came from messages, captures and file names
// safe to show to a person.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal returns s as one line that cannot move the cursor, change colours,
// reorder or hide text. Control and invisible characters and invalid UTF-8 are
// spelled out, as <U+001B> and <0xFF>. Backslash escapes would be mistaken for
// part of a queue path. Text that needs no change is returned without copying.
func Terminal(s string) string { return spellOut(s, false) }

// Lines is Terminal for text of several lines. It keeps tabs and line feeds,
// and turns CR LF into LF.
func Lines(s string) string { return spellOut(s, true) }

func spellOut(s string, keepLines bool) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		c := s[i]
		if ' ' <= c && c <= '~' || keepLines && (c == '\n' || c == '\t') {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if !invalid && !Hidden(r) {
			i += size
			continue
		}
		out.WriteString(s[copied:i])
		switch {
		case invalid:
			fmt.Fprintf(&out, "<0x%02X>", c)
		case keepLines && strings.HasPrefix(s[i:], "\r\n"):
		default:
			fmt.Fprintf(&out, "<U+%04X>", r)
		}
		i += size
		copied = i
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// Hidden reports whether r acts on a display, or is invisible on it: controls,
// direction overrides, zero-width characters and line separators.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7F
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}
