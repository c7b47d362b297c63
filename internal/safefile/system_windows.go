package safefile

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// OpenPrivate is os.OpenFile for a file that only its owner may read.
func OpenPrivate(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag, 0o600)
}

// Lock takes an exclusive lock that lasts until f is closed or the process
// ends. It returns ErrLocked instead of waiting.
func Lock(f *os.File) error {
	// Windows locks also stop readers, so lock a byte that no file has.
	beyondTheEnd := windows.Overlapped{OffsetHigh: 1 << 30}
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &beyondTheEnd)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

// SyncDir does nothing: Windows has no call to sync a folder.
func SyncDir(string) error { return nil }
