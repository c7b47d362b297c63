package ledger

import (
	"cmp"
	"crypto/sha256"
	"math"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// The files named import_* are the only ones that know the journals of the first two releases, which have version 1.
// Such a journal is one log with many runs. The ledger keeps it as it is, and this file reads it into notes.

// The second release kept copies of its journals in the state folder.
const spareFolder, spareSuffix = "journals", ".mqrescue-spare"

// The kinds of record in version 1, after its header.
const (
	oldRun = iota + 2
	oldClock
	oldLane
	oldReason
	oldPlanned
	oldSent
	oldIdentified
	oldStored
	oldSettled
	oldResend
	oldOperator
	oldReceiver
	oldClosed
	oldClaimed
	oldWanted
	oldAsked
)

// The flags of oldSent.
const (
	oldTransactional = 1 << iota
	oldUnprovable
	oldHasFirstHash
	oldHasFingerprint
)

// oldJournal has the checksums of a journal's frames.
type oldJournal struct {
	sums []uint32
	// firstRelease is set unless its first run names its operator.
	firstRelease bool
}

// agreesWith reports whether one journal continues the other. Two copies may also have gone on each in its own way.
func (j *oldJournal) agreesWith(other *oldJournal) bool {
	if j == nil || other == nil {
		return j == other
	}
	shared := min(len(j.sums), len(other.sums))
	return slices.Equal(j.sums[:shared], other.sums[:shared])
}

// addOldFrame takes a frame without a tag.
func (g *log) addOldFrame(frame []byte) error {
	c := &archive.Cursor{Rest: frame[frameHeaderSize:]}
	if g.old == nil {
		id, a := readOldHeader(c)
		if c.Err() != nil {
			return errRecord
		}
		// The first run starts in the same frame: with a clock, itself, and since the second release its operator.
		hasOperator := c.Uint() == oldClock && c.Uint() > 0 && c.Uint() == oldRun && c.Uint() == oldOperator
		g.id, g.old = id, &oldJournal{firstRelease: !hasOperator}
		g.run = &Run{order: math.MinInt64, Journal: PathFor(a.Name), JournalID: id, Archive: a}
	}
	g.old.sums = append(g.old.sums, storedChecksum(frame))
	return nil
}

func readOldHeader(c *archive.Cursor) (id msmq.GUID, a Archive) {
	if kind, v := c.Uint(), c.Uint(); kind != tagMark || v != 1 {
		c.Fail()
	}
	a.Messages = atMost(c, MaxMessages)
	inputs := atMost(c, maxInputs)
	id = readGUID(c)
	copy(a.SHA256[:], c.Take(uint64(len(a.SHA256))))
	a.Name = c.Text()
	a.Inputs = readInputs(c, inputs)
	return id, a
}

// oldDecoder trusts no field.
type oldDecoder struct {
	ledger  *Ledger
	log     *log
	visit   func(*note)
	now     time.Time
	runs    []*Run
	lanes   []*oldLaneState
	reasons []*Reason
	// last has, for each position, the lane that last sent it, or 0.
	last []uint16
	note note
}

// oldLaneState is a lane as it was at this point of the journal.
type oldLaneState struct {
	*Lane
	rehearsal            bool
	plain, transactional uint32
}

func (l *Ledger) readOld(g *log, visit func(*note)) error {
	d := &oldDecoder{ledger: l, log: g, visit: visit, lanes: []*oldLaneState{{}}, reasons: []*Reason{nil}}
	return l.eachFrame(g, 0, func(frame []byte, _ tag) error {
		c := &archive.Cursor{Rest: frame[frameHeaderSize:]}
		if d.last == nil {
			readOldHeader(c)
			d.last = make([]uint16, g.run.Archive.Messages)
		}
		for len(c.Rest) > 0 {
			kind := c.Uint()
			if len(d.runs) == 0 && kind != oldClock && kind != oldRun {
				return errRecord
			}
			d.decode(c, kind)
		}
		return recordError(c)
	})
}

func (d *oldDecoder) run() *Run { return d.runs[len(d.runs)-1] }

func (d *oldDecoder) decode(c *archive.Cursor, kind uint64) {
	switch kind {
	case oldClock:
		d.now = readTime(c)
		if len(d.runs) > 0 && (len(c.Rest) == 0 || c.Rest[0] != oldRun) {
			d.run().Updated = d.now
		}
	case oldRun:
		d.startRun()
	case oldOperator:
		r := d.run()
		r.Started, r.User, r.Machine, r.Approval = time.Unix(0, int64(c.Uint())).UTC(), c.Text(), c.Text(), c.Text()
		r.order = max(r.order, r.Started.UnixNano())
	case oldLane:
		lane := Lane{Local: c.Uint() != 0, SequenceID: c.Uint(), GUID: readGUID(c), Destination: c.Text()}
		lane.Source = lane.GUID
		d.lanes = append(d.lanes, &oldLaneState{Lane: d.ledger.internLane(lane)})
	case oldReceiver:
		lane, met, port := d.lanes[d.laneNumber(c)], Receiver(atMost(c, int(Rehearsal))), atMost(c, math.MaxUint16)
		if lane.Lane != nil {
			lane.Receiver, lane.Port, lane.rehearsal = met, port, met == Rehearsal
		}
	case oldReason:
		d.reasons = append(d.reasons, &Reason{c.Text(), c.Text()})
	case oldResend:
		d.visit(&note{kind: resendRecord, step: step{bits: uint8(c.Uint())}})
	case oldPlanned:
		d.readPlanned(c)
	case oldSent:
		d.readSent(c)
	case oldIdentified, oldStored, oldSettled, oldWanted:
		d.readNews(c, kind)
	case oldClaimed, oldAsked:
		c.Uint()
	case oldClosed:
	default:
		c.Fail()
	}
}

// startRun gives a run the same id in every copy of its journal.
func (d *oldDecoder) startRun() {
	sum := sha256.Sum256(archive.AppendUints(slices.Clone(d.log.id[:]), uint64(len(d.runs)), uint64(d.now.Unix())))
	r := new(*d.log.run)
	r.id, r.order, r.Started, r.Updated, r.written = msmq.GUID(sum[:]), d.now.UnixNano(), d.now, d.now, r.Journal
	if len(d.runs) > 0 {
		r.order = max(r.order, d.run().order+1)
	}
	d.runs = append(d.runs, d.ledger.internRun(r))
}

func (d *oldDecoder) laneNumber(c *archive.Cursor) int {
	return atMost(c, min(len(d.lanes)-1, math.MaxUint16))
}

func (d *oldDecoder) show(c *archive.Cursor, n note) {
	n.time = d.now
	d.note = n
	if c.Err() == nil && n.makesSense() {
		d.visit(&d.note)
	} else {
		c.Fail()
	}
}

func (d *oldDecoder) readPlanned(c *archive.Cursor) {
	first := atMost(c, len(d.last))
	count := atMost(c, len(d.last)-first)
	s := step{run: d.run(), bits: uint8(c.Uint()), lane: d.lanes[d.laneNumber(c)].Lane, reason: d.reasons[atMost(c, len(d.reasons)-1)]}
	c.Uint() // The first release named a repeat's twin here, and took different messages for twins.
	for i := range count {
		d.show(c, note{kind: plannedRecord, position: first + i, step: s})
	}
}

func (d *oldDecoder) readSent(c *archive.Cursor) {
	position, number, flags := atMost(c, len(d.last)-1), d.laneNumber(c), c.Uint()
	if number == 0 || c.Err() != nil {
		c.Fail()
		return
	}
	if flags&(oldHasFirstHash|oldHasFingerprint) != 0 {
		d.note = note{kind: aliasRecord, position: position}
		if flags&oldHasFirstHash != 0 {
			d.note.kind = firstHashRecord
		}
		copy(d.note.key[:], c.Take(uint64(len(key{}))))
		d.visit(&d.note)
	}
	lane := d.lanes[number]
	n := note{kind: sentRecord, position: position, step: step{run: d.run(), lane: lane.Lane}}
	n.bits = uint8(InDoubt) | flag(flags&oldUnprovable != 0, unprovableBit) | flag(lane.rehearsal && !lane.Local, rehearsedBit)
	switch {
	case lane.Local:
	case flags&oldTransactional != 0:
		lane.transactional++
		n.id = TransactionalBase + lane.transactional
	default:
		lane.plain++
		n.id = lane.plain
	}
	d.last[position] = uint16(number)
	d.show(c, n)
}

// readNews reads what a journal has added about a message after it was sent.
func (d *oldDecoder) readNews(c *archive.Cursor, kind uint64) {
	position := atMost(c, len(d.last)-1)
	if c.Err() != nil || d.last[position] == 0 {
		c.Fail()
		return
	}
	lane := d.lanes[d.last[position]]
	n := note{kind: newsRecord, position: position, step: step{lane: lane.Lane, bits: uint8(InDoubt)}}
	switch kind {
	case oldIdentified:
		n.id, lane.Source = uint32(c.Uint()), readGUID(c)
	case oldStored:
		n.bits |= storedBit
	case oldSettled:
		n.bits, n.reason = uint8(atMost(c, int(Confirmed))), d.reasons[atMost(c, len(d.reasons)-1)]
	default: // A later run wanted it on another lane, or with lane 0 on its own again.
		n.kind, n.run, n.bits = plannedRecord, d.run(), uint8(NotSent)
		n.lane = cmp.Or(d.lanes[d.laneNumber(c)].Lane, lane.Lane)
	}
	n.bits |= flag(n.kind == newsRecord && lane.rehearsal && (!lane.Local || kind == oldSettled), rehearsedBit)
	d.show(c, n)
}
