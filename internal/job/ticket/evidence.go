package ticket

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/live/receipt"
)

// OpenJournals opens the named journals, and those anywhere under the named folders.
func OpenJournals(names []string) (proof.Journals, error) {
	paths, err := proof.Find(names)
	if err != nil {
		return nil, err
	}
	journals, err := proof.Open(paths)
	if err == nil && len(journals) == 0 {
		err = fmt.Errorf("%s records no replay; name the journal that 'replay --execute' wrote", strings.Join(names, ", "))
	}
	return journals, err
}

// ReadReceipts reads the named receipts, those in the named folders, and those that lie beside some other files.
func ReadReceipts(names, beside []string) ([]Receipt, error) {
	var paths, folders []string
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			folders = append(folders, name)
		} else {
			paths = append(paths, filepath.Clean(name))
		}
	}
	for _, path := range beside {
		folders = append(folders, filepath.Dir(path))
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		entries, _ := os.ReadDir(folder) // A folder that cannot be listed leaves its originals counted as still there.
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), receipt.Suffix) {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	slices.Sort(paths)
	var receipts []Receipt
	for _, path := range slices.Compact(paths) {
		r, err := receipt.Read(path)
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, Receipt{path, r})
	}
	return receipts, nil
}
