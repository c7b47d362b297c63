package bodytext

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// Limits on the documents inside one body. What lies beyond makes it Opaque.
const (
	maxInnerDepth = 4
	maxInnerSize  = 64 << 20
	// innerCost is what a document counts for beside its bytes.
	innerCost = 256
)

// visitor is the state of one call of [Reader.Texts].
type visitor struct {
	visit       func(text []byte, storage bodypath.Storage) bool
	stopped     bool
	form        Form
	depth, size int
}

func (v *visitor) emit(text []byte, storage bodypath.Storage) {
	v.stopped = v.stopped || len(text) > 0 && !v.visit(text, storage)
}

// Texts visits all that a body holds beyond its own bytes, until visit returns false: each
// decoded value, the whole of it decompressed, converted or unescaped, and the same for each
// document inside it. A text that is stored AsBytes may be in any encoding, and the others are in UTF-8.
//
// It returns Opaque, CodePage or Foreign if that applies, as far as it has read.
func (r *Reader) Texts(body readable.Body, visit func(text []byte, storage bodypath.Storage) bool) Form {
	v := visitor{visit: visit}
	c := r.decoder.Open(body)
	if c.IsUnknown() {
		v.form = Foreign
	}
	r.emitContent(&v, c)
	return v.form
}

func (r *Reader) emitContent(v *visitor, c readable.Content) {
	if c.Fault != nil {
		v.form |= Opaque
	}
	if c.Kind == readable.Zip {
		for _, f := range c.Files {
			r.emitInner(v, f.Data)
		}
		return
	}
	// In a binary format only the values show where base64 begins and ends.
	byValue := !isText(c) && c.Kind != readable.Bytes
	var array []byte
	err := r.decoder.WalkFor(&r.once, c, func(value bodypath.Value) bool {
		if value.Storage == bodypath.AsBytes {
			array, _ = base64.StdEncoding.AppendDecode(array[:0], value.Text) // The walk wrote it.
			r.emitInner(v, array)
			return !v.stopped
		}
		v.emit(value.Text, value.Storage)
		if byValue && value.Nesting == 0 {
			r.emitUnescaped(v, value.Text)
			r.emitBase64(v, value.Text)
		}
		return !v.stopped
	})
	// Malformed text hides nothing once its escapes are resolved.
	if err != nil && byValue {
		v.form |= Opaque
	}
	switch {
	case v.stopped:
		return
	case c.Charset != "":
		v.emit(c.Data, bodypath.AsText)
	case c.Packed():
		v.emit(c.Data, bodypath.AsBytes)
	}
	if isText(c) && !utf8.Valid(c.Data) {
		// This is the likeliest guess.
		western, _ := charmap.Windows1252.NewDecoder().Bytes(c.Data) // Every byte has a character.
		v.form |= CodePage
		v.emit(western, bodypath.AsText)
		r.emitUnescaped(v, western)
	}
	r.emitUnescaped(v, c.Data)
	if !byValue || err != nil {
		r.emitBase64(v, c.Data)
	}
	if c.Kind == readable.Bytes && c.Fault == nil {
		r.emitUnknown(v, c.Data)
	}
	envelopes, attachments := r.decoder.Unpack(c)
	for _, attachment := range attachments {
		r.emitInner(v, attachment)
	}
	for _, envelope := range envelopes {
		v.emit(envelope, bodypath.AsBytes)
	}
}

// emitBase64 emits the documents in a text, whatever escapes surround or interrupt them.
func (r *Reader) emitBase64(v *visitor, text []byte) {
	if len(text) < minBase64 || v.stopped {
		return
	}
	for document := range r.base64.documents(r.unescape(text, escapeStarts, nil)) {
		r.emitInner(v, document)
		if v.stopped {
			return
		}
	}
}

// emitUnknown tries what applications do with bytes that have no format of their own.
func (r *Reader) emitUnknown(v *visitor, data []byte) {
	if len(data) == dotnet.GUIDSize {
		v.emit(dotnet.AppendGUID(nil, data), bodypath.AsBinary)
	}
	// Chance spells this signature too, and other fields follow the stream, so a fault here means nothing.
	if at := bytes.Index(data, []byte(readable.GzipSignature)); at > 0 {
		form := v.form
		r.emitInner(v, data[at:])
		v.form = form
	}
}

// emitInner emits bytes that lay inside a body, and then what they hold in turn.
func (r *Reader) emitInner(v *visitor, data []byte) {
	v.emit(data, bodypath.AsBytes)
	if v.stopped || len(data) < dotnet.GUIDSize {
		return
	}
	v.size += len(data) + innerCost
	if v.depth == maxInnerDepth || v.size > maxInnerSize {
		v.form |= Opaque
		return
	}
	if r.inner == nil {
		r.inner = new(Reader)
	}
	c := r.inner.decoder.Open(readable.Body{Data: data})
	if c.Kind == readable.Bytes && !readable.HasSignature(data) {
		c.Fault = nil // Among many keys and hashes, one begins like zlib.
	}
	if c.Packed() {
		v.size += len(c.Data)
	}
	for _, f := range c.Files {
		v.size += len(f.Data)
	}
	v.depth++
	r.inner.emitContent(v, c)
	v.depth--
}

// emitUnescaped covers what is no value: names, text outside a well-formed document, and text that was
// escaped again. It emits every layer, since what looks like an escape may be meant as it stands.
func (r *Reader) emitUnescaped(v *visitor, data []byte) {
	for _, order := range [...]string{`&\%`, `\&%`, `%&\`} {
		// Without an escape of its first kind, an order does the same as another.
		if !v.stopped && bytes.IndexByte(data, order[0]) >= 0 {
			r.unescape(data, order, func(text []byte) { v.emit(text, bodypath.AsText) })
		}
	}
}
