// Package seen remembers a number for each of very many hashes, in bounded memory.
package seen

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/mqrescue/mqrescue/internal/safefile"
)

// Key is a hash, of which the first 12 bytes count.
type Key [16]byte

const (
	keySize   = 12
	slotSize  = keySize + 4
	firstSize = 4 << 10
	// A table larger than maxInMemory lies in a temporary file.
	maxInMemory = 32 << 20
	// One read takes probeSize bytes, which nearly always hold the key or a free slot.
	probeSize = 16 * slotSize
)

// Table is a hash table with linear probing. The zero value is empty. Close it after use.
type Table struct {
	store store
	size  int64
	used  int64
	probe [probeSize]byte
}

type store interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Get returns the number that key has, or 0.
func (t *Table) Get(key Key) (uint32, error) {
	if t.store == nil {
		return 0, nil
	}
	_, value, err := t.find(key[:keySize])
	return value, explain(err)
}

// Update gives key the number that change makes of its old one, and returns the old one.
// Zero stands for a key that is absent, so change must not return it.
func (t *Table) Update(key Key, change func(old uint32) uint32) (old uint32, err error) {
	if 4*t.used*slotSize >= 3*t.size {
		if err := t.grow(); err != nil {
			return 0, explain(err)
		}
	}
	old, err = t.update(key[:keySize], change)
	return old, explain(err)
}

// Count returns how often it has been given key before.
func (t *Table) Count(key Key) (uint32, error) {
	return t.Update(key, func(old uint32) uint32 { return old + 1 })
}

// Close empties the table.
func (t *Table) Close() {
	if t.store != nil {
		_ = t.store.Close() // Nothing in it is needed again.
	}
	*t = Table{}
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep track of the messages in a temporary file: %w; point TMPDIR (TMP on Windows) at a folder with room", err)
}

func (t *Table) update(key []byte, change func(uint32) uint32) (uint32, error) {
	offset, old, err := t.find(key)
	if err != nil {
		return 0, err
	}
	if old == 0 {
		t.used++
	}
	if value := change(old); value != old {
		_, err = t.store.WriteAt(binary.LittleEndian.AppendUint32(append(t.probe[:0], key...), value), offset)
	}
	return old, err
}

// find returns the slot that holds key, or else the free one that would.
func (t *Table) find(key []byte) (offset int64, value uint32, err error) {
	offset = int64(binary.LittleEndian.Uint64(key)%uint64(t.size/slotSize)) * slotSize
	for ; ; offset %= t.size {
		slots := t.probe[:min(probeSize, t.size-offset)]
		if _, err := t.store.ReadAt(slots, offset); err != nil {
			return 0, 0, err
		}
		for ; len(slots) > 0; slots, offset = slots[slotSize:], offset+slotSize {
			value = binary.LittleEndian.Uint32(slots[keySize:])
			if value == 0 || string(slots[:keySize]) == string(key) {
				return offset, value, nil
			}
		}
	}
}

func (t *Table) grow() error {
	larger := Table{size: max(2*t.size, firstSize)}
	if larger.size > maxInMemory {
		larger.size *= 2 // Moving the keys to a file is slow.
	}
	var err error
	if larger.store, err = newStore(larger.size); err != nil {
		return err
	}
	part := make([]byte, firstSize)
	for offset := int64(0); offset < t.size && err == nil; offset += firstSize {
		_, err = t.store.ReadAt(part, offset)
		for slots := part; len(slots) > 0 && err == nil; slots = slots[slotSize:] {
			if value := binary.LittleEndian.Uint32(slots[keySize:]); value != 0 {
				_, err = larger.update(slots[:keySize], func(uint32) uint32 { return value })
			}
		}
	}
	if err != nil {
		larger.Close()
		return err
	}
	t.Close()
	*t = larger
	return nil
}

func newStore(size int64) (store, error) {
	if size <= maxInMemory {
		return make(memory, size), nil
	}
	file, err := safefile.CreateScratch()
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(size); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type memory []byte

func (m memory) ReadAt(p []byte, offset int64) (int, error)  { return copy(p, m[offset:]), nil }
func (m memory) WriteAt(p []byte, offset int64) (int, error) { return copy(m[offset:], p), nil }
func (m memory) Close() error                                { return nil }
