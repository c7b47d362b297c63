package capture

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// evidence is what the capture shows about one message.
type evidence uint16

const (
	// captured is clear in an entry that only acknowledgments have named so far.
	captured evidence = 1 << iota
	acknowledged
	refused
	// unsure means that an acknowledgment could have escaped the capture, or could not be matched.
	unsure
	resent
	resentAgain
	// reusesID marks a message whose id an earlier, different message has, and idReusedLater that one.
	reusesID
	idReusedLater
	// These two come from acknowledgments that name the id, and are kept with its first message.
	idArrived
	idRejected
	// unproven means that no copy of the message is known to be more than the content of another.
	unproven
)

// entry takes 16 bytes, since there is one for each message.
type entry struct {
	key uint64
	// content tells messages with one id apart. One that reuses an id has that in its key, and here the first one's number.
	content      uint32
	conversation uint16
	evidence     evidence
}

// entryNumber counts entries from 1.
type entryNumber uint32

// slot is an entry's number under some bits of its key, which spare most probes a look at the entry.
type slot uint32

const (
	tablePage  = 1 << 12
	numberMask = 1<<28 - 1
)

func tagOf(key uint64) slot        { return slot(key>>32) &^ numberMask }
func (s slot) number() entryNumber { return entryNumber(s & numberMask) }

// messageTable knows each distinct message by a hash of its id and one of its content.
type messageTable struct {
	seed     maphash.Seed
	pages    [][]entry
	slots    []slot
	entries  entryNumber
	messages int
	scratch  []byte
	// ignoredIDs holds the key of the id that a post states in vain. A receipt may name it all the same.
	ignoredIDs map[entryNumber]uint64
}

func newMessageTable() *messageTable {
	return &messageTable{seed: maphash.MakeSeed(), slots: make([]slot, 64), ignoredIDs: map[entryNumber]uint64{}}
}

func (t *messageTable) at(n entryNumber) *entry { return &t.pages[(n-1)/tablePage][(n-1)%tablePage] }

// slot returns where key is, or belongs.
func (t *messageTable) slot(key uint64) *slot {
	mask, tag := uint64(len(t.slots)-1), tagOf(key)
	for i := key & mask; ; i = (i + 1) & mask {
		if s := t.slots[i]; s == 0 || s&^numberMask == tag && t.at(s.number()).key == key {
			return &t.slots[i]
		}
	}
}

// ensure returns the entry with that key, which it adds if need be.
func (t *messageTable) ensure(key uint64) entryNumber {
	place := t.slot(key)
	if *place != 0 {
		return place.number()
	}
	if t.entries%tablePage == 0 {
		t.pages = append(t.pages, make([]entry, tablePage))
	}
	t.entries++
	*place, t.at(t.entries).key = tagOf(key)|slot(t.entries), key
	if int(t.entries) > len(t.slots)/4*3 {
		t.grow()
	}
	return t.entries
}

func (t *messageTable) grow() {
	size := 2 * len(t.slots)
	if size <= 1<<18 { // while memory is no concern, rebuild less often
		size *= 4
	}
	t.slots = nil // the entries have all that it had, so the collector may take it first
	t.slots = make([]slot, size)
	for n := range t.entries {
		key := t.at(n + 1).key
		*t.slot(key) = tagOf(key) | slot(n+1)
	}
}

// idKey gives consecutive ids neighbouring slots, which spares most of them a cache miss, and different tags.
func (t *messageTable) idKey(id msmq.MessageID) uint64 {
	const neighbours = 8
	low := uint64(id.Number % neighbours)
	id.Number /= neighbours
	return maphash.Comparable(t.seed, id) ^ low ^ low<<61
}

// isAnonymous reports whether an id is the one that turns off the search for duplicates, MC-MQSRM 3.1.5.1.11.
func isAnonymous(id msmq.MessageID) bool { return id.Source.IsZero() && id.Number <= 1 }

// keys hashes a message's id and content. Times, hop counts and sequence numbers
// are no content: a resend may change them.
func (t *messageTable) keys(o *observation) (id, content uint64) {
	u := o.user
	b := t.scratch[:0]
	b = append(b, u.CorrelationID[:]...)
	for _, n := range [...]uint32{u.BodyType, u.ApplicationTag, uint32(u.Class), uint32(u.Priority), u.Destination.Number, u.Response.Number} {
		b = binary.LittleEndian.AppendUint32(b, n)
	}
	b = append(append(b, u.Destination.GUID[:]...), u.Response.GUID[:]...)
	for _, field := range [...][]byte{u.Destination.Direct, u.Response.Direct, u.Label, u.Extension, u.Body} {
		const longestCopied = 256
		b = binary.LittleEndian.AppendUint32(b, uint32(len(field)))
		if len(field) <= longestCopied {
			b = append(b, field...)
		} else {
			b = binary.LittleEndian.AppendUint64(b, maphash.Bytes(t.seed, field))
		}
	}
	t.scratch = b
	if place := u.Transaction; isAnonymous(u.ID) && u.Transactional && o.post != nil {
		// Its place in its stream tells a resend, as it does for the receiver.
		return maphash.Comparable(t.seed, [...]uint64{place.SequenceID, uint64(place.Number), maphash.Comparable(t.seed, o.sender().Addr()), maphash.Bytes(t.seed, b)}), 0
	}
	if isAnonymous(u.ID) {
		return maphash.Comparable(t.seed, [2]int64{o.at.Frame, o.conn.State.streams[o.from].Position()}), 0
	}
	return t.idKey(u.ID), maphash.Bytes(t.seed, b)
}

