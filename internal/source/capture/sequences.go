package capture

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	maxSequences = 1 << 16
	// maxSharing bounds the sequences that share one id and one sender.
	maxSharing = 16
)

// An OrderAck names neither a queue nor the sender's GUID, and may come on any
// connection. It is matched by its sequence id and the two hosts.
type sequenceKey struct {
	id     uint64
	sender netip.Addr
}

// party is a host with its queue manager's GUID, where known.
type party struct {
	host    netip.Addr
	manager msmq.GUID
}

func (p party) is(other party) bool {
	return p.host == other.host || !p.manager.IsZero() && p.manager == other.manager
}

// sequence holds the transactional messages of one sequence that no OrderAck has covered yet.
type sequence struct {
	source   msmq.GUID
	receiver party
	messages []awaited
	// ambiguous means that different messages share a number, so that they are not one sequence.
	ambiguous bool
}

type earlyOrderKey struct {
	sequenceKey
	receiver party
}

type sequences struct {
	ackTracker *ackTracker
	open       map[sequenceKey][]*sequence
	// early holds OrderAcks that may have overtaken their messages while those waited behind a gap.
	early map[earlyOrderKey]uint32
}

func (s *sequences) add(o *observation, n entryNumber) {
	t := o.user.Transaction
	key := sequenceKey{t.SequenceID, o.sender().Addr()}
	receiver := party{o.receiver().Addr(), o.session.managers[o.from.Peer()]}
	sharing := s.open[key]
	i := slices.IndexFunc(sharing, func(q *sequence) bool { return q.source == o.user.ID.Source && q.receiver.host == receiver.host })
	if s.ackTracker.awaited >= maxAwaited || i < 0 && (len(s.open) >= maxSequences || len(sharing) >= maxSharing) {
		s.ackTracker.mark(n, unsure)
		return
	}
	if i < 0 {
		i, sharing = len(sharing), append(sharing, &sequence{source: o.user.ID.Source, receiver: receiver})
		s.open[key] = sharing
	}
	q := sharing[i]
	if at, found := slices.BinarySearchFunc(q.messages, t.Number, func(m awaited, n uint32) int { return cmp.Compare(m.number, n) }); found {
		q.ambiguous = q.ambiguous || q.messages[at].entry != n
	} else {
		q.messages = slices.Insert(q.messages, at, awaited{t.Number, n, acknowledged})
		s.ackTracker.awaited++
	}
}

func (s *sequences) orderAck(o *observation) {
	key := earlyOrderKey{sequenceKey{o.ack.SequenceID, o.receiver().Addr()}, party{o.sender().Addr(), o.user.ID.Source}}
	if s.cover(key, o.ack.Number) {
		return
	}
	if number, known := s.early[key]; known || len(s.early) < maxSequences {
		s.early[key] = max(number, o.ack.Number)
	}
}

// cover applies an OrderAck, and reports whether the message that it names had been seen.
func (s *sequences) cover(key earlyOrderKey, number uint32) (seen bool) {
	sharing := s.open[key.sequenceKey]
	matches := func(q *sequence) bool { return q.receiver.is(key.receiver) }
	i := slices.IndexFunc(sharing, matches)
	if i < 0 {
		return false
	}
	q := sharing[i]
	if q.ambiguous || slices.ContainsFunc(sharing[i+1:], matches) {
		return true
	}
	for ; len(q.messages) > 0 && q.messages[0].number <= number; q.messages = q.messages[1:] {
		seen = q.messages[0].number == number
		s.ackTracker.mark(q.messages[0].entry, acknowledged)
		s.ackTracker.awaited--
	}
	if len(q.messages) == 0 {
		s.open[key.sequenceKey] = slices.Delete(sharing, i, i+1)
		if len(sharing) == 1 {
			delete(s.open, key.sequenceKey)
		}
	}
	return seen
}

func (s *sequences) finish() {
	for key, number := range s.early {
		s.cover(key, number)
	}
	s.open, s.early = nil, nil
}
