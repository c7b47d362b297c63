package mqstream

import "github.com/mqrescue/mqrescue/internal/msmq"

// Packets at the very end of a body chain on to the real ones. Only their ids
// give them away, and only on a stream whose ids otherwise run steadily.
const (
	maxIntruders = 8
	// witnesses is how many of the messages after an intruder must run steadily, if there are so many.
	witnesses = 64
	maxIDStep = 1024
)

// history is what a stream's messages so far say about the next one.
type history struct {
	last   msmq.MessageID
	count  int32
	uneven bool
}

func (h *history) add(id msmq.MessageID) {
	if h.count > 0 && (id.Source != h.last.Source || id.Number <= h.last.Number || id.Number-h.last.Number > maxIDStep) {
		h.uneven = true
	}
	h.last, h.count = id, min(h.count+1, witnesses)
}

func (h *history) steady() bool { return h.count >= 2 && !h.uneven }

type chained struct {
	offset      int
	id          msmq.MessageID
	priority    uint8
	destination msmq.Queue
}

// intruders returns how many bytes at the start of a chain of whole packets belong to a body.
func (s *Stream) intruders(b []byte) int {
	var messages []chained
	for at, p := 0, &s.pool.packet; at < len(b) && len(messages) < maxIntruders+witnesses; {
		size, err := msmq.FrameSize(b[at:])
		if err != nil || p.Decode(b[at:]) != nil {
			break
		}
		if p.Kind == msmq.KindUser {
			messages = append(messages, chained{at, p.User.ID, p.User.Priority, p.User.Destination})
		}
		at += size
	}
	for first := range min(len(messages), maxIntruders+1) {
		h := s.history
		for _, m := range messages[first:min(len(messages), first+witnesses)] {
			h.add(m.id)
		}
		if !h.steady() || s.history.count == 0 && first > int(h.count) {
			continue
		}
		if first > 0 && s.history.rulesOut(messages[:first], messages[first]) {
			return messages[first].offset
		}
		return 0
	}
	if s.history.steady() && len(messages) == 1 && messages[0].id.Source != s.history.last.Source {
		return len(b)
	}
	return 0
}

// rulesOut reports whether none of the suspects can have been sent just before next.
// A sender keeps the order of its ids within one priority of one queue.
func (h *history) rulesOut(suspects []chained, next chained) bool {
	for _, m := range suspects {
		inOrder := m.id.Number < next.id.Number && (h.count == 0 || m.id.Number > h.last.Number)
		sameLine := m.priority == next.priority && (h.count > 0 || m.destination.Equal(next.destination))
		if m.id.Source == next.id.Source && (inOrder || !sameLine) {
			return false
		}
	}
	return true
}
