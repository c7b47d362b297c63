package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

const (
	// MaxMessages bounds the archive of a journal.
	MaxMessages = 50_000_000
	// MaxLanes bounds the lanes of a journal, over all its runs.
	MaxLanes = 65_000
	// TransactionalBase plus its sequence number is the id of a transactional message. Others are numbered from 1.
	TransactionalBase = 1_000_000_000

	maxReasons = 255
)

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

// LaneID numbers a journal's lanes from 1. Zero is no lane.
type LaneID uint16

// Lane is a destination with the sender's identity under which messages go there. Only the run that makes
// a lane gives out its ids, so no copy of a ledger or a journal, however old, can use one for another message.
// A later run may only finish a transaction there, whose next ids were always meant for the same messages.
type Lane struct {
	Destination string
	GUID        msmq.GUID
	SequenceID  uint64
	// Local means that the machine's own MSMQ service sends. It chooses the ids, and Source, which otherwise is GUID.
	Local  bool
	Source msmq.GUID
	// Receiver is what last answered, and Port where it was dialled.
	Receiver Receiver
	Port     int
	// Plain and Transactional count the ids given out, of each kind.
	Plain, Transactional uint32
	// HostSends counts the journal's messages to the lane's host. The lanes that fill one duplicate history share it.
	HostSends *uint32

	key string
	id  LaneID
	// number is that of its latest record in the run being written, or 0.
	number int
}

// Entry is the last that a journal has of one message, in eight bytes.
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
	rehearsedBit  = 0x20
	// resentBit is not stored.
	resentBit    = 0x40
	continuedBit = 0x80
)

func flag(set bool, value uint8) uint8 { return uint8(bit(set)) * value }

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

// Continued reports whether it was sent as part of a transaction that its lane's next message continues.
func (e Entry) Continued() bool { return e.bits&continuedBit != 0 }

// Sequence returns the transactional sequence number of a message sent on the wire, or 0.
func (e Entry) Sequence() uint32 { return max(e.ID, TransactionalBase) - TransactionalBase }

// Stamp says when a message was first sent, by the two measures that age a receiver's duplicate history.
type Stamp struct {
	Time      time.Time
	HostSends uint32
}

// Journal is one replay: what its runs so far have done with each message of its archive, by position. After
// [Journal.Begin] it records the next run. Any goroutine may call Commit; the caller guards everything else.
type Journal struct {
	ID msmq.GUID
	// Resending is not zero while an explicit resend has begun and not completed. Its bits say what is resent.
	Resending uint8
	// Restored is set if the file lacks some of the runs, which the ledger has. Begin adds them.
	Restored bool

	ledger *Ledger
	path   string
	// file is what was read at path, and is empty if there was nothing.
	file    *file
	archive Archive
	logs    []*log
	entries []Entry
	lanes   []*Lane
	reasons []Reason
	hosts   map[string]*uint32
	// unstored holds the plain messages that are in doubt with no session acknowledgment.
	unstored map[uint32]Stamp
	// early holds the news that came before Begin.
	early []note
	recorder
}

// Journal returns the replay of an archive whose journal, [Options.Own], is at path. If the file is lost, the ledger still knows it.
func (l *Ledger) Journal(path string, a Archive) (*Journal, error) {
	j := &Journal{ledger: l, path: path, archive: a, entries: make([]Entry, a.Messages), hosts: map[string]*uint32{}, unstored: map[uint32]Stamp{}}
	j.file = cmp.Or(l.files[absolute(path)], &file{})
	j.findLogs()
	for _, g := range j.logs {
		if was := g.run.Archive; was.SHA256 != a.SHA256 || was.Messages != a.Messages {
			return nil, option.Errorf("the journal %s belongs to another archive (%s as it was, with SHA-256 %x), not to %s; "+
				"keep it, and name a new journal with %s", path, was.Name, was.SHA256, a.Name, option.Name("Journal"))
		} else if g.run.Running {
			return nil, describe(path, errInUse)
		}
		if err := l.read(g, j.apply, func() bool { return true }); err != nil {
			return nil, err
		}
		j.Restored = j.Restored || j.file.frames[g] < g.frames
	}
	if len(j.lanes) > MaxLanes {
		return nil, describe(path, errRecord)
	}
	return j, nil
}

// ReadJournal is [Open] and [Ledger.Journal] for the archive in a file.
func ReadJournal(path, archivePath string) (*Journal, error) {
	l, err := Open(Options{Own: path})
	if err != nil {
		return nil, err
	}
	a, _ := readArchive(archivePath)
	if a.SHA256, err = HashFile(archivePath); err != nil {
		return nil, err
	}
	return l.Journal(path, a)
}

func (j *Journal) findLogs() {
	j.ID = msmq.NewGUID()
	var inFile *log
	for _, g := range j.ledger.logs {
		if inFile == nil && j.file.frames[g] > 0 {
			inFile, j.ID = g, g.run.JournalID
		} else if inFile == nil && g.old == nil && g.run.written == absolute(j.path) && g.run.Archive.SHA256 == j.archive.SHA256 {
			j.ID = g.run.JournalID
		}
	}
	for _, g := range j.ledger.logs {
		// Of an old journal whose copies have gone different ways, only one can be continued.
		isOtherCopy := g.old != nil && (len(j.logs) > 0 || inFile != nil && inFile.old != nil && g != inFile)
		if g.run.JournalID == j.ID && !isOtherCopy {
			j.logs = append(j.logs, g)
		}
	}
}

