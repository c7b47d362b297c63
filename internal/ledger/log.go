package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// log is the frames of one run. A file that has any of them has the first ones, so the longest copy has all that are known.
type log struct {
	id     msmq.GUID
	frames int
	// In a journal of an earlier release old is set, and run is only what its runs have in common.
	run *Run
	old *oldJournal
	// The longest copy lies in file between two offsets, perhaps among the frames of other logs.
	file       *file
	start, end int64
	inJournal  bool
}

// file is one that has been read: a journal, or else one in the state folder. Its last whole frame stops at end.
type file struct {
	name      string
	isJournal bool
	size, end int64
	// frames counts those that it has of each log.
	frames map[*log]int
}

var errNoJournal = option.Errorf("it is not a replay journal; name another file with %s", option.Name("Journal"))

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// loadFile finds out which frames a file has. Damage to a journal is an error, as it may hide whole runs.
// In the ledger, the frames that are missing in the end show it.
func (l *Ledger) loadFile(name string, isJournal bool) error {
	if l.files[absolute(name)] != nil {
		return nil
	}
	content, _, err := openRegular(name)
	if err != nil {
		return describe(name, err)
	}
	defer content.Close()
	// This comes first, so that a run which counts as ended has written all its frames.
	inUse := l.lock != nil && errors.Is(safefile.Lock(content), safefile.ErrLocked)
	size, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return describe(name, err)
	}
	f := &file{name: name, isJournal: isJournal, size: size, frames: map[*log]int{}}
	var found []*log
	// Frames that a running replay adds meanwhile would make its last one look like damage.
	rest, err := l.scan(io.NewSectionReader(content, 0, size), func(frame []byte) (err error) {
		found, err = l.addFrame(found, f, frame)
		f.end += int64(len(frame))
		return err
	})
	// Each frame is synced before the next is written, so a power loss tears at most one.
	isDamaged := bytes.LastIndex(rest, []byte(frameMagic)) > 0 || len(rest) > frameHeaderSize+maxFrameSize && (f.end > 0 || Sniff(rest))
	switch start := bytes.TrimRight(rest, "\x00"); {
	case err != nil:
		return describe(name, err)
	case !isJournal:
	case isDamaged:
		return describe(name, fmt.Errorf("it is damaged at offset %d, so what it recorded is no longer known; restore it from a copy, "+
			"or move it away if this account ran its replay, which the ledger then has", f.end))
	case f.end == 0 && !Sniff(start) && (size > maxFrameSize || !bytes.HasPrefix([]byte(frameMagic), start)):
		return describe(name, errNoJournal)
	}
	l.files[absolute(name)] = f
	for _, part := range found {
		run := l.merge(part).run
		run.Running = run.Running || inUse && part.end == f.end
	}
	return nil
}

// openRegular looks first, since opening a pipe would wait for its writer.
func openRegular(name string) (*os.File, int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is a folder or a device, and not a file")
	}
	f, err := os.Open(name)
	return f, info.Size(), err
}

// addFrame adds a file's next frame to the logs that it has shown so far.
func (l *Ledger) addFrame(found []*log, f *file, frame []byte) ([]*log, error) {
	t, err := readTag(frame)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(found, t.isOf)
	if i < 0 {
		i, found = len(found), append(found, &log{id: t.run, file: f, start: f.end})
	}
	g := found[i]
	switch {
	case t.old:
		err = g.addOldFrame(frame)
	case t.number < g.frames:
		return found, nil // Two copies of a journal have been joined.
	case t.number > g.frames:
		err = errors.New("a part of it is missing, so what was sent is no longer known; restore it from a copy")
	case t.number == 0:
		g.run, err = l.readStart(t)
	case t.time.After(g.run.Updated):
		g.run.Updated = t.time
	}
	g.frames, g.end = g.frames+1, f.end+int64(len(frame))
	return found, err
}

func (t tag) isOf(g *log) bool { return t.old == (g.old != nil) && (t.old || t.run == g.id) }

// merge adds one file's copy of a log, and returns the log.
func (l *Ledger) merge(part *log) *log {
	i := slices.IndexFunc(l.logs, func(g *log) bool { return g.id == part.id && g.old.agreesWith(part.old) })
	if i < 0 {
		i, l.logs = len(l.logs), append(l.logs, part)
	}
	g := l.logs[i]
	if part.frames > g.frames {
		g.frames, g.old, g.file, g.start, g.end = part.frames, part.old, part.file, part.start, part.end
	}
	if part.file.isJournal && !g.inJournal {
		g.run.Journal, g.inJournal = part.file.name, true
	}
	part.file.frames[g] = part.frames
	return g
}

// eachFrame shows a log's frames in order, from the one with the number first.
func (l *Ledger) eachFrame(g *log, first int, visit func(frame []byte, t tag) error) error {
	content, _, err := openRegular(g.file.name)
	if err != nil {
		return describe(g.file.name, err)
	}
	defer content.Close()
	next := 0
	_, err = l.scan(io.NewSectionReader(content, g.start, g.end-g.start), func(frame []byte) error {
		t, err := readTag(frame)
		if err != nil || !t.isOf(g) || !t.old && t.number != next {
			return err
		}
		next++
		if next <= first {
			return nil
		}
		return visit(frame, t)
	})
	if err == nil && next != g.frames {
		err = errors.New("it was replaced while it was being read; run the command again")
	}
	if err != nil {
		return describe(g.file.name, err)
	}
	return nil
}

func (l *Ledger) copyFrames(to io.Writer, g *log, first int) (failure error) {
	if first == g.frames {
		return nil
	}
	err := l.eachFrame(g, first, func(frame []byte, _ tag) error {
		_, failure = to.Write(frame)
		return failure
	})
	return cmp.Or(failure, err)
}
