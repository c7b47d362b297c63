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
// string table, which leave no trace of the old address. That is safe only if
// every use of the string is to change in the same way, the table's strings
// stay distinct, and a default receiver still accepts its size. Any other
// replacement stays, and writes its text inline.
func (s *Splicer) planTableEdits() {
	s.tableEdits = s.tableEdits[:0]
	d := &s.before.dictionary
	if len(d.entries) == 0 {
		return
	}
	candidates := s.unanimousEntries()
	taken := make(map[string]bool, len(d.entries))
	for i := range d.entries {
		taken[string(d.entries[i].text)] = true
	}
	size := d.tableBytes
	for _, index := range slices.Sorted(maps.Keys(candidates)) {
		entry, text := &d.entries[index], candidates[index]
		sized := s.keep(appendSized(s.scratch, text))
		growth := len(sized) - (entry.place.end - entry.place.start)
		if len(text) == 0 || taken[string(text)] || growth > 0 && size+growth > receiverTableQuota {
			delete(candidates, index)
			continue
		}
		taken[string(text)], size = true, size+growth
		s.tableEdits = append(s.tableEdits, tableEdit{entry.envelope, entry.place, sized})
	}
	s.replacements = slices.DeleteFunc(s.replacements, func(r replacement) bool {
		_, edited := candidates[r.entry]
		return edited
	})
}

// unanimousEntries returns the new text of each entry whose every use is replaced by that text.
func (s *Splicer) unanimousEntries() map[int32][]byte {
	texts, agreeing := map[int32][]byte{}, map[int32]int{}
	for _, r := range s.replacements {
		if text, seen := texts[r.entry]; r.entry != noEntry && (!seen || bytes.Equal(text, r.text)) {
			texts[r.entry] = r.text
			agreeing[r.entry]++
		}
	}
	maps.DeleteFunc(texts, func(entry int32, _ []byte) bool {
		return agreeing[entry] != s.before.dictionary.entries[entry].uses
	})
	return texts
}

// appendTableEdits appends the edits of one envelope's table, its size first.
func (s *Splicer) appendTableEdits(edits []splice.Edit, e *envelope, tableEdits []tableEdit) []splice.Edit {
	if len(tableEdits) == 0 {
		return edits
	}
	sizeEdit := len(edits)
	edits = append(edits, splice.Edit{End: e.table.start})
	for _, t := range tableEdits {
		edits = append(edits, splice.Edit{Start: t.place.start, End: t.place.end, With: t.text})
	}
	size := e.table.end - e.table.start + splice.Growth(edits[sizeEdit+1:])
	edits[sizeEdit].With = s.keep(appendSize(s.scratch, size))
	return edits
}
