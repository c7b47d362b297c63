package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

var errInUse = errors.New("another replay is using it; wait for that one to end")

// File is where a run's frames go.
type File interface {
	io.WriteCloser
	Sync() error
}

// files writes to the run's log in the ledger and to its journal. The run holds the locks of both.
type files struct {
	ledger       *Ledger
	log, journal *os.File
}

func (f files) Write(frame []byte) (int, error) {
	if _, err := f.log.Write(frame); err != nil {
		return 0, f.ledger.unusable(err)
	}
	return f.journal.Write(frame)
}

// Sync waits for both files at once, as every window of messages waits for it.
func (f files) Sync() error {
	other := make(chan error, 1)
	go func() { other <- f.journal.Sync() }()
	return errors.Join(f.ledger.unusable(f.log.Sync()), <-other)
}

func (f files) Close() error { return errors.Join(f.log.Close(), f.journal.Close()) }

func (j *Journal) openFiles(wrap func(File) File) (*writer, error) {
	f := files{ledger: j.ledger}
	var err error
	path := filepath.Join(j.ledger.folder, j.run.id.String()+logSuffix)
	if f.log, err = safefile.OpenPrivate(path, os.O_RDWR|os.O_CREATE|os.O_EXCL); err != nil {
		return nil, j.ledger.unusable(err)
	}
	if err = safefile.Lock(f.log); err != nil {
		err = j.ledger.unusable(err)
	} else if f.journal, err = safefile.OpenPrivate(j.path, os.O_RDWR|os.O_CREATE); err != nil {
		err = option.Errorf("%w; name another place with %s", describe(j.path, err), option.Name("Journal"))
	} else if err = j.catchUp(f.journal); err != nil {
		err = describe(j.path, err)
	}
	if err != nil {
		_ = f.Close()
		_ = os.Remove(path)
		return nil, err
	}
	w := &writer{file: f, run: j.run.id}
	w.committed.L = &w.mu
	if wrap != nil {
		w.file = wrap(f)
	}
	return w, nil
}

// catchUp locks the journal, cuts off a torn end, and adds the frames that only the ledger has.
func (j *Journal) catchUp(f *os.File) error {
	err := safefile.Lock(f)
	if size, _ := f.Seek(0, io.SeekEnd); errors.Is(err, safefile.ErrLocked) || size != j.file.size {
		return errInUse
	} else if err != nil {
		return option.Errorf("it cannot be locked (%w); put it on a local disk with %s", err, option.Name("Journal"))
	}
	_, err = f.Seek(j.file.end, io.SeekStart)
	err = cmp.Or(err, f.Truncate(j.file.end))
	for i := 0; i < len(j.logs) && err == nil; i++ {
		err = j.ledger.copyFrames(f, j.logs[i], j.file.frames[j.logs[i]])
	}
	return cmp.Or(err, f.Sync(), safefile.SyncDir(filepath.Dir(j.path)))
}

// writer gathers records into frames, and lets many goroutines share each sync.
type writer struct {
	file File
	run  msmq.GUID

	mu      sync.Mutex
	pending [][]byte
	// frames counts those so far, and synced those of them that a commit has dealt with.
	frames, synced int
	committing     bool
	committed      sync.Cond
	failure        error
}

func (w *writer) add(record []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.pending) - 1
	if last < 0 || len(w.pending[last])+len(record) > frameTarget {
		w.pending, last = append(w.pending, appendTag(make([]byte, frameHeaderSize, 4096), w.run, w.frames)), last+1
		w.frames++
	}
	w.pending[last] = append(w.pending[last], record...)
}

// Commit returns when every record so far is on disk. Callers that arrive during a sync wait for it if it holds
// their records, and otherwise share the next one. After a failure nothing more is written.
func (j *Journal) Commit() error {
	w := j.out
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for wanted := w.frames; w.synced < wanted && w.failure == nil; {
		if w.committing {
			w.committed.Wait()
		} else {
			w.writePending()
		}
	}
	return w.failure
}

// writePending lets go of mu while it writes.
func (w *writer) writePending() {
	frames, upTo := w.pending, w.frames
	w.pending, w.committing = nil, true
	w.mu.Unlock()
	var err error
	// Each frame is synced before the next is written, so only the last can be torn.
	for i := 0; i < len(frames) && err == nil; i++ {
		if _, err = w.file.Write(seal(frames[i])); err == nil {
			err = w.file.Sync()
		}
	}
	w.mu.Lock()
	if err != nil {
		w.failure = fmt.Errorf("cannot write the journal: %w; nothing more was sent: free some space and run the same command again", err)
	}
	w.synced, w.committing = upTo, false
	w.committed.Broadcast()
}

// Seal commits, and has the ledger remember how much there is, so that a loss of any of it is noticed. Call it when the
// plan is complete and when the run ends, with nothing else at work. Damage to a journal's last frame cannot be told from
// a torn write, so the last one holds no record.
func (j *Journal) Seal() error {
	if err := j.Commit(); err != nil || j.out == nil {
		return err
	}
	j.out.add(nil)
	if err := j.Commit(); err != nil {
		return err
	}
	return j.ledger.unusable(j.ledger.markSeen(j.run.id, j.out.frames))
}

// Close releases the files and their locks. It does not commit.
func (j *Journal) Close() error {
	if j.out == nil {
		return nil
	}
	return j.out.file.Close()
}
