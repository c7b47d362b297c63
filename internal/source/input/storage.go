package input

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// storageFile matches MSMQ's message files and their bitmaps, and the service's log and checkpoints.
var storageFile = regexp.MustCompile(`(?i)^([pjrl][0-9a-f]+\.mq|qmlog|(mqtrans|mqinseqs)\.lg[12])$`)

// refuseStorage returns an error that points to carving if path is one of MSMQ's storage
// files, a folder that holds one, or the parent of such a folder named storage.
func refuseStorage(path string) error {
	if !isStorage(path) {
		return nil
	}
	return fmt.Errorf("%s is MSMQ's own storage, where one file mixes many messages with the service's bookkeeping. "+
		"If the service still starts, dump its queues by name. If not, look for messages in a copy of the folder: %s",
		path, safetext.Command([]string{"mqrescue", "carve", path, "-o", "carved.mqa"}))
}

func isStorage(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return err == nil && storageFile.MatchString(info.Name())
	}
	entries, _ := os.ReadDir(path) // reading the input reports a folder that cannot be listed
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if entry.IsDir() {
			return strings.EqualFold(entry.Name(), "storage") && isStorage(filepath.Join(path, entry.Name()))
		}
		return storageFile.MatchString(entry.Name())
	})
}

// OpenBytes finds every file that the names stand for, whatever it holds. Read them with [File.OpenBytes].
func OpenBytes(ctx context.Context, names []string, stdin io.Reader) (*Set, error) {
	s, o := &Set{ctx: ctx}, Options{Raw: true, Stdin: stdin}
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			s.walk(name, o)
		} else if err := s.add(name, o); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// OpenBytes returns the file as it is stored, compressed or not.
func (f *File) OpenBytes() (io.ReadCloser, error) { return f.openStored() }
