// Package proof says what the journals prove about a message: whether it was delivered, and where.
//
// A confirmation is evidence about one message at one destination. An [Inquiry] lists some
// messages, is shown journals, and gives a [Delivery] for each message. It recognises a
// message in any archive, before and after rewriting. Replay, ticket, remove and move all ask it.
// [Approval] is the code that binds a replay to its ticket. docs/proof.md explains both.
package proof

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// Delivery is the weightiest thing that any journal says of a message.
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

	// inEarnest means that a real receiver has answered at Destination, or that Journal has never met a rehearsal.
	inEarnest bool
}

// Delivered reports whether a real receiver has confirmed the message in the queue that it was
// meant for. Nothing else closes a ticket, or permits removing the original.
func (d Delivery) Delivered() bool {
	return d.State == journal.Confirmed && !d.Rehearsal && !d.Elsewhere
}

// MayHaveArrived reports whether a real receiver may hold the message, in whichever queue.
func (d Delivery) MayHaveArrived() bool { return d.State.MayHaveArrived() && !d.Rehearsal }

// weight orders what can be said of a message. A rejection by one receiver does not
// settle what another may hold, and a rehearsal settles nothing once a real run has been tried.
func (d Delivery) weight() [3]int {
	var kind, place int
	switch {
	case d.MayHaveArrived():
		kind = 4
	case d.Rehearsal:
		kind = 1
	case d.State == journal.Rejected:
		kind = 3
	case d.State != journal.Unselected && d.inEarnest:
		kind = 2
	}
	if !d.Elsewhere {
		place = 1
	}
	nearness := [...]journal.State{
		journal.Unselected, journal.NotSent, journal.Skipped, journal.Rejected, journal.InDoubt, journal.Accepted, journal.Confirmed,
	}
	return [...]int{kind, place, slices.Index(nearness[:], d.State)}
}

func (d Delivery) outweighs(other Delivery) bool {
	a, b := d.weight(), other.weight()
	return slices.Compare(a[:], b[:]) > 0
}
