package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Suffix ends the default name of a journal.
const Suffix = ".journal"

// PathFor returns the default path of an archive's journal.
func PathFor(archivePath string) string { return archivePath + Suffix }

func describe(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot use the journal %s: %w", path, err)
}

// Journals returns the names of the journals that were read and record something, sorted.
func (l *Ledger) Journals() (names []string) {
	for _, f := range l.files {
		if f.isJournal && f.end > 0 {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return names
}

func (l *Ledger) loadJournals(o Options) error {
	if _, err := os.Stat(o.Own); err == nil {
		if err := l.loadFile(o.Own, true); err != nil {
			return err
		}
	}
	for _, name := range o.Journals {
		if err := l.loadNamed(name); err != nil {
			return err
		}
	}
	listed := map[string]bool{}
	for _, path := range o.Beside {
		folder := filepath.Dir(path)
		if listed[absolute(folder)] {
			continue
		}
		listed[absolute(folder)] = true
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.Unread = cmp.Or(l.Unread, fmt.Errorf("cannot look for journals, which may have sent the same messages: %w", err))
		}
		for _, entry := range entries {
			if _, err := l.loadIfJournal(filepath.Join(folder, entry.Name())); err != nil && l.Unread == nil {
				l.Unread = fmt.Errorf("%w. It may have sent the same messages; if it has not, move it or the archive to another folder", err)
			}
		}
	}
	return nil
}

func (l *Ledger) loadNamed(name string) error {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the journal %s does not exist; 'replay --execute' writes one beside its archive, named ARCHIVE%s", name, Suffix)
	} else if err != nil || !info.IsDir() {
		return l.loadFile(name, true)
	}
	holdsOne := false
	// The separator makes the walk follow name itself if it is a link.
	err = filepath.WalkDir(name+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isJournal, err := l.loadIfJournal(path)
		holdsOne = holdsOne || isJournal
		return err
	})
	if err == nil && !holdsOne {
		err = fmt.Errorf("the folder %s holds no journal; 'replay --execute' writes one beside its archive", name)
	}
	return err
}

// loadIfJournal goes by a file's start, since a journal may have any name. So one that this user may not read is an error.
func (l *Ledger) loadIfJournal(path string) (isJournal bool, err error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false, nil //nolint:nilerr // It has gone, or is a link to nothing.
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case Suffix:
		return true, l.loadFile(path, true)
	case ".mqa", ".partial", ".receipt", spareSuffix:
		return false, nil
	}
	var head [len(frameMagic)]byte
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return false, fmt.Errorf("this user may not read %s, which may be a journal", path)
	} else if err == nil {
		_, err = io.ReadFull(f, head[:])
		_ = f.Close()
	}
	matching := 0
	for i, b := range head {
		matching += int(bit(b == frameMagic[i]))
	}
	// A journal may be damaged at its very start.
	if err != nil || matching < len(head)-2 && head != [len(head)]byte{} {
		return false, nil //nolint:nilerr // It is too short, or another program holds it.
	}
	if err = l.loadFile(path, true); errors.Is(err, errNoJournal) && matching == 0 {
		return false, nil
	}
	return true, err
}
