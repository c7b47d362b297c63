package ledger

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// minSlots keeps a small table nearly empty, as millions of keys may be looked for in vain.
const minSlots = 1 << 15

// table finds the numbers of messages by key, in 18 bytes each. A map of five million would not fit the memory bound.
type table struct {
	keys []key
	// slots holds one more than a number, or 0.
	slots []uint32
	used  int
}

// grow makes room for n more keys.
func (t *table) grow(n int) {
	t.keys = slices.Grow(t.keys, n)
	t.resize(t.used + n)
}

func (t *table) resize(room int) {
	old := t.slots
	t.slots, t.used = make([]uint32, max(room+room/3+2, minSlots)), 0
	for _, slot := range old {
		if slot != 0 {
			t.insert(int(slot - 1))
		}
	}
}

// put gives a number its key. The zero key is never found.
func (t *table) put(n int, k key, findable bool) {
	for len(t.keys) <= n {
		t.keys = append(t.keys, key{})
	}
	t.keys[n] = k
	if findable && k != (key{}) {
		t.insert(n)
	}
}

func (t *table) insert(n int) {
	if t.used+t.used/3+1 >= len(t.slots) {
		t.resize(2 * t.used)
	}
	i := t.home(t.keys[n])
	for t.slots[i] != 0 {
		i = (i + 1) % len(t.slots)
	}
	t.slots[i] = uint32(n + 1)
	t.used++
}

func (t *table) home(k key) int {
	i, _ := bits.Mul64(binary.LittleEndian.Uint64(k[:]), uint64(len(t.slots)))
	return int(i)
}

// near yields some numbers, among them all whose keys share their first eight bytes with k.
func (t *table) near(k key) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := t.home(k); t.used > 0 && t.slots[i] != 0 && yield(int(t.slots[i]-1)); {
			i = (i + 1) % len(t.slots)
		}
	}
}

// find returns a number with the key, or -1.
func (t *table) find(k key) int {
	for n := range t.near(k) {
		if t.keys[n] == k {
			return n
		}
	}
	return -1
}
