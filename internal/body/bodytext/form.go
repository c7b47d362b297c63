// Package bodytext finds the text that a body holds but its bytes do not spell
// out: text that is escaped, compressed or in pieces, and binary numbers and GUIDs.
//
// [Reader.Texts] decodes all of that, and is slow. So a [Form] says what a body
// may hide, and a [Query] decodes only the bodies in which that could be one of
// its patterns. An archive keeps the forms of a block, and a filter of its ids, as an [Index].
package bodytext

import (
	"slices"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// Form is a set of ways in which a body hides text. The zero Form hides none.
type Form uint8

// The values are stored in archives.
const (
	// Typed bodies may hold numbers, dates and GUIDs in binary.
	Typed Form = 1 << iota
	// Dictionary bodies hold a value from binary XML's table of well-known strings.
	Dictionary
	// Escaped bodies hold an escape of XML, JSON or a URI.
	Escaped
	// Coded bodies may hide any text: they are compressed or in a code page, or hold text in pieces or another document.
	Coded
	// Opaque bodies cannot be decoded to their end.
	Opaque
	// CodePage bodies are text in which only ASCII is certain.
	CodePage
)

// Reader looks into one body at a time. The zero value is ready. It reuses its
// memory, so keep one for each goroutine.
type Reader struct {
	decoder     readable.Decoder
	surveyor    wcf.Surveyor
	unpacker    unpacker
	marks       bytemask.Mask
	text, spare []byte
	// inner reads the documents inside this Reader's body.
	inner *Reader
}

// Survey returns the form of a body. It decompresses nothing, so it does not
// know whether a Coded body is also Opaque: [Reader.Texts] tells.
func (r *Reader) Survey(body readable.Body) Form {
	form, _ := r.survey(body)
	return form
}

// survey also says whether the surveyor has seen the body's binary values, if it has any.
func (r *Reader) survey(body readable.Body) (form Form, seen bool) {
	if hasPrefix(body.Data, gzipSignature) {
		return Coded, false
	}
	var storage wcf.Storage
	var err error
	c := r.decoder.Open(body)
	switch c.Kind {
	case readable.WCF:
		storage, err = r.surveyor.Framed(c.Data)
	case readable.BinaryXML:
		storage, err = r.surveyor.Bare(c.Data)
	case readable.BinaryFormatter:
		storage.Binary, err = true, r.decoder.Walk(c, func(v bodypath.Value) bool {
			storage.Scattered = storage.Scattered || v.Storage == bodypath.AsBytes
			return true
		})
	case readable.XML, readable.JSON, readable.PlainText:
		if c.Charset != "" && c.Charset != "UTF-16" || !utf8.Valid(c.Data) {
			return Coded, false
		}
	case readable.Bytes:
		storage.Scattered = len(c.Data) == dotnet.GUIDSize
	case readable.Empty:
	default:
		return Coded, false
	}
	if isUnknown(c) {
		form = Opaque
	}
	if storage.Binary {
		form |= Typed
	}
	if storage.Dictionary {
		form |= Dictionary
	}
	if storage.Scattered || err != nil || r.unpacker.holdsBase64(c.Data) {
		form |= Coded
	}
	return form | r.markedForm(body.Data), c.Kind != readable.BinaryFormatter
}

// isUnknown also covers what only passes for text. Protocol Buffers and MessagePack do if they
// hold mostly strings, and they store numbers in binary. The first has control characters that no
// text protocol uses as separators, and the second begins with the mark of a map or an array.
func isUnknown(c readable.Content) bool {
	if c.Kind != readable.PlainText || c.Charset != "" {
		return c.Kind == readable.Bytes
	}
	isTag := func(b byte) bool { return b >= 0x04 && b <= 0x08 || b >= 0x0e && b <= 0x19 }
	return slices.ContainsFunc(c.Data, isTag) || len(c.Data) > 0 && c.Data[0] >= 0x80 && c.Data[0] <= 0x9f
}
