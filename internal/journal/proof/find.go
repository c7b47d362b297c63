package proof

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// Find returns the paths of the named journals, and of those anywhere under the named folders.
func Find(names []string) (paths []string, err error) {
	for _, name := range names {
		found, err := journalPaths(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

func journalPaths(name string) ([]string, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the journal %s does not exist; 'replay --execute' writes one beside its archive, named ARCHIVE%s", name, journal.Suffix)
	}
	if err != nil || !info.IsDir() {
		return []string{name}, nil //nolint:nilerr // Reading it gives the better message.
	}
	var paths []string
	// The separator makes the walk follow name itself if it is a link.
	err = filepath.WalkDir(name+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		// A file with the suffix is read whatever it holds, so that a damaged journal is not passed over.
		if err == nil && !entry.IsDir() && (filepath.Ext(path) == journal.Suffix || journal.IsJournal(path)) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the folder %s holds no journal; 'replay --execute' writes one beside its archive", name)
	}
	return paths, err
}
