package proof

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// Journal is a replay's record, as read from Path.
type Journal struct {
	Path string
	*journal.Ledger

	// fingerprints, unless nil, has one for each position, in place of those recorded.
	fingerprints []journal.Fingerprint
}

// Journals are journal files that have been found readable. Their ledgers are large, and are loaded one at a time.
type Journals []summary

// summary is what is remembered of a journal.
type summary struct {
	Path string
	journal.Header
	// Size is that of its whole frames, and Lanes are its lanes.
	Size  int64
	Lanes []journal.Lane

	hasOldFingerprints bool
}

// Beside returns the journals in the folders of some files, under any name, and damaged ones too.
func Beside(paths ...string) ([]string, error) {
	var found []string
	var seen []os.FileInfo
	isNew := func(path string) bool {
		info, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return false
		}
		seen = append(seen, info)
		return true
	}
	for _, path := range paths {
		if folder := filepath.Dir(path); isNew(folder) {
			err := eachFile(folder, func(path string) {
				if journal.IsJournal(path) && isNew(path) {
					found = append(found, path)
				}
			})
			if err != nil {
				return nil, fmt.Errorf("cannot look for other journals, which may have sent the same messages: %w", err)
			}
		}
	}
	slices.Sort(found)
	return found, nil
}

func eachFile(folder string, visit func(path string)) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(1024)
		for _, name := range names {
			visit(filepath.Join(folder, name))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Open checks the journals at some paths. It leaves out those that record nothing, and
// those that another one continues. Of two equal copies it keeps the first.
func Open(paths []string) (Journals, error) {
	var js Journals
	for _, path := range paths {
		l, err := journal.Read(path)
		if errors.Is(err, journal.ErrEmpty) {
			continue
		} else if err != nil {
			return nil, err
		}
		next := summary{Path: path, Header: l.Header, Size: l.Size(), hasOldFingerprints: l.HasOldFingerprints}
		for id := range l.Lanes() {
			next.Lanes = append(next.Lanes, *l.Lane(id + 1))
		}
		if !slices.ContainsFunc(js, next.isPartOf) {
			js = append(slices.DeleteFunc(js, func(j summary) bool { return j.isPartOf(next) }), next)
		}
	}
	return js, nil
}

func (j summary) isPartOf(other summary) bool {
	return j.GUID == other.GUID && j.Size <= other.Size && journal.Extends(other.Path, j.Path, j.Size)
}

// Without leaves out the copies of j that say nothing more than it does.
func (js Journals) Without(j Journal) Journals {
	whole := summary{Path: j.Path, Header: j.Header, Size: j.Size()}
	return slices.DeleteFunc(js, func(other summary) bool { return other.isPartOf(whole) })
}

// Paths returns the journals' paths.
func (js Journals) Paths() []string {
	paths := make([]string, len(js))
	for i, j := range js {
		paths[i] = j.Path
	}
	return paths
}

// All loads each journal in turn. An error is the last.
func (js Journals) All() iter.Seq2[Journal, error] {
	return func(yield func(Journal, error) bool) {
		for _, j := range js {
			l, err := journal.Read(j.Path)
			if !yield(Journal{Path: j.Path, Ledger: l}, err) || err != nil {
				return
			}
		}
	}
}
