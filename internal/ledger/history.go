package ledger

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// State is what is known of a message. The values are stored, and news never lowers one.
type State uint8

const (
	// Unselected means that no run has been asked to send the message.
	Unselected State = iota
	// NotSent means that a run was asked to, and stopped before it.
	NotSent
	// Skipped means that it was held back, for a Reason.
	Skipped
	// InDoubt means that it may have been sent, and nothing more is known.
	InDoubt
	// Accepted means that the far queue manager took it, with no proof that it was queued.
	Accepted
	// Rejected means that the receiver said no, for a Reason.
	Rejected
	// Confirmed means that the receiver said that it reached its queue.
	Confirmed
)

func (s State) String() string {
	return [...]string{"unselected", "not_sent", "skipped", "in_doubt", "accepted", "rejected", "confirmed"}[s]
}

// MayHaveArrived reports whether sending the message anew could double it.
func (s State) MayHaveArrived() bool { return s == InDoubt || s == Accepted || s == Confirmed }

// Reason explains a skip, a rejection or a stop. Code is for scripts.
type Reason struct{ Code, Text string }

// The codes that have a meaning here.
const (
	// RepeatCode skips the second of two equal messages in an archive. That is no attempt.
	RepeatCode = "repeat"
	// NotAllowedCode and DeferredCode leave a message to another run, by its host or by a limit.
	NotAllowedCode = "not-allowed"
	DeferredCode   = "deferred"
	// ElsewhereCode skips a message that went to another queue.
	ElsewhereCode = "sent-elsewhere"
	// StoppedCode says why a run gave up the queue of a message that it left unsent or unanswered.
	StoppedCode = "destination-stopped"
)

// Archive is the one that a run sent from.
type Archive struct {
	Name     string
	SHA256   [sha256.Size]byte
	Messages int
	// Inputs have only their hashes and counts.
	Inputs []dump.Input
}

// Run is one 'replay --execute'. The first release recorded no user, machine or approval code.
type Run struct {
	// Updated is when it was last at work.
	Started, Updated        time.Time
	User, Machine, Approval string
	// Journal is the name of a journal that was read and has the run, or else the path that the run wrote to.
	// The runs on one journal, and on its copies, share JournalID.
	Journal   string
	JournalID msmq.GUID
	Archive   Archive
	// SettleOnly means that it only collected acknowledgments.
	SettleOnly bool
	// Running is set, in a locked ledger, if the run is still at work.
	Running bool

	id msmq.GUID
	// order is the start in nanoseconds, but above that of every run that this one knew of, whatever the clocks said.
	order   int64
	written string
	// aliased is set if it also names its messages as the earlier releases did.
	aliased bool
	stops   map[*Lane]string
}

// Attempt is what one run did about a message, with all that was learned of that later.
type Attempt struct {
	State  State
	Reason Reason
	// Queue is a format name. It is empty if the message had no usable one.
	Queue string
	// Rehearsal means that 'mqrescue listen' stood in for the queue.
	Rehearsal bool
	Run       *Run

	lane *Lane
	// unsure means that an earlier release may have said this of another message.
	unsure bool
}

// MayHaveArrived reports whether a real queue may hold the copy.
func (a Attempt) MayHaveArrived() bool { return a.State.MayHaveArrived() && !a.Rehearsal }

// Describe says where a message went, when and by whom.
func (a Attempt) Describe() string {
	who := ""
	if a.Run.User != "" {
		who = " by " + a.Run.User
	}
	if a.Run.Machine != "" {
		who += " on " + a.Run.Machine
	}
	return fmt.Sprintf("to %s at %s%s, with the journal %s", a.Queue, a.Run.Started.UTC().Format("2006-01-02 15:04 MST"), who, a.Run.Journal)
}

// LeftOut reports whether the run left the message to another run.
func (a Attempt) LeftOut() bool {
	return a.State < InDoubt && (a.Run == nil || a.Run.SettleOnly || a.Reason.Code == NotAllowedCode || a.Reason.Code == DeferredCode)
}

// History is every attempt at a message, oldest first. Messages that fared alike share one, so its address serves as a key.
type History struct {
	Attempts []Attempt
	// Delivery is for the queue where a real run last wanted the message.
	Delivery Delivery
}

// Delivery is where a message stands. It can be compared.
type Delivery struct {
	// Attempt is the one that decides: a copy that may have arrived, or else a rejection, the latest
	// run that tried, a rehearsal, or a run that left the message out. Without any, State is Unselected.
	Attempt
	// Wanted is the queue that the message should be in, if it was sent to another.
	Wanted string
	// Doubled means that real queues may have got it more than once.
	Doubled bool
}

