package journal

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// The kinds of record. docs/journal-format.md gives their fields.
const (
	headerRecord = iota + 1
	runRecord
	clockRecord
	laneRecord
	reasonRecord
	plannedRecord
	sentRecord
	identifiedRecord
	storedRecord
	settledRecord
	resendRecord
	operatorRecord
	receiverRecord
	closedRecord
	claimedRecord
	wantedRecord
	askedRecord
)

const (
	version    = 1
	maxReasons = math.MaxUint8
	maxInputs  = 10_000
)

var (
	errRecord = errors.New("a record makes no sense")
	errNewer  = errors.New("a newer release wrote it; use that release")
)

func appendRecord(b []byte, kind uint64, fields ...uint64) []byte {
	b = binary.AppendUvarint(b, kind)
	for _, field := range fields {
		b = binary.AppendUvarint(b, field)
	}
	return b
}

func appendHeader(b []byte, h Header) []byte {
	inputs := h.InputSHA256[:min(len(h.InputSHA256), maxInputs)]
	b = appendRecord(b, headerRecord, version, uint64(h.Messages), uint64(len(inputs)))
	b = archive.AppendBytes(append(append(b, h.GUID[:]...), h.ArchiveSHA256[:]...), h.ArchiveName)
	for i, input := range inputs {
		b = binary.AppendUvarint(archive.AppendBytes(b, input), uint64(h.InputMessages[i]))
	}
	return b
}

