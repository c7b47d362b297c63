package busheader

import (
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
func (f *Finder) readJSONValue(o *jsonObject) value {
	v, spelled := f.begin(), o.Value()
	if string(spelled) != "null" {
		v.spelling = spelling{start: o.offset + o.Start, end: o.offset + o.Start + len(spelled)}
	}
	if o.IsString() {
		f.key = jsonscan.AppendUnescaped(f.key[:0], spelled[1:len(spelled)-1])
		f.extend(&v, f.key)
	}
	return v
}

// listJSON lists the current member. A value that is not a string keeps its JSON spelling.
func (f *Finder) listJSON(o *jsonObject) {
	v := f.readJSONValue(o)
	if v.spelling.end > 0 && !o.IsString() {
		f.extend(&v, o.Value())
	}
	f.key = jsonscan.AppendUnescaped(f.key[:0], o.Key)
	f.list(f.key, v, 0, 0)
}
