package remove

import (
	"context"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// inquire asks the job's journals about the archive, and returns those that are about it.
// It fails if none is, since that means that the wrong file was given.
func (j *Job) inquire(ctx context.Context) (*proof.Inquiry, []string, error) {
	paths, err := j.journalPaths()
	if err != nil {
		return nil, nil, err
	}
	inquiry, err := proof.OfArchive(ctx, j.Archive, paths)
	if err != nil {
		return nil, nil, err
	}
	related := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return inquiry.Known(path) == 0 })
	if len(related) > 0 {
		return inquiry, related, nil
	}
	switch expected, err := j.isEmptyOrWaiting(paths); {
	case err != nil || expected:
		return inquiry, nil, err
	case len(j.Journals) == 0:
		return nil, nil, option.Errorf("there is no journal for %s beside it, so nothing is known to have arrived; name the replay's journal with %s",
			j.Archive, option.Name("Journal"))
	}
	return nil, nil, fmt.Errorf("%s is the journal of another archive, and says nothing of the messages of %s; "+
		"give the journal of the replay that sent them, or the archive that was replayed", paths[0], j.Archive)
}

func (j *Job) journalPaths() ([]string, error) {
	if len(j.Journals) > 0 {
		return proof.Find(j.Journals)
	}
	return proof.Beside(j.Archive)
}

// isEmptyOrWaiting reports whether journals that say nothing of the archive may yet be the right ones:
// it holds no message, or it went into the archive of one of them and its turn has not come.
func (j *Job) isEmptyOrWaiting(paths []string) (bool, error) {
	archive, err := dump.Open(j.Archive)
	if err != nil {
		return false, err
	}
	defer archive.Close()
	if archive.Manifest().Messages == 0 {
		return true, nil
	}
	sum, err := journal.HashFile(j.Archive)
	if err != nil {
		return false, err
	}
	journals, err := proof.Open(paths)
	for _, found := range journals {
		if slices.Contains(found.InputSHA256, sum) {
			return true, nil
		}
	}
	return false, err
}
