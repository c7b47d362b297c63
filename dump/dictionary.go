package dump

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

// A block lists its distinct traits twice: in full, and by hash. Most
// blocks bring nothing new, and then a reader need not decompress the former.

const (
	traitsHashSize    = 16
	maxDictionarySize = 8 << 20
)

type traitsHash [traitsHashSize]byte

func hashOfTraits(stored []byte) traitsHash {
	sum := sha256.Sum256(stored)
	return traitsHash(sum[:traitsHashSize])
}

func appendTraitsHashes(b []byte, distinct []string) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, inspect.Version), uint64(len(distinct)*traitsHashSize))
	for _, stored := range distinct {
		f := hashOfTraits([]byte(stored))
		b = append(b, f[:]...)
	}
	return b
}

func encodeTraits(distinct []string) []byte {
	var b []byte
	for _, stored := range distinct {
		b = archive.AppendBytes(b, stored)
	}
	return b
}

// traitsDictionary lets the blocks of one archive share their Traits.
type traitsDictionary struct {
	known   map[traitsHash]*Traits
	size    int
	section []byte
}

// lookUp returns the traits with these hashes.
func (d *traitsDictionary) lookUp(hashes []byte, block *storedBlock) ([]*Traits, error) {
	if d.known == nil || d.size > maxDictionarySize {
		d.known, d.size = map[traitsHash]*Traits{}, 0
	}
	found := make([]*Traits, 0, min(len(hashes)/traitsHashSize, block.record.Count))
	var stored *archive.Cursor
	for ; len(hashes) >= traitsHashSize && len(found) < block.record.Count; hashes = hashes[traitsHashSize:] {
		f := traitsHash(hashes)
		t := d.known[f]
		var err error
		if t == nil && stored == nil {
			if stored, err = d.open(block, len(found)); err != nil {
				return nil, err
			}
		}
		if stored != nil {
			if entry := stored.Bytes(); t == nil {
				if t, err = d.learn(f, entry); err != nil {
					return nil, err
				}
			}
		}
		found = append(found, t)
	}
	return found, nil
}

// open returns a cursor on the entry after the first skipped ones.
func (d *traitsDictionary) open(block *storedBlock, skipped int) (c *archive.Cursor, err error) {
	if block.record.Section(archive.Traits) == nil {
		return nil, fmt.Errorf("%w: a checksum does not match", archive.ErrCorrupt) // The loader dropped it for that.
	}
	if d.section, err = block.read(archive.Traits, d.section); err != nil {
		return nil, err
	}
	c = &archive.Cursor{Rest: d.section}
	for range skipped {
		c.Bytes()
	}
	return c, nil
}

func (d *traitsDictionary) learn(f traitsHash, entry []byte) (*Traits, error) {
	if hashOfTraits(entry) != f {
		return nil, fmt.Errorf("%w: traits do not match their hash", archive.ErrCorrupt)
	}
	t, err := parseTraits(entry)
	if err == nil {
		d.known[f] = t
		d.size += 2*len(entry) + 256 + 32*len(t.Addresses)
	}
	return t, err
}