// add notes a copy of a message, and reports whether it is the first.
func (t *messageTable) add(o *observation) (n entryNumber, first bool) {
	id, content := t.keys(o)
	n = t.ensure(id)
	if e := t.at(n); e.evidence&captured == 0 {
		e.content = uint32(content)
	} else if e.content != uint32(content) {
		e.evidence |= idReusedLater
		original := n
		n = t.ensure(id ^ content)
		t.at(n).content = uint32(original)
		t.at(n).evidence |= reusesID
	}
	e := t.at(n)
	switch {
	case e.evidence&captured == 0:
		e.evidence |= captured
		t.messages++
		if o.post != nil && !isAnonymous(o.post.IgnoredID) {
			t.ignoredIDs[n] = t.idKey(o.post.IgnoredID)
		}
		return n, true
	case e.evidence&resent == 0:
		e.evidence |= resent
	default:
		e.evidence |= resentAgain
	}
	return n, false
}

// find returns the entry of a message, or zero.
func (t *messageTable) find(o *observation) entryNumber {
	id, content := t.keys(o)
	if n := t.slot(id).number(); n != 0 && t.at(n).evidence&captured != 0 && t.at(n).content == uint32(content) {
		return n
	}
	return t.slot(id ^ content).number()
}

// about returns the evidence on the first message with that id.
func (t *messageTable) about(id msmq.MessageID) evidence {
	if n := t.slot(t.idKey(id)).number(); n != 0 {
		return t.at(n).evidence
	}
	return 0
}

// identifies reports whether packets with that id can be taken for copies of one message.
func (t *messageTable) identifies(id msmq.MessageID) bool {
	return !isAnonymous(id) && t.about(id)&idReusedLater == 0
}

func (t *messageTable) holds(id msmq.MessageID) bool { return t.about(id)&captured != 0 }

func (t *messageTable) mark(n entryNumber, e evidence) {
	if n != 0 {
		t.at(n).evidence |= e
	}
}

// markID notes what an acknowledgment says of an id, and reports whether that is news.
func (t *messageTable) markID(id msmq.MessageID, e evidence) bool {
	if isAnonymous(id) {
		return true
	}
	entry := t.at(t.ensure(t.idKey(id)))
	known := entry.evidence&e != 0
	entry.evidence |= e
	return !known
}

// status weighs the evidence. A rejection outweighs any acknowledgment, which
// a receiver also gives for messages that it then throws away.
func (t *messageTable) status(n entryNumber) dump.Acknowledgment {
	own := t.at(n).evidence
	byID := own
	if own&reusesID != 0 {
		byID = t.at(entryNumber(t.at(n).content)).evidence
	}
	if key, stated := t.ignoredIDs[n]; stated && *t.slot(key) != 0 {
		byID |= t.at(t.slot(key).number()).evidence & idRejected
	}
	shared := byID&idReusedLater != 0
	switch {
	case own&refused != 0, byID&idRejected != 0 && !shared:
		return dump.AckRejected
	case shared && byID&idRejected != 0, own&reusesID != 0 && own&acknowledged != 0:
		// A receiver acknowledges a second message with a known id, and drops it as a duplicate.
		return dump.AckUnknown
	case own&acknowledged != 0, byID&idArrived != 0 && !shared:
		return dump.AckSeen
	case own&unsure != 0, byID&idArrived != 0:
		return dump.AckUnknown
	}
	return dump.AckMissing
}

// copies tells, on a later reading, a message's first copy from the others.
type copies struct {
	table    *messageTable
	seen     []uint64
	distinct int
	// latest is the last first copy. Messages mostly come in the order of the first reading.
	latest entryNumber
}

func (t *messageTable) newCopies() *copies {
	return &copies{table: t, seen: make([]uint64, t.entries/64+1)}
}

func (c *copies) find(o *observation) entryNumber {
	if t, n := c.table, c.latest+1; n <= t.entries {
		if e := t.at(n); e.evidence&(captured|idReusedLater) == captured && e.key == t.idKey(o.user.ID) {
			return n
		}
	}
	return c.table.find(o)
}

// next also corrects o.unproven by what the other copies show.
func (c *copies) next(o *observation) (status dump.Acknowledgment, first bool) {
	n := c.find(o)
	if n == 0 { // the file has changed, or memory ran short on the first reading only
		return dump.AckUnknown, true
	}
	o.unproven = c.table.at(n).evidence&unproven != 0
	word, bit := &c.seen[n/64], uint64(1)<<(n%64)
	if first = *word&bit == 0; first {
		*word |= bit
		c.distinct, c.latest = c.distinct+1, n
	}
	return c.table.status(n), first
}