func number(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// sendObserver is shown each sent record with the entry that it makes, and the entry that this replaces.
type sendObserver func(s Sent, before Entry)

// apply changes the ledger by a run of records. It trusts none of their fields.
func (l *Ledger) apply(records []byte, observe sendObserver) error {
	c := archive.Cursor{Rest: records}
	for len(c.Rest) > 0 && c.Err() == nil {
		kind := c.Uint()
		if (kind == headerRecord) != (l.entries == nil) {
			return errRecord
		}
		switch kind {
		case headerRecord:
			if c.Uint() != version {
				return errNewer
			}
			l.applyHeader(&c)
		case runRecord:
			l.applyRun()
		case operatorRecord:
			if run := (Run{time.Unix(0, int64(c.Uint())).UTC(), c.Text(), c.Text(), c.Text()}); require(&c, l.Runs > 0) {
				l.History[l.Runs-1] = run
			}
		case wantedRecord:
			l.applyWanted(&c)
		case receiverRecord, claimedRecord, askedRecord:
			l.applyLaneNews(&c, kind)
		case closedRecord:
			for _, lane := range l.lanes {
				lane.Closed = !lane.Local
			}
		case clockRecord:
			l.applyClock(&c)
		case laneRecord:
			l.applyLane(&c)
		case reasonRecord:
			require(&c, len(l.reasons) < maxReasons)
			l.reasons = append(l.reasons, Reason{c.Text(), c.Text()})
		case plannedRecord:
			l.applyPlanned(&c)
		case sentRecord:
			l.applySent(&c, observe)
		case identifiedRecord, storedRecord, settledRecord:
			l.applyNews(&c, kind)
		case resendRecord:
			l.applyResend(uint8(atMost(&c, math.MaxUint8)))
		default:
			return errNewer
		}
	}
	if c.Err() != nil {
		return errRecord
	}
	return nil
}

func require(c *archive.Cursor, ok bool) bool {
	if !ok {
		c.Fail()
	}
	return c.Err() == nil
}

// atMost reads a number that must not exceed limit.
func atMost(c *archive.Cursor, limit int) int {
	if n := c.Uint(); require(c, limit >= 0 && n <= uint64(limit)) {
		return int(n)
	}
	return 0
}

func readGUID(c *archive.Cursor) (g msmq.GUID) {
	copy(g[:], c.Take(uint64(len(g))))
	return g
}

func (l *Ledger) applyHeader(c *archive.Cursor) {
	l.Messages = atMost(c, MaxMessages)
	inputs := atMost(c, maxInputs)
	l.GUID = readGUID(c)
	copy(l.ArchiveSHA256[:], c.Take(uint64(len(l.ArchiveSHA256))))
	l.ArchiveName = c.Text()
	for range inputs {
		l.InputSHA256, l.InputMessages = append(l.InputSHA256, c.Text()), append(l.InputMessages, int64(c.Uint()))
	}
	if c.Err() == nil {
		l.entries, l.hosts, l.unstored = make([]Entry, l.Messages), map[string]*uint32{}, map[uint32]Stamp{}
	}
}

func (l *Ledger) applyClock(c *archive.Cursor) {
	l.Updated = time.Unix(int64(c.Uint()), 0).UTC()
	if l.Started.IsZero() {
		l.Started = l.Updated
	}
}

func (l *Ledger) applyRun() {
	l.Runs, l.History = l.Runs+1, append(l.History, Run{Started: l.Updated})
	for _, lane := range l.lanes {
		lane.Claimed = false
	}
}

func (l *Ledger) applyLaneNews(c *archive.Cursor, kind uint64) {
	id := LaneID(atMost(c, len(l.lanes)))
	if !require(c, id != 0) {
		return
	}
	switch lane := l.Lane(id); kind {
	case claimedRecord:
		lane.Claimed = true
	case askedRecord:
		lane.Asked = l.runStart()
	default:
		lane.Receiver, lane.Port = Receiver(atMost(c, int(Rehearsal))), atMost(c, math.MaxUint16)
	}
}

func (l *Ledger) runStart() time.Time {
	if l.Runs == 0 {
		return l.Updated
	}
	return l.History[l.Runs-1].Started
}

func (l *Ledger) applyWanted(c *archive.Cursor) {
	position, id := atMost(c, len(l.entries)-1), LaneID(atMost(c, len(l.lanes)))
	if c.Err() != nil || !require(c, l.entries[position].State() >= InDoubt) {
		return
	}
	if l.wanted == nil {
		l.wanted = make([]LaneID, len(l.entries))
	}
	l.wanted[position] = id
}

func (l *Ledger) applyLane(c *archive.Cursor) {
	lane := &Lane{Local: c.Uint() != 0, SequenceID: c.Uint(), GUID: readGUID(c), Destination: c.Text(), Asked: l.runStart()}
	if !require(c, len(l.lanes) < MaxLanes) {
		return
	}
	host := address.HostKey(address.HostOf(lane.Destination))
	if l.hosts[host] == nil {
		l.hosts[host] = new(uint32)
	}
	lane.hostSends = l.hosts[host]
	l.lanes = append(l.lanes, lane)
}

func (l *Ledger) applyPlanned(c *archive.Cursor) {
	first := atMost(c, len(l.entries))
	count := atMost(c, len(l.entries)-first)
	state := State(atMost(c, int(Skipped)))
	e := Entry{bits: uint8(state), Lane: LaneID(atMost(c, len(l.lanes))), reason: uint8(atMost(c, len(l.reasons)))}
	c.Uint() // The first release named a repeat's twin here, and took different messages for twins.
	if !require(c, state != Unselected) {
		return
	}
	for i := first; i < first+count; i++ {
		// Nothing may make a sent message look unsent.
		if require(c, !l.entries[i].State().MayHaveArrived()) {
			l.entries[i] = e
		}
	}
}

func (l *Ledger) applySent(c *archive.Cursor, observe sendObserver) {
	position, laneID := atMost(c, len(l.entries)-1), LaneID(atMost(c, len(l.lanes)))
	flags := c.Uint()
	var f Fingerprint
	if flags&(sentOldFingerprint|sentFingerprint) != 0 {
		copy(f[:], c.Take(uint64(len(f))))
	}
	if !require(c, laneID != 0) {
		return
	}
	lane, e := l.Lane(laneID), Entry{Lane: laneID, bits: uint8(InDoubt) | resentBit}
	if flags&sentUnprovable != 0 {
		e.bits |= unprovableBit
	}
	// Where the local service delivers a message shows only in its acknowledgment.
	if lane.Receiver == Rehearsal && !lane.Local {
		e.bits |= rehearsedBit
	}
	old := flags&sentOldFingerprint != 0
	l.HasOldFingerprints = l.HasOldFingerprints || old
	if l.entries[position].State() >= InDoubt {
		l.Superseded++
	}
	if lane.Asked = l.runStart(); l.wanted != nil {
		l.wanted[position] = 0
	}
	*lane.hostSends++
	delete(l.unstored, uint32(position))
	switch {
	case lane.Local:
	case flags&sentTransactional != 0:
		lane.Transactional++
		e.ID = TransactionalBase + lane.Transactional
	default:
		lane.Plain++
		e.ID = lane.Plain
		l.unstored[uint32(position)] = Stamp{l.Updated, *lane.hostSends}
	}
	if observe != nil {
		observe(Sent{Position: position, Entry: e, Fingerprint: f, OldFingerprint: old}, l.entries[position])
	}
	l.entries[position] = e
}

// The flags of a sent record.
const (
	sentTransactional = 1 << iota
	sentUnprovable
	sentOldFingerprint
	sentFingerprint
)

// applyNews applies what was learned about a message after it was sent.
func (l *Ledger) applyNews(c *archive.Cursor, kind uint64) {
	position := atMost(c, len(l.entries)-1)
	if c.Err() != nil || !require(c, l.entries[position].State() >= InDoubt) {
		return
	}
	e := &l.entries[position]
	delete(l.unstored, uint32(position))
	if lane := l.Lane(e.Lane); lane.Receiver == Rehearsal && (!lane.Local || kind == settledRecord) {
		e.bits |= rehearsedBit
	}
	switch kind {
	case identifiedRecord:
		e.ID, l.Lane(e.Lane).GUID = uint32(c.Uint()), readGUID(c)
	case storedRecord:
		e.bits |= storedBit
	case settledRecord:
		state, reason := atMost(c, int(Confirmed)), atMost(c, len(l.reasons))
		if require(c, state >= int(Accepted)) {
			e.bits, e.reason = e.bits&^stateBits|uint8(state), uint8(reason)
		}
	}
}

func (l *Ledger) applyResend(kinds uint8) {
	l.Resending = kinds
	if kinds != 0 {
		for i := range l.entries {
			l.entries[i].bits &^= resentBit
		}
	}
}
