package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

var (
	errInUse = errors.New("another replay is using it; wait for that one to end")
	errGone  = errors.New("was deleted, moved or replaced during the run")
)

// Locked is a journal's file that one replay holds. A write fails once the file is no longer under its name.
type Locked struct {
	file *os.File
	// identity is nil on a file system that cannot tell whether a name still leads to the file.
	identity fs.FileInfo
	size     int64
	// spare may be nil.
	spare *os.File
}

// Open locks the journal at path for one replay, and cuts off a torn end. It
// returns a nil ledger for a file that records nothing. With create it makes a
// new file, and otherwise fails with fs.ErrNotExist if there is none.
func Open(path string, create bool) (*Locked, *Ledger, error) {
	flags := os.O_RDWR
	if create {
		flags |= os.O_CREATE | os.O_EXCL
	} else if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, describe(path, option.Errorf("it is a folder or a device; name a file with %s", option.Name("Journal")))
	}
	file, err := safefile.OpenPrivate(path, flags)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil, describe(path, errInUse)
	} else if err != nil {
		return nil, nil, option.Errorf("%w; name another place with %s", describe(path, err), option.Name("Journal"))
	}
	f := &Locked{file: file}
	l, err := f.resume()
	if create && l != nil {
		err = errInUse // Another replay got in between creating the file and locking it.
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, describe(path, err)
	}
	return f, l, nil
}

// lock tries a few times, since another replay's call of InUse holds the lock for an instant.
func lock(f *os.File) error {
	err := safefile.Lock(f)
	for tries := 0; tries < 5 && errors.Is(err, safefile.ErrLocked); tries++ {
		time.Sleep(10 * time.Millisecond)
		err = safefile.Lock(f)
	}
	return err
}

func (f *Locked) resume() (*Ledger, error) {
	if err := lock(f.file); errors.Is(err, safefile.ErrLocked) {
		return nil, errInUse
	} else if err != nil {
		return nil, option.Errorf("it cannot be locked (%w); put it on a local disk with %s", err, option.Name("Journal"))
	}
	l, end, err := load(f.file, nil)
	if err != nil && !errors.Is(err, ErrEmpty) {
		return nil, err
	}
	if f.size = end; l != nil {
		l.size = end
	}
	if err := f.file.Truncate(end); err != nil {
		return nil, err
	}
	opened, errOpened := f.file.Stat()
	if named, err := os.Stat(f.file.Name()); errOpened == nil && err == nil && os.SameFile(opened, named) {
		f.identity = opened
	}
	// A killed run may have left frames that were written but never synced.
	return l, errors.Join(f.file.Sync(), safefile.SyncDir(filepath.Dir(f.file.Name())))
}

func (f *Locked) Write(frame []byte) (int, error) {
	if err := f.checkInPlace(); err != nil {
		return 0, err
	}
	if f.spare != nil {
		if _, err := f.spare.WriteAt(frame, f.size); err != nil {
			f.dropSpare()
		}
	}
	n, err := f.file.WriteAt(frame, f.size)
	f.size += int64(n)
	return n, err
}

// Sync returns when the frames written are on disk.
func (f *Locked) Sync() error { return f.file.Sync() }

// Close releases the lock.
func (f *Locked) Close() error {
	if f.spare != nil {
		_ = f.spare.Close()
	}
	return f.file.Close()
}

// checkInPlace fails if the next run would not find what is being written. It first saves what it can.
func (f *Locked) checkInPlace() error {
	path := f.file.Name()
	gone := fmt.Errorf("the journal %s %w, so nothing more was sent", path, errGone)
	if opened, err := f.file.Stat(); err == nil && opened.Size() != f.size {
		return fmt.Errorf("%w. It no longer holds what this run wrote; see with a dry run what it still knows", gone)
	}
	if f.identity == nil {
		return nil
	}
	named, err := os.Stat(path)
	switch {
	case err == nil && os.SameFile(f.identity, named), err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil:
		// Beside the file that took its place, it still keeps the next run from doubling anything.
		path = fmt.Sprintf("%s.%d%s", path, time.Now().Unix(), Suffix)
	}
	if err := f.saveAs(path); err != nil {
		return fmt.Errorf("%w. It could not be saved (%w); if it was moved, resume where it is now", gone, err)
	}
	return fmt.Errorf("%w. What it held has been saved as %s; run the same command again", gone, path)
}

func (f *Locked) saveAs(path string) error {
	saved, err := safefile.OpenPrivate(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(saved, io.NewSectionReader(f.file, 0, f.size))
	return errors.Join(err, saved.Sync(), saved.Close(), safefile.SyncDir(filepath.Dir(path)))
}
