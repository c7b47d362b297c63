// Package seen remembers a number for each of very many hashes, in bounded memory.
package seen

import (
	"encoding/binary"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/safefile"
)

// Key is a hash, of which the first 12 bytes count.
type Key [16]byte

const (
	keySize  = 12
	slotSize = keySize + 4
	// The first maxInMemory keys take about 36 MB. The others lie in temporary files, the first of firstSize.
	maxInMemory = 1_600_000
	firstSize   = 128 << 20
	// One read takes probeSize bytes, which nearly always hold the key or a free slot.
	probeSize = 16 * slotSize
)

// Table is empty as its zero value. Close it after use.
type Table struct {
	memory map[[keySize]byte]uint32
	// files has each four times as large as the one before, so that no key is ever moved.
	files []*file
}

// file is a hash table with linear probing.
type file struct {
	*safefile.Scratch
	size, used int64
	probe      [probeSize]byte
}

// Update gives key the number that change makes of its old one, and returns the old one.
// Zero stands for a key that is absent, so change must not return it.
func (t *Table) Update(key Key, change func(old uint32) uint32) (old uint32, err error) {
	if t.memory == nil {
		t.memory = map[[keySize]byte]uint32{}
	}
	short := [keySize]byte(key[:])
	if old = t.memory[short]; old != 0 || len(t.memory) < maxInMemory {
		t.memory[short] = change(old)
		return old, nil
	}
	if old, err = t.updateInFiles(short, change, firstSize); err != nil {
		err = fmt.Errorf("cannot keep track of the messages in a temporary file: %w; point TMPDIR (TMP on Windows) at a folder with room", err)
	}
	return old, err
}

// Close empties the table.
func (t *Table) Close() {
	for _, f := range t.files {
		_ = f.Close() // Nothing in it is needed again.
	}
	*t = Table{}
}

func (t *Table) updateInFiles(key [keySize]byte, change func(uint32) uint32, size int64) (uint32, error) {
	for i := 0; ; i, size = i+1, 4*size {
		if i == len(t.files) {
			scratch, err := safefile.CreateScratch()
			if err != nil {
				return 0, err
			}
			t.files = append(t.files, &file{Scratch: scratch, size: size})
			if err := scratch.Truncate(size); err != nil {
				return 0, err
			}
		}
		f := t.files[i]
		offset, old, err := f.find(key)
		switch {
		case err != nil:
			return 0, err
		case old == 0 && 4*f.used*slotSize >= 3*f.size:
			continue
		case old == 0:
			f.used++
		}
		_, err = f.WriteAt(binary.LittleEndian.AppendUint32(append(f.probe[:0], key[:]...), change(old)), offset)
		return old, err
	}
}

// find returns the slot that holds key, or else the free one that would.
func (f *file) find(key [keySize]byte) (offset int64, value uint32, err error) {
	offset = int64(binary.LittleEndian.Uint64(key[:])%uint64(f.size/slotSize)) * slotSize
	for ; ; offset %= f.size {
		slots := f.probe[:min(probeSize, f.size-offset)]
		if _, err := f.ReadAt(slots, offset); err != nil {
			return 0, 0, err
		}
		for ; len(slots) > 0; slots, offset = slots[slotSize:], offset+slotSize {
			value = binary.LittleEndian.Uint32(slots[keySize:])
			if value == 0 || [keySize]byte(slots) == key {
				return offset, value, nil
			}
		}
	}
}
