package ledger

import (
	"errors"
	"math"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// A frame's content starts with a tag: tagMark, the version, the run's GUID, the frame's number and the time. Records follow.
const (
	tagMark = 1
	version = 2
)

type recordKind uint8

// The kinds of record. Runs, lanes and reasons are numbered in the order of their records, and a message by its place in
// the run's archive, which is written as the step from the one before.
const (
	// runRecord comes first for the run itself, and again for each run that it quotes.
	runRecord recordKind = iota + 1
	laneRecord
	reasonRecord
	resendRecord
	// identityRecord comes before all else about a message, and aliasRecord may follow it.
	identityRecord
	aliasRecord
	// plannedRecord is about a message that has not been sent, and newsRecord about the last copy on a lane.
	plannedRecord
	sentRecord
	newsRecord
	// quotedRecord repeats an attempt from another journal, so that this one travels with the reason for a skip.
	quotedRecord
	// planEndRecord follows the last identityRecord.
	planEndRecord
	// firstHashRecord is never written. The importer reports a message's name in the first release by it.
	firstHashRecord
)

const maxInputs = 10_000

var (
	errRecord = errors.New("a record makes no sense")
	errNewer  = errors.New("a newer release wrote it; use that release")
	errEnough = errors.New("the rest is not needed")
)

// key is the start of a message's identity, which is plenty to tell messages apart.
type key [12]byte

func keyOf(id dump.Identity) key { return key(id[:]) }

// note is a record about a message, or else a resendRecord.
type note struct {
	kind     recordKind
	position int
	key      key
	// id is the number that the copy was sent under, if the record tells it.
	id   uint32
	time time.Time
	step
}

// step is the part of a note that messages share.
type step struct {
	// run is nil for news of whichever run used the lane.
	run    *Run
	lane   *Lane
	reason *Reason
	bits   uint8
	unsure bool
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = archive.AppendBytes(b, text)
	}
	return b
}

func appendTag(b []byte, run msmq.GUID, number int) []byte {
	return archive.AppendUints(append(append(b, tagMark, version), run[:]...), uint64(number), uint64(time.Now().Unix()))
}

// tag is the start of a frame. That of an earlier release has none, and only old is set.
type tag struct {
	old    bool
	run    msmq.GUID
	number int
	// time is no later than any of the records.
	time    time.Time
	records []byte
}

func readTag(frame []byte) (tag, error) {
	c := &archive.Cursor{Rest: frame[frameHeaderSize:]}
	switch mark, v := c.Uint(), c.Uint(); {
	case mark != tagMark || v < version:
		return tag{old: true}, nil
	case v > version:
		return tag{}, errNewer
	}
	t := tag{run: readGUID(c), number: atMost(c, math.MaxInt32), time: readTime(c)}
	t.records = c.Rest
	return t, recordError(c)
}

func readTime(c *archive.Cursor) time.Time { return time.Unix(int64(c.Uint()), 0).UTC() }

func recordError(c *archive.Cursor) error {
	if c.Err() != nil {
		return errRecord
	}
	return nil
}

// atMost reads a number that must not exceed limit.
func atMost(c *archive.Cursor, limit int) int {
	if n := c.Uint(); limit >= 0 && n <= uint64(limit) {
		return int(n)
	}
	c.Fail()
	return 0
}

func readGUID(c *archive.Cursor) (g msmq.GUID) {
	copy(g[:], c.Take(uint64(len(g))))
	return g
}

func appendRun(b []byte, r *Run) []byte {
	b = append(append(append(append(b, byte(runRecord)), r.id[:]...), r.JournalID[:]...), r.Archive.SHA256[:]...)
	b = archive.AppendUints(b, uint64(r.order), uint64(r.Started.UnixNano()), uint64(r.Archive.Messages), bit(r.SettleOnly), bit(r.aliased))
	inputs := r.Archive.Inputs[:min(len(r.Archive.Inputs), maxInputs)]
	b = archive.AppendUints(appendTexts(b, r.User, r.Machine, r.Approval, r.written, r.Archive.Name), uint64(len(inputs)))
	for _, in := range inputs {
		b = archive.AppendUints(appendTexts(b, in.SHA256[:min(len(in.SHA256), 64)]), uint64(in.Messages))
	}
	return b
}

// readRun returns the same Run each time that it meets one.
func (l *Ledger) readRun(c *archive.Cursor) *Run {
	r := &Run{id: readGUID(c), JournalID: readGUID(c)}
	copy(r.Archive.SHA256[:], c.Take(uint64(len(r.Archive.SHA256))))
	r.order, r.Started, r.Archive.Messages = int64(c.Uint()), time.Unix(0, int64(c.Uint())).UTC(), atMost(c, MaxMessages)
	r.SettleOnly, r.aliased = c.Uint() != 0, c.Uint() != 0
	r.User, r.Machine, r.Approval, r.written, r.Archive.Name = c.Text(), c.Text(), c.Text(), c.Text(), c.Text()
	r.Archive.Inputs = readInputs(c, atMost(c, maxInputs))
	r.Journal, r.Updated = r.written, r.Started
	return l.internRun(r)
}

