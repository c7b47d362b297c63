package replay

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// openJournal loads the journal if there is one. A run that executes holds its lock from here on.
func (r *run) openJournal() error {
	path := r.Options.Journal
	var file *journal.Locked
	var ledger *journal.Ledger
	var err error
	if r.Options.Execute {
		file, ledger, err = journal.Open(path, false)
	} else {
		ledger, err = journal.Read(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrEmpty) {
		return err
	}
	if r.ledgerFile = path; ledger == nil {
		r.journal = journal.New(r.source.header())
	} else if err := r.resume(file, ledger); err != nil {
		if file != nil {
			_ = file.Close()
		}
		return err
	}
	r.attach(file)
	return nil
}

// resume takes up a journal, and brings it up to date if it was put back from an older copy. file is nil in a dry run.
func (r *run) resume(file *journal.Locked, ledger *journal.Ledger) error {
	path := r.Options.Journal
	if ledger.ArchiveSHA256 != r.source.sha256 || ledger.Len() != r.source.messages {
		return option.Errorf("the journal %s belongs to another archive (%s as it was, with SHA-256 %x), not to %s; keep it, and name a new "+
			"journal in the same folder with %s, so that messages already sent are recognised",
			path, ledger.ArchiveName, ledger.ArchiveSHA256, r.source.path, option.Name("Journal"))
	}
	latest, from, complete := r.spares().Latest(path, ledger)
	r.journal, r.mayBeOldCopy = &journal.Journal{Ledger: latest}, !complete
	if latest.Size() == ledger.Size() {
		return nil
	}
	r.warnf("the journal %s lacks what was last written to it, as an older copy would; the rest is taken from its spare, %s", path, from)
	if file == nil {
		r.ledgerFile = from
		return nil
	}
	return file.CatchUp(latest, from)
}

// spares returns the folder of the journals' spare copies. A dry run does not create it.
func (r *run) spares() journal.Spares {
	if r.Options.Execute {
		_, _ = r.Options.stateFolder() // Without one there are no spares.
	}
	for _, folder := range r.Options.stateFolders {
		if _, err := os.Stat(folder); err == nil {
			return journal.Spares(filepath.Join(folder, "journals"))
		}
	}
	return ""
}

// createJournal comes after every refusal, so that a refused run leaves no file.
func (r *run) createJournal() error {
	if !r.Options.Execute || r.journal.File != nil {
		return nil
	}
	file, _, err := journal.Open(r.Options.Journal, true)
	r.attach(file)
	return err
}

func (r *run) attach(file *journal.Locked) {
	if file == nil {
		return
	}
	file.KeepSpare(r.spares(), r.journal.GUID)
	if r.journal.File = file; r.Options.wrapFile != nil {
		r.journal.File = r.Options.wrapFile(file)
	}
}
