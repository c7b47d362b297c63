package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

const (
	// frameBits is the part of a Stamp's Frame that numbers the frame. The rest numbers the file.
	frameBits = 40
	// maxOpenFiles bounds the files that are merged at once because their times overlap.
	maxOpenFiles = 64
)

type file struct {
	Source
	index int64
	// start is the time of its first frame.
	start int64
	// end is where the first reading found its last whole frame. Later ones
	// go no further, since the file may still be growing.
	end struct {
		known  bool
		offset int64
		length int
	}
}

func (c *Capture) fileOf(at tcpstream.Stamp) *file { return c.files[at.Frame>>frameBits] }
func frameNumber(at tcpstream.Stamp) int64         { return at.Frame & (1<<frameBits - 1) }
func timeOf(at tcpstream.Stamp) time.Time          { return time.Unix(0, at.Time).UTC() }

// place names a frame for people, with its file when there are several.
func (c *Capture) place(at tcpstream.Stamp) string {
	if len(c.files) > 1 {
		return fmt.Sprintf("frame %d of %s", frameNumber(at), c.fileOf(at).Name)
	}
	return fmt.Sprintf("frame %d", frameNumber(at))
}

// orderFiles sorts by the first frame's time, and then as tcpdump numbers files: 2 before 10.
func orderFiles(sources []Source) ([]*file, error) {
	if len(sources) == 0 {
		return nil, errors.New("no capture file was given")
	}
	files := make([]*file, len(sources))
	for i, source := range sources {
		files[i] = &file{Source: source}
		if len(sources) > 1 {
			if err := files[i].findStart(); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	for i, f := range files {
		f.index = int64(i)
	}
	return files, nil
}

func (f *file) findStart() error {
	r, err := f.open(func(*file, *capfile.DamageError) {})
	if err != nil {
		return err
	}
	for err == nil {
		if err = r.advance(); err != nil || r.frame == nil {
			break
		}
		if r.frame.Link != capfile.LinkMetadata {
			f.start = r.frame.Time
			break
		}
	}
	return errors.Join(err, r.Close())
}

// fileReader is an open file with its next frame, which is nil at the end.
type fileReader struct {
	*capfile.Reader
	file    *file
	frame   *capfile.Frame
	damaged func(*file, *capfile.DamageError)
}

func (f *file) open(damaged func(*file, *capfile.DamageError)) (*fileReader, error) {
	r, err := capfile.Open(f.Open)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return &fileReader{Reader: r, file: f, damaged: damaged}, nil
}

func (r *fileReader) advance() error {
	for {
		var err error
		if r.frame, err = r.Next(); err == nil {
			r.limit()
			return nil
		}
		damage, isDamage := errors.AsType[*capfile.DamageError](err)
		switch {
		case isDamage:
			r.damaged(r.file, damage)
		case errors.Is(err, io.EOF):
			return nil
		default:
			return fmt.Errorf("%s: %w", r.file.Name, err)
		}
	}
}

// limit makes a later reading end exactly where the first one did.
func (r *fileReader) limit() {
	switch end, f := &r.file.end, r.frame; {
	case !end.known:
		end.offset, end.length = f.Offset, len(f.Data)
	case f.Offset > end.offset:
		r.frame = nil
	case f.Offset == end.offset && len(f.Data) > end.length:
		f.Data, f.Cut = f.Data[:end.length], true
	}
}

// merger yields the frames of all files by time, and those of one file in their own order.
type merger struct {
	unopened []*file
	open     []*fileReader
	current  *fileReader
	damaged  func(*file, *capfile.DamageError)
}

// next returns the reader that holds the next frame, or nil at the end.
func (m *merger) next() (*fileReader, error) {
	for {
		if err := m.advanceCurrent(); err != nil {
			return nil, err
		}
		earliest := int64(math.MaxInt64)
		for _, r := range m.open {
			if m.current == nil || r.frame.Time < earliest {
				m.current, earliest = r, r.frame.Time
			}
		}
		if len(m.unopened) == 0 || len(m.open) >= maxOpenFiles || m.current != nil && earliest <= m.unopened[0].start {
			return m.current, nil
		}
		r, err := m.unopened[0].open(m.damaged)
		if err != nil {
			return nil, err
		}
		m.unopened, m.open, m.current = m.unopened[1:], append(m.open, r), r
	}
}

func (m *merger) advanceCurrent() error {
	r := m.current
	m.current = nil
	if r == nil {
		return nil
	}
	if err := r.advance(); err != nil || r.frame != nil {
		return err
	}
	r.file.end.known = true
	m.open = slices.DeleteFunc(m.open, func(other *fileReader) bool { return other == r })
	return r.Close()
}

func (m *merger) close() {
	for _, r := range m.open {
		_ = r.Close() // only read, and abandoned
	}
}
