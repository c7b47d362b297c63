// Package bodytext finds the text that a body holds but its bytes do not spell
// out: text that is escaped, compressed or in pieces, and binary numbers and GUIDs.
//
// [Reader.Texts] decodes all of that, and is slow. So a [Form] says what a body
// may hide, and a [Query] decodes only the bodies in which that could be one of
// its patterns. An archive keeps the forms of a block, and a filter of its ids, as an [Index].
package bodytext

import (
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
	// Opaque bodies are damaged, or packed in a way that cannot be opened.
	Opaque
	// CodePage bodies are text in which only ASCII is certain.
	CodePage
	// Foreign bodies are in no known format.
	Foreign
)

// Reader looks into one body at a time. The zero value is ready. It reuses its
// memory, so keep one for each goroutine.
type Reader struct {
	decoder     readable.Decoder
	skimmer     wcf.Skimmer
	base64      base64Finder
	marks       bytemask.Mask
	text, spare []byte
	// once has no pattern, so that a shared .NET object is visited by one path only.
	once bodypath.Focus
	// inner reads the documents inside this Reader's body.
	inner *Reader
}

// FormOf returns the form of a body. It decodes little, so it does not
// know whether a Coded body is also Opaque: [Reader.Texts] tells.
func (r *Reader) FormOf(body readable.Body) Form {
	form, _ := r.classify(body)
	return form
}

// classify also says whether the skimmer has seen the body's binary values, if it has any.
// It has a shortcut only for the commonest bodies, and calls all others Coded.
func (r *Reader) classify(body readable.Body) (form Form, seen bool) {
	if hasPrefix(body.Data, readable.GzipSignature) {
		return Coded, false
	}
	var storage wcf.Storage
	var err error
	c := r.decoder.Open(body)
	switch {
	case c.Packed():
		return Coded, false
	case c.Kind == readable.WCF:
		storage, err = r.skimmer.Framed(c.Data)
	case c.Kind == readable.BinaryXML:
		storage, err = r.skimmer.Bare(c.Data)
	case c.Kind == readable.Bytes:
		storage.Scattered = len(c.Data) == dotnet.GUIDSize
	case c.Kind == readable.Empty:
	case !isText(c) || c.Charset != "" && c.Charset != "UTF-16" || !utf8.Valid(c.Data):
		return Coded, false
	}
	form = r.markedForm(body.Data)
	if c.IsUnknown() {
		form |= Foreign
	}
	if storage.Binary {
		form |= Typed
	}
	if storage.Dictionary {
		form |= Dictionary
	}
	if storage.Scattered || err != nil || r.holdsBase64(c.Data, form) {
		form |= Coded
	}
	return form, true
}

func (r *Reader) holdsBase64(data []byte, form Form) bool {
	return r.base64.holdsDocument(data) || form&Escaped != 0 && r.base64.holdsDocument(r.unescape(data, escapeStarts, nil))
}

func isText(c readable.Content) bool {
	return c.Kind == readable.XML || c.Kind == readable.JSON || c.Kind == readable.PlainText
}
