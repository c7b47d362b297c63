package peer

import (
	"crypto/sha256"
	"errors"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	// historySize is ten times the duplicate history of Windows. Entries do not age.
	historySize = 100_000
	// maxSequences bounds the pairs of sender and queue. Forgetting one could double a message.
	maxSequences = 100_000
)

var errTooManySequences = errors.New("too many transactional senders and queues for one run; start another")

type verdict uint8

const (
	fresh verdict = iota
	duplicate
	outOfOrder
)

// stream identifies a sender's transactional messages to one queue.
type stream struct {
	source msmq.GUID
	queue  [sha256.Size]byte
}

func newStream(source msmq.GUID, queue string) stream {
	return stream{source, sha256.Sum256([]byte(queue))}
}

// order knows which messages have been seen.
type order struct {
	seen      map[msmq.MessageID]struct{}
	history   []msmq.MessageID
	oldest    int
	sequences map[stream]msmq.Sequence
}

// remember judges a message that is not transactional (MS-MQQB 3.1.5.8.1).
func (o *order) remember(id msmq.MessageID) verdict {
	if _, ok := o.seen[id]; ok {
		return duplicate
	}
	if o.seen == nil {
		o.seen = map[msmq.MessageID]struct{}{}
	}
	o.seen[id] = struct{}{}
	if len(o.history) < historySize {
		o.history = append(o.history, id)
		return fresh
	}
	delete(o.seen, o.history[o.oldest])
	o.history[o.oldest], o.oldest = id, (o.oldest+1)%historySize
	return fresh
}

// advance judges a transactional message (MS-MQQB 3.1.5.8.6).
func (o *order) advance(s stream, next msmq.Sequence) (verdict, error) {
	last, known := o.sequences[s]
	if next.SequenceID > last.SequenceID {
		last.Number = 0
	}
	switch {
	case next.SequenceID < last.SequenceID || next.Number <= last.Number:
		return duplicate, nil
	case next.Previous > last.Number:
		return outOfOrder, nil
	case !known && len(o.sequences) >= maxSequences:
		return outOfOrder, errTooManySequences
	case o.sequences == nil:
		o.sequences = map[stream]msmq.Sequence{}
	}
	next.Previous = next.Number - 1
	o.sequences[s] = next
	return fresh, nil
}
