package move

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

const (
	stateName    = "move.json"
	stateVersion = 1
)

// state is what a move must remember across a crash. It is saved before the step that it announces.
type state struct {
	Version  int    `json:"version"`
	Queue    string `json:"queue"`
	Machine  string `json:"machine"`
	Outgoing bool   `json:"outgoing"`
	// MustResume is set from just before this program pauses the queue until it has resumed it.
	MustResume bool    `json:"must_resume"`
	Rounds     []Round `json:"rounds"`
}

// Round is one reading of the queue, with its own archives and journal.
type Round struct {
	Number int    `json:"number"`
	To     string `json:"to"`
	// Allow takes the place of To where each message went to a queue of its own.
	Allow []string `json:"allow,omitempty"`
	// Closed means that nothing of the round is in doubt or still to be removed.
	Closed bool `json:"closed"`
	// Vanished counts messages that were never sent, and had left the queue when a later run came for them.
	Vanished int `json:"vanished,omitempty"`

	dir string
}

// Original is the archive of the messages as they were read.
func (r Round) Original() string { return r.path("original.mqa") }

// Rewritten is the archive that is replayed.
func (r Round) Rewritten() string { return r.path("rewritten.mqa") }

// Journal is the journal of that replay.
func (r Round) Journal() string { return r.path("rewritten.mqa.journal") }

// Replayed reports whether the round may have sent anything. The ledger knows what, even if the journal is lost.
func (r Round) Replayed() bool {
	_, err := os.Stat(r.Rewritten())
	return err == nil
}

// mayDouble reports whether copies may have arrived while their originals are still queued.
func (r Round) mayDouble() bool {
	journal, err := os.Stat(r.Journal())
	return !r.Closed && err == nil && journal.Mode().IsRegular()
}

func (r Round) path(name string) string {
	return filepath.Join(r.dir, fmt.Sprintf("%03d-%s", r.Number, name))
}

// Folder returns the default folder for moving a queue, which is local if it is not an outgoing one.
// It is the same for every spelling of the queue, so that a second run finds the first one's journal.
func Folder(name string, local bool) string {
	key := address.KeyOf(name)
	if local {
		key = strings.ToLower(address.QueueOf(name)) // This machine has many names.
	}
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	readable := strings.Join(words, "-")
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("mqrescue-move-%.60s-%x", readable, sum[:3])
}

// Source returns the queue of the move that is kept in dir, if there is one.
// It lets a move finish after its outgoing queue has emptied and vanished.
func Source(dir string) (live.Target, bool) {
	s, err := load(dir)
	return live.Target{Name: s.Queue, Machine: s.Machine, Outgoing: s.Outgoing}, err == nil && s.Queue != ""
}

func load(dir string) (state, error) {
	path := filepath.Join(dir, stateName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if journals, _ := filepath.Glob(filepath.Join(dir, "[0-9][0-9][0-9]-*.journal")); len(journals) > 0 {
			return state{}, fmt.Errorf("%s is missing, though journals are beside it; put it back, or finish by hand with replay and remove", path)
		}
		return state{Version: stateVersion}, nil
	} else if err != nil {
		return state{}, err
	}
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return state{}, fmt.Errorf("%s is damaged: %w; finish by hand with replay and remove on the archives beside it", path, err)
	}
	if s.Version != stateVersion {
		return state{}, fmt.Errorf("%s has format version %d, and this program reads version %d; use the mqrescue that wrote it", path, s.Version, stateVersion)
	}
	for i := range s.Rounds {
		s.Rounds[i].dir = dir
	}
	return s, nil
}

func (s *state) save(dir string) error {
	f, err := safefile.Create(filepath.Join(dir, stateName), replaceable())
	if err != nil {
		return err
	}
	defer f.Abort()
	encoder := json.NewEncoder(f)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(s); err != nil {
		return err
	}
	return f.Commit()
}

// replaceable is for a small file that is always written whole, so that a partial one is worth nothing.
func replaceable() safefile.Options {
	return safefile.Options{Force: true, CheckLeftover: func(*os.File) error { return nil }}
}

// lock makes dir and keeps other moves out of it until the lock is closed.
func lock(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, option.Errorf("%w; choose another folder with %s", err, option.Name("Dir"))
	}
	l := flock.New(filepath.Join(dir, "move.lock"))
	if locked, err := l.TryLock(); !locked {
		return nil, fmt.Errorf("cannot work in %s: %w; wait for the other move to end", dir, cmp.Or(err, safefile.ErrLocked))
	}
	return l, nil
}
