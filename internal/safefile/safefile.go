// Package safefile writes private files that get their final name only when whole.
//
// [Lock] is for a file that is being written. gofrs/flock, which takes our lock files, opens a
// handle of its own and locks the first byte, and on Windows that would shut out the writer and all readers.
package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/option"
)

// PartialSuffix ends the name of a file that is still being written.
const PartialSuffix = ".partial"

// ErrLocked means that another process holds the file's lock.
var ErrLocked = errors.New("another process is using it")

// ErrKeep is what [Options.CheckLeftover] returns for a file that is to stay. The new one then takes another name.
var ErrKeep = errors.New("the file is no leftover")

// Options say what Create may replace.
type Options struct {
	// Force allows replacing an existing file.
	Force bool
	// Protect names the inputs, which are never replaced.
	Protect []string
	// CheckLeftover allows, by returning nil, removing the partial file of an earlier run. Without
	// it that file may be the only copy of something, so it stays and the new one takes another name.
	CheckLeftover func(*os.File) error
}

// File is an output under its temporary name.
type File struct {
	*os.File
	path   string
	force  bool
	closed bool
}

// Create opens path + PartialSuffix, readable by its owner alone.
func Create(path string, o Options) (*File, error) {
	if err := CheckTarget(path, o); err != nil {
		return nil, err
	}
	partial, err := freePartialName(path, o)
	if err != nil {
		return nil, err
	}
	f, err := OpenPrivate(partial, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot write %s: the folder %s does not exist; create it first", path, filepath.Dir(path))
	} else if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	if err := Lock(f); errors.Is(err, ErrLocked) {
		return nil, errors.Join(fmt.Errorf("cannot write %s: %w", partial, err), f.Close())
	}
	return &File{File: f, path: path, force: o.Force}, nil
}

// CheckTarget says whether a new file may take the name path.
func CheckTarget(path string, o Options) error {
	if _, err := os.Lstat(path); err != nil {
		return nil //nolint:nilerr // Nothing is there to protect, and creating the file reports the cause.
	}
	switch info, err := os.Stat(path); {
	case err == nil && isProtected(info, o.Protect):
		return fmt.Errorf("%s is an input, and inputs are never replaced; choose another output name", path)
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is a folder or a device; give the name of a file to write", path)
	case !o.Force:
		return existsError(path)
	}
	return nil
}

func existsError(path string) error {
	return option.Errorf("%s already exists; choose another name, or add %s to replace it", path, option.Name("Force"))
}

func isProtected(info fs.FileInfo, inputs []string) bool {
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}

func freePartialName(path string, o Options) (string, error) {
	for partial := path + PartialSuffix; ; partial = strings.TrimSuffix(partial, PartialSuffix) + ".new" + PartialSuffix {
		info, err := os.Lstat(partial)
		if err != nil {
			return partial, nil //nolint:nilerr // As in CheckTarget.
		}
		// Recovering NAME.partial to NAME is the usual case of an input with that name.
		if target, err := os.Stat(partial); err == nil && isProtected(target, o.Protect) {
			continue
		}
		if err := checkLeftover(partial, o); errors.Is(err, ErrKeep) {
			continue
		} else if err != nil {
			return "", err
		}
		if o.CheckLeftover != nil || info.Size() == 0 {
			return partial, os.Remove(partial)
		}
	}
}

func checkLeftover(partial string, o Options) error {
	if err := CheckTarget(partial, Options{Force: true}); err != nil {
		return err
	}
	f, err := os.Open(partial)
	if err != nil {
		return fmt.Errorf("an earlier run left a file in the way: %w; move it or choose another output name", err)
	}
	if errors.Is(Lock(f), ErrLocked) {
		err = fmt.Errorf("cannot write %s: %w; wait for it or choose another output name", partial, err)
	} else if o.CheckLeftover != nil {
		err = o.CheckLeftover(f)
	}
	return errors.Join(err, f.Close())
}

// Commit syncs the file and gives it its final name. After a failure the
// partial file is still there, for Abort or Keep to settle.
func (f *File) Commit() error {
	if err := f.Keep(); err != nil {
		return err
	}
	if err := f.Rename(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(f.Name()))
}

// Rename is Commit without the syncs, for the many small files of an export
// that can be run again.
func (f *File) Rename() error {
	if !f.closed {
		f.closed = true
		if err := f.Close(); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(f.path); err == nil && !f.force {
		return existsError(f.path)
	}
	if err := rename(f.Name(), f.path); err != nil {
		return err
	}
	f.path = ""
	return nil
}

// Keep syncs and closes the file, and leaves it under its temporary name.
func (f *File) Keep() error {
	if f.closed {
		return nil
	}
	f.closed = true
	return errors.Join(f.Sync(), f.Close())
}

// Abort removes the partial file. It does nothing after Commit, so it can be deferred.
func (f *File) Abort() {
	if f.path == "" {
		return
	}
	if !f.closed {
		f.closed = true
		_ = f.Close()
	}
	f.path = ""
	_ = os.Remove(f.Name())
}
