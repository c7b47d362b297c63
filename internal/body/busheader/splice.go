package busheader

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Splicer changes the addresses that a Finder finds. The zero value is ready.
type Splicer struct {
	before, after Finder
	wanted        [][]byte // parallel to the places of before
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
	doc := body
	if !s.before.inBody {
		doc = s.before.plainExtension(extension)
	}
	edits, err := s.planEdits(doc)
	if len(edits) == 0 {
		return nil, nil, err
	}
	if s.before.inBody {
		newBody = splice.Apply(body, edits)
		body = newBody
	} else {
		if newExtension, err = s.before.editExtension(extension, edits); err != nil {
			return nil, nil, err
		}
		extension = newExtension
	}
	if got, err := s.after.Find(body, extension); err != nil || !slices.EqualFunc(got, s.wanted, bytes.Equal) {
		return nil, nil, errNotReproduced
	}
	return newBody, newExtension, nil
}

// planEdits returns the edits of doc, which is the part that holds the addresses.
func (s *Splicer) planEdits(doc []byte) (edits []splice.Edit, err error) {
	f := &s.before
	for i, p := range f.places {
		if bytes.Equal(f.text(p), s.wanted[i]) {
			continue
		}
		ofValue := splice.Shift([]splice.Edit{splice.Between(f.text(p), s.wanted[i])}, p.start-p.value.start)
		ofDoc, err := f.respell(doc, p.value.spelling, ofValue)
		if err != nil {
			return nil, err
		}
		edits = append(edits, ofDoc...)
	}
	return edits, nil
}
