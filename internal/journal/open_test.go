package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func writeFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func resumed(t *testing.T, path string) (*Journal, *Locked) {
	t.Helper()
	f, l, err := Open(path, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return &Journal{Ledger: l, File: f}, f
}

func TestAJournalIsKnownDespiteDamageAtItsStart(t *testing.T) {
	file, _, _ := story(t)
	flipped, zeroed, overwritten := bytes.Clone(file.Bytes()), bytes.Clone(file.Bytes()), bytes.Clone(file.Bytes())
	flipped[3] ^= 1
	clear(zeroed[:32])
	copy(overwritten, "something else")
	for name, c := range map[string]struct {
		content []byte
		want    bool
	}{
		"flipped": {flipped, true}, "zeroed": {zeroed, true}, "overwritten" + Suffix: {overwritten, true},
		"zeros": {make([]byte, 99), false}, "notes" + Suffix: {[]byte("somebody's own notes"), false}, "a" + spareSuffix: {file.Bytes(), false},
	} {
		if IsJournal(writeFile(t, filepath.Join(t.TempDir(), name), c.content)) != c.want {
			t.Errorf("%s: not %v", name, c.want)
		}
	}
}

func TestAJournalThatLosesItsPlaceTakesNoMore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows lets nobody delete or replace an open journal")
	}
	file, _, _ := story(t)
	older := file.Bytes()[:file.synced[0]]
	for name, c := range map[string]struct {
		slip  func(path string)
		saved string
	}{
		"deleted":     {func(path string) { _ = os.Remove(path) }, "a.journal"},
		"replaced":    {func(path string) { _ = os.Rename(writeFile(t, path+".new", older), path) }, "a.journal.*.journal"},
		"overwritten": {func(path string) { writeFile(t, path, older) }, ""},
	} {
		folder := t.TempDir()
		path := writeFile(t, filepath.Join(folder, "a.journal"), file.Bytes())
		j, _ := resumed(t, path)
		c.slip(path)
		if err := j.EndRun(); !errors.Is(err, errGone) {
			t.Errorf("%s: %v", name, err)
		}
		if saved, _ := filepath.Glob(filepath.Join(folder, c.saved)); c.saved != "" && (len(saved) != 1 || !holds(saved[0], file.Bytes())) {
			t.Errorf("%s: saved as %q", name, saved)
		}
	}
}

func holds(path string, want []byte) bool {
	content, err := os.ReadFile(path)
	return err == nil && bytes.Equal(content, want)
}

func TestASpareVouchesOnlyForItsOwnHistory(t *testing.T) {
	file, _, _ := story(t)
	spares, path := Spares(t.TempDir()), writeFile(t, filepath.Join(t.TempDir(), "a.journal"), file.Bytes())
	stale := writeFile(t, filepath.Join(string(spares), "stale"+spareSuffix), nil)
	if err := os.Chtimes(stale, time.Time{}, time.Now().Add(-spareLife-time.Hour)); err != nil {
		t.Fatal(err)
	}
	j, f := resumed(t, path)
	f.KeepSpare(spares, j.GUID)
	j.Settle(2, Confirmed, Reason{})
	if err := errors.Join(j.EndRun(), j.Close()); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	if _, err := os.Stat(stale); err == nil {
		t.Error("a stale spare was kept")
	}

	if ahead := spares.Ahead([]string{path}); len(ahead) > 0 {
		t.Errorf("%q is ahead of a whole journal", ahead)
	}
	torn := append(bytes.Clone(file.Bytes()), "torn"...)
	if ahead := spares.Ahead([]string{writeFile(t, path, torn)}); len(ahead) != 1 {
		t.Errorf("%q are ahead of an older copy with a torn end", ahead)
	}

	j, f = resumed(t, writeFile(t, path, file.Bytes()))
	latest, from, complete := spares.Latest(path, j.Ledger)
	if err := errors.Join(f.CatchUp(latest, from), f.Close()); err != nil || !complete || latest.Entry(2).State() != Confirmed || !holds(path, whole) {
		t.Errorf("an older copy was not brought up to date: %v", err)
	}

	elsewhere, _ := resumed(t, writeFile(t, path+".copy", whole))
	if _, _, complete := spares.Latest(path+".copy", elsewhere.Ledger); complete {
		t.Error("a copy in another place is vouched for")
	}
	j, _ = resumed(t, writeFile(t, path, file.Bytes()))
	j.Settle(2, Rejected, Reason{})
	if err := errors.Join(j.Commit(), j.Close()); err != nil {
		t.Fatal(err)
	}
	j, _ = resumed(t, path)
	if latest, _, complete := spares.Latest(path, j.Ledger); complete || latest != j.Ledger {
		t.Error("a copy that went another way is vouched for")
	}
}
