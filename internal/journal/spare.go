package journal

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

const (
	// spareLife is how long a spare copy is kept after its journal's last run.
	spareLife = 90 * 24 * time.Hour
	// spareSuffix keeps a search of the user's folders from taking a spare for a journal.
	spareSuffix = ".mqrescue-spare"
)

// Spares is a folder with a second copy of each journal. Nothing inside a journal can
// show that it was put back from an older copy, but its spare can. Spares are a help and
// no more: where one is missing or cannot be written, the journal works without.
type Spares string

// pathOf includes the journal's place, as a copy elsewhere has a history of its own.
func (s Spares) pathOf(path string, guid msmq.GUID) string {
	return filepath.Join(string(s), guid.String()+placeSuffix(path))
}

func placeSuffix(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	place := sha256.Sum256([]byte(path))
	return fmt.Sprintf("-%x%s", place[:8], spareSuffix)
}

// Ahead returns the spares that hold more than the journals at some paths.
func (s Spares) Ahead(paths []string) (spares []string) {
	entries, _ := os.ReadDir(string(s))
	for _, path := range paths {
		suffix := placeSuffix(path)
		for _, entry := range entries {
			if spare := filepath.Join(string(s), entry.Name()); strings.HasSuffix(spare, suffix) && isAhead(spare, path) {
				spares = append(spares, spare)
			}
		}
	}
	return spares
}

func isAhead(spare, path string) bool {
	own, errOwn := os.Stat(path)
	info, err := os.Stat(spare)
	if errOwn != nil || err != nil || info.Size() == own.Size() {
		return false
	}
	// A copy that was made after a crash, or during a run, has a torn end that the spare lacks.
	var whole int64
	if l, err := Read(path); err == nil {
		whole = l.size
	}
	return info.Size() > whole && Extends(spare, path, whole)
}

// Latest returns the ledger of the spare if that holds more than l, which was read from
// path, and otherwise l. It reports whether a spare shows the result to be complete.
func (s Spares) Latest(path string, l *Ledger) (latest *Ledger, from string, complete bool) {
	spare := s.pathOf(path, l.GUID)
	info, err := os.Stat(spare)
	if s == "" || err != nil || !Extends(spare, path, l.size) {
		return l, path, false
	}
	if info.Size() == l.size {
		return l, path, true
	}
	if latest, err = Read(spare); err != nil {
		return l, path, false
	}
	return latest, spare, true
}

// CatchUp appends what the journal lacks of a ledger that [Spares.Latest] has read from the file at from.
func (f *Locked) CatchUp(latest *Ledger, from string) error {
	spare, err := os.Open(from)
	if err != nil {
		return describe(from, err)
	}
	defer spare.Close()
	n, err := io.Copy(io.NewOffsetWriter(f.file, f.size), io.NewSectionReader(spare, f.size, latest.size-f.size))
	if f.size += n; err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		return describe(f.file.Name(), err)
	}
	return nil
}

// KeepSpare copies the journal into the folder, and from then on every frame that is written.
func (f *Locked) KeepSpare(s Spares, guid msmq.GUID) {
	if s == "" || os.MkdirAll(string(s), 0o700) != nil {
		return
	}
	s.prune()
	path := s.pathOf(f.file.Name(), guid)
	spare, err := safefile.OpenPrivate(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return
	}
	f.spare = spare
	if _, err := io.Copy(spare, io.NewSectionReader(f.file, 0, f.size)); err != nil || spare.Truncate(f.size) != nil {
		f.dropSpare()
	}
}

// dropSpare deletes a spare that has fallen behind, which would pass an old copy of the journal as complete.
func (f *Locked) dropSpare() {
	_ = f.spare.Close()
	_ = os.Remove(f.spare.Name())
	f.spare = nil
}

func (s Spares) prune() {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == spareSuffix && time.Since(info.ModTime()) > spareLife {
			_ = os.Remove(filepath.Join(string(s), entry.Name()))
		}
	}
}