// Delivered reports whether a real receiver has confirmed the message in the queue that it was
// meant for. Nothing else closes a ticket, or permits removing the original.
func (d Delivery) Delivered() bool { return d.State == Confirmed && !d.Rehearsal && d.Wanted == "" }

// At returns where the message stands if it should be in a queue. It parses addresses, so keep the result.
func (h *History) At(queue string) (d Delivery) {
	meant, copies := address.KeyOf(queue), 0
	var best []int
	for _, a := range h.Attempts {
		elsewhere := a.State >= InDoubt && queue != "" && a.lane.key != meant
		if a.MayHaveArrived() && !a.unsure {
			copies++
		}
		if rank := a.rank(elsewhere); slices.Compare(rank, best) >= 0 {
			best, d = rank, Delivery{Attempt: a}
			if elsewhere {
				d.Wanted = queue
			}
		}
	}
	d.Doubled = copies > 1
	return d
}

func (a Attempt) rank(elsewhere bool) []int {
	here := int(bit(!elsewhere))
	switch {
	case a.MayHaveArrived():
		return []int{4, here, int(a.State)}
	case a.Rehearsal:
		return []int{1, int(bit(a.State.MayHaveArrived())), here, int(a.State)}
	case a.State == Rejected:
		return []int{3, here}
	case a.LeftOut():
		return []int{0}
	}
	return []int{2}
}

// WasResentAfter reports whether the last copy that may have arrived is not that of a journal.
func (h *History) WasResentAfter(journal msmq.GUID) bool {
	for _, a := range slices.Backward(h.Attempts) {
		if a.MayHaveArrived() {
			return a.Run.JournalID != journal
		}
	}
	return false
}

// finish adds what runs recorded about whole queues, once all of them have been read.
func (h *History) finish() {
	wanted := ""
	for i := range h.Attempts {
		a := &h.Attempts[i]
		if a.lane == nil {
			continue
		}
		a.Queue = a.lane.Destination
		a.Rehearsal = a.Rehearsal || a.State < InDoubt && a.lane.Receiver == Rehearsal
		if why := a.Run.stops[a.lane]; why != "" && a.Reason == (Reason{}) && a.State != Confirmed {
			a.Reason = Reason{StoppedCode, why}
		}
		if h.wants(i) {
			wanted = a.Queue
		}
	}
	h.Delivery = h.At(wanted)
}

// wants reports whether an attempt says where the message belongs. One that skips it as sent elsewhere does so only
// if it corrects its own journal. Another journal is a rollback, and leaves what was delivered where it is.
func (h *History) wants(i int) bool {
	a := h.Attempts[i]
	if a.Reason.Code == ElsewhereCode {
		return slices.ContainsFunc(h.Attempts[:i], func(b Attempt) bool { return b.MayHaveArrived() && b.Run.JournalID == a.Run.JournalID }) &&
			!a.Rehearsal && !a.Run.SettleOnly
	}
	return !a.Rehearsal && (a.State >= InDoubt || !a.Run.SettleOnly && a.Reason.Code != NotAllowedCode)
}

// with returns the history after a note, and whether the note is about its last real copy.
func (h *History) with(s step) (next *History, isLastCopy bool) {
	attempts := slices.Clone(h.Attempts)
	a := Attempt{State: State(s.bits & stateBits), Rehearsal: s.bits&rehearsedBit != 0, Run: s.run, lane: s.lane, unsure: s.unsure}
	if s.reason != nil {
		a.Reason = *s.reason
	}
	if a.unsure && a.State.MayHaveArrived() {
		a.State = InDoubt
	}
	i := len(attempts) - 1
	for i >= 0 && (attempts[i].lane != s.lane || attempts[i].Run != s.run && (s.run != nil || attempts[i].State < InDoubt)) {
		i--
	}
	switch {
	case a.Reason.Code == RepeatCode || i < 0 && s.run == nil:
		return h, false
	case i < 0:
		for i = len(attempts); i > 0 && attempts[i-1].Run.order > s.run.order; {
			i--
		}
		attempts = slices.Insert(attempts, i, a)
	case attempts[i].State < InDoubt || attempts[i].State <= a.State:
		a.Run = attempts[i].Run
		attempts[i] = a
	}
	return &History{Attempts: attempts}, !a.Rehearsal && !slices.ContainsFunc(attempts[i+1:], Attempt.MayHaveArrived)
}
