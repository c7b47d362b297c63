package busheader

import (
	"bytes"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Limits on one message's routing headers. Beyond them the headers count as malformed.
const (
	maxValueLength = 64 << 10
	maxAddresses   = 4096
	maxHeaders     = 64 << 10
)

// document holds the decoded values of routing headers, and where they are spelled.
type document struct {
	characters []byte
	places     []place
	overflowed bool
	// listing is set while headers are only listed, which needs no limit on a value.
	listing bool
}

// value is the text of one header: characters[start:end].
type value struct {
	start, end int
	spelling   spelling
}

// place locates an address in characters. A list has several in one value.
type place struct {
	value      value
	start, end int
}

func (d *document) reset() { *d = document{characters: d.characters[:0], places: d.places[:0]} }

func (d *document) text(p place) []byte { return d.characters[p.start:p.end:p.end] }

// begin starts a value, which extend fills.
func (d *document) begin() value { return value{start: len(d.characters), end: len(d.characters)} }

func (d *document) extend(v *value, text []byte) {
	if !d.listing && v.end-v.start+len(text) > maxValueLength {
		d.overflowed = true
		return
	}
	d.characters = append(d.characters, text...)
	v.end = len(d.characters)
}

// keep records those parts of a value that are addresses. A separator of 0 makes it one part.
func (d *document) keep(v value, separator byte, isAddress func([]byte) bool) {
	for start := v.start; start < v.end; {
		part := d.characters[start:v.end]
		if length := bytes.IndexByte(part, separator); separator != 0 && length >= 0 {
			part = part[:length]
		}
		if from, to := xmlscan.Trim(part); isAddress(part[from:to]) && utf8.Valid(part) {
			if len(d.places) == maxAddresses {
				d.overflowed = true
				return
			}
			d.places = append(d.places, place{v, start + from, start + to})
		}
		start += len(part) + 1
	}
}

// readXMLValue reads the text of the open element, up to its end. It is empty if the element has children.
func (d *document) readXMLValue(s *xmlscan.Scanner) value {
	for v, start := d.begin(), s.Start; ; {
		switch s.Next() {
		case xmlscan.Literal, xmlscan.Reference, xmlscan.CDATA:
			d.extend(&v, s.Text)
		case xmlscan.EndTag:
			v.spelling = spelling{start: start, end: s.End}
			return v
		case xmlscan.StartTag:
			s.Skip()
			s.Skip()
			return d.begin()
		case xmlscan.Done:
			return d.begin()
		}
	}
}

// nextChild reads up to the next child of the open element, and returns its
// local name. It returns nil at the element's end. The caller consumes the child.
func nextChild(s *xmlscan.Scanner) []byte {
	for {
		switch s.Next() {
		case xmlscan.StartTag:
			_, local := xmlscan.SplitName(s.Name)
			return local
		case xmlscan.EndTag, xmlscan.Done:
			return nil
		}
	}
}
