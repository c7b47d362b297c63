package wcf

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Splicer changes the addresses of a body. The zero value is ready, and for a
// binary singleton it allocates only the result.
type Splicer struct {
	before, after Parser
	deflater      deflater

	wanted       [][]byte // parallel to the addresses of before
	replacements []replacement
	tableEdits   []tableEdit
	bodyEdits    []splice.Edit
	xmlEdits     []splice.Edit
	scratch      []byte
}

// replacement is the new text of one piece of a header.
type replacement struct {
	piece
	envelope int
	text     []byte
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
	case s.before.summary.Signed:
		return nil, errSigned
	case s.before.summary.Encrypted:
		return nil, errEncrypted
	case len(s.wanted[0]) > maxViaLength:
		return nil, errViaTooLong
	}
	if err := s.planEdits(); err != nil {
		return nil, err
	}
	result := splice.Apply(body, s.bodyEdits)
	if !s.readsBack(result) {
		return nil, errNotReproduced
	}
	if outgrows(s.before.envelopes, s.after.envelopes) {
		return nil, errOutgrows
	}
	return result, nil
}

func (s *Splicer) offer(move func(field string, old []byte) []byte) (changed bool) {
	s.wanted, s.scratch = s.wanted[:0], s.scratch[:0]
	for _, address := range s.before.summary.Addresses {
		wanted := address.Value
		if moved := move(address.Field, wanted); moved != nil && !bytes.Equal(moved, wanted) {
			wanted, changed = s.keep(append(s.scratch, moved...)), true
		}
		s.wanted = append(s.wanted, wanted)
	}
	return changed
}

// keep takes scratch with something appended, and returns what was appended.
func (s *Splicer) keep(grown []byte) []byte {
	added := grown[len(s.scratch):len(grown):len(grown)]
	s.scratch = grown
	return added
}

func (s *Splicer) planEdits() error {
	s.bodyEdits = s.bodyEdits[:0]
	if via := s.wanted[0]; !bytes.Equal(via, s.before.via) {
		place := s.before.viaPlace
		s.bodyEdits = append(s.bodyEdits, splice.Edit{Start: place.start, End: place.end, With: s.keep(appendSized(s.scratch, via))})
	}
	s.planReplacements()
	s.planTableEdits()
	replacements, tableEdits := s.replacements, s.tableEdits
	for index := range s.before.envelopes {
		var r, t int
		for r < len(replacements) && replacements[r].envelope == index {
			r++
		}
		for t < len(tableEdits) && tableEdits[t].envelope == index {
			t++
		}
		if r+t > 0 {
			if err := s.planEnvelope(&s.before.envelopes[index], tableEdits[:t], replacements[:r]); err != nil {
				return err
			}
		}
		replacements, tableEdits = replacements[r:], tableEdits[t:]
	}
	return nil
}

func (s *Splicer) planReplacements() {
	s.replacements = s.replacements[:0]
	for i := range s.before.values {
		value, wanted := &s.before.values[i], s.wanted[i+1]
		if bytes.Equal(wanted, value.address.of(value.text)) {
			continue
		}
		padded := append(append(s.scratch, value.text[:value.address.start]...), wanted...)
		padded = s.keep(append(padded, value.text[value.address.end:]...))
		ends := s.before.pieceEnds[value.pieces.start:value.pieces.end]
		splice.Spread(value.text, padded, ends, func(piece int, text []byte) {
			s.replacements = append(s.replacements,
				replacement{piece: s.before.pieces[value.pieces.start+piece], envelope: value.envelope, text: text})
		})
	}
}

// planEnvelope works outwards: the XML, its string table, compression and the envelope's size.
func (s *Splicer) planEnvelope(e *envelope, tableEdits []tableEdit, replacements []replacement) error {
	if e.checked {
		return errMIMEChecked
	}
	edits := s.appendTableEdits(s.xmlEdits[:0], e, tableEdits)
	first := len(edits)
	for _, r := range replacements {
		edits = append(edits, splice.Edit{Start: r.place.start, End: r.place.end, With: s.keep(r.appendEncoded(s.scratch))})
	}
	e.encoding.Translate(e.xml, edits[first:])
	shift(edits[first:], e.start)
	s.xmlEdits = edits

	if s.before.compression != compressionNone {
		stored, err := s.deflater.compress(s.before.compression, splice.Apply(e.plain, edits))
		if s.before.session {
			stored = appendSized(nil, stored)
		}
		s.bodyEdits = append(s.bodyEdits, splice.Edit{Start: e.place.start, End: e.place.end, With: stored})
		return err
	}
	start := e.place.end - len(e.plain)
	if growth := splice.Growth(edits); s.before.session && growth != 0 {
		s.bodyEdits = append(s.bodyEdits, splice.Edit{Start: e.place.start, End: start, With: s.keep(appendSize(s.scratch, len(e.plain)+growth))})
	}
	shift(edits, start)
	s.bodyEdits = append(s.bodyEdits, edits...)
	return nil
}

func shift(edits []splice.Edit, by int) {
	for i := range edits {
		edits[i].Start += by
		edits[i].End += by
	}
}

// appendEncoded writes the piece with its new text. A binary record keeps its
// character encoding, and gets the narrowest length field, as WCF would give it.
func (r *replacement) appendEncoded(out []byte) []byte {
	if r.record == 0 {
		return xmlscan.AppendReplacement(out, r.token, r.text)
	}
	kind, data := chars8Text, r.text
	if r.record.isUnicode() {
		kind, data = unicodeChars8Text, charset.UTF16LE.AppendEncoded(nil, r.text)
	}
	for kind.lengthWidth() < 4 && len(data) >= 1<<(8*kind.lengthWidth()) {
		kind += chars16Text - chars8Text
	}
	out = append(out, byte(kind|r.record&withEndElement))
	for i := range kind.lengthWidth() {
		out = append(out, byte(len(data)>>(8*i)))
	}
	return append(out, data...)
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
