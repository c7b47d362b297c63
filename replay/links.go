package replay

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// A copy gets a new id. This file finds the messages whose correlation id is the id of another one in the archive,
// as the parts of a large message name their first. Their copies name its copy, or they are held.

// link says that the message at the position from names the one at to.
type link struct {
	from, to uint32
	// original is set if a capture shows that one arriving under its own id.
	original bool
	// optional is set if the message goes unchanged when there is no copy to name.
	optional bool
}

// linkFinder takes each message once, in order. Most ids cost it three bytes.
type linkFinder struct {
	seed maphash.Seed
	// ids has, for each message, the index of its sender and the step from that sender's last number.
	ids     []byte
	senders []sender
	indexes map[string]int
	named   []namedID
}

type sender struct {
	hash uint64
	last uint32
}

// namedID is a correlation id. Its key is in two halves, which saves four bytes of padding.
type namedID struct{ high, low, position uint32 }

func (n namedID) key() uint64 { return uint64(n.high)<<32 | uint64(n.low) }

func newLinkFinder() *linkFinder {
	// The first sender stands for no id.
	return &linkFinder{seed: maphash.MakeSeed(), senders: make([]sender, 1), indexes: map[string]int{}}
}

func (f *linkFinder) add(position int, m *dump.Message) {
	index, step := 0, int64(0)
	if id, err := msmq.ParseMessageID(m.ID); err == nil {
		index = f.indexOf(m.ID, id)
		step = int64(id.Number) - int64(f.senders[index].last)
		f.senders[index].last = id.Number
	}
	f.ids = binary.AppendUvarint(f.ids, uint64(index)<<1|bit(m.Acknowledged == dump.AckSeen))
	f.ids = binary.AppendVarint(f.ids, step)

	// No message has the number 0, which service buses put after ids of their own.
	var named [20]byte
	if len(m.CorrelationID) != 2*len(named) || strings.HasSuffix(m.CorrelationID, "00000000") {
		return
	}
	if _, err := hex.Decode(named[:], []byte(m.CorrelationID)); err == nil {
		id := msmq.MessageIDFrom(named)
		key := maphash.Comparable(f.seed, id.Source) + uint64(id.Number)
		f.named = append(f.named, namedID{uint32(key >> 32), uint32(key), uint32(position)})
	}
}

func (f *linkFinder) indexOf(text string, id msmq.MessageID) int {
	guid, _, _ := strings.Cut(text, `\`)
	index, known := f.indexes[guid]
	if !known {
		if len(f.indexes) >= maxRememberedTraits {
			clear(f.indexes)
		}
		index, f.senders = len(f.senders), append(f.senders, sender{hash: maphash.Comparable(f.seed, id.Source)})
		f.indexes[strings.Clone(guid)] = index
	}
	return index
}

// eachID yields the key of each id, and the message that has it as the end of a link.
func (f *linkFinder) eachID() iter.Seq2[uint64, link] {
	return func(yield func(uint64, link) bool) {
		numbers := make([]uint32, len(f.senders))
		for rest, position := f.ids, uint32(0); len(rest) > 0; position++ {
			head, headSize := binary.Uvarint(rest)
			step, stepSize := binary.Varint(rest[headSize:])
			rest = rest[headSize+stepSize:]
			index := head >> 1
			numbers[index] += uint32(step)
			if index > 0 && !yield(f.senders[index].hash+uint64(numbers[index]), link{to: position, original: head&1 != 0}) {
				return
			}
		}
	}
}

// links returns them in the order of the archive. first gives the first of the positions that hold the same message.
// Where different messages have one id, as from cloned senders, the nearest earlier one is meant.
func (f *linkFinder) links(first func(int) int) (links []link) {
	if len(f.named) == 0 {
		return nil
	}
	slices.SortFunc(f.named, func(a, b namedID) int { return cmp.Compare(a.key(), b.key()) })
	// found has one more than the place in links for each of named.
	found := make([]uint32, len(f.named))
	for key, l := range f.eachID() {
		i, _ := slices.BinarySearchFunc(f.named, key, func(n namedID, key uint64) int { return cmp.Compare(n.key(), key) })
		for ; i < len(f.named) && f.named[i].key() == key; i++ {
			l.from = f.named[i].position
			switch {
			case first(int(l.to)) != int(l.to) || first(int(l.from)) == int(l.to):
			case found[i] == 0:
				links = append(links, l)
				found[i] = uint32(len(links))
			case l.to < l.from:
				links[found[i]-1] = l
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.from, b.from) })
	return links
}

// difference says what becomes of a link. follows means that the named message has a copy in the same queue, or gets one,
// and copied that it has or gets one anywhere.
func (l link) difference(follows, copied bool) (d differenceSet) {
	mended := follows && l.to < l.from
	d.add(differsCorrelation, mended)
	d.add(differsLink, !mended && (copied || !l.original))
	return d
}

// applyLinks holds the messages whose links cannot be mended. It goes in order, so that holding one holds those that name it.
func (s *triage) applyLinks() {
	r := s.run
	r.copies = map[uint32]msmq.MessageID{}
	for i, l := range r.links {
		in, named := &s.intents[l.from], s.intents[l.to]
		if !in.goes() {
			continue
		}
		t, e := s.targets.numbered(in.target), r.journal.Entry(int(l.to))
		follows := named.goes() && named.target == in.target
		if id, known := s.query.Copy(int(l.to)); known && !follows && !t.rehearsal && isOnlyCopy(s.deliveryAt(int(l.to), t)) {
			r.copies[l.to], follows = id, true
		}
		follows = follows || e.State().MayHaveArrived() && e.ID != 0 && s.isAt(e, t)
		d := l.difference(follows, named.goes() || s.deliveryAt(int(l.to), nil).MayHaveArrived())
		in.skip = skipFor(d.holds() &^ s.options.released())
		in.differences = s.examiner.number(s.examiner.distinct[in.differences] | d)
		r.links[i].optional = !d.has(differsCorrelation) || s.options.released().Has(hold.LinkBroken)
	}
}

// isOnlyCopy reports whether a message went once, and to the queue that was asked about.
func isOnlyCopy(d *ledger.Delivery) bool { return d.MayHaveArrived() && d.Wanted == "" && !d.Doubled }

// correlationID returns the one that the copy of a message gets. broken means that it was to name a copy which has not
// been made, as when that message has expired meanwhile.
func (rt *route) correlationID(position int, m *dump.Message) (id string, broken bool) {
	r := rt.run
	i, linked := slices.BinarySearchFunc(r.links, uint32(position), func(l link, from uint32) int { return cmp.Compare(l.from, from) })
	if !linked || r.links[i].to > uint32(position) {
		return m.CorrelationID, false
	}
	l := r.links[i]
	named, known := r.copies[l.to]
	if e := r.journal.Entry(int(l.to)); e.State().MayHaveArrived() && e.ID != 0 {
		if other := rt.others[e.Lane]; other != nil && other.target == rt.target {
			named, known = msmq.MessageID{Source: other.lane.Source, Number: e.ID}, true
		}
	}
	if !known {
		return m.CorrelationID, !l.optional
	}
	bytes := named.Bytes()
	return hex.EncodeToString(bytes[:]), false
}
