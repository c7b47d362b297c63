package wcf

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// editing is what a Walker keeps in order to change the values that it visits.
type editing struct {
	// Editing must be set before a walk during which Replace is called.
	Editing bool
	// Holds, if set, says whether the encoding of text XML has a character beyond ASCII.
	Holds func(rune) bool

	rewrapper
	pieces       []text // of the pending value
	pieceEnds    []int
	inArray      bool
	declaredType []byte // by the open element's xsi:type
}

// Replace applies edits to the text of the value that is being visited. An error is a refusal.
func (w *Walker) Replace(edits []splice.Edit) error {
	value := splice.Apply(w.pending, edits)
	switch {
	case !dotnet.FitsType(string(w.declaredType), string(value)),
		w.declaredType == nil && w.storage == bodypath.AsText && !dotnet.KeepsForm(w.pending, value, false):
		return dotnet.ErrDoesNotFit
	case w.reader != nodeReader(&w.text):
		return w.replaceRecords(edits, value)
	case slices.ContainsFunc(edits, func(e splice.Edit) bool { return !xmlscan.CanHold(e.With) }):
		return errNotInXML
	case bytes.Contains(value, []byte("]]>")): // The edits may bring these together, which XML forbids unescaped.
		edits = []splice.Edit{{End: len(w.pending), With: value}}
	}
	w.replaceTokens(edits, value)
	return nil
}

// Edits returns what the calls of Replace make of the body or document that was walked last.
// They are valid until the next walk. An error is a refusal.
func (w *Walker) Edits() ([]splice.Edit, error) {
	if len(w.envelopes) > 0 {
		err := w.rewrap(&w.unwrapper)
		return w.bodyEdits, err
	}
	for _, r := range w.replacements {
		w.bodyEdits = append(w.bodyEdits, r.Edit)
	}
	return w.bodyEdits, nil
}

func (w *Walker) put(place span, with []byte) *replacement {
	edit := splice.Edit{Start: place.start, End: place.end, With: with}
	w.replacements = append(w.replacements, replacement{Edit: edit, envelope: len(w.envelopes) - 1, entry: noEntry})
	return &w.replacements[len(w.replacements)-1]
}

func (w *Walker) replaceTokens(edits []splice.Edit, value []byte) {
	escaper := xmlscan.Escaper{Holds: w.Holds}
	if len(w.pieces) == 0 {
		w.fillEmptyElement(escaper.Append(nil, value))
		return
	}
	doc := w.text.doc
	escaper.Old = doc[w.pieces[0].place.start:w.pieces[len(w.pieces)-1].place.end]
	splice.Divide(edits, w.pieceEnds, func(i int, edits []splice.Edit) {
		piece := &w.pieces[i]
		switch piece.token {
		case xmlscan.CDATA:
			w.put(piece.place, escaper.AppendCDATA(nil, splice.Apply(piece.data, edits)))
			return
		case xmlscan.Reference:
			w.put(piece.place, escaper.Append(nil, splice.Apply(splice.Piece(w.pending, w.pieceEnds, i), edits)))
			return
		case xmlscan.StartTag:
			escaper.Quote = doc[piece.place.end]
			xmlscan.ThroughReferences(piece.data, edits)
		}
		for _, e := range splice.Shift(edits, piece.place.start) {
			w.put(span{e.Start, e.End}, escaper.Append(nil, e.With))
		}
	})
}

// fillEmptyElement gives text to the element whose end has just been read.
func (w *Walker) fillEmptyElement(spelled []byte) {
	s := &w.text.scanner
	if isEndTag := w.text.doc[s.Start+1] == '/'; isEndTag {
		w.put(span{s.Start, s.Start}, spelled)
		return
	}
	w.put(span{s.End - len("/>"), s.End}, slices.Concat([]byte(">"), spelled, []byte("</"), s.Name, []byte(">")))
}

func (w *Walker) replaceRecords(edits []splice.Edit, value []byte) error {
	if len(w.pieces) == 0 {
		w.put(span{w.binary.at - 1, w.binary.at}, appendChars(nil, withEndElement, value))
		return nil
	}
	first, last := &w.pieces[0], &w.pieces[len(w.pieces)-1]
	whole, end := span{first.place.start, last.place.end}, last.record&withEndElement
	var records []byte
	fits := true
	switch {
	case w.inArray:
		records, fits = encodeValue(first.record, first.data, string(value))
	case w.storage == bodypath.AsBytes:
		records, fits = encodeBytes(value, end)
	case w.storage != bodypath.AsText:
		records, fits = encodeTyped(last, string(value))
	case len(value) == 0 && end != 0:
		records = []byte{byte(endElement)}
	case len(value) == 0:
		records = []byte{byte(emptyText)}
	default:
		w.replaceChars(edits)
		return nil
	}
	if !fits {
		return dotnet.ErrDoesNotFit
	}
	w.put(whole, records)
	return nil
}

func (w *Walker) replaceChars(edits []splice.Edit) {
	splice.Divide(edits, w.pieceEnds, func(i int, edits []splice.Edit) {
		piece, text := &w.pieces[i], splice.Apply(splice.Piece(w.pending, w.pieceEnds, i), edits)
		replaced := w.put(piece.place, appendChars(nil, piece.record, text))
		replaced.entry, replaced.text = piece.entry, text
	})
}
