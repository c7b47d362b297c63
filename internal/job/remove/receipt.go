package remove

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/receipt"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// draftReceipt is a receipt with a run still being added to it. The methods note and abort may be called on nil.
type draftReceipt struct {
	path    string
	file    *safefile.File
	earlier *receipt.Receipt
	run     receipt.Run
}

// startReceipt comes before any removal, to find out whether the receipt can be written.
func (j *Job) startReceipt(journals []string) (*draftReceipt, error) {
	d := &draftReceipt{path: cmp.Or(j.Receipt, j.Archive+receipt.Suffix)}
	var err error
	// Reading it first also keeps any other kind of file from being replaced.
	if d.earlier, err = receipt.Read(d.path); errors.Is(err, fs.ErrNotExist) {
		d.earlier = &receipt.Receipt{}
	} else if err != nil {
		return nil, err
	}
	d.run = receipt.Run{Time: time.Now().UTC(), Archive: filepath.Base(j.Archive), Journals: journals, Discarded: j.Discard}
	sum, err := ledger.HashFile(j.Archive)
	if err != nil {
		return nil, err
	}
	d.run.ArchiveSHA256 = hex.EncodeToString(sum[:])
	// A name that the system will not give stays empty.
	d.run.Machine, _ = os.Hostname()
	if u, err := user.Current(); err == nil {
		d.run.User = u.Username
	}
	if d.file, err = safefile.Create(d.path, safefile.Options{Force: true, CheckLeftover: func(*os.File) error { return nil }}); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *draftReceipt) note(c live.Copy, fate live.Fate) {
	if d == nil {
		return
	}
	switch key := receipt.KeyOf(c.ID, c.Origin); fate {
	case live.Removed:
		d.run.RemovedKeys = append(d.run.RemovedKeys, key[:]...)
	case live.Gone:
		d.run.GoneKeys = append(d.run.GoneKeys, key[:]...)
	default:
	}
}

func (d *draftReceipt) commit(r live.Removal) error {
	d.run.Removed, d.run.AlreadyGone, d.run.Kept = r.Removed, r.Gone, r.Kept()-r.Elsewhere
	d.earlier.Runs = append(d.earlier.Runs, d.run)
	return d.earlier.Commit(d.file)
}

func (d *draftReceipt) abort() {
	if d != nil {
		d.file.Abort()
	}
}
