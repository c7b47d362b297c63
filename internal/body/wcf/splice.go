package wcf

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Splicer changes the addresses of a body. The zero value is ready, and for a
// binary singleton it allocates only the result.
type Splicer struct {
	before, after Parser
	rewrapper
	wanted [][]byte // parallel to the addresses of before
}

// Splice offers each address of a body to move, which returns the new address,
// or nil to leave it. The address that move receives is valid during the call.
//
// The result is a new slice in which only those addresses and the lengths that
// cover them differ; it is nil if nothing changed. An error is a refusal, and
// its text is one of a few fixed reasons. A body is refused only if move changed
// an address, or if it cannot be read far enough to find them all.
func (s *Splicer) Splice(body []byte, move func(field string, old []byte) []byte) ([]byte, error) {
	s.before.intact, s.after.intact = false, false
	return s.splice(body, move)
}

// SpliceIntact is Splice for a body that a [Parser] has found neither undecodable
// nor encrypted. It is quicker, since it copies the payload without reading it again.
func (s *Splicer) SpliceIntact(body []byte, move func(field string, old []byte) []byte) ([]byte, error) {
	s.before.intact, s.after.intact = true, true
	return s.splice(body, move)
}

func (s *Splicer) splice(body []byte, move func(field string, old []byte) []byte) ([]byte, error) {
	parseErr := s.before.parse(body)
	changed := s.offer(move)
	switch {
	case parseErr != nil && (changed || !s.before.sawEveryAddress()):
		return nil, parseErr
	case !changed:
		return nil, nil
	case s.before.summary.protection() != nil:
		return nil, s.before.summary.protection()
	case len(s.wanted[0]) > maxViaLength:
		return nil, errViaTooLong
	}
	s.planReplacements()
	if err := s.rewrap(&s.before.unwrapper); err != nil {
		return nil, err
	}
	result := splice.Apply(body, s.bodyEdits)
	if !s.readsBack(result) {
		return nil, errNotReproduced
	}
	return result, nil
}

func (s *Splicer) offer(move func(field string, old []byte) []byte) (changed bool) {
	s.reset()
	s.wanted = s.wanted[:0]
	for _, address := range s.before.summary.Addresses {
		wanted := address.Value
		if moved := move(address.Field, wanted); moved != nil && !bytes.Equal(moved, wanted) {
			wanted, changed = s.keep(append(s.scratch, moved...)), true
		}
		s.wanted = append(s.wanted, wanted)
	}
	return changed
}

func (s *Splicer) planReplacements() {
	if via := s.wanted[0]; !bytes.Equal(via, s.before.via) {
		place := s.before.viaPlace
		s.bodyEdits = append(s.bodyEdits, splice.Edit{Start: place.start, End: place.end, With: s.keep(appendSized(s.scratch, via))})
	}
	for i := range s.before.values {
		value, wanted := &s.before.values[i], s.wanted[i+1]
		if bytes.Equal(wanted, value.address.of(value.text)) {
			continue
		}
		padded := append(append(s.scratch, value.text[:value.address.start]...), wanted...)
		padded = s.keep(append(padded, value.text[value.address.end:]...))
		ends := s.before.pieceEnds[value.pieces.start:value.pieces.end]
		if len(ends) == 1 {
			s.replacePiece(value, 0, padded)
			continue
		}
		splice.Divide([]splice.Edit{splice.Between(value.text, padded)}, ends, func(i int, edits []splice.Edit) {
			s.replacePiece(value, i, splice.Apply(splice.Piece(value.text, ends, i), edits))
		})
	}
}

func (s *Splicer) replacePiece(value *headerValue, i int, text []byte) {
	p, spelled := s.before.pieces[value.pieces.start+i], s.scratch
	switch {
	case p.record != 0:
		spelled = appendChars(spelled, p.record, text)
	case p.token == xmlscan.CDATA:
		spelled = xmlscan.Escaper{}.AppendCDATA(spelled, text)
	default:
		spelled = xmlscan.Escaper{}.Append(spelled, text)
	}
	edit := splice.Edit{Start: p.place.start, End: p.place.end, With: s.keep(spelled)}
	s.replacements = append(s.replacements, replacement{edit, value.envelope, int(p.entry), text})
}

// readsBack parses the result afresh, so that no mistake in the edits can reach a queue.
func (s *Splicer) readsBack(result []byte) bool {
	before, after := &s.before, &s.after
	return after.parse(result) == nil &&
		len(after.envelopes) == len(before.envelopes) &&
		bytes.Equal(after.summary.Action, before.summary.Action) &&
		slices.EqualFunc(after.summary.Addresses, s.wanted, func(got Address, wanted []byte) bool {
			return bytes.Equal(got.Value, wanted)
		})
}
