package wcf

import (
	"bytes"
	_ "embed"
	"sync"
)

// dictionaryFile is the table of MC-NBFS 2.1: an id, a tab and a string on each
// line. Ids 162 and 424 follow WCF where it differs from the printed table.
//
//go:embed dictionary.tsv
var dictionaryFile []byte

var staticStrings = sync.OnceValue(func() [][]byte {
	var all [][]byte
	for line := range bytes.Lines(dictionaryFile) {
		_, text, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte("\t"))
		all = append(all, text)
	}
	return all
})

// noEntry marks text that does not come from a string table.
const noEntry = -1

// dictionary resolves the string ids of one body. Even ids are static. Odd ids
// count through the string tables of its envelopes (MC-NBFSE 2.1).
type dictionary struct {
	static     [][]byte
	entries    []tableEntry
	tableBytes int
}

type tableEntry struct {
	text     []byte
	envelope int
	place    span // of the length and the text, in the decompressed envelope
	uses     int
}

func (d *dictionary) reset() {
	d.static, d.entries, d.tableBytes = staticStrings(), d.entries[:0], 0
}

// readTable adds the string table that begins an envelope, and returns where its strings lie.
func (d *dictionary) readTable(plain []byte, envelope int) (span, error) {
	outer := cursor{data: plain}
	size := len(outer.sized())
	if outer.err != nil {
		return span{}, outer.err
	}
	table := span{outer.at - size, outer.at}
	d.tableBytes += size
	for c := (cursor{data: plain[:table.end], at: table.start}); c.left() > 0; {
		start := c.at
		text := c.sized()
		if c.err != nil {
			return span{}, errBinaryXML
		}
		if len(d.entries) == maxTableEntries {
			return span{}, errTooMany
		}
		d.entries = append(d.entries, tableEntry{text: text, envelope: envelope, place: span{start, c.at}})
	}
	return table, nil
}

// read reads a string id and counts the use.
func (d *dictionary) read(c *cursor) (text []byte, entry int) {
	id := c.size()
	switch index := id / 2; {
	case id%2 == 0 && index < len(d.static):
		return d.static[index], noEntry
	case id%2 == 1 && index < len(d.entries):
		d.entries[index].uses++
		return d.entries[index].text, index
	}
	c.fail(errDictionary)
	return nil, noEntry
}
