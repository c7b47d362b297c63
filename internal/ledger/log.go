package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// log is the frames of one run, wherever they were found.
type log struct {
	id msmq.GUID
	// spans are sorted by their first frames, and may overlap.
	spans  []span
	frames int
	// run is nil until the first frame is found. A journal of an earlier release has old in its place.
	run *Run
	old *oldJournal
	// running is set, in a locked ledger, if the run is still at work.
	running bool
}

// span is frames that follow each other both in a log and in a file.
type span struct {
	file         *file
	offset, size int64
	first, count int
}

type fileKind int

const (
	ledgerFile fileKind = iota
	journalFile
	spareFile
)

// file is one that has been read. Its last whole frame stops at end.
type file struct {
	name      string
	kind      fileKind
	size, end int64
}

func anyFile(*file) bool    { return true }
func inLedger(f *file) bool { return f.kind == ledgerFile }

var errNoJournal = option.Errorf("it is not a replay journal; name another file with %s", option.Name("Journal"))

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// loadFile finds out which frames a file has. Damage to a journal is an error, as it may hide whole runs.
// In the ledger, the frames that are missing in the end show it.
func (l *Ledger) loadFile(name string, kind fileKind) error {
	if l.files[absolute(name)] != nil {
		return nil
	}
	content, size, err := openRegular(name)
	if err != nil {
		return err
	}
	defer content.Close()
	f := &file{name: name, kind: kind, size: size}
	var found []*log
	// Frames that a running replay adds meanwhile would make its last one look like damage.
	rest, err := l.frames.each(io.LimitReader(content, size), func(frame []byte) (err error) {
		found, err = l.addFrame(found, span{f, f.end, int64(len(frame)), 0, 1}, frame)
		f.end += int64(len(frame))
		return err
	})
	// Each frame is synced before the next is written, so a power loss tears at most one.
	isDamaged := bytes.LastIndex(rest, []byte(frameMagic)) > 0 || len(rest) > frameHeaderSize+maxFrameSize && (f.end > 0 || Sniff(rest))
	switch start := bytes.TrimRight(rest, "\x00"); {
	case err != nil:
		return describe(name, err)
	case kind != journalFile:
	case isDamaged:
		return describe(name, fmt.Errorf("it is damaged at offset %d, so what it recorded is no longer known; restore it from a copy, "+
			"or move it away if this account ran its replay, which the ledger then has", f.end))
	case f.end == 0 && !Sniff(start) && (size > maxFrameSize || !bytes.HasPrefix([]byte(frameMagic), start)):
		return describe(name, errNoJournal)
	}
	if len(found) > 0 && l.lock != nil {
		found[len(found)-1].running = errors.Is(safefile.Lock(content), safefile.ErrLocked)
	}
	l.files[absolute(name)] = f
	for _, g := range found {
		l.merge(g)
	}
	return nil
}

func openRegular(name string) (*os.File, int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, describe(name, err)
	} else if !info.Mode().IsRegular() {
		return nil, 0, describe(name, option.Errorf("it is a folder or a device; name a file with %s", option.Name("Journal")))
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, 0, describe(name, err)
	}
	return f, info.Size(), nil
}

// addFrame adds a frame to the logs that one file has shown so far.
func (l *Ledger) addFrame(found []*log, s span, frame []byte) ([]*log, error) {
	id, number, records, err := readTag(frame)
	if errors.Is(err, errUntagged) {
		return addOldFrame(found, s, frame)
	} else if err != nil {
		return nil, err
	}
	if len(found) == 0 || found[len(found)-1].id != id {
		found = append(found, &log{id: id})
	}
	g := found[len(found)-1]
	s.first = number
	g.extend(s)
	if number == 0 {
		g.run, err = l.readStart(id, records)
	}
	return found, err
}

func (g *log) extend(s span) {
	g.frames = max(g.frames, s.first+s.count)
	if n := len(g.spans); n > 0 {
		if last := &g.spans[n-1]; last.offset+last.size == s.offset && last.first+last.count == s.first {
			last.size, last.count = last.size+s.size, last.count+s.count
			return
		}
	}
	g.spans = append(g.spans, s)
}

// merge adds what one file has of a log.
func (l *Ledger) merge(part *log) {
	i := slices.IndexFunc(l.logs, func(g *log) bool { return g.id == part.id && g.old.agreesWith(part.old) })
	if i < 0 {
		i, l.logs = len(l.logs), append(l.logs, &log{id: part.id})
	}
	g := l.logs[i]
	if part.frames > g.frames {
		g.frames, g.old = part.frames, part.old
	}
	g.run, g.running = cmp.Or(g.run, part.run), g.running || part.running
	g.spans = append(g.spans, part.spans...)
	slices.SortStableFunc(g.spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
}

func (g *log) order() int64 {
	if g.run == nil {
		return math.MinInt64
	}
	return g.run.order
}

// covered returns how many frames, from the first on, some files have between them.
func (g *log) covered(counts func(*file) bool) (frames int) {
	for _, s := range g.spans {
		if counts(s.file) && s.first <= frames {
			frames = max(frames, s.first+s.count)
		}
	}
	return frames
}

// journalName returns the name of a journal in which the log was found, or "".
func (g *log) journalName() string {
	for _, s := range g.spans {
		if s.file.kind == journalFile {
			return s.file.name
		}
	}
	return ""
}

// eachFrame shows a log's frames in order, from the one with the number next.
func (l *Ledger) eachFrame(g *log, next int, visit func(frame []byte) error) error {
	for _, s := range g.spans {
		if s.first+s.count <= next {
			continue
		}
		content, _, err := openRegular(s.file.name)
		if err != nil {
			return err
		}
		number := s.first
		_, err = l.frames.each(io.NewSectionReader(content, s.offset, s.size), func(frame []byte) error {
			number++
			if number <= next {
				return nil
			}
			return visit(frame)
		})
		_ = content.Close()
		next = s.first + s.count
		if err == nil && number != next {
			err = errors.New("it was replaced while it was being read; run the command again")
		}
		if err != nil {
			return describe(s.file.name, err)
		}
	}
	return nil
}

func (l *Ledger) copyFrames(to io.Writer, g *log, first int) (failure error) {
	err := l.eachFrame(g, first, func(frame []byte) error {
		_, failure = to.Write(frame)
		return failure
	})
	return cmp.Or(failure, err)
}

// sync puts the ledger's part of a log on disk.
func (g *log) sync() error {
	for _, s := range g.spans {
		if inLedger(s.file) {
			f, err := os.OpenFile(s.file.name, os.O_WRONLY, 0)
			if err == nil {
				err = errors.Join(f.Sync(), f.Close())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
