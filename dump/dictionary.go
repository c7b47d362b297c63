package dump

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

// A block lists its distinct traits twice: in full, and by fingerprint. Most
// blocks bring nothing new, and then a reader need not decompress the former.

const (
	fingerprintSize   = 16
	maxDictionarySize = 8 << 20
)

type fingerprint [fingerprintSize]byte

func fingerprintOf(stored []byte) fingerprint {
	sum := sha256.Sum256(stored)
	return fingerprint(sum[:fingerprintSize])
}

func appendFingerprints(b []byte, distinct []string) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, inspect.Version), uint64(len(distinct)*fingerprintSize))
	for _, stored := range distinct {
		f := fingerprintOf([]byte(stored))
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
	known   map[fingerprint]*Traits
	size    int
	section []byte
}

// lookUp returns the traits with these fingerprints.
func (d *traitsDictionary) lookUp(fingerprints []byte, block *storedBlock) ([]*Traits, error) {
	if d.known == nil || d.size > maxDictionarySize {
		d.known, d.size = map[fingerprint]*Traits{}, 0
	}
	found := make([]*Traits, 0, min(len(fingerprints)/fingerprintSize, block.record.Count))
	var stored *archive.Cursor
	for ; len(fingerprints) >= fingerprintSize && len(found) < block.record.Count; fingerprints = fingerprints[fingerprintSize:] {
		f := fingerprint(fingerprints)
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

func (d *traitsDictionary) learn(f fingerprint, entry []byte) (*Traits, error) {
	if fingerprintOf(entry) != f {
		return nil, fmt.Errorf("%w: traits do not match their fingerprint", archive.ErrCorrupt)
	}
	t, err := parseTraits(entry)
	if err == nil {
		d.known[f] = t
		d.size += 2*len(entry) + 256 + 32*len(t.Addresses)
	}
	return t, err
}
