package xmlscan

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Encoding is the character encoding of a document.
type Encoding uint8

// The encodings that WCF writes.
const (
	UTF8 Encoding = iota
	UTF16LE
	UTF16BE
)

// DetectEncoding tells the encoding from a byte-order mark or, without one,
// from a first character that is ASCII.
func DetectEncoding(doc []byte) Encoding {
	switch {
	case len(doc) < 2:
		return UTF8
	case doc[0] == 0xFF && doc[1] == 0xFE, doc[0] != 0 && doc[1] == 0:
		return UTF16LE
	case doc[0] == 0xFE && doc[1] == 0xFF, doc[0] == 0 && doc[1] != 0:
		return UTF16BE
	}
	return UTF8
}

// AppendDecoded appends data as UTF-8. Half a surrogate pair becomes U+FFFD,
// and a final odd byte is dropped.
func (e Encoding) AppendDecoded(out, data []byte) []byte {
	if e == UTF8 {
		return append(out, data...)
	}
	for ; len(data) >= 2; data = data[2:] {
		character := e.unit(data)
		if utf16.IsSurrogate(character) && len(data) >= 4 {
			if pair := utf16.DecodeRune(character, e.unit(data[2:])); pair != utf8.RuneError {
				character, data = pair, data[2:]
			}
		}
		out = utf8.AppendRune(out, character)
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
