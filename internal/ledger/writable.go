package ledger

import (
	"errors"
	"os"
)

// CheckWritable says why a run could not write to this user's ledger. It waits for no run, and adds no record.
func CheckWritable() error {
	l := newLedger(Options{})
	if l.folder == "" {
		return l.unusable(errors.New("this account has no home folder"))
	}
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return l.unusable(err)
	}
	file, err := os.CreateTemp(l.folder, "check-")
	if err != nil {
		return l.unusable(err)
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString("mqrescue")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return l.unusable(err)
	}
	return nil
}
