package proof

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// table finds messages by fingerprint in 16 bytes each. A map of five million would not fit the memory bound.
type table struct {
	// prints has an item for each message, and order the numbers of those that have a fingerprint, sorted by it.
	prints []journal.Fingerprint
	order  []uint32
	// starts says where in order each bucket begins. The first bits of a fingerprint choose its bucket.
	starts []uint32
	shift  int
}

func (t *table) bucket(f journal.Fingerprint) int { return (int(f[0])<<8 | int(f[1])) >> t.shift }

// sort comes after the last message has been added. Calling it again does nothing.
func (t *table) sort() {
	if t.starts != nil {
		return
	}
	t.shift = max(16-bits.Len(uint(len(t.prints))), 0)
	t.starts = make([]uint32, 1<<(16-t.shift)+1)
	for _, f := range t.prints {
		if f != (journal.Fingerprint{}) {
			t.starts[t.bucket(f)+1]++
		}
	}
	for i := 1; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	t.order = make([]uint32, t.starts[len(t.starts)-1])
	next := slices.Clone(t.starts)
	for n, f := range t.prints {
		if f != (journal.Fingerprint{}) {
			t.order[next[t.bucket(f)]] = uint32(n)
			next[t.bucket(f)]++
		}
	}
	for i := 1; i < len(t.starts); i++ {
		slices.SortFunc(t.order[t.starts[i-1]:t.starts[i]], func(a, b uint32) int {
			return cmp.Or(t.compare(a, t.prints[b]), cmp.Compare(a, b))
		})
	}
}

func (t *table) compare(n uint32, f journal.Fingerprint) int {
	return bytes.Compare(t.prints[n][:len(identity{})], f[:len(identity{})])
}

// matching returns the numbers of the messages with a fingerprint's identity, in rising order.
func (t *table) matching(f journal.Fingerprint) []uint32 {
	bucket := t.order[t.starts[t.bucket(f)]:t.starts[t.bucket(f)+1]]
	start, _ := slices.BinarySearchFunc(bucket, f, t.compare)
	return t.leading(bucket[start:], f)
}

func (t *table) leading(numbers []uint32, f journal.Fingerprint) []uint32 {
	end := 0
	for end < len(numbers) && identityOf(t.prints[numbers[end]]) == identityOf(f) {
		end++
	}
	return numbers[:end]
}
