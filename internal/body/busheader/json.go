package busheader

import (
	"bytes"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// jsonObject is the top-level object of a document, which may begin with a byte-order mark.
type jsonObject struct {
	jsonscan.Object
	// offset is where the object begins in the document.
	offset int
}

func newJSONObject(data []byte) jsonObject {
	object := trimStart(data)
	return jsonObject{jsonscan.Members(object), len(data) - len(object)}
}

// readJSONValue decodes the current member's value. It is empty unless that is a string.
func (d *document) readJSONValue(o *jsonObject) value {
	v := d.begin()
	if !o.IsString() {
		return v
	}
	at, rest := o.offset+o.Start+1, o.Value()[1:len(o.Value())-1]
	for len(rest) > 0 {
		text, length := rest, bytes.IndexByte(rest, '\\')
		var scratch [utf8.UTFMax]byte
		switch {
		case length < 0:
			length = len(text)
		case length > 0:
			text = text[:length]
		default:
			var character rune
			character, length = jsonscan.Unescape(text)
			text = utf8.AppendRune(scratch[:0], character)
		}
		d.extend(&v, piece{at, at + length, jsonPiece}, text)
		at, rest = at+length, rest[length:]
	}
	return v
}

// listJSON lists the current member. A value that is not a string keeps its JSON spelling.
func (f *Finder) listJSON(o *jsonObject) {
	v := f.readJSONValue(o)
	if string(o.Value()) != "null" {
		v.spelling = spelling{start: o.offset + o.Start, end: o.offset + o.Start + len(o.Value())}
		if !o.IsString() {
			f.extend(&v, piece{}, o.Value())
		}
	}
	f.key = jsonscan.AppendUnescaped(f.key[:0], o.Key)
	f.list(f.key, v, 0, 0)
}
