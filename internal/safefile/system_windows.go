package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OpenPrivate is os.OpenFile for a file that only its owner may read.
func OpenPrivate(path string, flag int) (*os.File, error) {
	if flag&os.O_CREATE == 0 {
		return os.OpenFile(path, flag, 0)
	}
	err := createPrivate(path)
	if err != nil && (flag&os.O_EXCL != 0 || !errors.Is(err, fs.ErrExist)) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.OpenFile(path, flag&^(os.O_CREATE|os.O_EXCL), 0)
}

// createPrivate makes an empty file that inherits no rights from its folder.
// Windows ignores a mode, and rights set later would miss a handle opened first.
func createPrivate(path string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// A file server may know this user by another name, and makes that one the owner (OW).
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;;FA;;;" + user.User.Sid.String() + ")(A;;FA;;;OW)")
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(longPath(path))
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		&attributes, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return err
	}
	return windows.CloseHandle(handle)
}

// longPath lifts the limit of 260 characters, as package os does for its own calls.
func longPath(path string) string {
	full, err := filepath.Abs(path)
	switch {
	case err != nil || len(full) < 248 || strings.HasPrefix(full, `\\?\`) || strings.HasPrefix(full, `\\.\`):
		return path
	case strings.HasPrefix(full, `\\`):
		return `\\?\UNC` + full[1:]
	}
	return `\\?\` + full
}

// rename waits out a virus scanner or indexer, which opens a new file for a moment and so blocks renaming it.
func rename(from, to string) error {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		err := os.Rename(from, to)
		if pause > time.Second || !errors.Is(err, windows.ERROR_SHARING_VIOLATION) && !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			return err
		}
		time.Sleep(pause)
	}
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

// SyncDir makes the names in a folder survive a power loss, where the file
// system and the user's rights allow it. Windows does not promise that they do.
func SyncDir(dir string) error {
	name, err := windows.UTF16PtrFromString(longPath(dir))
	if err != nil {
		return err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	if handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0); err == nil {
		_ = windows.FlushFileBuffers(handle)
		_ = windows.CloseHandle(handle)
	}
	return nil
}
