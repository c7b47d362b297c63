package wcf

import (
	"errors"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

type nodeKind uint8

const (
	nodeNone nodeKind = iota // the end of the document, or a failure
	nodeStart
	nodeEnd
	nodeText
	nodeComment
	nodeArray // a whole element repeated for each value in text.data
)

// node is the latest thing that a nodeReader read.
type node struct {
	qualifiedName
	attributes []attribute
	text       text
}

type qualifiedName struct{ prefix, local []byte }

// attribute includes namespace declarations, named as in text XML.
type attribute struct {
	qualifiedName
	value text
}

// text is a value as it is stored.
type text struct {
	record record       // in binary XML; 0 in text XML
	token  xmlscan.Kind // in text XML; StartTag for an attribute's value
	data   []byte
	place  span // of the whole record or token, or between an attribute's quotes
	entry  int  // in the string table, or noEntry
}

// nodeReader gives binary and text XML one shape.
type nodeReader interface {
	next() nodeKind
	// skip reads to the end of the element that is open.
	skip()
	failure() error
}

// textReader reads text XML.
type textReader struct {
	scanner xmlscan.Scanner
	doc     []byte
	node    *node
}

func (r *textReader) reset(doc []byte, n *node) {
	r.scanner.Reset(doc)
	r.doc, r.node = doc, n
}

func (r *textReader) next() nodeKind {
	s, n := &r.scanner, r.node
	token := s.Next()
	switch token {
	case xmlscan.Done:
		return nodeNone
	case xmlscan.EndTag:
		return nodeEnd
	case xmlscan.StartTag:
		n.prefix, n.local = xmlscan.SplitName(s.Name)
		n.attributes = n.attributes[:0]
		for _, a := range s.Attributes {
			prefix, local := xmlscan.SplitName(a.Name)
			value := text{token: token, data: a.Value, place: span{a.Start, a.Start + len(a.Value)}}
			n.attributes = append(n.attributes, attribute{qualifiedName{prefix, local}, value})
		}
		return nodeStart
	}
	n.text = text{token: token, data: s.Text, place: span{s.Start, s.End}, entry: noEntry}
	if token == xmlscan.Comment {
		return nodeComment
	}
	return nodeText
}

func (r *textReader) skip() { r.scanner.Skip() }

func (r *textReader) failure() error {
	switch err := r.scanner.Err; {
	case err == nil:
		return nil
	case errors.Is(err, xmlscan.ErrTruncated):
		return errTruncated
	case errors.Is(err, xmlscan.ErrLimit):
		return errTooDeep
	}
	return errTextXML
}
