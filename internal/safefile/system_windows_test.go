package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

func TestPrivateFilesGrantNoGroupAnything(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 150), strings.Repeat("e", 150))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "a.mqa")
	f, err := OpenPrivate(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	descriptor, err := windows.GetSecurityInfo(windows.Handle(f.Fd()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		t.Fatal(err)
	}
	// Wine keeps the rights as a Unix mode, and reports an entry for SYSTEM of its own accord.
	rights := strings.NewReplacer("(A;;FA;;;SY)", "", "(A;;FA;;;OW)", "").Replace(descriptor.String())
	if strings.Count(rights, "(") != 1 || !strings.Contains(rights, "(A;;FA;;;") || strings.Contains(rights, ";WD)") {
		t.Errorf("the rights are %s", descriptor)
	}
	if _, err := OpenPrivate(path, os.O_RDWR|os.O_CREATE|os.O_EXCL); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
}

func TestRenameOutwaitsAnotherReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	scanner, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(20*time.Millisecond, func() { _ = scanner.Close() })
	if err := rename(path, path+".mqa"); err != nil {
		t.Error(err)
	}
}
