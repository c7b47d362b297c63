package wcf

import (
	"bytes"
	"maps"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// tableEdit gives an entry of a string table new text.
type tableEdit struct {
	envelope int
	place    span
	text     []byte
}

// planTableEdits turns replacements of dictionary records into edits of the
// string table, which leave no trace of the old text. That is safe only if
// every use of the string is to change in the same way, the table's strings
// stay distinct, and a default receiver still accepts its size. Any other
// replacement stays, and writes its text inline.
func (r *rewrapper) planTableEdits(d *dictionary) {
	r.tableEdits = r.tableEdits[:0]
	if len(d.entries) == 0 {
		return
	}
	candidates := r.unanimousEntries(d)
	taken := make(map[string]bool, len(d.entries))
	for i := range d.entries {
		taken[string(d.entries[i].text)] = true
	}
	size := d.tableBytes
	for _, index := range slices.Sorted(maps.Keys(candidates)) {
		entry, text := &d.entries[index], candidates[index]
		sized := r.keep(appendSized(r.scratch, text))
		growth := len(sized) - (entry.place.end - entry.place.start)
		if len(text) == 0 || taken[string(text)] || growth > 0 && size+growth > receiverTableQuota {
			delete(candidates, index)
			continue
		}
		taken[string(text)], size = true, size+growth
		r.tableEdits = append(r.tableEdits, tableEdit{entry.envelope, entry.place, sized})
	}
	r.replacements = slices.DeleteFunc(r.replacements, func(replaced replacement) bool {
		_, edited := candidates[replaced.entry]
		return edited
	})
}

// unanimousEntries returns the new text of each entry whose every use is replaced by that text.
func (r *rewrapper) unanimousEntries(d *dictionary) map[int][]byte {
	texts, agreeing := map[int][]byte{}, map[int]int{}
	for _, replaced := range r.replacements {
		if text, seen := texts[replaced.entry]; replaced.entry != noEntry && (!seen || bytes.Equal(text, replaced.text)) {
			texts[replaced.entry] = replaced.text
			agreeing[replaced.entry]++
		}
	}
	maps.DeleteFunc(texts, func(entry int, _ []byte) bool {
		return agreeing[entry] != d.entries[entry].uses
	})
	return texts
}

// appendTableEdits appends the edits of one envelope's table, its size first.
func (r *rewrapper) appendTableEdits(edits []splice.Edit, e *envelope, tableEdits []tableEdit) []splice.Edit {
	if len(tableEdits) == 0 {
		return edits
	}
	sizeEdit := len(edits)
	edits = append(edits, splice.Edit{End: e.table.start})
	for _, t := range tableEdits {
		edits = append(edits, splice.Edit{Start: t.place.start, End: t.place.end, With: t.text})
	}
	size := e.table.end - e.table.start + splice.Growth(edits[sizeEdit+1:])
	edits[sizeEdit].With = r.keep(appendSize(r.scratch, size))
	return edits
}