// apply changes the state by a note, whether that is being read or written.
func (j *Journal) apply(n *note) {
	switch n.kind {
	case resendRecord:
		j.Resending = n.bits
		for i := 0; i < len(j.entries) && n.bits != 0; i++ {
			j.entries[i].bits &^= resentBit
		}
	case plannedRecord:
		// Nothing may make a sent message look unsent.
		if lane := j.adopt(n.lane); j.entries[n.position].State() < InDoubt {
			j.entries[n.position] = Entry{0, lane, j.reasonNumber(n.reason), n.bits}
		}
	case sentRecord:
		j.applySent(n)
	case newsRecord:
		e := &j.entries[n.position]
		if e.Lane != j.adopt(n.lane) || e.State() < InDoubt {
			return
		}
		delete(j.unstored, uint32(n.position))
		if state := State(n.bits & stateBits); state > e.State() {
			e.bits, e.reason = e.bits&^stateBits|uint8(state), j.reasonNumber(n.reason)
		}
		e.bits |= n.bits &^ stateBits
		if n.lane.Local && n.id != 0 {
			e.ID = n.id
		}
	default:
	}
}

func (j *Journal) applySent(n *note) {
	e, lane := Entry{n.id, j.adopt(n.lane), 0, n.bits | resentBit}, n.lane
	j.entries[n.position] = e
	*lane.HostSends++
	delete(j.unstored, uint32(n.position))
	switch {
	case lane.Local:
	case e.Sequence() > 0:
		lane.Transactional = max(lane.Transactional, e.Sequence())
	default:
		lane.Plain = max(lane.Plain, e.ID)
		j.unstored[uint32(n.position)] = Stamp{n.time, *lane.HostSends}
	}
}

// adopt numbers a lane when the journal first meets it.
func (j *Journal) adopt(lane *Lane) LaneID {
	if lane == nil {
		return 0
	}
	if lane.HostSends == nil {
		host := address.HostKey(address.HostOf(lane.Destination))
		if j.hosts[host] == nil {
			j.hosts[host] = new(uint32)
		}
		j.lanes = append(j.lanes, lane)
		lane.id, lane.HostSends = j.Lanes(), j.hosts[host]
	}
	return lane.id
}

func (j *Journal) reasonNumber(r *Reason) uint8 {
	if r == nil {
		return 0
	}
	i := slices.Index(j.reasons, *r)
	if i < 0 && len(j.reasons) < maxReasons {
		i, j.reasons = len(j.reasons), append(j.reasons, *r)
	} else if i < 0 {
		i = maxReasons - 1
		j.reasons[i] = Reason{"other", "another reason; this journal has too many different ones to list"}
	}
	return uint8(i + 1)
}

// Len returns the number of messages in the archive.
func (j *Journal) Len() int { return len(j.entries) }

// Entry returns the state of the message at a position in the archive, from 0.
func (j *Journal) Entry(position int) Entry { return j.entries[position] }

// Reason returns why the message of an entry was left, skipped or rejected.
func (j *Journal) Reason(e Entry) Reason {
	if e.reason == 0 {
		return Reason{}
	}
	return j.reasons[e.reason-1]
}

// Lanes returns the number of lanes, which is also the last LaneID.
func (j *Journal) Lanes() LaneID { return LaneID(len(j.lanes)) }

// Lane returns a lane, which the caller must not change, or nil for 0.
func (j *Journal) Lane(id LaneID) *Lane {
	if id == 0 {
		return nil
	}
	return j.lanes[id-1]
}

// Unstored returns the stamp of a plain message that was sent on the wire and may never have got there.
func (j *Journal) Unstored(position int) (Stamp, bool) {
	stamp, ok := j.unstored[uint32(position)]
	return stamp, ok
}

// Restate shows a sent message as unsent, for the report of a run that wanted it somewhere else.
// The files keep the truth, so nothing may be recorded afterwards.
func (j *Journal) Restate(position int, lane LaneID, why Reason) {
	n := j.plan(position, lane, why)
	j.entries[position] = Entry{0, lane, j.reasonNumber(n.reason), n.bits}
}

// Unselect takes a message out of the journal in memory. The files keep what was sent, whatever is planned for it afterwards.
func (j *Journal) Unselect(position int) { j.entries[position] = Entry{} }

// Group is some messages whose entries differ only in their ids.
type Group struct {
	Entry
	Messages int
}

// Groups adds up the messages that any run has selected, in the order of the archive.
func (j *Journal) Groups() (groups []Group) {
	index := map[Entry]int{}
	for _, e := range j.entries {
		if e.State() == Unselected {
			continue
		}
		e.ID, e.bits = 0, e.bits&^continuedBit
		if _, seen := index[e]; !seen {
			index[e], groups = len(groups), append(groups, Group{Entry: e})
		}
		groups[index[e]].Messages++
	}
	return groups
}
