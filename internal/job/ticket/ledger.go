package ticket

import (
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/live"
)

// fate is a message's line in the ledger.
type fate struct {
	state       journal.State
	reason      journal.Reason
	destination string
}

// closing is the journals' and receipts' account of the ticket's messages.
type closing struct {
	inquiry *proof.Inquiry
	// to is the queue that every message was meant for. Otherwise, with ownDestinations, each was meant for its own.
	// With neither, each was meant for the queue where a real run last wanted it.
	to              string
	ownDestinations bool

	journals  []usedJournal
	unrelated []dump.Finding
	receipts  receipts

	// all, bySource, byDestination and byReason add the fates up. The last has them without their destinations.
	all           counts
	bySource      map[string]*counts
	byDestination map[string]*counts
	byReason      map[fate]int64
	// rehearsed went only to a rehearsal, elsewhere to a real queue that they were not meant for, and doubled perhaps twice.
	rehearsed, elsewhere, doubled int64
}

func newClosing(o Options) *closing {
	return &closing{
		inquiry: proof.NewInquiry(o.Journals), receipts: newReceipts(o.Receipts),
		to: o.Replay.To, ownDestinations: o.Rewriter != nil || o.Replay.Approved != "",
		bySource: map[string]*counts{}, byDestination: map[string]*counts{}, byReason: map[fate]int64{},
	}
}

func (c *closing) add(from *source, s *survey) {
	for i, row := range s.block.Rows() {
		m, meant := &s.messages[i], c.to
		if meant == "" && c.ownDestinations {
			meant = m.Destination
		}
		from.numbers = append(from.numbers, uint32(c.inquiry.Add(m, meant)))
		from.positions = append(from.positions, uint32(s.block.First())+uint32(row.Index))
		if live.NamesOriginal(m.Origin) {
			c.receipts.count(m, &from.originals)
		}
	}
	from.identities = append(from.identities, s.identities...)
}

// isRehearsal reports whether the record is that of a rehearsal, whose confirmations it then counts.
func (c *closing) isRehearsal() bool {
	return !slices.ContainsFunc(c.journals, func(j usedJournal) bool { return j.inEarnest })
}

func (c *closing) fateOf(number uint32) fate { return c.judge(c.inquiry.Of(int(number))) }

// judge puts a delivery under one of the ledger's six states.
func (c *closing) judge(d proof.Delivery) fate {
	f := fate{d.State, cmp.Or(d.Reason, defaultReason(d.State)), d.Destination}
	notSent := func(code, text string) { f.state, f.reason = journal.NotSent, journal.Reason{Code: code, Text: text} }
	switch {
	case d.Journal == "":
		notSent("no-journal", "none of these journals covers them")
	case d.State == journal.Unselected:
		notSent("not-selected", "no replay was asked to send them")
	case d.Rehearsal && (d.Elsewhere || !c.isRehearsal()):
		notSent("only-rehearsed", "they went only to 'mqrescue listen', which is a rehearsal; replay them to the real receiver")
	case d.Wanted != "" && d.MayHaveArrived():
		notSent("sent-elsewhere", "a later replay wanted them in "+d.Wanted+", and they went to another queue, which the ledger by destination names; "+
			"finish that replay or, if it was the slip, run the right one again")
	case d.Elsewhere && d.MayHaveArrived():
		notSent("sent-elsewhere", "they went to another queue than this ticket gives them, and may be there; the ledger by destination names it")
	case d.Repeat && d.State == journal.Confirmed:
		f.state, f.reason = journal.Skipped, journal.Reason{Code: "repeat", Text: "each repeats another message, which is confirmed, so only that one was sent"}
	case d.Repeat && d.State.MayHaveArrived():
		f.state, f.reason = journal.Skipped, journal.Reason{Code: "repeat", Text: "each repeats another message, which was sent but is not confirmed"}
	}
	return f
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

func (c *closing) addUp(sources []*source) {
	for _, from := range sources {
		deliveries := map[proof.Delivery]int64{}
		for _, number := range from.numbers {
			deliveries[c.inquiry.Of(int(number))]++
		}
		for d, messages := range deliveries {
			c.count(from.name, d, messages)
		}
	}
}

func (c *closing) count(source string, d proof.Delivery, messages int64) {
	f := c.judge(d)
	add := func(table map[string]*counts, name string) {
		if table[name] == nil {
			table[name] = &counts{}
		}
		table[name][f.state] += messages
	}
	c.all[f.state] += messages
	add(c.bySource, source)
	add(c.byDestination, f.destination)
	if f.destination = ""; f.state != journal.Confirmed {
		c.byReason[f] += messages
	}
	switch {
	case d.Rehearsal:
		c.rehearsed += messages
	case d.Elsewhere && d.MayHaveArrived():
		c.elsewhere += messages
	}
	if d.Doubled {
		c.doubled += messages
	}
}

// Settled reports whether a closing record shows every message as confirmed or accepted
// where it was meant to go, with nothing that casts doubt on that.
func (t *Ticket) Settled() bool {
	all := t.closing.all
	return all[journal.Confirmed]+all[journal.Accepted] == all.total() && len(t.doubts()) == 0
}
