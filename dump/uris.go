package dump

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
)

const (
	// Fewer bodies than minIndexedSize are quick to decompress.
	minIndexedSize = 64 << 10
	// The index may add one part in indexShare to the stored bodies, or else minIndexRoom bytes.
	indexShare   = 50
	minIndexRoom = 256
)

// addURIs puts the index of the bodies' URIs before their section, if it is worth its room.
// A group of the index is the messages with one set of traits.
func addURIs(record *archive.Record, bodies *Column, slots []uint16) error {
	if len(bodies.Data) < minIndexedSize {
		return nil
	}
	var builder uriindex.Builder
	for i, slot := range slots {
		builder.Add(bodies.At(i), int(slot))
	}
	index := builder.Encode()
	if index == nil {
		return nil
	}
	section, err := archive.Compressed(archive.URIs, index, archive.Small)
	if err == nil && section.StoredSize <= max(record.Section(archive.Bodies).StoredSize/indexShare, minIndexRoom) {
		record.Sections = slices.Insert(record.Sections, len(record.Sections)-1, section)
	}
	return err
}

func (s *storedBlock) uriHolders(wanted func([]byte) bool) ([]*Traits, error) {
	scratch := scratchColumns.Get()
	defer scratch.recycle()
	index, err := s.read(archive.URIs, scratch.Data)
	if err != nil {
		return nil, err
	}
	scratch.Data = index
	slots, err := uriindex.Holders(index, len(s.traits), wanted)
	holders := make([]*Traits, len(slots))
	for i, slot := range slots {
		holders[i] = s.traits[slot]
	}
	return holders, err
}

// decodeIndexes returns an error if an index is malformed in spite of its checksum.
func (s *storedBlock) decodeIndexes() error {
	if s.record.Section(archive.URIs) == nil {
		return nil
	}
	_, err := s.uriHolders(func([]byte) bool { return false })
	return err
}