func (l *Ledger) internRun(r *Run) *Run {
	if l.runs[r.id] == nil {
		l.runs[r.id], r.stops = r, map[*Lane]string{}
	}
	return l.runs[r.id]
}

func readInputs(c *archive.Cursor, count int) (inputs []dump.Input) {
	for range count {
		inputs = append(inputs, dump.Input{SHA256: c.Text(), Messages: int64(atMost(c, math.MaxInt))})
	}
	return inputs
}

// readStart reads the first frame of a run.
func (l *Ledger) readStart(t tag) (*Run, error) {
	c := &archive.Cursor{Rest: t.records}
	kind, r := recordKind(c.Uint()), l.readRun(c)
	if kind != runRecord || r.id != t.run {
		return nil, errRecord
	}
	return r, recordError(c)
}

// appendLane takes why the run has stopped sending on the lane, or "".
func appendLane(b []byte, lane *Lane, stopped string) []byte {
	b = append(append(append(b, byte(laneRecord)), lane.GUID[:]...), lane.Source[:]...)
	b = archive.AppendUints(b, bit(lane.Local), lane.SequenceID, uint64(lane.Receiver), uint64(lane.Port))
	return appendTexts(b, lane.Destination, stopped)
}

// internLane returns the same Lane each time that it meets one, with what has been learned of it since.
func (l *Ledger) internLane(read Lane) *Lane {
	lane := l.lanes[read.GUID]
	if lane == nil {
		lane, read.key = &read, address.KeyOf(read.Destination)
		l.lanes[read.GUID] = lane
	}
	if read.Receiver != Unmet {
		lane.Receiver, lane.Port = read.Receiver, read.Port
	}
	if read.Source != read.GUID {
		lane.Source = read.Source
	}
	return lane
}

// decoder reads one run. It trusts no field.
type decoder struct {
	ledger  *Ledger
	runs    []*Run
	lanes   []*Lane
	reasons []*Reason
	note    note
	matters func() bool
}

// read shows each note of a log. The note is used again for the next one.
// It stops once the log has named all its messages, unless the rest matters.
func (l *Ledger) read(g *log, visit func(*note), matters func() bool) error {
	if g.old != nil {
		return l.readOld(g, visit)
	}
	d := decoder{ledger: l, matters: matters, runs: []*Run{g.run}, lanes: []*Lane{nil}, reasons: []*Reason{nil}}
	err := l.eachFrame(g, 1, func(_ []byte, t tag) error {
		d.note.time = t.time
		return d.decode(t.records, visit)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (d *decoder) decode(records []byte, visit func(*note)) error {
	c, n, run := &archive.Cursor{Rest: records}, &d.note, d.runs[0]
	for len(c.Rest) > 0 {
		switch n.kind = recordKind(atMost(c, math.MaxUint8)); n.kind {
		case identityRecord, aliasRecord, plannedRecord, sentRecord, newsRecord, quotedRecord:
			if !d.readNote(c) {
				return errRecord
			}
			visit(n)
		case runRecord:
			d.runs = append(d.runs, d.ledger.readRun(c))
		case laneRecord:
			lane := d.ledger.internLane(Lane{
				GUID: readGUID(c), Source: readGUID(c), Local: c.Uint() != 0, SequenceID: c.Uint(),
				Receiver: Receiver(atMost(c, int(Rehearsal))), Port: atMost(c, math.MaxUint16), Destination: c.Text(),
			})
			d.lanes, run.stops[lane] = append(d.lanes, lane), c.Text()
		case reasonRecord:
			d.reasons = append(d.reasons, &Reason{c.Text(), c.Text()})
		case resendRecord:
			n.bits = uint8(c.Uint())
			visit(n)
		case planEndRecord:
			if !d.matters() {
				return errEnough
			}
		default:
			return errNewer
		}
	}
	return recordError(c)
}

func (d *decoder) readNote(c *archive.Cursor) (valid bool) {
	n := &d.note
	n.position += int(c.Int())
	if n.position < 0 || n.position >= d.runs[0].Archive.Messages {
		return false
	}
	if n.kind == identityRecord || n.kind == aliasRecord {
		return copy(n.key[:], c.Take(uint64(len(n.key)))) > 0
	}
	n.bits, n.lane, n.reason = uint8(c.Uint()), d.lanes[atMost(c, len(d.lanes)-1)], d.reasons[atMost(c, len(d.reasons)-1)]
	n.id, n.run = uint32(c.Uint()), d.runs[0]
	switch n.kind {
	case newsRecord:
		n.run = nil
	case quotedRecord:
		n.run = d.runs[atMost(c, len(d.runs)-1)]
	default:
	}
	return c.Err() == nil && n.makesSense()
}

func (n *note) makesSense() bool {
	state := State(n.bits & stateBits)
	if n.kind == plannedRecord {
		return state == NotSent || state == Skipped
	}
	return state >= InDoubt && state <= Confirmed && n.lane != nil && (n.lane.Local || n.id <= MaxMessages || n.id-TransactionalBase <= MaxMessages)
}
