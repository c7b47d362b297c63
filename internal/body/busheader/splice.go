package busheader

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Splicer changes the addresses that a Finder finds. The zero value is ready.
type Splicer struct {
	before, after Finder
	wanted        [][]byte // parallel to the places of before
	edits         []splice.Edit
}

// Splice offers each address to move, which returns the new address, or nil to
// leave it. The address that move receives is valid during the call.
//
// Each result is nil if it did not change, and otherwise a new slice in which
// only the addresses differ. An error is a refusal, and its text is one of a
// few fixed reasons.
func (s *Splicer) Splice(body, extension []byte, move func(field string, old []byte) []byte) (newBody, newExtension []byte, err error) {
	addresses, err := s.before.Find(body, extension)
	if err != nil {
		return nil, nil, err
	}
	s.wanted = s.wanted[:0]
	for _, wanted := range addresses {
		if moved := move(Field, wanted); moved != nil {
			wanted = bytes.Clone(moved)
		}
		s.wanted = append(s.wanted, wanted)
	}
	s.planEdits()
	if len(s.edits) == 0 {
		return nil, nil, nil
	}
	if s.before.inBody {
		newBody = splice.Apply(body, s.edits)
		body = newBody
	} else {
		if newExtension, err = s.before.editExtension(extension, s.edits); err != nil {
			return nil, nil, err
		}
		extension = newExtension
	}
	if got, err := s.after.Find(body, extension); err != nil || !slices.EqualFunc(got, s.wanted, bytes.Equal) {
		return nil, nil, errNotReproduced
	}
	return newBody, newExtension, nil
}

func (s *Splicer) planEdits() {
	s.edits = s.edits[:0]
	d, next := &s.before.document, 0
	for index, v := range d.values {
		var inValue []splice.Edit
		for ; next < len(d.places) && d.places[next].value == index; next++ {
			if p := d.places[next]; !bytes.Equal(d.text(p), s.wanted[next]) {
				inValue = append(inValue, splice.Edit{Start: p.start - v.start, End: p.end - v.start, With: s.wanted[next]})
			}
		}
		if len(inValue) == 0 {
			continue
		}
		text := d.characters[v.start:v.end]
		splice.Spread(text, splice.Apply(text, inValue), d.pieceEnds[v.firstPiece:v.endPiece], func(i int, text []byte) {
			s.edits = append(s.edits, d.pieces[v.firstPiece+i].replace(text))
		})
	}
}

func (p piece) replace(text []byte) splice.Edit {
	if p.token == jsonPiece {
		// The string may stand in single quotes.
		escaped := bytes.ReplaceAll(jsonscan.AppendEscaped(nil, text), []byte("'"), []byte(`\u0027`))
		return splice.Edit{Start: p.start, End: p.end, With: escaped}
	}
	return splice.Edit{Start: p.start, End: p.end, With: xmlscan.AppendReplacement(nil, p.token, text)}
}
