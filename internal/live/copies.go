package live

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
)

// Copies pairs the messages of an archive with what its journal says of them.
// Without a journalPath none counts as sent. narrow, if not nil, may leave some of
// each block out. Any error is the last.
func Copies(archivePath, journalPath string, narrow func(*dump.Block) error) iter.Seq2[Copy, error] {
	return func(yield func(Copy, error) bool) {
		if err := readCopies(archivePath, journalPath, narrow, yield); err != nil {
			yield(Copy{}, err)
		}
	}
}

func readLedger(archivePath, journalPath string) (*journal.Ledger, error) {
	if journalPath == "" {
		return &journal.Ledger{}, nil
	}
	ledger, err := journal.Read(journalPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no journal %s, so nothing is known to have arrived; "+
			"give the archive that was replayed, or name its journal with --journal", journalPath)
	} else if err != nil {
		return nil, err
	}
	if err := ledger.CheckArchive(archivePath); err != nil {
		return nil, fmt.Errorf("%w; give the archive that was replayed", err)
	}
	return ledger, nil
}

func readCopies(archivePath, journalPath string, narrow func(*dump.Block) error, yield func(Copy, error) bool) error {
	archive, err := dump.Open(archivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	ledger, err := readLedger(archivePath, journalPath)
	if err != nil {
		return err
	}
	for block, err := range archive.Blocks() {
		if err == nil && narrow != nil {
			err = narrow(block)
		}
		if err != nil {
			return err
		}
		headers, err := block.Headers()
		if err != nil {
			return err
		}
		for i, row := range block.Rows() {
			o := ledger.Outcome(int(block.First()) + int(row.Index))
			c := Copy{ID: headers[i].ID, Origin: headers[i].Origin, Confirmed: o.State == journal.Confirmed || o.RepeatOfConfirmed}
			c.Doubtful = !c.Confirmed && o.State.MayHaveArrived()
			if !yield(c, nil) {
				return nil
			}
		}
	}
	return nil
}
