package receipt

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
)

// Fate is what receipts say of an original.
type Fate uint8

// An original is still there until a receipt says that remove took it, or found it gone.
const (
	There Fate = iota
	Removed
	Gone
)

// File is a receipt as it was found. Its runs have no keys.
type File struct {
	Path string
	Runs []Run
}

// Set is what some receipts say together.
type Set struct {
	Files []File
	// removed and gone are sorted.
	removed, gone []Key
}

// Find reads the named receipts, and those in the named and the other folders.
// A folder that cannot be listed leaves its originals counted as still there.
func Find(names, folders []string) (*Set, error) {
	var paths []string
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			folders = append(folders, name)
		} else {
			paths = append(paths, filepath.Clean(name))
		}
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), Suffix) {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	s, seen := &Set{}, map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if whole, _ := filepath.Abs(path); !seen[whole] {
			seen[whole] = true
			if err := s.read(path); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(s.removed, compareKeys)
	slices.SortFunc(s.gone, compareKeys)
	return s, nil
}

func (s *Set) read(path string) error {
	r, err := Read(path)
	if err != nil {
		return err
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		s.removed, s.gone = appendKeys(s.removed, run.RemovedKeys), appendKeys(s.gone, run.GoneKeys)
		run.RemovedKeys, run.GoneKeys = nil, nil
	}
	s.Files = append(s.Files, File{path, r.Runs})
	return nil
}

func appendKeys(keys []Key, joined []byte) []Key {
	keys = slices.Grow(keys, len(joined)/keySize)
	for key := range slices.Chunk(joined, keySize) {
		keys = append(keys, Key(key))
	}
	return keys
}

func compareKeys(a, b Key) int { return bytes.Compare(a[:], b[:]) }

// Of returns the fate of a message's original. A second run finds gone what the first removed.
func (s *Set) Of(m *dump.Message) Fate {
	if len(s.removed)+len(s.gone) == 0 {
		return There
	}
	key := KeyOf(m.ID, m.Origin)
	if _, found := slices.BinarySearchFunc(s.removed, key, compareKeys); found {
		return Removed
	}
	if _, found := slices.BinarySearchFunc(s.gone, key, compareKeys); found {
		return Gone
	}
	return There
}
