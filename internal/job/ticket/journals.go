package ticket

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// Journal is a replay's record, as read from Path.
type Journal struct {
	Path string
	*journal.Ledger
}

func (j Journal) archiveSHA256() string { return hex.EncodeToString(j.ArchiveSHA256[:]) }

// ReadJournals reads the named journals, and those anywhere under the named
// folders. Of several copies of one journal it keeps the latest.
func ReadJournals(names []string) ([]Journal, error) {
	var journals []Journal
	for _, name := range names {
		paths, err := journalPaths(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			ledger, err := journal.Read(path)
			if errors.Is(err, journal.ErrEmpty) {
				continue // Nothing was sent under it.
			} else if err != nil {
				return nil, err
			}
			journals = keepLatest(journals, Journal{path, ledger})
		}
	}
	if len(journals) == 0 {
		return nil, fmt.Errorf("%s records no replay; name the journal that 'replay --execute' wrote", strings.Join(names, ", "))
	}
	return journals, nil
}

func keepLatest(journals []Journal, next Journal) []Journal {
	i := slices.IndexFunc(journals, func(j Journal) bool { return j.GUID == next.GUID && j.ArchiveSHA256 == next.ArchiveSHA256 })
	if i < 0 {
		return append(journals, next)
	}
	// A journal only grows, which tells more than its clock.
	if size(next.Path) > size(journals[i].Path) {
		journals[i] = next
	}
	return journals
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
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
		if err == nil && !entry.IsDir() && (strings.HasSuffix(path, journal.Suffix) || journal.IsJournal(path)) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the folder %s holds no journal; 'replay --execute' writes one beside its archive", name)
	}
	return paths, err
}
