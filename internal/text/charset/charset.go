// Package charset tells UTF-16 from UTF-8 and converts between them, and finds the code page that XML declares.
package charset

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Encoding is the character encoding of a text.
type Encoding uint8

// The encodings that .NET and Windows tools write.
const (
	UTF8 Encoding = iota
	UTF16LE
	UTF16BE
)

// sampleSize is how many bytes Detect looks at.
const sampleSize = 512

// Detect tells the encoding from the start of a text. Any two bytes spell some
// character in UTF-16, so it takes a byte-order mark, a fair share of ASCII
// characters, or a first character that is ASCII.
func Detect(start []byte) Encoding {
	start = start[:min(len(start), sampleSize)]
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return UTF16LE
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		return UTF16BE
	case len(start) < 2, bytes.IndexByte(start, 0) < 0:
		return UTF8
	}
	var little, big int
	for rest := start; len(rest) >= 2; rest = rest[2:] {
		if isASCII(UTF16LE.unit(rest)) {
			little++
		} else if isASCII(UTF16BE.unit(rest)) {
			big++
		}
	}
	switch enough := max(len(start)/8, 2); {
	case big >= enough && big > little:
		return UTF16BE
	case little >= enough, isASCII(UTF16LE.unit(start)):
		return UTF16LE
	case isASCII(UTF16BE.unit(start)):
		return UTF16BE
	}
	return UTF8
}

func isASCII(character rune) bool { return character > 0 && character < utf8.RuneSelf }

// NotCharacter is what Decode returns for bytes that encode no character.
const NotCharacter rune = -1

// Decode returns the first character of text and its size, which is zero only for empty text.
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

// AppendDecoded appends data as UTF-8. Half a surrogate pair becomes U+FFFD,
// and a final odd byte is dropped.
func (e Encoding) AppendDecoded(out, data []byte) []byte {
	if e == UTF8 {
		return append(out, data...)
	}
	for len(data) >= 2 {
		r, size := e.unit(data), 2
		if utf16.IsSurrogate(r) {
			r, size = e.Decode(data)
		}
		out, data = utf8.AppendRune(out, r), data[size:]
	}
	return out
}

// AppendEncoded appends UTF-8 text in this encoding.
func (e Encoding) AppendEncoded(out, text []byte) []byte {
	if e == UTF8 {
		return append(out, text...)
	}
	var units [2]uint16
	for _, character := range string(text) {
		for _, unit := range utf16.AppendRune(units[:0], character) {
			if e == UTF16LE {
				out = append(out, byte(unit), byte(unit>>8))
			} else {
				out = append(out, byte(unit>>8), byte(unit))
			}
		}
	}
	return out
}

// Translate turns edits of decoded, the result of AppendDecoded, into edits of the original bytes.
func (e Encoding) Translate(decoded []byte, edits []splice.Edit) {
	if e == UTF8 {
		return
	}
	done, offset := 0, 0
	advance := func(to int) int {
		for _, character := range string(decoded[done:to]) {
			offset += 2 * utf16.RuneLen(character)
		}
		done = to
		return offset
	}
	for i, edit := range edits {
		edits[i] = splice.Edit{Start: advance(edit.Start), End: advance(edit.End), With: e.AppendEncoded(nil, edit.With)}
	}
}

func (e Encoding) unit(data []byte) rune {
	if e == UTF16LE {
		return rune(data[0]) | rune(data[1])<<8
	}
	return rune(data[0])<<8 | rune(data[1])
}
