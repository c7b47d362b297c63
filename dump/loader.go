package dump

import (
	"errors"
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

// blockLoader keeps the buffers that one pass over an archive reuses.
type blockLoader struct {
	*Reader
	verify     bool
	dictionary traitsDictionary
	section    []byte
	numbers    []int64
	bodies     Column
}

// load returns the block that a record holds, and any damage that cost no
// message. For an intact record of another kind it returns nothing.
func (l *blockLoader) load(record *archive.Record) (b *Block, harmless *DamageError, err error) {
	b = &Block{file: l.name, first: record.First, offset: record.Offset, stored: &storedBlock{file: l.file, record: record, unnumbered: l.unnumbered}}
	if record.Kind != archive.Block {
		return nil, nil, b.failure(l.file.Check(record))
	}
	if err := b.stored.dropDamagedRedundancy(); err != nil {
		return nil, nil, b.failure(err)
	}
	version, err := l.loadRows(b)
	if err == nil && l.verify {
		err = l.check(b)
	}
	if err != nil {
		return nil, nil, b.failure(err)
	}
	if b.stored.lostRedundancy {
		harmless = &DamageError{File: l.name, Offset: record.Offset, Err: archive.ErrIndexDamaged}
	}
	if b, err = l.bringUpToDate(b, version); err != nil {
		return nil, nil, err
	}
	return b, harmless, nil
}

// bringUpToDate derives b's traits again if this release finds things in bodies that the archive's writer did not.
func (l *blockLoader) bringUpToDate(b *Block, version uint64) (*Block, error) {
	if version >= inspect.Version {
		return b, nil
	}
	// Version 2 said all there is to say of WCF messages that have no extension.
	if version == 2 && b.stored.record.Section(archive.Extensions) == nil && !slices.ContainsFunc(b.stored.traits, func(t *Traits) bool { return !t.WCF }) {
		return b, nil
	}
	messages, err := b.Messages()
	return &Block{file: b.file, first: b.first, offset: b.offset, messages: messages}, err
}

func (l *blockLoader) loadRows(b *Block) (version uint64, err error) {
	if l.section, err = b.stored.read(archive.Rows, l.section); err != nil {
		return 0, err
	}
	c := archive.Cursor{Rest: l.section}
	version = c.Uint()
	hashes := c.Bytes()
	if b.stored.traits, err = l.dictionary.lookUp(hashes, b.stored); err != nil {
		return 0, err
	}
	if l.verify && !b.stored.lostRedundancy {
		// An empty dictionary has to decode the block's own copy.
		if _, err = new(traitsDictionary).lookUp(hashes, b.stored); err != nil {
			return 0, err
		}
	}
	count := b.stored.record.Count
	l.numbers = slices.Grow(l.numbers[:0], 4*count)[:4*count]
	b.all, err = decodeRows(&c, count, b.stored.traits, l.numbers)
	return version, err
}

func (l *blockLoader) check(b *Block) (err error) {
	if err := l.file.Check(b.stored.record); err != nil {
		return err
	}
	if b.messages, err = b.stored.readIdentified(b.all); err != nil {
		return err
	}
	if err := b.stored.decodeIndexes(); errors.Is(err, archive.ErrCorrupt) {
		b.stored.drop(archive.SectionID.IsIndex)
	} else if err != nil {
		return err
	}
	return b.stored.readColumn(Bodies, b.all, &l.bodies)
}

// dropDamagedRedundancy checks the sections that a block may be able to do without, and forgets
// those that fail. The traits are among them, since earlier blocks mostly hold the same ones.
func (s *storedBlock) dropDamagedRedundancy() error {
	for _, isRedundant := range [...]func(archive.SectionID) bool{archive.SectionID.IsIndex, isTraits} {
		for i := range s.record.Sections {
			if !isRedundant(s.record.Sections[i].ID) {
				continue
			}
			if err := s.record.Sections[i].Check(s.file); errors.Is(err, archive.ErrCorrupt) {
				s.drop(isRedundant)
				break
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func isTraits(id archive.SectionID) bool { return id == archive.Traits }

func (s *storedBlock) drop(damaged func(archive.SectionID) bool) {
	s.lostRedundancy = true
	s.record.Sections = slices.DeleteFunc(s.record.Sections, func(section archive.Section) bool { return damaged(section.ID) })
}
