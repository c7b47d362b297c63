package ledger

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// recorder turns the notes of a run into records.
type recorder struct {
	run *Run
	// identities has a key for each position, and so has aliases if the run is aliased.
	identities, aliases []key
	named               []bool

	// The rest is what the records so far have set up.
	position    int
	laneRecords int
	numbered    map[Reason]int
	quoted      map[*Run]int
	buffer      []byte
	// out is nil in a dry run.
	out *writer
}

// Begin starts a run by this user on this machine. Unless the ledger is locked, it is a dry run, which writes no file.
// q comes from [Journal.Query], and has been read. wrap, which may be nil, stands between the run and its files.
func (j *Journal) Begin(q *Query, approval string, settleOnly bool, wrap func(File) File) (err error) {
	now := time.Now()
	r := &Run{
		id: msmq.NewGUID(), order: now.UnixNano(), Started: now, JournalID: j.ID, written: absolute(j.path),
		Archive: j.archive, Approval: approval, SettleOnly: settleOnly,
	}
	for _, earlier := range j.ledger.runs {
		r.order = max(r.order, earlier.order+1)
	}
	// A name that the system will not give stays empty.
	r.Machine, _ = os.Hostname()
	if u, err := user.Current(); err == nil {
		r.User = u.Username
	}
	j.recorder = recorder{run: r, numbered: map[Reason]int{{}: 0}, quoted: map[*Run]int{}}
	if j.ledger.lock != nil {
		j.identities, j.aliases, j.named = q.identities.keys, q.importer.fingerprints.keys, make([]bool, j.Len())
		r.aliased = q.importer.hasOldRewrite
		if j.out, err = j.openFiles(wrap); err != nil {
			return err
		}
		j.out.add(appendRun(nil, r))
	}
	err = j.Commit() // Readers expect nothing else in the first frame.
	for _, n := range j.early {
		j.record(n)
	}
	if slices.ContainsFunc(j.logs, func(g *log) bool { return g.old != nil }) {
		j.quoteOwn(q)
	}
	return err
}

// quoteOwn gives identities to what an earlier release sent.
func (j *Journal) quoteOwn(q *Query) {
	for position := range j.entries {
		for _, a := range q.Of(position).Attempts {
			if a.MayHaveArrived() && a.Run.JournalID == j.ID && !a.unsure {
				j.Quote(position, a)
			}
		}
	}
}

// EndPlan seals the plan, after which the run may only send what it has planned, and hear of what was sent.
func (j *Journal) EndPlan() error {
	for position, e := range j.entries {
		if j.out != nil && !j.named[position] && e.State() >= InDoubt && e.State() < Confirmed {
			j.write(j.name(j.buffer, position))
		}
	}
	j.write(append(j.buffer, byte(planEndRecord)))
	j.identities, j.aliases, j.named, j.early = nil, nil, nil, nil
	return j.Seal()
}

func (r *recorder) write(record []byte) {
	r.buffer = record[:0]
	if r.out != nil {
		r.out.add(record)
	}
}

func (r *recorder) writeLane(lane *Lane, stopped string) {
	r.write(appendLane(r.buffer, lane, stopped))
	r.laneRecords++
	lane.number = r.laneRecords
}

// record applies a note, and writes it after whatever it refers to.
func (j *Journal) record(n note) {
	j.apply(&n)
	if j.run == nil {
		j.early = append(j.early, n)
	}
	if j.out == nil {
		return
	}
	var lane int
	var why Reason
	if n.lane != nil {
		if n.lane.number == 0 {
			j.writeLane(n.lane, "")
		}
		lane = n.lane.number
	}
	if n.reason != nil {
		why = *n.reason
	}
	reason, known := j.numbered[why]
	if !known {
		reason = len(j.numbered)
		j.numbered[why] = reason
		j.write(appendTexts(append(j.buffer, byte(reasonRecord)), why.Code, why.Text))
	}
	b := archive.AppendUints(j.about(j.name(j.buffer, n.position), n.kind, n.position), uint64(n.bits), uint64(lane), uint64(reason), uint64(n.id))
	if n.kind == quotedRecord {
		b = archive.AppendUints(b, uint64(j.quoted[n.run]))
	}
	j.write(b)
}

// name appends a message's identity, the first time that the run mentions it.
func (r *recorder) name(b []byte, position int) []byte {
	if r.named == nil || r.named[position] {
		return b
	}
	r.named[position] = true
	b = append(r.about(b, identityRecord, position), r.identities[position][:]...)
	if r.run.aliased {
		b = append(r.about(b, aliasRecord, position), r.aliases[position][:]...)
	}
	return b
}

func (r *recorder) about(b []byte, kind recordKind, position int) []byte {
	b = binary.AppendVarint(append(b, byte(kind)), int64(position-r.position))
	r.position = position
	return b
}

