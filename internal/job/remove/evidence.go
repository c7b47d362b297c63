package remove

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// ask asks the ledger and the job's journals about the archive, and returns the journals that are about it.
// It fails if nothing is known of any message, since that means that the wrong file was given.
func (j *Job) ask(ctx context.Context) (*ledger.Query, []string, error) {
	where := ledger.Options{State: j.State, Journals: j.Journals}
	if len(j.Journals) == 0 {
		where.Beside = []string{j.Archive}
	}
	l, err := ledger.Open(where)
	if err = cmp.Or(err, l.Unread); err != nil {
		return nil, nil, err
	}
	query, err := l.OfArchive(ctx, j.Archive)
	if err != nil {
		return nil, nil, err
	}
	var journals []string
	for _, run := range query.Runs() {
		journals = append(journals, run.Journal)
	}
	slices.Sort(journals)
	if len(journals) > 0 || query.Len() == 0 || j.awaitsItsTurn(l) {
		return query, slices.Compact(journals), nil
	}
	if len(j.Journals) == 0 {
		return nil, nil, option.Errorf("there is no journal for %s beside it, so nothing is known to have arrived; name the replay's journal with %s",
			j.Archive, option.Name("Journal"))
	}
	return nil, nil, fmt.Errorf("%s is the journal of another archive, and says nothing of the messages of %s; "+
		"give the journal of the replay that sent them, or the archive that was replayed", j.Journals[0], j.Archive)
}

// awaitsItsTurn reports whether the archive went into one that a run has sent other messages from.
func (j *Job) awaitsItsTurn(l *ledger.Ledger) bool {
	sum, err := ledger.HashFile(j.Archive)
	isArchive := func(in dump.Input) bool { return in.SHA256 == hex.EncodeToString(sum[:]) }
	return err == nil && slices.ContainsFunc(l.Runs(), func(r *ledger.Run) bool { return slices.ContainsFunc(r.Archive.Inputs, isArchive) })
}
