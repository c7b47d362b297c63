package journal

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// File is where a journal's frames go.
type File interface {
	io.WriteCloser
	Sync() error
}

// Journal is a ledger that is being written. Its methods change the ledger at
// once, and the file at the next Commit. Commit may be called from any
// goroutine; the caller guards everything else.
type Journal struct {
	*Ledger
	// File is nil in a dry run, which changes the ledger alone.
	File File

	record []byte
	// planned is a run of equal plans, which take one record between them.
	planned      Entry
	plannedFirst int
	plannedCount int

	mu      sync.Mutex
	pending [][]byte
	// added counts the records so far, and synced those of them that a commit has dealt with.
	added, synced    uint64
	committing       bool
	committed        sync.Cond
	invalid, failure error
}

// New returns the journal of an archive that nothing has been sent from. It has no file yet.
func New(h Header) *Journal {
	j := &Journal{Ledger: &Ledger{}}
	j.add(appendHeader(nil, h))
	return j
}

// add applies a record and queues it, unless it would make the journal unreadable.
func (j *Journal) add(record []byte) {
	j.record = record[:0]
	err := j.apply(record, nil)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.added++
	if err != nil {
		j.invalid = err
	}
	if j.invalid != nil || j.File == nil && record[0] != headerRecord {
		return
	}
	last := len(j.pending) - 1
	if last < 0 || len(j.pending[last])+len(record) > frameTarget {
		j.pending, last = append(j.pending, make([]byte, frameHeaderSize, 4096)), last+1
	}
	j.pending[last] = append(j.pending[last], record...)
}

// Commit returns when every record so far is on disk. Callers that arrive during a sync wait for it if it holds
// their records, and otherwise share the next one. After a failure nothing more is written.
func (j *Journal) Commit() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.committed.L == nil {
		j.committed.L = &j.mu
	}
	for wanted := j.added; j.synced < wanted && j.failure == nil && j.File != nil; {
		if j.committing {
			j.committed.Wait()
		} else {
			j.writePending()
		}
	}
	return j.failure
}

// writePending lets go of mu while it writes.
func (j *Journal) writePending() {
	frames, upTo, err := j.pending, j.added, j.invalid
	j.pending, j.committing = nil, true
	j.mu.Unlock()
	// Each frame is synced before the next is written, so only the last can be torn.
	for i := 0; i < len(frames) && err == nil; i++ {
		if _, err = j.File.Write(seal(frames[i])); err == nil {
			err = j.File.Sync()
		}
	}
	j.mu.Lock()
	if errors.Is(err, errGone) {
		j.failure = err
	} else if err != nil {
		j.failure = fmt.Errorf("cannot write the journal: %w; nothing more was sent: free some space and run the same command again", err)
	}
	j.synced, j.committing = upTo, false
	j.committed.Broadcast()
}

// Close releases the file and its lock. It does not commit.
func (j *Journal) Close() error {
	if j.File == nil {
		return nil
	}
	return j.File.Close()
}

// Tick records the time, if it has moved on by a second.
func (j *Journal) Tick() {
	if now := time.Now().Unix(); now != j.Updated.Unix() {
		j.add(appendRecord(j.record, clockRecord, uint64(now)))
	}
}

// BeginRun records that a run has started to execute, with this user and machine. The approval code may be empty.
func (j *Journal) BeginRun(code string) {
	j.Tick()
	j.add(appendRecord(j.record, runRecord))
	// A name that the system will not give stays empty.
	var name string
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	machine, _ := os.Hostname()
	record := archive.AppendBytes(appendRecord(j.record, operatorRecord, uint64(time.Now().UnixNano())), name)
	j.add(archive.AppendBytes(archive.AppendBytes(record, machine), code))
}

// Meet records what has answered on a lane, and on which port, if that is news.
func (j *Journal) Meet(id LaneID, r Receiver, port int) {
	if lane := j.Lane(id); lane.Receiver != r || lane.Port != port {
		j.add(appendRecord(j.record, receiverRecord, uint64(id), uint64(r), uint64(port)))
	}
}

// Claim tells other replays that this run has messages to send on a lane.
func (j *Journal) Claim(id LaneID) { j.add(appendRecord(j.record, claimedRecord, uint64(id))) }

// Ask records that this run wants messages in a lane's queue, whether or not any is left to send.
func (j *Journal) Ask(id LaneID) { j.add(appendRecord(j.record, askedRecord, uint64(id))) }

