//go:build amd64 || arm64

package mqrt

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func (s *service) Storage() (Storage, error) {
	if os.Getenv(RoleVariable) != "" {
		return Storage{}, errors.New("a cluster role keeps its messages on a disk of its own; see Failover Cluster Manager")
	}
	folder, err := storageFolder()
	if err != nil {
		return Storage{}, fmt.Errorf("the registry does not name the storage folder: %w", err)
	}
	name := windows.StringToUTF16Ptr(folder) // A value from the registry ends at its first NUL.
	// The folder may be closed to this account, and the root of its volume is not.
	volume, free := make([]uint16, windows.MAX_LONG_PATH), uint64(0)
	if err = windows.GetVolumePathName(name, &volume[0], uint32(len(volume))); err == nil {
		err = windows.GetDiskFreeSpaceEx(&volume[0], nil, nil, &free)
	}
	if err != nil {
		return Storage{}, fmt.Errorf("read the free space of %s: %w", folder, err)
	}
	const addFile, shareAll = windows.FILE_WRITE_DATA, windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, addFile, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err == nil {
		_ = windows.CloseHandle(handle) // Nothing was written.
	} else if !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return Storage{}, fmt.Errorf("open %s: %w", folder, err)
	}
	return Storage{Folder: folder, Free: int64(free), Writable: err == nil}, nil
}

func storageFolder() (string, error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\MSMQ\Parameters`, registry.QUERY_VALUE)
	if err != nil {
		return "", err
	}
	defer key.Close()
	folder, _, err := key.GetStringValue("StoreReliablePath")
	if err != nil {
		return "", err
	}
	return registry.ExpandString(folder)
}
