package dump

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
	"github.com/mqrescue/mqrescue/internal/body/bodytext"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

const (
	// Fewer bodies than minIndexedSize are quick to decompress.
	minIndexedSize = 16 << 10
	// Each index may add one part in indexShare to the stored bodies, or else minIndexRoom bytes.
	indexShare   = 50
	minIndexRoom = 256
)

var indexers parallel.Pool[bodytext.Indexer]

// addIndexes puts the indexes of the bodies before their section. A group of
// the index of URIs is the messages with one set of traits.
func addIndexes(record *archive.Record, full batch, slots []uint16) error {
	bodies := record.Section(archive.Bodies)
	if bodies.Size < minIndexedSize {
		return nil
	}
	indexer := indexers.Get()
	defer indexers.Put(indexer, bodies.Size)
	var uris uriindex.Builder
	earlier := full.earlier.handOn(indexer, &uris, slots)
	var slot int
	addURIs := func(text []byte) { uris.Add(text, slot) }
	for i := range full.messages {
		if earlier != nil && earlier.slots[i] != changed {
			indexer.AddKnown(earlier.bodies.Forms[i])
			continue
		}
		m := &full.messages[i]
		body := m.readableBody()
		slot = int(slots[i])
		addURIs(m.Body)
		if earlier != nil && earlier.readdressed {
			indexer.AddReaddressed(body, earlier.bodies.Forms[i], addURIs)
		} else {
			indexer.Add(body, addURIs)
		}
	}
	room := max(bodies.StoredSize/indexShare, minIndexRoom)
	added := []archive.Section{archive.Plain(archive.BodyIndex, indexer.Encode(room))}
	if index := uris.Encode(); index != nil {
		section, err := archive.Compressed(archive.URIs, index, archive.Fast)
		if err != nil {
			return err
		} else if section.StoredSize <= room {
			added = append(added, section)
		}
	}
	record.Sections = slices.Insert(record.Sections, len(record.Sections)-1, added...)
	return nil
}

// earlierIndexes are those that a block had before [Block.Edit]. They spare the
// writer a second look at the messages that have not changed.
type earlierIndexes struct {
	bodies bodytext.Index
	uris   []byte
	// slots holds each message's group in uris, or changed.
	slots  []int
	groups int
	// readdressed means that the changed messages differ only in their addresses.
	readdressed bool
}

const changed = -1

// earlierIndexes returns nil unless the block has both indexes. untouched is nil for each message that was edited.
func (s *storedBlock) earlierIndexes(untouched []*Traits) *earlierIndexes {
	if s == nil || s.traits == nil || len(untouched) != s.record.Count || s.record.Size() < minCopiedSize {
		return nil
	}
	e := &earlierIndexes{slots: make([]int, len(untouched)), groups: len(s.traits)}
	section, _ := s.read(archive.BodyIndex, nil) // What cannot be read is made anew.
	e.uris, _ = s.read(archive.URIs, nil)
	if usable, _ := e.bodies.Decode(section); !usable || len(e.bodies.Forms) != len(untouched) || !e.bodies.HasFilter() || len(e.uris) == 0 {
		return nil
	}
	slotOf := make(map[*Traits]int, len(s.traits)+1)
	for slot, t := range s.traits {
		slotOf[t] = slot
	}
	if len(slotOf) != len(s.traits) {
		return nil // An upgrade has made two groups one.
	}
	slotOf[nil] = changed
	for i, t := range untouched {
		e.slots[i] = slotOf[t]
	}
	return e
}

// handOn starts the new indexes from e, and returns e. If it cannot, it starts them empty and returns nil.
func (e *earlierIndexes) handOn(bodies *bodytext.Indexer, uris *uriindex.Builder, slots []uint16) *earlierIndexes {
	if e != nil {
		successors := slices.Repeat([]int{changed}, e.groups)
		for i, slot := range e.slots {
			if slot != changed {
				successors[slot] = int(slots[i])
			}
		}
		if uris.Inherit(e.uris, successors) == nil {
			bodies.Reset(&e.bodies)
			return e
		}
	}
	bodies.Reset(nil)
	return nil
}

// hasIndexes says whether writing the block anew would give it no index that it lacks.
func (s *storedBlock) hasIndexes() bool {
	bodies := s.record.Section(archive.Bodies)
	section, _ := s.read(archive.BodyIndex, nil) // What cannot be read is made anew.
	usable, _ := new(bodytext.Index).Decode(section)
	return !s.lostRedundancy && (usable || bodies != nil && bodies.Size < minIndexedSize)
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
	section, err := s.read(archive.BodyIndex, nil)
	if err == nil {
		_, err = new(bodytext.Index).Decode(section)
	}
	if err == nil && s.record.Section(archive.URIs) != nil {
		_, err = s.uriHolders(func([]byte) bool { return false })
	}
	return err
}
