package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
)

// StdinName is what reports call the input "-".
const StdinName = "standard input"

func openError(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; check the name and the current folder", name)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s may not be read by this user (%w); run as its owner, or have access granted", name, fs.ErrPermission)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // It would name the file again.
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}

func (s *Set) add(name string, o Options) error {
	if name == "-" {
		if slices.ContainsFunc(s.files, func(f *File) bool { return f.path == "" && f.pipe != nil }) {
			return errors.New("standard input can be read only once; give - once")
		}
		return s.addFile(&File{Name: StdinName, pipe: newPipe(s.ctx, o.Stdin)}, o)
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return s.addPattern(name, o, err)
	case info.IsDir():
		return s.addFolder(name, o)
	case info.Mode().IsRegular():
		return s.addFile(s.plainFile(name, info), o)
	}
	stream, err := os.Open(name)
	if err != nil {
		return openError(name, err)
	}
	return s.addFile(&File{Name: name, path: name, pipe: newPipe(s.ctx, stream), cleanup: []func(){func() { _ = stream.Close() }}}, o)
}

func (s *Set) plainFile(name string, info fs.FileInfo) *File {
	return &File{Name: name, ctx: s.ctx, path: name, size: info.Size(), stored: &handle{all: &s.handles, path: name}}
}

// addPattern expands wildcards, which Windows shells leave to the program.
func (s *Set) addPattern(pattern string, o Options, cause error) error {
	var matches []string
	if runtime.GOOS == "windows" && strings.ContainsAny(pattern, "*?") {
		matches, _ = filepath.Glob(pattern)
		cause = fs.ErrNotExist
	}
	if len(matches) == 0 {
		return openError(pattern, cause)
	}
	for _, name := range matches {
		if err := s.add(name, o); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) addFile(f *File, o Options) error {
	f.ctx = s.ctx
	if !o.Raw {
		if err := f.identify(); err != nil {
			f.close()
			return err
		}
	}
	s.files = append(s.files, f)
	return nil
}

// addFolder adds the files under a folder in name order. One that cannot be
// read is skipped and counted, so that it does not hide the others.
func (s *Set) addFolder(folder string, o Options) error {
	found, skipped := len(s.files), len(s.Skipped)
	s.walk(folder, o)
	switch {
	case len(s.files) > found:
		return nil
	case len(s.Skipped) > skipped:
		return fmt.Errorf("the folder %s holds no file that can be read: %w", folder, s.Skipped[skipped].Err)
	}
	return fmt.Errorf("the folder %s holds no messages; check its name", folder)
}

func (s *Set) walk(folder string, o Options) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		s.skip(openError(folder, err))
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if entry.IsDir() {
			if o.Raw || !strings.EqualFold(entry.Name(), ".git") {
				s.walk(name, o)
			}
			continue
		}
		info, err := os.Stat(name)
		switch {
		case err != nil:
			err = openError(name, err)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a plain file; name it as an input to read it", name)
		default:
			err = s.addFile(s.plainFile(name, info), o)
		}
		if err != nil && !isHousekeeping(entry.Name(), err) {
			s.skip(err)
		}
	}
}

func (s *Set) skip(reason error) {
	s.Skipped = append(s.Skipped, &dump.DamageError{File: "skipped", Offset: -1, Err: reason})
}

// isHousekeeping tells, from why it could not be read, a file that a folder of inputs collects and that never holds messages.
func isHousekeeping(name string, cause error) bool {
	name = strings.ToLower(name)
	return errors.Is(cause, errJournal) || errors.Is(cause, errReceipt) || errors.Is(cause, errEmpty) && strings.HasSuffix(name, ".journal") ||
		errors.Is(cause, errUnknownKind) && slices.Contains([]string{".git", ".ds_store", "thumbs.db", "desktop.ini"}, name)
}

// OpenArchive opens one file as an archive, whatever its first bytes have become.
func OpenArchive(ctx context.Context, name string, stdin io.Reader) (*Set, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name one archive in it", name)
	}
	s, err := Open(ctx, []string{name}, Options{Stdin: stdin})
	if err == nil && len(s.files) == 1 && s.files[0].Kind == Archive {
		return s, nil
	}
	if err == nil {
		s.Close()
	}
	info, statErr := os.Stat(name)
	switch {
	case statErr == nil && info.Mode().IsRegular() && info.Size() == 0:
		return nil, fmt.Errorf("%s is empty and holds no messages; use another copy", name)
	case errors.Is(err, errJournal), errors.Is(err, fs.ErrPermission):
	case statErr == nil && info.Mode().IsRegular():
		s = &Set{ctx: ctx}
		f := s.plainFile(name, info)
		f.Kind, s.files = Archive, []*File{f}
		f.openArchive()
		return s, nil
	case err == nil:
		err = fmt.Errorf("%s is not an archive; make one with 'mqrescue dump'", name)
	}
	return nil, err
}
