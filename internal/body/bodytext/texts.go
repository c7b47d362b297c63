package bodytext

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// Texts visits all that a body holds beyond its own bytes, until visit returns
// false: each decoded value, and then the whole of it decompressed, converted or
// unescaped. A text that is stored AsBytes may be in any encoding, and the others are in UTF-8.
//
// It returns Opaque or CodePage if that applies, as far as it has read.
func (r *Reader) Texts(body readable.Body, visit func(text []byte, storage bodypath.Storage) bool) (form Form) {
	more := true
	emit := func(text []byte, storage bodypath.Storage) bool {
		more = more && (len(text) == 0 || visit(text, storage))
		return more
	}
	c := r.decoder.Open(body)
	err := r.decoder.Walk(c, func(v bodypath.Value) bool {
		if v.Storage != bodypath.AsBytes {
			emit(v.Text, v.Storage)
		}
		if more && (v.Storage == bodypath.AsBytes || hasPrefix(v.Text, gzipInBase64)) {
			form |= r.emitBytes(v.Text, emit)
		}
		return more
	})
	isText := c.Kind == readable.XML || c.Kind == readable.JSON || c.Kind == readable.PlainText
	// Malformed text hides nothing once its escapes are resolved.
	if c.Fault != nil || err != nil && !isText {
		form |= Opaque
	}
	if !more {
		return form
	}
	if r.bytes = r.decoder.AppendInflated(r.bytes[:0], c); c.Charset != "" {
		emit(c.Data, bodypath.AsText)
	} else if emit(r.bytes, bodypath.AsBytes) && isText && !utf8.Valid(c.Data) {
		form |= CodePage
		emit(r.fromWesternCodePage(c.Data), bodypath.AsText)
	}
	r.emitUnescaped(c.Data, emit)
	return form
}

type emitter = func(text []byte, storage bodypath.Storage) (more bool)

// emitBytes emits a value that is written in base64, or what it decompresses to.
func (r *Reader) emitBytes(encoded []byte, emit emitter) Form {
	r.bytes, _ = base64.StdEncoding.AppendDecode(r.bytes[:0], encoded) // What comes before a fault still counts.
	if !hasPrefix(r.bytes, gzipSignature) {
		emit(r.bytes, bodypath.AsBytes)
		return 0
	}
	c := r.nested.Open(readable.Body{Data: r.bytes})
	emit(c.Data, bodypath.AsBytes)
	r.emitUnescaped(c.Data, emit)
	if c.Fault != nil {
		return Opaque
	}
	return 0
}

// maxEscapeLayers allows for three documents inside each other, in XML and JSON by turns.
const maxEscapeLayers = 6

// emitUnescaped covers what is no value: names, text outside a well-formed document, and text that was
// escaped again. It emits every layer, since what looks like an escape may be meant as it stands.
func (r *Reader) emitUnescaped(data []byte, emit emitter) {
	for _, markers := range [...]string{`&\`, `\&`} {
		text := data
		for layer := range maxEscapeLayers {
			marker := markers[layer%2]
			if bytes.IndexByte(text, marker) >= 0 {
				if r.spare = appendUnescaped(r.spare[:0], text, marker); len(r.spare) != len(text) {
					text, r.text, r.spare = r.spare, r.spare, r.text
					emit(text, bodypath.AsText)
					continue
				}
			}
			if layer == 0 {
				break // The other order does the same.
			}
		}
	}
}

// fromWesternCodePage makes the likeliest guess. The body still counts as CodePage.
func (r *Reader) fromWesternCodePage(data []byte) []byte {
	r.text = r.text[:0]
	for _, c := range data {
		r.text = utf8.AppendRune(r.text, charmap.Windows1252.DecodeByte(c))
	}
	return r.text
}
