package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/mqrescue/mqrescue/internal/parallel"
)

// SectionID says what a section holds. Readers pass over ids that they do not know.
type SectionID uint16

// The ids are part of the format.
const (
	Bodies SectionID = iota + 1
	Manifest
	Trailer
	Traits
	Rows
	IDs
	Labels
	Extensions
	Properties
	Origins
	URIs
	BodyIndex
	Fingerprints
)

// IsIndex says whether the section only speeds up a search, and can be made again from the messages.
func (id SectionID) IsIndex() bool { return id == URIs || id == BodyIndex }

const (
	codecNone = 0
	codecZstd = 1
)

// Section is one checksummed part of a record.
type Section struct {
	ID SectionID
	// Size is the length of the content, and StoredSize its length in the file.
	Size, StoredSize int
	Offset           int64
	// Stored is set on sections that are ready to be written.
	Stored []byte

	codec    uint16
	checksum uint32
	checked  bool
}

// ErrCorrupt marks a fault in the stored bytes, as opposed to a failed read.
var ErrCorrupt = errors.New("stored bytes are damaged")

// ErrIndexDamaged describes a fault in a section that the rest of the archive makes up for.
var ErrIndexDamaged = errors.New("an index of this block is damaged; no message is lost, and 'mqrescue recover' writes a copy with a new index")

// The codecs are safe for concurrent use, and costly to set up.
var (
	encoders = [...]func() (*zstd.Encoder, error){
		Small: lazyEncoder(zstd.SpeedDefault), Fast: lazyEncoder(zstd.SpeedFastest), thorough: lazyEncoder(zstd.SpeedBetterCompression),
	}
	// Our own checksum has already covered the stored bytes.
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(parallel.Workers()), zstd.IgnoreChecksum(true),
			zstd.WithDecoderMaxMemory(MaxSectionSize), zstd.WithDecodeAllCapLimit(true))
	})
	storedBuffers parallel.Pool[[]byte]
)

// Effort trades the size of a section against the time to write it.
type Effort uint8

// Fast takes about half the time of Small, for 5 to 10% more bytes.
const (
	Small Effort = iota
	Fast
	// thorough stands in for Small on repetitive content, where it saves a tenth. Elsewhere it
	// would take twice the time to save 3%.
	thorough
)

func lazyEncoder(level zstd.EncoderLevel) func() (*zstd.Encoder, error) {
	return sync.OnceValues(func() (*zstd.Encoder, error) {
		// With the window set first, the fastest level keeps 128 KiB zstd blocks and builds half as many tables.
		return zstd.NewWriter(nil, zstd.WithWindowSize(2<<20), zstd.WithEncoderLevel(level), zstd.WithAllLitEntropyCompression(true),
			zstd.WithEncoderConcurrency(parallel.Workers()), zstd.WithZeroFrames(true), zstd.WithLowerEncoderMem(true))
	})
}

// Content is repetitive if a sample of it compresses more than repetitiveRatio times.
const (
	sampleSize      = 48 << 10
	repetitiveRatio = 5
)

// decodeSlack lets the decoder use its faster copy loops up to the last byte.
const decodeSlack = 64

// Plain returns a section that stores content as it is.
func Plain(id SectionID, content []byte) Section {
	return Section{ID: id, Size: len(content), StoredSize: len(content), Stored: content, checksum: checksum(content)}
}

// Compressed returns a section that stores content as one zstd frame.
func Compressed(id SectionID, content []byte, effort Effort) (Section, error) {
	if effort == Small && len(content) > 2*sampleSize {
		if sample, err := compress(content[len(content)/2:][:sampleSize], Fast); err == nil && repetitiveRatio*len(sample) < sampleSize {
			effort = thorough
		}
	}
	stored, err := compress(content, effort)
	if err != nil {
		return Section{}, err
	}
	s := Plain(id, stored)
	s.Size, s.codec = len(content), codecZstd
	if max(s.Size, s.StoredSize) > MaxSectionSize {
		return Section{}, fmt.Errorf("%d bytes are more than an archive's section holds (%d MiB)", s.Size, MaxSectionSize>>20)
	}
	return s, nil
}

func compress(content []byte, effort Effort) ([]byte, error) {
	e, err := encoders[effort]()
	if err != nil {
		return nil, err
	}
	scratch := storedBuffers.Get()
	// Content may not compress, and growing the buffer would take several times the room.
	*scratch = e.EncodeAll(content, withRoom(*scratch, e.MaxEncodedSize(len(content))))
	if 2*len(*scratch) > cap(*scratch) {
		return *scratch, nil // A copy would save little room.
	}
	defer storedBuffers.Put(scratch, cap(*scratch))
	return bytes.Clone(*scratch), nil
}

// withRoom returns an empty buffer for size bytes. One that is being reused
// gets some to spare, since the next block may be a little larger.
func withRoom(buffer []byte, size int) []byte {
	switch {
	case cap(buffer) >= size:
		return buffer[:0]
	case buffer != nil:
		size += size / 8
	}
	return make([]byte, 0, size)
}

// ReadStored returns the section's checked bytes as stored, in buffer if it has room.
func (s *Section) ReadStored(r io.ReaderAt, buffer []byte) ([]byte, error) {
	buffer = withRoom(buffer, s.StoredSize)[:s.StoredSize]
	if n, err := r.ReadAt(buffer, s.Offset); n < len(buffer) && errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: the file ends %d bytes into a section of %d", ErrCorrupt, n, len(buffer))
	} else if n < len(buffer) {
		return nil, err
	}
	if checksum(buffer) != s.checksum {
		return nil, fmt.Errorf("%w: a checksum does not match", ErrCorrupt)
	}
	s.checked = true
	return buffer, nil
}

// Check compares the section's checksum, unless it has passed already.
func (s *Section) Check(r io.ReaderAt) error {
	if s.checked {
		return nil
	}
	scratch := storedBuffers.Get()
	stored, err := s.ReadStored(r, *scratch)
	*scratch = stored
	storedBuffers.Put(scratch, cap(stored))
	return err
}

// Read returns the section's checked content, in buffer if it has room. A nil
// section is empty.
func (s *Section) Read(r io.ReaderAt, buffer []byte) ([]byte, error) {
	switch {
	case s == nil:
		return buffer[:0], nil
	case s.codec == codecNone:
		return s.ReadStored(r, buffer)
	case s.codec != codecZstd:
		return nil, fmt.Errorf("%w: unknown codec %d", ErrCorrupt, s.codec)
	}
	scratch := storedBuffers.Get()
	defer func() { storedBuffers.Put(scratch, cap(*scratch)) }()
	stored, err := s.ReadStored(r, *scratch)
	if err != nil {
		return nil, err
	}
	*scratch = stored
	d, err := decoder()
	if err != nil {
		return nil, err
	}
	content, err := d.DecodeAll(stored, withRoom(buffer, s.Size+decodeSlack))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if len(content) != s.Size {
		return nil, fmt.Errorf("%w: a section holds %d bytes, not %d", ErrCorrupt, len(content), s.Size)
	}
	return content, nil
}
