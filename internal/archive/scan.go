package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
)

// DamageError is a stretch of the file that yields no record. Scanning goes on after it.
type DamageError struct {
	Offset int64
	// First and Lost say which messages were there, as far as the records around it tell.
	First, Lost int64
	Reason      string
}

func (d *DamageError) Error() string { return d.Reason }

// ErrNotArchive means that no record was found anywhere in the file.
var ErrNotArchive = errors.New("it holds no archive record; check the name, or make an archive with 'mqrescue dump'")

const (
	trailerSize = 8
	searchStep  = 1 << 20
)

// File is an archive open for reading.
type File struct {
	io.ReaderAt
	Size int64
}

// NewIndex returns the closing record, whose trailer lets a reader find it from the end.
func NewIndex(id ID, messages int64, manifest Section) *Record {
	r := &Record{Kind: Index, Archive: id, First: messages, Sections: []Section{manifest, {StoredSize: trailerSize}}}
	r.Sections[1] = Plain(Trailer, binary.LittleEndian.AppendUint64(nil, uint64(r.Size())))
	return r
}

// Index returns the closing record, or nil if the file does not end with one.
func (f File) Index() *Record {
	var trailer [trailerSize]byte
	if n, _ := f.ReadAt(trailer[:], max(f.Size-trailerSize, 0)); n < trailerSize {
		return nil
	}
	size := binary.LittleEndian.Uint64(trailer[:])
	if size > uint64(f.Size) {
		return nil
	}
	r, err := f.RecordAt(f.Size - int64(size))
	if err != nil || r.Kind != Index || r.End != f.Size {
		return nil
	}
	return r
}

// readError is a failure of the disk, not of the bytes on it.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// RecordAt reads the head of the record at offset.
func (f File) RecordAt(offset int64) (*Record, error) {
	head := make([]byte, headSize(12))
	for {
		n, err := f.ReadAt(head, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, readError{err}
		}
		r, err := parseRecord(head[:n], offset)
		if !errors.Is(err, errHeadCut) || n < len(head) || len(head) == maxHeadSize {
			return r, err
		}
		head = make([]byte, maxHeadSize)
	}
}

// Check compares the checksum of each section of r but its indexes, without which r is still whole.
func (f File) Check(r *Record) error {
	for i := range r.Sections {
		if r.Sections[i].ID.IsIndex() {
			continue
		}
		if err := r.Sections[i].Check(f); err != nil {
			return err
		}
	}
	return nil
}

// Records yields each record whose head is intact and whose bytes are all
// there, and a *DamageError for each stretch between them. Any other error is the
// last. Sections are checked when they are read.
func (f File) Records() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		s := scanner{File: f, yield: yield}
		if err := s.run(); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var errStopped = errors.New("the caller left the loop")

type scanner struct {
	File
	yield func(*Record, error) bool
	// id is nil until a record has been seen.
	id *ID
	// messages counts those that were yielded or reported lost.
	messages      int64
	begun, closed bool

	// later holds, once listed, the blocks after the first loss, by their first
	// message. reordered is set when one of them has been read out of its turn.
	later             []place
	listed, reordered bool
}

func (s *scanner) run() error {
	r, err := s.settle(0)
	for r != nil && err == nil {
		if r.Version > Version {
			return fmt.Errorf("it has format version %d and this release reads up to %d; use a newer mqrescue", r.Version, Version)
		}
		r, err = s.step(r)
	}
	if err != nil || s.closed {
		return err
	}
	return s.damage(s.Size, 0, "the closing index is missing, so the file was cut or never finished; later messages, if there were any, are not in it")
}

