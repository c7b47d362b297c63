//go:build !windows

package safefile

import (
	"errors"
	"os"
	"syscall"
)

// OpenPrivate is os.OpenFile for a file that only its owner may read.
func OpenPrivate(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag, 0o600)
}

// Lock takes an exclusive lock that lasts until f is closed or the process
// ends. It returns ErrLocked instead of waiting.
func Lock(f *os.File) error {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// SyncDir makes the names in a folder survive a power loss.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	// Some network file systems cannot sync a folder.
	if err = f.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, f.Close())
}

func rename(from, to string) error { return os.Rename(from, to) }
