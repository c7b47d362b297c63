// Package proof says what the journals prove about a message: whether it was delivered, and where.
//
// A confirmation is evidence about one message at one destination. An [Inquiry] lists some
// messages, is shown journals, and gives a [Delivery] for each message. It recognises a
// message in any archive, before and after rewriting. Replay, ticket, remove and move all ask it.
// [Approval] is the code that binds a replay to its ticket. docs/proof.md explains both.
package proof

import (
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Delivery is what the journals say of a message. Where they disagree, it is the testimony with the greatest
// weight.
type Delivery struct {
	// State is Unselected if no journal says anything.
	State       journal.State
	Reason      journal.Reason
	Destination string
	// Journal is the path of the journal that says so.
	Journal string
	// Rehearsal means that it went to 'mqrescue listen', and Elsewhere that Destination is not the queue it was meant for.
	Rehearsal, Elsewhere bool
	// Repeat means that what was sent is the same message from another place in the journal's archive.
	Repeat bool
	// Doubled means that real receivers may have got it more than once.
	Doubled bool
	// Rehearsed is the furthest state that it reached in a rehearsal at the queue meant, whatever outweighs that.
	Rehearsed journal.State
	// Wanted is set if Elsewhere is, and the asker named no queue. It is the queue that a later run wanted the message in.
	Wanted string
}

// Delivered reports whether a real receiver has confirmed the message in the queue that it was
// meant for. Nothing else closes a ticket, or permits removing the original.
func (d Delivery) Delivered() bool {
	return d.State == journal.Confirmed && !d.Rehearsal && !d.Elsewhere
}

// MayHaveArrived reports whether a real receiver may hold the message, in whichever queue.
func (d Delivery) MayHaveArrived() bool { return d.State.MayHaveArrived() && !d.Rehearsal }

// testimony is one thing that one journal says of a message.
type testimony struct {
	Delivery
	// by is the journal's GUID, which its copies share. queue is the key of Destination.
	by    msmq.GUID
	queue string
	// asked is when a real run last wanted the message in that queue, or zero if this testimony does not tell.
	asked time.Time
	// inEarnest means that the run was no rehearsal. unsure means that it may have been said of another message.
	inEarnest, unsure bool
}

// weigh returns the testimony with the greatest weight. meant is the key of the queue that the message should be
// in, or "" to take the one where a real run last wanted it.
func weigh(all []testimony, meant string) Delivery {
	var wanted string
	if meant == "" {
		meant, wanted = lastWanted(all)
	}
	var best testimony
	doubled, rehearsed := false, journal.Unselected
	for _, t := range all {
		t.Elsewhere = t.State >= journal.InDoubt && meant != "" && t.queue != meant
		if t.Elsewhere && t.Repeat && slices.ContainsFunc(all, func(own testimony) bool { return !own.Repeat && own.queue == meant }) {
			continue // That was the copy for another of the message's queues.
		}
		// Two copies of one journal tell of the same sending.
		fromCopy := best.by == t.by && best.Journal != t.Journal
		doubled = doubled || best.MayHaveArrived() && t.MayHaveArrived() && !t.unsure && !fromCopy
		if t.Rehearsal && !t.Elsewhere && t.State.MayHaveArrived() {
			rehearsed = max(rehearsed, t.State)
		}
		if best.Journal == "" || t.outweighs(best) {
			best = t
		}
	}
	if best.Doubled, best.Rehearsed = doubled, rehearsed; best.Elsewhere {
		best.Wanted = wanted
	}
	return best.Delivery
}

// lastWanted returns the key and the name of the queue where a real run last wanted a message, or nothing. The
// first release recorded whole seconds, so runs can tie. The testimony with the greater weight then decides.
func lastWanted(all []testimony) (queue, name string) {
	var last testimony
	// An equal message may be meant for another queue, so it counts only if no run has asked for this one itself.
	hasOwn := slices.ContainsFunc(all, func(t testimony) bool { return !t.Repeat && !t.asked.IsZero() })
	for _, t := range all {
		if t.Repeat && hasOwn {
			continue
		}
		if t.asked.After(last.asked) || !t.asked.IsZero() && t.asked.Equal(last.asked) && t.outweighs(last) {
			last = t
		}
	}
	return last.queue, last.Destination
}

// weight orders what can be said of a message. A rejection by one receiver does not
// settle what another may hold, and a rehearsal settles nothing once a real run has been tried.
func (t testimony) weight() [3]int {
	var kind, place int
	switch {
	case t.MayHaveArrived():
		kind = 4
	case t.Rehearsal:
		kind = 1
	case t.State == journal.Rejected:
		kind = 3
	case t.State != journal.Unselected && t.inEarnest:
		kind = 2
	}
	if !t.Elsewhere {
		place = 1
	}
	nearness := [...]journal.State{
		journal.Unselected, journal.NotSent, journal.Skipped, journal.Rejected, journal.InDoubt, journal.Accepted, journal.Confirmed,
	}
	return [...]int{kind, place, slices.Index(nearness[:], t.State)}
}

func (t testimony) outweighs(other testimony) bool {
	a, b := t.weight(), other.weight()
	return slices.Compare(a[:], b[:]) > 0
}
