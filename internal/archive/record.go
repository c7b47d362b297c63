package archive

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Version is the format version that this release writes. It reads every earlier one too.
const Version = 3

// Limits on what a record may claim, checked before anything is allocated.
const (
	MaxSectionSize = 48 << 20
	MaxCount       = 1 << 16
	maxSections    = 64
)

const (
	skippableMagic = "\x5d\x2a\x4d\x18"
	signature      = "MQA"
	signatureAt    = 8
	fixedSize      = 36
	entrySize      = 16
	checksumSize   = 4
	maxHeadSize    = fixedSize + maxSections*entrySize + checksumSize
)

// Kind tells the records of an archive apart.
type Kind byte

// An archive is one Header, any number of Blocks and one Index.
const (
	Header Kind = 'H'
	Block  Kind = 'B'
	Index  Kind = 'I'
)

// ID is drawn at random for each archive, so that a search for the next record
// is not fooled by another archive inside a message body.
type ID [8]byte

// Record is the head of a record, which says what follows it.
type Record struct {
	Kind Kind
	// Version is that of a record that was read. Zero is written as the latest.
	Version uint16
	Archive ID
	// First counts the messages before this record, and Count those in it.
	First    int64
	Count    int
	Sections []Section

	// Offset and End delimit a record that was read, bodies included.
	Offset, End int64
}

var (
	errNoRecord     = errors.New("no record starts here")
	errHeadChecksum = errors.New("the head of a record fails its checksum")
	errHeadLimits   = errors.New("a record claims sizes beyond the format's limits")
	errHeadCut      = errors.New("the file ends inside the head of a record")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// Sniff says whether a file that starts with prefix is an archive. Either of
// the two marks will do, so that damage to one does not hide the file's kind.
func Sniff(prefix []byte) bool {
	return bytes.HasPrefix(prefix, []byte(skippableMagic)) ||
		len(prefix) >= fixedSize && bytes.HasPrefix(prefix[signatureAt:], []byte(signature+"H")) && prefix[13] == 0
}

func headSize(sections int) int { return fixedSize + sections*entrySize + checksumSize }

// Size returns the number of bytes that Append adds.
func (r *Record) Size() int {
	size := headSize(len(r.Sections))
	for _, s := range r.Sections {
		size += s.StoredSize
	}
	return size
}

// Append appends the record with its sections, whose Stored bytes must be
// present. A Bodies section must come last: it stays outside the skippable
// frame, where zstd finds it.
func (r *Record) Append(b []byte) []byte {
	b, bodies := r.AppendFrame(b)
	return append(b, bodies...)
}

// AppendFrame is [Record.Append] for a writer that need not copy the bodies: they are to follow frame.
func (r *Record) AppendFrame(b []byte) (frame, bodies []byte) {
	le, start := binary.LittleEndian, len(b)
	b = le.AppendUint32(append(b, skippableMagic...), uint32(r.frameSize()))
	b = le.AppendUint16(append(append(b, signature...), byte(r.Kind)), cmp.Or(r.Version, Version))
	b = append(le.AppendUint16(b, uint16(len(r.Sections))), r.Archive[:]...)
	b = le.AppendUint32(le.AppendUint64(b, uint64(r.First)), uint32(r.Count))
	for _, s := range r.Sections {
		b = le.AppendUint16(le.AppendUint16(b, uint16(s.ID)), s.codec)
		b = le.AppendUint32(le.AppendUint32(b, uint32(s.StoredSize)), uint32(s.Size))
		b = le.AppendUint32(b, s.checksum)
	}
	b = le.AppendUint32(b, checksum(b[start:]))
	for _, s := range r.Sections {
		if s.ID == Bodies {
			bodies = s.Stored
		} else {
			b = append(b, s.Stored...)
		}
	}
	return b, bodies
}

func (r *Record) frameSize() int {
	size := r.Size() - signatureAt
	if bodies := r.Section(Bodies); bodies != nil {
		size -= bodies.StoredSize
	}
	return size
}

// Section returns the section with that id, or nil.
func (r *Record) Section(id SectionID) *Section {
	for i := range r.Sections {
		if r.Sections[i].ID == id {
			return &r.Sections[i]
		}
	}
	return nil
}

// parseRecord reads the head that b starts with; offset is b's place in the file.
func parseRecord(b []byte, offset int64) (*Record, error) {
	le := binary.LittleEndian
	if len(b) < fixedSize {
		return nil, errHeadCut
	}
	if string(b[:4]) != skippableMagic || string(b[signatureAt:][:len(signature)]) != signature {
		return nil, errNoRecord
	}
	sections := int(le.Uint16(b[14:]))
	size := headSize(sections)
	switch {
	case sections > maxSections:
		return nil, errHeadLimits
	case size > len(b):
		return nil, errHeadCut
	case checksum(b[:size-checksumSize]) != le.Uint32(b[size-checksumSize:]):
		return nil, errHeadChecksum
	}
	r := &Record{
		Kind: Kind(b[11]), Version: le.Uint16(b[12:]), Archive: ID(b[16:24]),
		First: int64(le.Uint64(b[24:])), Count: int(le.Uint32(b[32:])),
		Sections: make([]Section, sections), Offset: offset, End: offset + int64(size),
	}
	if r.Version > Version {
		return r, nil
	}
	total := 0
	for i := range r.Sections {
		entry := b[fixedSize+i*entrySize:]
		s := Section{
			ID: SectionID(le.Uint16(entry)), codec: le.Uint16(entry[2:]), Offset: r.End,
			StoredSize: int(le.Uint32(entry[4:])), Size: int(le.Uint32(entry[8:])), checksum: le.Uint32(entry[12:]),
		}
		r.Sections[i] = s
		r.End += int64(s.StoredSize)
		size := max(s.Size, s.StoredSize)
		total += size
		if size > MaxSectionSize || total > 2*MaxSectionSize {
			return nil, errHeadLimits
		}
	}
	if r.Count > MaxCount || r.First < 0 || r.First > 1<<60 {
		return nil, errHeadLimits
	}
	return r, nil
}