// Want records that this run wants a message on a lane, although it was last sent on another. Lane 0 takes that back.
func (j *Journal) Want(position int, id LaneID) {
	if j.Wanted(position) != id {
		j.add(appendRecord(j.record, wantedRecord, uint64(position), uint64(id)))
	}
}

// CloseLanes closes every lane so far on which the journal gives out the ids.
func (j *Journal) CloseLanes() { j.add(appendRecord(j.record, closedRecord)) }

// EndRun records the time in a frame of its own. Damage to the last frame of a
// finished journal, which cannot be told from a torn write, then loses nothing.
func (j *Journal) EndRun() error {
	if err := j.Commit(); err != nil {
		return err
	}
	j.add(appendRecord(j.record, clockRecord, uint64(time.Now().Unix())))
	return j.Commit()
}

// SetResending records that an explicit resend begins, or with 0 that it has completed.
func (j *Journal) SetResending(kinds uint8) {
	j.add(appendRecord(j.record, resendRecord, uint64(kinds)))
}

// AddLane gives a destination an identity that no other sender has, not even a copy of this journal. There may be MaxLanes.
func (j *Journal) AddLane(destination string, local bool) LaneID {
	// An OrderAck names no queue, so the ordinal tells the lanes' sequences apart.
	sequence := uint64(j.Updated.Unix())<<32 | rand.Uint64N(1<<15)<<16 | uint64(len(j.lanes)+1)
	guid := msmq.NewGUID()
	record := append(appendRecord(j.record, laneRecord, number(local), sequence), guid[:]...)
	j.add(archive.AppendBytes(record, destination))
	return j.Lanes()
}

func (j *Journal) reasonNumber(r Reason) uint8 {
	if r == (Reason{}) {
		return 0
	}
	i := slices.Index(j.reasons, r)
	if i < 0 && len(j.reasons) >= maxReasons-1 {
		r = Reason{"other", "another reason; this journal has too many different ones to list"}
		i = slices.Index(j.reasons, r)
	}
	if i < 0 {
		i = len(j.reasons)
		j.add(archive.AppendBytes(archive.AppendBytes(appendRecord(j.record, reasonRecord), r.Code), r.Text))
	}
	return uint8(i + 1)
}

// Plan marks an unsent message as NotSent, or as Skipped if there is a reason.
// Plans take effect at EndPlan.
func (j *Journal) Plan(position int, lane LaneID, skip Reason) {
	e := Entry{Lane: lane, reason: j.reasonNumber(skip), bits: uint8(NotSent)}
	if e.reason != 0 {
		e.bits = uint8(Skipped)
	}
	if e == j.entries[position] {
		return
	}
	if e != j.planned || position != j.plannedFirst+j.plannedCount {
		j.EndPlan()
		j.planned, j.plannedFirst = e, position
	}
	j.plannedCount++
}

// EndPlan ends a series of calls to Plan.
func (j *Journal) EndPlan() {
	if e := j.planned; j.plannedCount > 0 {
		j.add(appendRecord(j.record, plannedRecord, uint64(j.plannedFirst), uint64(j.plannedCount),
			uint64(e.State()), uint64(e.Lane), uint64(e.reason), 0))
	}
	j.plannedCount = 0
}

// Send describes a message that is about to be sent.
type Send struct {
	Position      int
	Lane          LaneID
	Transactional bool
	// Unprovable means that no proof of arrival is asked for.
	Unprovable  bool
	Fingerprint Fingerprint
}

// Send puts a message in doubt and gives it its lane's next id. Commit before sending it.
func (j *Journal) Send(s Send) Entry {
	identified := s.Fingerprint != Fingerprint{}
	flags := number(s.Transactional)*sentTransactional | number(s.Unprovable)*sentUnprovable | number(identified)*sentFingerprint
	record := appendRecord(j.record, sentRecord, uint64(s.Position), uint64(s.Lane), flags)
	if identified {
		record = append(record, s.Fingerprint[:]...)
	}
	j.add(record)
	return j.entries[s.Position]
}

// Identify records the id that the local service gave a message.
func (j *Journal) Identify(position int, id msmq.MessageID) {
	j.add(append(appendRecord(j.record, identifiedRecord, uint64(position), uint64(id.Number)), id.Source[:]...))
}

// Store records a session acknowledgment.
func (j *Journal) Store(position int) { j.add(appendRecord(j.record, storedRecord, uint64(position))) }

// Settle moves a sent message to Accepted, Rejected or Confirmed.
func (j *Journal) Settle(position int, state State, r Reason) {
	reason := j.reasonNumber(r)
	j.add(appendRecord(j.record, settledRecord, uint64(position), uint64(state), uint64(reason)))
}
