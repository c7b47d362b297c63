package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// storeMemory is how much a store holds before it needs a file.
const storeMemory = 8 << 20

// readAhead saves system calls, as records are mostly read in the order of writing.
const readAhead = 8 << 10

// Store keeps the details of records. The zero value is ready.
type Store struct {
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

func (w *window) holds(r *Record) bool {
	return w.offset <= r.offset && r.offset+int64(r.size) <= w.offset+int64(len(w.data))
}

// Add puts an entry's record on a side, and keeps its details.
func (s *Store) Add(side *Side, e Entry) error {
	if side.Len() == math.MaxInt32 {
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
	r := e.Record
	r.file, r.offset, r.size = int32(len(s.files)-1), s.written+int64(len(s.recent)), int32(len(e.own)+len(e.shared))
	s.recent = append(append(s.recent, e.own...), e.shared...)
	side.add(r)
	return nil
}

func (s *Store) spill() (err error) {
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

// File returns the input that r was read from.
func (s *Store) File(r *Record) string { return s.files[r.file] }

// Details returns the fields of r.
func (s *Store) Details(r *Record) (Details, error) {
	if r.offset >= s.written {
		return Details(s.recent[r.offset-s.written:][:r.size]), nil
	}
	w := &s.windows[0]
	if !w.holds(r) {
		s.windows[0], s.windows[1] = s.windows[1], s.windows[0]
	}
	if !w.holds(r) {
		size := int(min(max(int64(r.size), readAhead), s.written-r.offset))
		w.offset, w.data = r.offset, slices.Grow(w.data[:0], size)[:size]
		if _, err := s.scratch.ReadAt(w.data, w.offset); err != nil {
			w.data = nil
			return "", fmt.Errorf("cannot read a temporary file: %w", err)
		}
	}
	return Details(w.data[r.offset-w.offset:][:r.size]), nil
}

// Close removes the temporary file.
func (s *Store) Close() error {
	if s.scratch == nil {
		return nil
	}
	return s.scratch.Close()
}
