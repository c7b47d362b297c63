// Package compare pairs the messages of two inputs. It keeps only digests in
// memory, and the fields that reports need in a temporary file.
package compare

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// Record is what memory holds of a message. It has no pointers, so millions cost the collector nothing.
type Record struct {
	// fields covers all that is compared but the id. blanked covers what the
	// sender's application wrote, without its addresses.
	id, fields, blanked digest
	// These only suggest partners, so half a digest will do. content is blanked with the addresses.
	content, body uint64
	destination   uint32

	// Partner is the position of the partner on the other side, or else Unpaired or Equal.
	Partner int32
	// Number counts from 1 in the message's file.
	Number int64
	// The details lie at offset in the store.
	offset     int64
	size, file int32
}

// Values of [Record.Partner].
const (
	Unpaired = -1
	// Equal marks a record whose partner was the same in everything, and was not kept.
	Equal = -2
)

// SameID reports whether r and other have the same id, or both none.
func (r *Record) SameID(other *Record) bool { return r.id == other.id }

// SameFields reports whether r and other are equal, ids aside.
func (r *Record) SameFields(other *Record) bool { return r.fields == other.fields }

func (d digest) half() uint64 { return binary.LittleEndian.Uint64(d[:]) }

// key returns zero for a record that it cannot pair.
type key func(*Record) uint64

func withID(k key) key {
	return func(r *Record) uint64 {
		if r.id == (digest{}) {
			return 0
		}
		return r.id.half() ^ k(r)
	}
}

// Index finds unpaired records by key, each once and in input order.
type Index struct {
	side    *Side
	entries []indexEntry
}

type indexEntry struct {
	key      uint64
	position int32
	// taken counts, in the first entry of a key, the entries that have been handed out.
	taken int32
}

func newIndex(side *Side, k key) Index {
	entries := make([]indexEntry, 0, side.Len())
	for position, r := range side.All() {
		if value := k(r); r.Partner == Unpaired && value != 0 {
			entries = append(entries, indexEntry{key: value, position: position})
		}
	}
	slices.SortFunc(entries, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.position, b.position))
	})
	return Index{side, entries}
}

func (x Index) take(value uint64, fits func(*Record) bool) (position int32, found bool) {
	first, found := slices.BinarySearchFunc(x.entries, value, func(e indexEntry, value uint64) int { return cmp.Compare(e.key, value) })
	if !found {
		return 0, false
	}
	next := first + int(x.entries[first].taken)
	if next == len(x.entries) || x.entries[next].key != value || fits != nil && !fits(x.side.At(x.entries[next].position)) {
		return 0, false
	}
	x.entries[first].taken++
	return x.entries[next].position, true
}

func exactKey(r *Record) uint64 { return r.id.half() ^ r.fields.half() }

// NewIndex returns an index of side for [Index.TakeEqual].
func NewIndex(side *Side) Index { return newIndex(side, exactKey) }

// TakeEqual marks a record that is the same as r in everything, if one is left.
func (x Index) TakeEqual(r *Record) bool {
	position, found := x.take(exactKey(r), func(other *Record) bool { return r.SameID(other) && r.SameFields(other) })
	if found {
		x.side.At(position).Partner = Equal
	}
	return found
}

// Pair gives partners to the records that have none. It tries the strictest
// likeness first, so that repeats meet their nearest partners.
func Pair(a, b *Side) {
	content := func(r *Record) uint64 { return r.content }
	blanked := func(r *Record) uint64 { return r.blanked.half() }
	for _, k := range []key{
		withID(content),
		withID(blanked),
		withID(func(*Record) uint64 { return 0 }),
		func(r *Record) uint64 { return r.fields.half() },
		func(r *Record) uint64 { return r.content ^ uint64(r.destination) },
		content,
		blanked,
	} {
		pairBy(a, b, k, k)
	}
	// Raw bodies have no id and are labelled by file name, so only the body can tell.
	body := func(r *Record) uint64 { return r.body }
	bodyWithoutID := func(r *Record) uint64 {
		if r.id != (digest{}) {
			return 0
		}
		return r.body
	}
	pairBy(a, b, bodyWithoutID, body)
	pairBy(a, b, body, bodyWithoutID)
}

func pairBy(a, b *Side, keyA, keyB key) {
	var index *Index
	for position, r := range b.All() {
		if r.Partner != Unpaired {
			continue
		}
		if index == nil {
			index = new(newIndex(a, keyA))
		}
		if partner, found := index.take(keyB(r), nil); found {
			r.Partner, a.At(partner).Partner = partner, position
		}
	}
}

// chunkLength keeps a growing side from being copied.
const chunkLength = 4096

// Side holds the records of one input. The zero value is empty.
type Side struct {
	chunks [][]Record
	length int32
}

// Len returns the number of records.
func (s *Side) Len() int32 { return s.length }

// At returns the record at a position.
func (s *Side) At(position int32) *Record {
	return &s.chunks[position/chunkLength][position%chunkLength]
}

// All yields the records in input order.
func (s *Side) All() iter.Seq2[int32, *Record] {
	return func(yield func(int32, *Record) bool) {
		for position := range s.length {
			if !yield(position, s.At(position)) {
				return
			}
		}
	}
}

func (s *Side) add(r Record) {
	if s.length%chunkLength == 0 {
		s.chunks = append(s.chunks, make([]Record, chunkLength))
	}
	*s.At(s.length) = r
	s.length++
}
