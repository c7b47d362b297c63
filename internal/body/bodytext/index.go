package bodytext

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// version is stored in an index. Raise it whenever some body would get another
// form or other texts, so that readers pass over the indexes made before.
const version = 3

// Index holds the forms of a block's bodies, and a Bloom filter of their keys.
type Index struct {
	Forms []Form
	// filter is empty if there was no room for one. Each key has set probes of its bits.
	filter []byte
	probes uint64
}

// Decode reads an index, and keeps section. It reports false
// for an empty section, and for one that another release's decoders made.
func (x *Index) Decode(section []byte) (usable bool, err error) {
	c := archive.Cursor{Rest: section}
	if c.Uint() != version {
		return false, nil
	}
	count := int(min(c.Uint(), archive.MaxCount))
	x.Forms = x.Forms[:0]
	for len(x.Forms) < count && c.Err() == nil {
		form, run := Form(c.Uint()), c.Uint()
		if run == 0 || run > uint64(count-len(x.Forms)) {
			c.Fail()
			break
		}
		for range run {
			x.Forms = append(x.Forms, form)
		}
	}
	if x.probes, x.filter = c.Uint(), c.Bytes(); x.probes > maxProbes {
		c.Fail()
	}
	return c.Err() == nil, c.Err()
}

func (x *Index) encode() []byte {
	section := binary.AppendUvarint(binary.AppendUvarint(nil, version), uint64(len(x.Forms)))
	for rest := x.Forms; len(rest) > 0; {
		run := 1
		for run < len(rest) && rest[run] == rest[0] {
			run++
		}
		section, rest = binary.AppendUvarint(binary.AppendUvarint(section, uint64(rest[0])), uint64(run)), rest[run:]
	}
	return archive.AppendBytes(binary.AppendUvarint(section, x.probes), x.filter)
}

// bit returns the place in the filter of one of a key's bits.
func (x *Index) bit(key, probe uint64) (place uint64, mask byte) {
	n, _ := bits.Mul64(key+probe*bits.RotateLeft64(key, 32), 8*uint64(len(x.filter)))
	return n / 8, 1 << (n % 8)
}

func (x *Index) mayHold(keys []uint64) bool {
	for _, key := range keys {
		for probe := range x.probes {
			if place, mask := x.bit(key, probe); x.filter[place]&mask == 0 {
				return false
			}
		}
	}
	return true
}

// A filter has at least minBits and at most maxBits for each key.
const (
	minBits   = 3
	maxBits   = 16
	maxProbes = 6
)

// Indexer makes the index of one block after another. The zero value is ready.
type Indexer struct {
	reader Reader
	finder keyFinder
	index  Index
	// seen estimates the number of distinct keys.
	seen [1 << 12]uint64
}

// Reset starts a new block. If its bodies are mostly those of an earlier index,
// they can be added with [Indexer.AddKnown], and the filter starts as that one's.
func (x *Indexer) Reset(earlier *Index) {
	x.finder.keys, x.index = x.finder.keys[:0], Index{Forms: x.index.Forms[:0]}
	x.reader.skimmer.GUID, x.reader.skimmer.Number = x.finder.addBinaryGUID, x.finder.addNumber
	if earlier != nil {
		x.index.filter, x.index.probes = slices.Clone(earlier.filter), earlier.probes
	}
}

// HasFilter says whether the index can rule out an id.
func (x *Index) HasFilter() bool { return len(x.filter) > 0 }

// AddKnown adds a body that the earlier index covers.
func (x *Indexer) AddKnown(form Form) { x.index.Forms = append(x.index.Forms, form) }

// Add adds a body. hidden is given each text of it that may hold a URI which its bytes do not spell out.
func (x *Indexer) Add(body readable.Body, hidden func(text []byte)) {
	form, seen := x.reader.classify(body)
	x.add(body, form, seen, hidden)
}

// AddReaddressed is Add for a body that the earlier index covers but for its addresses.
// Those are text, so the binary values of a WCF body need no second look.
func (x *Indexer) AddReaddressed(body readable.Body, earlier Form, hidden func(text []byte)) {
	marked := x.reader.markedForm(body.Data)
	if earlier&^(Typed|Escaped) != 0 || !wcf.IsFramed(body.Data) || x.reader.holdsBase64(body.Data, marked) {
		x.Add(body, hidden)
		return
	}
	x.add(body, earlier&Typed|marked, true, hidden)
}

// add takes a body's form, and whether the keys of its binary values have been seen.
func (x *Indexer) add(body readable.Body, form Form, seen bool, hidden func(text []byte)) {
	x.finder.add(body.Data)
	if !seen || form&(Coded|Dictionary) != 0 || form&Escaped != 0 && x.reader.escapesAny(body.Data, mayBeInURIOrID) {
		form |= x.reader.Texts(body, func(text []byte, storage bodypath.Storage) bool {
			if storage == bodypath.AsNumber {
				text = withoutExponent(text)
			}
			x.finder.add(text)
			hidden(text)
			return true
		})
	}
	x.AddKnown(form)
}

func mayBeInURIOrID(r rune) bool { return r > ' ' && r <= '~' && r != '"' && r != '<' && r != '>' }

// Encode returns the index, with a filter if one fits in room bytes.
func (x *Indexer) Encode(room int) []byte {
	if !x.index.HasFilter() && !x.finder.overflowed() {
		keys := max(x.distinctKeys(), 1)
		if size := min(room, keys*maxBits/8); 8*size >= keys*minBits {
			x.index.filter, x.index.probes = make([]byte, size), uint64(min(5*size/keys+1, maxProbes))
		}
	}
	if x.finder.overflowed() {
		x.index.filter, x.index.probes = nil, 0
	}
	for _, key := range x.finder.keys {
		for probe := range x.index.probes {
			place, mask := x.index.bit(key, probe)
			x.index.filter[place] |= mask
		}
	}
	return x.index.encode()
}

func (x *Indexer) distinctKeys() (count int) {
	clear(x.seen[:])
	for _, key := range x.finder.keys {
		x.seen[key/64%uint64(len(x.seen))] |= 1 << (key % 64)
	}
	for _, word := range &x.seen {
		count += bits.OnesCount64(word)
	}
	return count
}
