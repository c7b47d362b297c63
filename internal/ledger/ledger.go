// Package ledger records what replays have sent, and says what became of a message.
//
// Each run of replay appends numbered frames to a log of its own, which never changes afterwards. The ledger is a
// folder of such logs, and a journal is a file with a copy of those that belong to one archive. So any number of
// ledgers and journals, however old, add up to the frames that one of them has.
//
// A [Query] asks about messages by their identity. A [Journal] is the state of one replay, and writes its next run.
package ledger

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// StateVariable is the environment variable that names the state folder.
const StateVariable = "MQRESCUE_STATE"

const (
	logSuffix = ".log"
	// An empty file RUN.FRAMES.seen says how long a log has been. Its name outlasts any damage to the log.
	seenSuffix = ".seen"
)

// StateFolder returns this user's state folder, or "" for an account without a home.
func StateFolder() string {
	if folder := os.Getenv(StateVariable); folder != "" {
		return folder
	}
	if folder, err := os.UserConfigDir(); err == nil {
		return filepath.Join(folder, "mqrescue")
	}
	return ""
}

// Options say where the records are.
type Options struct {
	// State is the state folder, by default [StateFolder].
	State string
	// Journals are files, and folders to search. Each must exist.
	Journals []string
	// Beside are files, such as archives, in whose folders every journal counts.
	Beside []string
	// Own is the journal of the replay that asks. It need not exist.
	Own string
}

// Ledger is the ledger and some journals, as they were when they were opened. It is not safe for concurrent use.
type Ledger struct {
	// Unread says why a file beside an archive, which may be a journal, is left out. Send nothing unless it is nil.
	Unread error

	folder string
	// lock is nil in a ledger that is only read.
	lock *flock.Flock
	// logs has those of the earlier releases first, and the others in the order of their runs.
	logs []*log
	// files holds what was read, by absolute path.
	files map[string]*file
	seen  map[msmq.GUID]int

	runs  map[msmq.GUID]*Run
	lanes map[msmq.GUID]*Lane
	// in is one buffer for all files.
	in *bufio.Reader
}

// Open reads the ledger and the journals, and writes nothing. A ledger that does not exist yet is empty.
func Open(o Options) (*Ledger, error) {
	l := newLedger(o)
	return l, l.load(o)
}

// Lock opens the ledger for a run that sends, and takes the journals into it.
// Other such runs wait until [Ledger.Unlock], so that each sees the plans of those before it.
func Lock(ctx context.Context, o Options) (*Ledger, error) {
	l := newLedger(o)
	l.lock = flock.New(filepath.Join(l.folder, "lock"))
	err := l.makeFolder()
	if err == nil {
		_, err = l.lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("interrupted before anything was sent: %w", ctx.Err())
	} else if err != nil {
		err = l.unusable(err)
	} else if err = l.load(o); err == nil {
		err = l.takeIn()
	}
	if err != nil {
		l.Unlock()
	}
	return l, err
}

// Unlock lets the next run start. It may be called again, and on a ledger from [Open].
func (l *Ledger) Unlock() {
	if l.lock != nil {
		_ = l.lock.Unlock()
	}
}

func newLedger(o Options) *Ledger {
	l := &Ledger{files: map[string]*file{}, seen: map[msmq.GUID]int{}, runs: map[msmq.GUID]*Run{}, lanes: map[msmq.GUID]*Lane{}}
	l.in = bufio.NewReaderSize(nil, frameHeaderSize+maxFrameSize+1)
	if state := cmp.Or(o.State, StateFolder()); state != "" {
		l.folder = filepath.Join(state, "ledger")
	}
	return l
}

func (l *Ledger) makeFolder() error {
	if l.folder == "" {
		return errors.New("this account has no home folder")
	}
	return os.MkdirAll(l.folder, 0o700)
}

// CheckWritable says why a run could not write to this user's ledger. It waits for no run, and adds no record.
func CheckWritable() error {
	l := newLedger(Options{})
	err := l.makeFolder()
	if err == nil {
		path := filepath.Join(l.folder, "check-"+rand.Text())
		defer os.Remove(path)
		err = os.WriteFile(path, []byte("mqrescue"), 0o600)
	}
	return l.unusable(err)
}

// unusable explains an error of the ledger's own files, and leaves nil as it is.
func (l *Ledger) unusable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use the ledger, which keeps messages from going twice: %w; "+
		"set %s to a lasting folder that this user can write to", err, StateVariable)
}

// load fails if frames are missing that are known to have been written.
func (l *Ledger) load(o Options) error {
	if l.folder != "" {
		// Of equal copies the first is read, so the ledger's own come first.
		if err := cmp.Or(l.loadFolder(l.folder), l.loadFolder(filepath.Join(filepath.Dir(l.folder), spareFolder))); err != nil {
			return l.unusable(err)
		}
	}
	if err := l.loadJournals(o); err != nil {
		return err
	}
	slices.SortStableFunc(l.logs, func(a, b *log) int { return cmp.Compare(a.run.order, b.run.order) })
	for id, frames := range l.seen {
		if !slices.ContainsFunc(l.logs, func(g *log) bool { return g.frames >= frames && g.id == id }) {
			return fmt.Errorf("the ledger is damaged, and no longer knows all that one run has sent. To mend it, put that replay's journal "+
				"beside the archive or restore the files %s. If you delete them instead, that run's messages can go again",
				filepath.Join(l.folder, id.String()+".*"))
		}
	}
	return nil
}

func (l *Ledger) loadFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := entries[i].Name(); filepath.Ext(name) {
		case logSuffix, spareSuffix:
			err = l.loadFile(filepath.Join(folder, name), false)
		case seenSuffix:
			run, number, _ := strings.Cut(strings.TrimSuffix(name, seenSuffix), ".")
			id, _ := msmq.ParseGUID(run)
			if frames, _ := strconv.Atoi(number); frames > l.seen[id] {
				l.seen[id] = frames
			}
		}
	}
	return err
}

// takeIn copies into the ledger each log of which a journal has more, and each that is longer than it has been seen:
// the last frames of a run that was killed may never have been synced.
func (l *Ledger) takeIn() error {
	for _, g := range l.logs {
		if !g.run.Running && (g.file.isJournal || g.frames > l.seen[g.id]) {
			if err := l.copyIn(g); err != nil {
				return l.unusable(err)
			}
		}
	}
	return nil
}

func (l *Ledger) copyIn(g *log) error {
	f, err := safefile.Create(filepath.Join(l.folder, g.id.String()+"."+rand.Text()+logSuffix), safefile.Options{})
	if err != nil {
		return err
	}
	defer f.Abort()
	if err := l.copyFrames(f, g, 0); err != nil {
		return err
	}
	if err := f.Commit(); err != nil {
		return err
	}
	return l.markSeen(g.id, g.frames)
}

// markSeen records that so many frames of a log are on disk.
func (l *Ledger) markSeen(id msmq.GUID, frames int) error {
	path := func(frames int) string { return filepath.Join(l.folder, fmt.Sprint(id, ".", frames, seenSuffix)) }
	before := l.seen[id]
	if frames <= before {
		return nil
	}
	if err := cmp.Or(os.WriteFile(path(frames), nil, 0o600), safefile.SyncDir(l.folder)); err != nil {
		return err
	}
	l.seen[id] = frames
	_ = os.Remove(path(before)) // Of two, the higher one counts.
	return nil
}
