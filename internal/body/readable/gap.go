package readable

import (
	"bytes"
	"errors"
	"regexp"
	"sync"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// explain makes the fault of a document a [bodypath.GapError] if nothing of the document is missing or overwritten.
func (w *documentWalker) explain(kind Kind, doc []byte, fault error) error {
	if fault == nil {
		return nil
	}
	var unread []byte
	doc = bytes.TrimSpace(trimMark(doc))
	if kind == JSON {
		unread = w.unreadJSON(doc)
	} else {
		unread = w.unreadXML(withoutDoctype(doc))
	}
	if len(unread) == 0 || !isCleanText(unread) {
		return fault
	}
	return &bodypath.GapError{Err: fault, Unread: unread}
}

// unreadJSON begins at the last key, since a stray quote ends its value early.
func (w *documentWalker) unreadJSON(doc []byte) []byte {
	from := 0
	w.json.Reset(doc)
	for kind := w.json.Next(); kind != jsonscan.Done; kind = w.json.Next() {
		if kind == jsonscan.Key {
			from = w.json.Start
		}
	}
	closed := bytes.Count(doc, []byte("{")) == bytes.Count(doc, []byte("}")) && bytes.Count(doc, []byte("[")) == bytes.Count(doc, []byte("]"))
	if !closed || !errors.Is(w.json.Err, jsonscan.ErrMalformed) {
		return nil
	}
	return doc[from:]
}

var firstTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([\pL_][^\s/>]*)`) })

func (w *documentWalker) unreadXML(doc []byte) []byte {
	root := firstTag().FindSubmatch(doc)
	if root == nil || !bytes.HasSuffix(doc, []byte("</"+string(root[1])+">")) {
		return nil
	}
	from := 0
	_ = w.xml.WalkText(doc, &bodypath.Trail{Visit: func(bodypath.Value) bool { // The caller has the fault.
		from = w.xml.TextOffset()
		return true
	}})
	return doc[from:]
}
