package busheader

import (
	"bytes"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Limits on one message's routing headers. Beyond them the headers count as malformed.
const (
	maxValueLength = 64 << 10
	maxPieces      = 64 << 10
	maxAddresses   = 4096
	maxHeaders     = 64 << 10
)

// document holds the decoded values of routing headers and where their pieces lie.
type document struct {
	characters []byte
	values     []value
	pieces     []piece
	pieceEnds  []int // parallel to pieces: where each ends in its value's text
	places     []place
	overflowed bool
	// listing is set while headers are only listed, which needs no pieces and no limit on a value.
	listing bool
}

// value is the text of one header: characters[start:end], spelled by pieces[firstPiece:endPiece].
type value struct {
	start, end           int
	firstPiece, endPiece int
	spelling             spelling
}

// piece is a run of plain text or one escape.
type piece struct {
	start, end int
	token      xmlscan.Kind // jsonPiece in JSON
}

const jsonPiece = xmlscan.Done

// place locates an address in characters. A list has several in one value.
type place struct {
	value      int
	start, end int
}

func (d *document) reset() {
	*d = document{characters: d.characters[:0], values: d.values[:0], pieces: d.pieces[:0], pieceEnds: d.pieceEnds[:0], places: d.places[:0]}
}

func (d *document) text(p place) []byte { return d.characters[p.start:p.end:p.end] }

// begin starts a value, which extend fills.
func (d *document) begin() value {
	return value{start: len(d.characters), end: len(d.characters), firstPiece: len(d.pieces), endPiece: len(d.pieces)}
}

func (d *document) extend(v *value, p piece, text []byte) {
	if d.listing {
		d.characters = append(d.characters, text...)
		v.end = len(d.characters)
		return
	}
	if v.end-v.start+len(text) > maxValueLength || len(d.pieces) == maxPieces {
		d.overflowed = true
		return
	}
	d.characters, d.pieces = append(d.characters, text...), append(d.pieces, p)
	v.end, v.endPiece = len(d.characters), len(d.pieces)
	d.pieceEnds = append(d.pieceEnds, v.end-v.start)
}

// keep records those parts of a value that are addresses. A separator of 0 makes it one part.
func (d *document) keep(v value, separator byte, isAddress func([]byte) bool) {
	d.values = append(d.values, v)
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
			d.places = append(d.places, place{len(d.values) - 1, start + from, start + to})
		}
		start += len(part) + 1
	}
}

// readXMLValue reads the text of the open element, up to its end. It is empty if the element has children.
func (d *document) readXMLValue(s *xmlscan.Scanner) value {
	for v, start := d.begin(), s.Start; ; {
		switch token := s.Next(); token {
		case xmlscan.Literal, xmlscan.Reference, xmlscan.CDATA:
			d.extend(&v, piece{s.Start, s.End, token}, s.Text)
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
