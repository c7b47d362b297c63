// Package journal records what a replay has sent and what became of it.
//
// A journal is a log of records. The [Ledger] is what they add up to, and is
// built by the same code whether a record is being written or read back.
// The format is described in docs/journal-format.md.
package journal

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	// MaxMessages bounds the archive of a journal.
	MaxMessages = 50_000_000
	// MaxDestinations bounds the destinations of a run.
	MaxDestinations = 10_000
	// MaxLanes bounds the lanes that they take over all runs.
	MaxLanes = 65_000

	// TransactionalBase plus its sequence number is the id of a transactional
	// message. Other messages are numbered from 1.
	TransactionalBase = 1_000_000_000
)

// State is what is known of a message. The values are stored.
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

// Reason explains a skip or a rejection. Code is for scripts.
type Reason struct{ Code, Text string }

// Fingerprint is a hash by which other journals recognise a message. Zero stands for none.
type Fingerprint [12]byte

// Run says who executed a replay, where, when and under which approval code.
// The first release recorded only the time.
type Run struct {
	Started                 time.Time
	User, Machine, Approval string
}

// Receiver says what answers on a lane. The values are stored.
type Receiver uint8

const (
	// Unmet means that nothing has answered yet, or that the first release wrote the lane.
	Unmet Receiver = iota
	// Real is any receiver but a rehearsal.
	Real
	// Rehearsal is 'mqrescue listen'.
	Rehearsal
)

// Header binds a journal to its archive.
type Header struct {
	GUID          msmq.GUID
	ArchiveName   string
	ArchiveSHA256 [sha256.Size]byte
	Messages      int
	// InputSHA256 lists, in hex, the files that the archive was made from.
	// InputMessages says, in the same order, how many messages each of them held.
	InputSHA256   []string
	InputMessages []int64
}

// LaneID numbers a journal's lanes from 1. Zero is no lane.
type LaneID uint16

// Lane is a destination with the identity under which messages go there.
type Lane struct {
	Destination string
	// Local means that the machine's own MSMQ service sends, and chooses GUID and ids.
	Local      bool
	GUID       msmq.GUID
	SequenceID uint64

	// Receiver is what last answered, and Port where it was dialled.
	Receiver Receiver
	Port     int
	// Closed means that the lane takes no new message, as another copy of the journal may have used its next ids.
	Closed bool
	// Claimed means that the latest run has messages to send on the lane.
	Claimed bool
	// Asked is the start of the latest run that wanted messages in the lane's queue.
	Asked time.Time

	// Plain and Transactional count the ids given out, of each kind.
	Plain, Transactional uint32
	// hostSends counts the messages sent to the lane's host, on any lane.
	hostSends *uint32
}

// HostSends returns how many messages the journal has sent to the lane's host.
func (l *Lane) HostSends() uint32 { return *l.hostSends }

// SharesHost reports whether both lanes fill the same duplicate history.
func (l *Lane) SharesHost(other *Lane) bool { return l.hostSends == other.hostSends }

// Entry is the state of one message, in eight bytes.
type Entry struct {
	// ID is the number that it was last sent under.
	ID     uint32
	Lane   LaneID
	reason uint8
	bits   uint8
}

const (
	stateBits     = 0x07
	storedBit     = 0x08
	unprovableBit = 0x10
	resentBit     = 0x20
	rehearsedBit  = 0x40
)

// State returns what is known of the message.
func (e Entry) State() State { return State(e.bits & stateBits) }

// Stored reports whether a session acknowledgment said that the receiver has it on disk.
func (e Entry) Stored() bool { return e.bits&storedBit != 0 }

// Unprovable reports whether it was sent without asking for proof of arrival.
func (e Entry) Unprovable() bool { return e.bits&unprovableBit != 0 }

// Rehearsed reports whether it went to a rehearsal. Its state then says nothing about a real queue.
func (e Entry) Rehearsed() bool { return e.bits&rehearsedBit != 0 }

// SentInResend reports whether it has been sent since the latest resend began.
func (e Entry) SentInResend() bool { return e.bits&resentBit != 0 }

// Sequence returns the transactional sequence number of a message sent on the wire, or 0.
func (e Entry) Sequence() uint32 { return max(e.ID, TransactionalBase) - TransactionalBase }

// Stamp says when a message was first sent, by the two measures that age a receiver's duplicate history.
type Stamp struct {
	Time      time.Time
	HostSends uint32
}

// Ledger is the state of every message of an archive. It is not safe for concurrent use.
type Ledger struct {
	Header
	// Runs counts the runs that executed, between Started and Updated.
	Runs             int
	Started, Updated time.Time
	// Resending is not zero while an explicit resend has begun and not completed. Its bits say what is resent.
	Resending uint8
	// History has an item for each run.
	History []Run
	// Superseded counts the sends that a later send of the same message has replaced in its entry.
	Superseded int
	// HasOldFingerprints is set if the first release recorded sends with fingerprints of id and body alone.
	HasOldFingerprints bool

	// size is how many bytes of the file were read.
	size    int64
	entries []Entry
	lanes   []*Lane
	reasons []Reason
	hosts   map[string]*uint32
	// unstored holds the plain messages that are in doubt with no session acknowledgment.
	unstored map[uint32]Stamp
	// wanted is nil until a run wants a message that has been sent before.
	wanted []LaneID
}

// Len returns the number of messages in the archive.
func (l *Ledger) Len() int { return len(l.entries) }

// Entry returns the state of the message at a position in the archive, from 0.
func (l *Ledger) Entry(position int) Entry { return l.entries[position] }

// Wanted returns the lane on which a later run wanted a message that had been sent, and did not send it. Otherwise it returns 0.
func (l *Ledger) Wanted(position int) LaneID {
	if l.wanted == nil {
		return 0
	}
	return l.wanted[position]
}

// Lanes returns the number of lanes, which is also the last LaneID.
func (l *Ledger) Lanes() LaneID { return LaneID(len(l.lanes)) }

// Lane returns a lane, which the caller must not change.
func (l *Ledger) Lane(id LaneID) *Lane { return l.lanes[id-1] }

// HasLocalSends reports whether any message stands as sent through the local service.
func (l *Ledger) HasLocalSends() bool {
	return slices.ContainsFunc(l.entries, func(e Entry) bool { return e.State() >= InDoubt && l.Lane(e.Lane).Local })
}

// HasFirstReleaseRuns reports whether the first release wrote part of the journal. Its runs name no machine.
func (l *Ledger) HasFirstReleaseRuns() bool {
	return slices.ContainsFunc(l.History, func(r Run) bool { return r.Machine == "" })
}

// HasMetRehearsal reports whether a rehearsal has answered on any lane.
func (l *Ledger) HasMetRehearsal() bool {
	return slices.ContainsFunc(l.lanes, func(lane *Lane) bool { return lane.Receiver == Rehearsal })
}

// Unstored returns the stamp of a plain message that was sent on the wire and may never have got there.
func (l *Ledger) Unstored(position int) (Stamp, bool) {
	stamp, ok := l.unstored[uint32(position)]
	return stamp, ok
}
