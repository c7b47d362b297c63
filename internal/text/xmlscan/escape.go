package xmlscan

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Escaper writes new text for one value. It escapes what .NET's writers do, unless the old text shows another habit.
type Escaper struct {
	// Quote is that of an attribute's value, and 0 for the text of an element.
	Quote byte
	// Old is the value as the document spells it.
	Old []byte
	// Holds, if set, says whether the document's encoding has a character beyond ASCII.
	Holds func(rune) bool
}

// CanHold reports whether text has only characters that XML 1.0 allows.
func CanHold(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' && !IsSpace(byte(r)) || r == 0xFFFE || r == 0xFFFF })
}

// Append appends text with its escapes.
func (e Escaper) Append(out, text []byte) []byte {
	if bytes.IndexByte(e.Old, '&') < 0 && !bytes.ContainsFunc(text, func(r rune) bool { return e.escape(r) != "" }) {
		return append(out, text...)
	}
	habits := e.habits()
	for _, r := range string(text) {
		if escape := cmp.Or(habits[r], e.escape(r)); escape != "" {
			out = append(out, escape...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// habits returns the references in the old text, by the character that they stand for.
func (e Escaper) habits() map[rune]string {
	habits := map[rune]string{}
	for at, c := range e.Old {
		if c != '&' {
			continue
		}
		if character, length := DecodeReference(e.Old[at:]); length > 0 {
			habits[character] = string(e.Old[at : at+length])
		}
	}
	return habits
}

// escape returns "" for a character that stands for itself.
func (e Escaper) escape(r rune) string {
	switch {
	case r == '&':
		return "&amp;"
	case r == '<':
		return "&lt;"
	case r == '>':
		return "&gt;"
	case r == '"' && e.Quote == '"':
		return "&quot;"
	case r == '\'' && e.Quote == '\'':
		return "&apos;"
	// A reader turns a plain carriage return into a line feed, and white space in an attribute into a space.
	case r == '\r', r < ' ' && e.Quote != 0, r >= utf8.RuneSelf && e.Holds != nil && !e.Holds(r):
		return fmt.Sprintf("&#x%X;", r)
	}
	return ""
}

// AppendCDATA appends text as a CDATA section, which it interrupts for what a section cannot hold.
func (e Escaper) AppendCDATA(out, text []byte) []byte {
	out = append(out, cdataOpen...)
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == '>' && bytes.HasSuffix(text[:at], []byte("]]")) || r >= utf8.RuneSelf && e.escape(r) != "" {
			out = append(out, cdataClose+e.escape(r)+cdataOpen...)
		} else {
			out = append(out, text[at:at+size]...)
		}
		at += size
	}
	return append(out, cdataClose...)
}

// ThroughReferences turns edits of what an attribute's value stands for into edits of the value as it is spelled.
func ThroughReferences(value []byte, edits []splice.Edit) {
	splice.ThroughEscapes(value, edits, '&', func(text []byte) (plainSize, size int) {
		plain, size := appendReference(nil, text)
		return len(plain), size
	})
}
