package wcf

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// defaultSizeLimit is the default MaxReceivedMessageSize of a binding. It bounds each envelope,
// as stored and after decompression, and a service takes a larger one for poison.
const defaultSizeLimit = 65536

// replacement is an edit of the XML of one envelope.
type replacement struct {
	splice.Edit
	envelope int
	// entry is that of the string table which the replaced record names, or noEntry. text is its new text.
	entry int
	text  []byte
}

// rewrapper undoes what an unwrapper did: it turns edits of the XML into edits of the body.
type rewrapper struct {
	replacements []replacement // in the order of the body
	bodyEdits    []splice.Edit

	tableEdits []tableEdit
	xmlEdits   []splice.Edit
	deflater   deflater
	scratch    []byte
}

func (r *rewrapper) reset() {
	r.replacements, r.bodyEdits, r.scratch = r.replacements[:0], r.bodyEdits[:0], r.scratch[:0]
}

// keep takes scratch with something appended, and returns what was appended.
func (r *rewrapper) keep(grown []byte) []byte {
	added := grown[len(r.scratch):len(grown):len(grown)]
	r.scratch = grown
	return added
}

// rewrap adds to bodyEdits what the replacements make of the body that u has read.
func (r *rewrapper) rewrap(u *unwrapper) error {
	r.planTableEdits(&u.dictionary)
	replacements, tableEdits := r.replacements, r.tableEdits
	for index := range u.envelopes {
		own := leading(replacements, func(r replacement) bool { return r.envelope == index })
		ownTable := leading(tableEdits, func(t tableEdit) bool { return t.envelope == index })
		if len(own)+len(ownTable) > 0 {
			if err := r.planEnvelope(&u.preamble, &u.envelopes[index], ownTable, own); err != nil {
				return err
			}
		}
		replacements, tableEdits = replacements[len(own):], tableEdits[len(ownTable):]
	}
	return nil
}

func leading[T any](items []T, belongs func(T) bool) []T {
	if end := slices.IndexFunc(items, func(item T) bool { return !belongs(item) }); end >= 0 {
		return items[:end]
	}
	return items
}

// planEnvelope works outwards: the XML, its string table, compression and the envelope's size.
func (r *rewrapper) planEnvelope(p *preamble, e *envelope, tableEdits []tableEdit, replacements []replacement) error {
	if e.checked {
		return errMIMEChecked
	}
	edits := r.appendTableEdits(r.xmlEdits[:0], e, tableEdits)
	first := len(edits)
	for _, replaced := range replacements {
		edits = append(edits, replaced.Edit)
	}
	e.encoding.Translate(e.xml, edits[first:])
	splice.Shift(edits[first:], e.start)
	r.xmlEdits = edits

	// An envelope that was past the limit already is for a service that has raised it.
	size := len(e.plain) + splice.Growth(edits)
	if size > defaultSizeLimit && len(e.plain) <= defaultSizeLimit {
		return errOutgrows
	}
	if p.compression != compressionNone {
		stored, err := r.deflater.compress(p.compression, splice.Apply(e.plain, edits))
		if p.session {
			stored = appendSized(nil, stored)
		}
		r.bodyEdits = append(r.bodyEdits, splice.Edit{Start: e.place.start, End: e.place.end, With: stored})
		return err
	}
	start := e.place.end - len(e.plain)
	if p.session && size != len(e.plain) {
		r.bodyEdits = append(r.bodyEdits, splice.Edit{Start: e.place.start, End: start, With: r.keep(appendSize(r.scratch, size))})
	}
	r.bodyEdits = append(r.bodyEdits, splice.Shift(edits, start)...)
	return nil
}
