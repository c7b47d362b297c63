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
// It returns Opaque or CodePage if that applies, as far as it has read.
func (r *Reader) Texts(body readable.Body, visit func(text []byte, storage bodypath.Storage) bool) Form {
	v := visitor{visit: visit}
	c := r.decoder.Open(body)
	if isUnknown(c) {
		v.form = Opaque
	}
	r.emitContent(&v, c)
	return v.form
}

func (r *Reader) emitContent(v *visitor, c readable.Content) {
	var array []byte
	err := r.decoder.Walk(c, func(value bodypath.Value) bool {
		if value.Storage == bodypath.AsBytes {
			array, _ = base64.StdEncoding.AppendDecode(array[:0], value.Text) // The walk wrote it.
			r.emitInner(v, array)
		} else {
			v.emit(value.Text, value.Storage)
		}
		return !v.stopped
	})
	// Malformed text hides nothing once its escapes are resolved.
	isText := c.Kind == readable.XML || c.Kind == readable.JSON || c.Kind == readable.PlainText
	if c.Fault != nil || err != nil && !isText && c.Kind != readable.Bytes {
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
	if isText && !utf8.Valid(c.Data) {
		// This is the likeliest guess.
		western, _ := charmap.Windows1252.NewDecoder().Bytes(c.Data) // Every byte has a character.
		v.form |= CodePage
		v.emit(western, bodypath.AsText)
		r.emitUnescaped(v, western)
	}
	r.emitUnescaped(v, c.Data)
	r.emitPacked(v, c)
}

// emitPacked emits what is neither a value of c nor spelled out in it.
func (r *Reader) emitPacked(v *visitor, c readable.Content) {
	if c.Kind == readable.Bytes {
		r.emitUnknown(v, c.Data)
	}
	envelopes, attachments := r.decoder.Unpack(c)
	for _, attachment := range attachments {
		r.emitInner(v, attachment)
	}
	for _, envelope := range envelopes {
		v.emit(envelope, bodypath.AsBytes)
	}
	for _, data := range append(envelopes, c.Data) {
		for decoded := range r.unpacker.base64Documents(data) {
			if r.emitInner(v, decoded); v.stopped {
				return
			}
		}
	}
}

// emitUnknown tries what applications do with bytes that have no format of their own.
func (r *Reader) emitUnknown(v *visitor, data []byte) {
	if len(data) == dotnet.GUIDSize {
		v.emit(dotnet.AppendGUID(nil, data), bodypath.AsBinary)
	}
	if isContainer(data) {
		v.form |= Opaque
	}
	// A body in no known format is counted as such. Only a gzip signature makes it worth decoding.
	if v.depth == 0 && !bytes.Contains(data, []byte(gzipSignature)) {
		return
	}
	if plain, whole := r.unpacker.decompress(data); len(plain) > 0 {
		if r.emitInner(v, plain); !whole {
			v.form |= Opaque
		}
	}
}

// emitInner emits bytes that lay inside a body, and then what they hold in turn.
func (r *Reader) emitInner(v *visitor, data []byte) {
	if v.emit(data, bodypath.AsBytes); v.stopped || len(data) < dotnet.GUIDSize {
		return
	}
	if v.size += len(data) + innerCost; v.depth == maxInnerDepth || v.size > maxInnerSize {
		v.form |= Opaque
		return
	}
	if r.inner == nil {
		r.inner = new(Reader)
	}
	c := r.inner.decoder.Open(readable.Body{Data: data})
	if c.Packed() {
		v.size += len(c.Data)
	}
	v.depth++
	r.inner.emitContent(v, c)
	v.depth--
}

// maxEscapeLayers allows for three documents inside each other, each with escapes of any kind.
const maxEscapeLayers = 3 * len(escapeStarts)

// emitUnescaped covers what is no value: names, text outside a well-formed document, and text that was
// escaped again. It emits every layer, since what looks like an escape may be meant as it stands.
func (r *Reader) emitUnescaped(v *visitor, data []byte) {
	for _, order := range [...]string{`&\%`, `\&%`, `%&\`} {
		text := data
		for layer := range maxEscapeLayers {
			marker := order[layer%len(order)]
			if bytes.IndexByte(text, marker) >= 0 && !v.stopped {
				if r.spare = appendUnescaped(r.spare[:0], text, marker); len(r.spare) != len(text) {
					text, r.text, r.spare = r.spare, r.spare, r.text
					v.emit(text, bodypath.AsText)
					continue
				}
			}
			if layer == 0 {
				break // Another order does the same.
			}
		}
	}
}