// step yields r if it is whole, and returns the record after it.
func (s *scanner) step(r *Record) (*Record, error) {
	if s.id == nil {
		s.id = &r.Archive
	}
	repeatedHeader := r.Kind == Header && s.begun
	s.begun = true
	if r.First < s.messages || repeatedHeader {
		if !s.reordered {
			if err := s.damage(r.Offset, 0, "a record is repeated or out of order, and was passed over"); err != nil {
				return nil, err
			}
		}
		return s.search(r.Offset + 1)
	}
	if r.First > s.messages {
		if err := s.bridge(r.Offset, r.First, "blocks are missing before this place"); err != nil {
			return nil, err
		}
	}
	next := s.following(r)
	if next == nil {
		// Bytes may be missing from r, and then the next record starts early.
		if err := s.Check(r); errors.Is(err, ErrCorrupt) {
			return s.skipBroken(r, err)
		} else if err != nil {
			return nil, err
		}
	}
	s.messages += int64(r.Count)
	s.closed = r.Kind == Index
	switch {
	case !s.yield(r, nil):
		return nil, errStopped
	case s.closed:
		return s.afterIndex(r.End)
	case next != nil:
		return next, nil
	}
	return s.settle(r.End)
}

// following returns the record of this archive that starts where r ends, or nil.
func (s *scanner) following(r *Record) *Record {
	if next, _ := s.RecordAt(r.End); next != nil && next.Archive == *s.id {
		return next
	}
	return nil
}

func (s *scanner) skipBroken(r *Record, cause error) (*Record, error) {
	s.closed = r.Kind == Index
	if err := s.bridge(r.Offset, r.First+int64(r.Count), cause.Error()); err != nil {
		return nil, err
	}
	return s.search(r.Offset + 1)
}

// afterIndex deals with bytes past the end, reading on if they are an archive too.
func (s *scanner) afterIndex(offset int64) (*Record, error) {
	if offset == s.Size {
		return nil, nil
	}
	if err := s.damage(offset, 0, fmt.Sprintf("%d bytes follow the end of the archive", s.Size-offset)); err != nil {
		return nil, err
	}
	ended := *s
	*s = scanner{File: s.File, yield: s.yield}
	r, err := s.search(offset)
	// If this archive lacked messages, its blocks here have been tried already.
	for r != nil && ended.listed && r.Archive == *ended.id {
		r, err = s.search(r.Offset + 1)
	}
	s.closed = r == nil
	return r, err
}

// settle returns the record at offset, or reports the damage there and
// returns the next record that it can find, if any.
func (s *scanner) settle(offset int64) (*Record, error) {
	if offset == s.Size && s.id != nil {
		return nil, nil
	}
	r, cause := s.RecordAt(offset)
	switch {
	case errors.As(cause, &readError{}):
		return nil, cause
	case cause != nil:
	case s.id == nil && r.Kind != Header:
		return r, s.damage(offset, 0, "the archive's header is missing")
	case s.id == nil || r.Archive == *s.id:
		return r, nil
	default:
		cause = errors.New("a record of another archive stands here")
	}
	if index := s.Index(); s.id == nil && index != nil {
		s.id = &index.Archive
	}
	r, err := s.search(offset + 1)
	switch {
	case err != nil:
		return nil, err
	case r == nil && s.id == nil:
		return nil, ErrNotArchive
	case r == nil:
		return nil, s.damage(offset, 0, fmt.Sprintf("%v, and the last %d bytes are unreadable", cause, s.Size-offset))
	}
	s.id = &r.Archive
	return r, s.bridge(offset, r.First, fmt.Sprintf("%v, and %d bytes are unreadable", cause, r.Offset-offset))
}

// search returns the first record of this archive at or after offset, or nil.
func (s *scanner) search(offset int64) (*Record, error) {
	// Damage is mostly short, so the window starts small.
	for step := int64(4 << 10); offset < s.Size; offset, step = offset+step, min(2*step, searchStep) {
		window := make([]byte, step+maxHeadSize)
		n, err := s.ReadAt(window, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for at := 0; ; at++ {
			found := bytes.Index(window[at:n], []byte(skippableMagic))
			at += found
			if found < 0 || int64(at) >= step {
				break
			}
			r, err := parseRecord(window[at:n], offset+int64(at))
			if err == nil && (s.id == nil || r.Archive == *s.id) {
				return r, nil
			}
		}
	}
	return nil, nil
}

func (s *scanner) damage(offset, lost int64, reason string) error {
	d := &DamageError{Offset: offset, First: s.messages, Lost: lost, Reason: reason}
	s.messages += lost
	if !s.yield(nil, d) {
		return errStopped
	}
	return nil
}
