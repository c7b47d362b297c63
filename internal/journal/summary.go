package journal

import (
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Outcome is the last that one journal has recorded of a message. Package proof says what that proves.
type Outcome struct {
	State       State
	Destination string
	// NewID is the id that it was last sent under, if that is known.
	NewID  string
	Reason Reason
	// Rehearsal means that it went to a rehearsal.
	Rehearsal bool
}

// Outcome returns what became of the message at a position in the archive, from 0.
func (l *Ledger) Outcome(position int) Outcome {
	if position < 0 || position >= len(l.entries) {
		return Outcome{}
	}
	e := l.entries[position]
	o := Outcome{State: e.State(), Reason: l.Reason(e), Rehearsal: e.Rehearsed()}
	if e.Lane == 0 {
		return o
	}
	lane := l.Lane(e.Lane)
	o.Destination = lane.Destination
	if o.State >= InDoubt && e.ID != 0 {
		o.NewID = msmq.MessageID{Source: lane.GUID, Number: e.ID}.String()
	}
	return o
}

// Reason returns why the message of an entry was skipped or rejected.
func (l *Ledger) Reason(e Entry) Reason {
	if e.reason == 0 {
		return Reason{}
	}
	return l.reasons[e.reason-1]
}

// Restate shows a sent message as skipped for a reason, or without one as not sent. It is for
// the report of a run that wanted the message somewhere else. The file keeps the truth,
// so nothing may be recorded afterwards.
func (l *Ledger) Restate(position int, lane LaneID, why Reason) {
	e := Entry{Lane: lane, bits: uint8(NotSent)}
	if why != (Reason{}) {
		e.bits = uint8(Skipped)
		if !slices.Contains(l.reasons, why) && len(l.reasons) < maxReasons {
			l.reasons = append(l.reasons, why)
		}
		e.reason = uint8(slices.Index(l.reasons, why) + 1)
	}
	l.entries[position] = e
}

// Counts are messages by state. The other six add up to Total.
type Counts struct {
	Total, Confirmed, Accepted, Rejected, InDoubt, Skipped, NotSent int
}

// byState holds a number for each State.
type byState [Confirmed + 1]int

func (n *byState) counts() Counts {
	c := Counts{0, n[Confirmed], n[Accepted], n[Rejected], n[InDoubt], n[Skipped], n[NotSent]}
	c.Total = c.Confirmed + c.Accepted + c.Rejected + c.InDoubt + c.Skipped + c.NotSent
	return c
}

// DestinationCounts are the counts of one lane.
type DestinationCounts struct {
	Name string
	Lane LaneID
	Counts
}

// ReasonCount is the number of messages skipped or rejected for one reason.
type ReasonCount struct {
	State State
	Reason
	Messages int
}

// Summary adds up every message that any run selected.
type Summary struct {
	Counts
	// Destinations are in order of first use, and Reasons by falling count.
	Destinations []DestinationCounts
	Reasons      []ReasonCount
	// Rehearsed counts the messages that went to a rehearsal.
	Rehearsed int
}

// Summary adds the ledger up.
func (l *Ledger) Summary() Summary {
	var all byState
	rehearsed := 0
	lanes, reasons := make([]byState, len(l.lanes)+1), make([]byState, len(l.reasons)+1)
	for _, e := range l.entries {
		all[e.State()]++
		rehearsed += int(number(e.Rehearsed()))
		lanes[e.Lane][e.State()]++
		reasons[e.reason][e.State()]++
	}
	s := Summary{Counts: all.counts(), Rehearsed: rehearsed}
	for i, lane := range l.lanes {
		if counts := lanes[i+1].counts(); counts.Total > 0 {
			s.Destinations = append(s.Destinations, DestinationCounts{lane.Destination, LaneID(i + 1), counts})
		}
	}
	for i, reason := range l.reasons {
		for state, n := range reasons[i+1] {
			if n > 0 {
				s.Reasons = append(s.Reasons, ReasonCount{State(state), reason, n})
			}
		}
	}
	slices.SortStableFunc(s.Reasons, func(a, b ReasonCount) int { return cmp.Compare(b.Messages, a.Messages) })
	return s
}
