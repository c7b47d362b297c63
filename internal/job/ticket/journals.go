package ticket

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
)

// usedJournal is what the record keeps of a journal that speaks of its messages.
type usedJournal struct {
	path string
	journal.Header
	history          []journal.Run
	started, updated time.Time
	// covers is how many of its positions are messages of this ticket.
	covers int
	// inEarnest is set unless it holds nothing but rehearsals.
	inEarnest bool
}

// consultJournals gives every message the state that the journals show for it.
func (t *Ticket) consultJournals(ctx context.Context) error {
	c, journals := t.closing, t.options.Journals
	linker := newLinker(ctx, t, journals.Paths())
	for j, err := range journals.All() {
		if err == nil {
			err = c.consult(j, linker)
		}
		if err != nil {
			return err
		}
	}
	if len(c.journals) == 0 {
		return fmt.Errorf("the journal %s is for %s, which is not an input and is not known to be made from one; "+
			"give that archive, or the very files that it was made from, as input", journals[0].Path, journals[0].ArchiveName)
	}
	c.addUp(t.sources)
	return nil
}

func (c *closing) consult(j proof.Journal, linker *linker) error {
	numbers, covers := slices.Repeat([]int32{-1}, j.Len()), 0
	linkage, err := linker.link(j, func(position int, to *source, index int) {
		if position < len(numbers) {
			numbers[position] = int32(to.numbers[index])
			covers++
		}
	})
	if err != nil {
		return err
	}
	if linkage == archiveMissing && j.HasFirstReleaseRuns() {
		// Such a journal does not recognise a rewritten message, so the ledger would call messages unsent that were sent.
		return fmt.Errorf("the journal %s is for %s, which holds only some of its inputs' messages or was made in several steps; "+
			"put that archive, unchanged, beside the journal", j.Path, j.ArchiveName)
	}
	known, err := c.inquiry.Consult(j, func(position int) int { return int(numbers[position]) })
	switch {
	case err != nil:
		return err
	case linkage == unrelated && known == 0:
		c.unrelated = append(c.unrelated, dump.Finding{Code: "journal-unrelated", Text: fmt.Sprintf(
			"The journal %s is for %s, which is not an input and is not known to be made from one, so it is not counted. "+
				"Give that archive, or the files that it was made from, as input.", j.Path, j.ArchiveName)})
		return nil
	case linkage != linked:
		covers = known
	}
	c.journals = append(c.journals, usedJournal{j.Path, j.Header, j.History, j.Started, j.Updated, covers, showsRealRun(j)})
	return nil
}

// showsRealRun reports whether a journal has more than rehearsals: it met none, it met a
// real receiver, or a later run wanted a rehearsed message where no rehearsal has answered.
func showsRealRun(j proof.Journal) bool {
	for id := range j.Lanes() {
		if j.Lane(id+1).Receiver == journal.Real {
			return true
		}
	}
	for position := range j.Len() {
		if id := j.Wanted(position); id != 0 && j.Lane(id).Receiver != journal.Rehearsal {
			return true
		}
	}
	return !j.HasMetRehearsal()
}