// AddLane gives a destination a sender's identity that has never been used. There may be MaxLanes.
func (j *Journal) AddLane(destination string, local bool) LaneID {
	// An OrderAck names no queue, so the ordinal tells the lanes' sequences apart.
	sequence := uint64(time.Now().Unix())<<32 | rand.Uint64N(1<<15)<<16 | uint64(len(j.lanes)+1)
	guid := msmq.NewGUID()
	return j.adopt(j.ledger.internLane(Lane{Destination: destination, GUID: guid, Source: guid, SequenceID: sequence, Local: local}))
}

// Meet records what has answered on a lane, and on which port, if that is news.
func (j *Journal) Meet(id LaneID, r Receiver, port int) {
	if lane := j.Lane(id); lane.Receiver != r || lane.Port != port {
		lane.Receiver, lane.Port = r, port
		j.writeLane(lane, "")
	}
}

// Stop records why the run has given a lane up. It is the last about the lane.
func (j *Journal) Stop(id LaneID, why string) { j.writeLane(j.Lane(id), why) }

// SetResending records that an explicit resend begins, or with 0 that it has completed.
func (j *Journal) SetResending(kinds uint8) {
	j.apply(&note{kind: resendRecord, step: step{bits: kinds}})
	j.write(archive.AppendUints(append(j.buffer, byte(resendRecord)), uint64(kinds)))
}

func (j *Journal) plan(position int, lane LaneID, why Reason) note {
	n := note{kind: plannedRecord, position: position, step: step{lane: j.Lane(lane), bits: uint8(NotSent), reason: reasonOrNil(why)}}
	if n.reason != nil && why.Code != DeferredCode {
		n.bits = uint8(Skipped)
	}
	return n
}

func reasonOrNil(r Reason) *Reason {
	if r == (Reason{}) {
		return nil
	}
	return new(r)
}

// Plan records that the run is going to send a message, which keeps other runs from it, or else why it is not.
func (j *Journal) Plan(position int, lane LaneID, why Reason) {
	// Each wave of a change leaves out the same messages again.
	e, leftOut := j.entries[position], why.Code == NotAllowedCode || why.Code == DeferredCode
	if leftOut && j.Reason(e) == why && (e.Lane == lane || e.Lane != 0 && lane != 0 && j.Lane(e.Lane).key == j.Lane(lane).key) {
		return
	}
	j.record(j.plan(position, lane, why))
}

// Quote records an attempt of another journal, for whose sake a message is skipped.
func (j *Journal) Quote(position int, a Attempt) {
	if j.quoted[a.Run] == 0 {
		j.quoted[a.Run] = len(j.quoted) + 1
		j.write(appendRun(j.buffer, a.Run))
	}
	j.record(note{kind: quotedRecord, position: position, step: step{run: a.Run, lane: a.lane, bits: uint8(a.State)}})
}

// Sending says how a message goes.
type Sending struct {
	// Continued means that the lane's next message belongs to the same transaction.
	Transactional, Continued bool
	// Unprovable means that no proof of arrival is asked for.
	Unprovable bool
}

// Send puts a message in doubt and gives it the next id of a lane. Commit before sending it.
func (j *Journal) Send(position int, id LaneID, s Sending) Entry {
	lane := j.Lane(id)
	n := note{kind: sentRecord, position: position, time: time.Now(), step: step{lane: lane}}
	// Where the local service delivers a message shows only in its acknowledgment.
	n.bits = uint8(InDoubt) | flag(s.Unprovable, unprovableBit) | flag(s.Continued, continuedBit) | flag(lane.Receiver == Rehearsal && !lane.Local, rehearsedBit)
	switch {
	case lane.Local:
	case s.Transactional:
		n.id = TransactionalBase + lane.Transactional + 1
	default:
		n.id = lane.Plain + 1
	}
	j.record(n)
	return j.entries[position]
}

func (j *Journal) news(position int, state State) note {
	e := j.entries[position]
	lane := j.Lane(e.Lane)
	rehearsed := e.Rehearsed() || lane.Receiver == Rehearsal && (!lane.Local || state > InDoubt)
	return note{kind: newsRecord, position: position, step: step{lane: lane, bits: uint8(state) | flag(rehearsed, rehearsedBit)}}
}

// Identify records the id that the local service gave a message.
func (j *Journal) Identify(position int, id msmq.MessageID) {
	n := j.news(position, InDoubt)
	if n.lane.Source != id.Source {
		n.lane.Source, n.lane.number = id.Source, 0
	}
	n.id = id.Number
	j.record(n)
}

// Store records a session acknowledgment.
func (j *Journal) Store(position int) {
	n := j.news(position, InDoubt)
	n.bits |= storedBit
	j.record(n)
}

// Settle moves a sent message to Accepted, Rejected or Confirmed.
func (j *Journal) Settle(position int, state State, why Reason) {
	n := j.news(position, state)
	n.reason = reasonOrNil(why)
	j.record(n)
}
