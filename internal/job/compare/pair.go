// Package compare pairs the messages of two inputs. It keeps only digests in
// memory, and the fields that reports need in a temporary file.
package compare

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// record is what memory holds of a message. It has no pointers, so millions cost the collector nothing.
type record struct {
	identity dump.Identity
	// fields covers all that is compared but the id.
	fields digest
	// These tell copies, so half a digest will do. id is 0 for none. content covers what the sender's
	// application wrote and the destination, and blanked the first without its addresses.
	id, content, blanked, body uint64
	sent                       uint32

	// partner is the position of the partner on the other side, or else unpaired or equal.
	partner int32
	// Number counts from 1 in the message's file.
	Number int64
	// The details lie at offset in the store, and what is kept of the message's inside follows them.
	offset                 int64
	size, insideSize, file int32
}

// maxPaired bounds the records of both sides together, for [FindPartners] and [Options.Values], and so keeps those within 256 MB.
const maxPaired = 1_500_000

var errTooMany = fmt.Errorf("more than %s messages are to be paired, counting both sides; split the inputs by queue or by time first",
	phrase.Number(maxPaired))

// Values of record.partner.
const (
	unpaired = -1
	// equal marks a record whose partner was the same in everything, and was not kept.
	equal = -2
)

func (d digest) half() uint64 { return binary.LittleEndian.Uint64(d[:]) }

// key returns zero for a record that it cannot pair.
type key func(*record) uint64

func withID(k key) key {
	return func(r *record) uint64 {
		if r.id == 0 {
			return 0
		}
		return r.id ^ k(r)
	}
}

// index finds unpaired records by key, each once and in input order.
type index struct {
	side    *side
	entries []indexEntry
}

type indexEntry struct {
	key      uint64
	position int32
	// taken counts, in the first entry of a key, the entries that have been handed out.
	taken int32
}

func newIndex(side *side, k key) index {
	entries := make([]indexEntry, 0, side.length)
	for position, r := range side.all() {
		if value := k(r); r.partner == unpaired && value != 0 {
			entries = append(entries, indexEntry{key: value, position: position})
		}
	}
	slices.SortFunc(entries, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.position, b.position))
	})
	return index{side, entries}
}

func (x index) take(value uint64, fits func(*record) bool) (position int32, found bool) {
	first, found := slices.BinarySearchFunc(x.entries, value, func(e indexEntry, value uint64) int { return cmp.Compare(e.key, value) })
	if !found {
		return 0, false
	}
	next := first + int(x.entries[first].taken)
	if next == len(x.entries) || x.entries[next].key != value || fits != nil && !fits(x.side.at(x.entries[next].position)) {
		return 0, false
	}
	x.entries[first].taken++
	return x.entries[next].position, true
}

func identityKey(r *record) uint64 { return digest(r.identity).half() }

func exactKey(r *record) uint64 { return identityKey(r) ^ r.fields.half() }

// takeEqual marks a record that is the same as r in everything, if one is left. x must go by exactKey.
func (x index) takeEqual(r *record) bool {
	position, found := x.take(exactKey(r), func(other *record) bool { return r.identity == other.identity && r.fields == other.fields })
	if found {
		x.side.at(position).partner = equal
	}
	return found
}

// pair gives partners to the records that have none: the same message if the other side holds it, and otherwise
// a copy of it, the most alike first. With edits, it also pairs what another tool may have changed.
func pair(a, b *side, edits bool) {
	blanked := func(r *record) uint64 { return r.blanked }
	// Another tool, like an earlier release's rewrite, leaves the id but does not keep the identity.
	keys := []key{identityKey, withID(blanked)}
	if edits {
		// The time of sending tells such a message from one that a cloned sender gave the same id.
		keys = append(keys, withID(func(r *record) uint64 { return uint64(r.sent) }))
	}
	// A copy has a new id.
	keys = append(keys, func(r *record) uint64 { return r.fields.half() }, func(r *record) uint64 { return r.content }, blanked)
	for _, k := range keys {
		pairBy(a, b, k, k)
	}
	// Raw bodies have no id and are labelled by file name, so only the body can tell.
	body := func(r *record) uint64 { return r.body }
	bodyWithoutID := func(r *record) uint64 {
		if r.id != 0 {
			return 0
		}
		return r.body
	}
	pairBy(a, b, bodyWithoutID, body)
	pairBy(a, b, body, bodyWithoutID)
}

func pairBy(a, b *side, keyA, keyB key) {
	var x *index
	for position, r := range b.all() {
		if r.partner != unpaired {
			continue
		}
		if x == nil {
			x = new(newIndex(a, keyA))
		}
		if partner, found := x.take(keyB(r), nil); found {
			r.partner, a.at(partner).partner = partner, position
		}
	}
}

// chunkLength keeps a growing side from being copied.
const chunkLength = 4096

// side holds the records of one input. The zero value is empty.
type side struct {
	chunks [][]record
	length int32
}

// at returns the record at a position.
func (s *side) at(position int32) *record {
	return &s.chunks[position/chunkLength][position%chunkLength]
}

// all yields the records in input order.
func (s *side) all() iter.Seq2[int32, *record] {
	return func(yield func(int32, *record) bool) {
		for position := range s.length {
			if !yield(position, s.at(position)) {
				return
			}
		}
	}
}

func (s *side) add(r record) {
	if s.length%chunkLength == 0 {
		s.chunks = append(s.chunks, make([]record, chunkLength))
	}
	*s.at(s.length) = r
	s.length++
}
