package ticket

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
)

// fate is what became of a message.
type fate struct {
	state       journal.State
	reason      journal.Reason
	destination string
	// twinConfirmed marks a skipped repeat of a message that was confirmed.
	twinConfirmed bool
}

// fateID is a position in closing.fates. Zero is for a message that no journal covers.
type fateID uint32

// closing is the journals' account of the ticket's messages.
type closing struct {
	fates    []fate
	ids      map[fate]fateID
	journals []usedJournal
	findings []dump.Finding
	// doubled counts the sends of messages that another send may also have delivered.
	doubled           int
	started, finished time.Time
}

type usedJournal struct {
	Journal
	// covers is how many of its positions are messages of this ticket.
	covers int
}

// Close gives every message the state that the journals show for it. It fails
// if none of them is about the inputs.
func (t *Ticket) Close(ctx context.Context, journals []Journal) error {
	uncovered := fate{state: journal.NotSent, reason: journal.Reason{Code: "no-journal", Text: "none of these journals covers them"}}
	c := &closing{fates: []fate{uncovered}, ids: map[fate]fateID{}}
	for _, from := range t.sources {
		from.fates = make([]fateID, from.messages)
	}
	linker := newLinker(ctx, t, journals)
	for _, j := range journals {
		used := usedJournal{Journal: j}
		linkage, err := linker.link(j, func(position int, to *source, index int) {
			used.covers++
			c.record(&to.fates[index], j.Outcome(position))
		})
		if err != nil {
			return err
		}
		switch linkage {
		case linked:
			c.use(used)
		case unrelated:
			c.findings = append(c.findings, dump.Finding{Code: "journal-unrelated", Text: fmt.Sprintf(
				"The journal %s is for %s, which is not an input and is not known to be made from one, so it is not counted. "+
					"Give that archive, or the files that it was made from, as input.", j.Path, j.ArchiveName)})
		case archiveMissing:
			// Without it the ledger would call messages unsent that were sent.
			return fmt.Errorf("the journal %s is for %s, which holds only some of its inputs' messages or was made in several steps; "+
				"put that archive, unchanged, beside the journal", j.Path, j.ArchiveName)
		}
	}
	if len(c.journals) == 0 {
		return fmt.Errorf("the journal %s is for %s, which is not an input and is not known to be made from one; "+
			"give that archive, or the very files that it was made from, as input", journals[0].Path, journals[0].ArchiveName)
	}
	t.closing = c
	return nil
}

func (c *closing) use(j usedJournal) {
	c.journals = append(c.journals, j)
	if !j.Started.IsZero() && (c.started.IsZero() || j.Started.Before(c.started)) {
		c.started = j.Started
	}
	if j.Updated.After(c.finished) {
		c.finished = j.Updated
	}
}

// record keeps, of a message's fates in several journals, the one that is nearest to delivery.
func (c *closing) record(current *fateID, o journal.Outcome) {
	known := c.fates[*current].state
	if known.MayHaveArrived() && o.State.MayHaveArrived() {
		c.doubled++
	}
	if *current != 0 && rank(o.State) <= rank(known) {
		return
	}
	f := fate{o.State, o.Reason, o.Destination, o.RepeatOfConfirmed}
	switch {
	case f.state == journal.Unselected:
		f.state, f.reason = journal.NotSent, journal.Reason{Code: "not-selected", Text: "no replay was asked to send them"}
	case f.reason == journal.Reason{}:
		f.reason = defaultReason(f.state)
	}
	id, found := c.ids[f]
	if !found {
		id = fateID(len(c.fates))
		c.ids[f], c.fates = id, append(c.fates, f)
	}
	*current = id
}

// rank differs from the order of the states in that a rejection by one
// receiver does not settle what another may hold.
func rank(s journal.State) int {
	return slices.Index([]journal.State{
		journal.Unselected, journal.NotSent, journal.Skipped, journal.Rejected, journal.InDoubt, journal.Accepted, journal.Confirmed,
	}, s)
}

func defaultReason(s journal.State) journal.Reason {
	switch s {
	case journal.Accepted:
		return journal.Reason{Code: "no-proof", Text: "the far queue manager took them, with no proof that they reached the queue"}
	case journal.InDoubt:
		return journal.Reason{Code: "no-answer", Text: "they may have been sent, and nothing more is known; run the same replay again, or look in the queue"}
	case journal.NotSent:
		return journal.Reason{Code: "stopped", Text: "the replay stopped before them; run it again"}
	default:
		return journal.Reason{}
	}
}

// ledgerStates are the states that add up to the messages exported.
func ledgerStates() []journal.State {
	return []journal.State{journal.Confirmed, journal.Accepted, journal.Rejected, journal.InDoubt, journal.Skipped, journal.NotSent}
}

// counts holds a number of messages for each state.
type counts [journal.Confirmed + 1]int64

func (n *counts) total() (sum int64) {
	for _, messages := range n {
		sum += messages
	}
	return sum
}

// ledger is the fates of all messages, added up in several ways.
type ledger struct {
	all           counts
	bySource      map[string]*counts
	byDestination map[string]*counts
	// byReason has fates without their destinations.
	byReason map[fate]int64
}

func (t *Ticket) ledger() *ledger {
	l := &ledger{bySource: map[string]*counts{}, byDestination: map[string]*counts{}, byReason: map[fate]int64{}}
	add := func(table map[string]*counts, name string, state journal.State, messages int64) {
		if table[name] == nil {
			table[name] = &counts{}
		}
		table[name][state] += messages
	}
	for _, from := range t.sources {
		byFate := map[fateID]int64{}
		for _, id := range from.fates {
			byFate[id]++
		}
		for id, messages := range byFate {
			f := t.closing.fates[id]
			l.all[f.state] += messages
			add(l.bySource, from.name, f.state, messages)
			add(l.byDestination, f.destination, f.state, messages)
			if f.destination = ""; f.state != journal.Confirmed {
				l.byReason[f] += messages
			}
		}
	}
	return l
}

// Settled reports whether a closing record shows every message as confirmed or
// accepted, with no journal left over.
func (t *Ticket) Settled() bool {
	all := t.ledger().all
	return all[journal.Confirmed]+all[journal.Accepted] == all.total() && len(t.closing.findings) == 0
}
