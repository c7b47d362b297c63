package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// storeMemory is how much a store holds before it needs a file.
const storeMemory = 8 << 20

// readAhead saves system calls, as records are mostly read in the order of writing.
const readAhead = 8 << 10

// store keeps the details of records. The zero value is ready.
type store struct {
	files   []string
	scratch *safefile.Scratch
	// recent follows the written bytes of scratch.
	recent  []byte
	written int64
	// windows hold the last two reads of scratch, which is one for each side. The later is first.
	windows [2]window
}

type window struct {
	offset int64
	data   []byte
}

func (w *window) holds(offset, size int64) bool {
	return w.offset <= offset && offset+size <= w.offset+int64(len(w.data))
}

// add puts an entry's record on a side, and keeps its details.
func (s *store) add(side *side, e entry) error {
	if side.length == math.MaxInt32 {
		return option.Errorf("there are too many messages to compare; narrow them with %s", option.Name("Where"))
	}
	if len(s.recent) >= storeMemory {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if len(s.files) == 0 || s.files[len(s.files)-1] != e.file {
		s.files = append(s.files, e.file)
	}
	r := e.record
	r.file, r.offset, r.size = int32(len(s.files)-1), s.written+int64(len(s.recent)), int32(len(e.own)+len(e.shared))
	r.insideSize = int32(len(e.inside))
	s.recent = append(append(append(s.recent, e.own...), e.shared...), e.inside...)
	side.add(r)
	return nil
}

func (s *store) spill() (err error) {
	if s.scratch == nil {
		if s.scratch, err = safefile.CreateScratch(); err != nil {
			return err
		}
	}
	if _, err := s.scratch.Write(s.recent); err != nil {
		return fmt.Errorf("cannot write a temporary file: %w; point TMPDIR (TMP on Windows) at a folder with room", err)
	}
	s.written, s.recent = s.written+int64(len(s.recent)), s.recent[:0]
	return nil
}

// file returns the input that r was read from.
func (s *store) file(r *record) string { return s.files[r.file] }

// details returns the fields of r.
func (s *store) details(r *record) (details, error) {
	data, err := s.read(r.offset, int64(r.size))
	return details(data), err
}

// inside returns as much of r's message as its values are read from.
func (s *store) inside(r *record) (dump.Message, error) {
	data, err := s.read(r.offset+int64(r.size), int64(r.insideSize))
	if err != nil {
		return dump.Message{}, err
	}
	return unpackInside(data)
}

// read returns bytes that are valid until the next call.
func (s *store) read(offset, size int64) ([]byte, error) {
	if offset >= s.written {
		return s.recent[offset-s.written:][:size], nil
	}
	w := &s.windows[0]
	if !w.holds(offset, size) {
		s.windows[0], s.windows[1] = s.windows[1], s.windows[0]
	}
	if !w.holds(offset, size) {
		room := int(min(max(size, readAhead), s.written-offset))
		w.offset, w.data = offset, slices.Grow(w.data[:0], room)[:room]
		if _, err := s.scratch.ReadAt(w.data, w.offset); err != nil {
			w.data = nil
			return nil, fmt.Errorf("cannot read a temporary file: %w", err)
		}
	}
	return w.data[offset-w.offset:][:size], nil
}

// Close removes the temporary file.
func (s *store) Close() error {
	if s.scratch == nil {
		return nil
	}
	return s.scratch.Close()
}
