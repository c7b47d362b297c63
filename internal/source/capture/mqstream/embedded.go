package mqstream

import "github.com/mqrescue/mqrescue/internal/msmq"

// Packets at the very end of a body chain on to the real ones. Where the stream's ids otherwise run
// steadily, theirs give them away and they are passed over. Elsewhere they are kept, but as unproven.
const (
	maxEmbedded = 8
	// steadyRun is how many of the messages after an embedded one must run steadily, if there are so many.
	steadyRun = 64
	maxIDStep = 1024
)

// history is what a stream's messages so far say about the next one.
type history struct {
	last   msmq.MessageID
	count  int32
	uneven bool
}

// follows reports whether next could be the id that its sender used soon after last.
func follows(last, next msmq.MessageID) bool {
	return next.Source == last.Source && next.Number > last.Number && next.Number-last.Number <= maxIDStep
}

func (h *history) add(id msmq.MessageID) {
	if h.count > 0 && !follows(h.last, id) {
		h.uneven = true
	}
	h.last, h.count = id, min(h.count+1, steadyRun)
}

func (h *history) steady() bool { return h.count >= 2 && !h.uneven }

type chained struct {
	offset      int
	id          msmq.MessageID
	priority    uint8
	destination msmq.Queue
}

// passEmbedded is given the size of the chain of whole items at hand. It steps
// over those that belong to a body, and notes how far the others might.
func (s *Stream) passEmbedded(size int) {
	b := s.bytes()
	if b[0] != msmq.Version {
		// A post cannot end another post's body, which a MIME boundary follows, unless the capture ends there.
		first, _ := s.measure(b)
		if s.history.count > 0 || first < len(b) && b[first] == msmq.Version || first == len(b) && !s.startsSegment(0) {
			s.proven = s.position + 1
		}
		return
	}
	messages := s.chainedMessages(b[:size])
	first := s.embedded(messages)
	start := size
	if first == 0 {
		start = 0
	} else if first < len(messages) {
		start = messages[first].offset
	}
	if n := s.unproven(messages[first:]); n > 0 {
		s.proven = s.position + int64(messages[first+n-1].offset) + 1
	}
	s.consume(start)
}

// chainedMessages lists the first user messages in a chain of whole packets.
func (s *Stream) chainedMessages(b []byte) (messages []chained) {
	for at, p := 0, &s.pool.packet; at < len(b) && len(messages) < maxEmbedded+steadyRun; {
		size, err := msmq.FrameSize(b[at:])
		if err != nil || p.Decode(b[at:]) != nil {
			break
		}
		if p.Kind == msmq.KindUser {
			messages = append(messages, chained{at, p.User.ID, p.User.Priority, p.User.Destination})
		}
		at += size
	}
	return messages
}

// unproven returns how many of a chain's first messages neither their ids nor their place vouch for.
func (s *Stream) unproven(messages []chained) (count int) {
	// A body ends where the ids break step: at the first such place, or at another that comes soon.
	for i := 1; i < len(messages) && (count == 0 || i <= maxEmbedded); i++ {
		if !follows(messages[i-1].id, messages[i].id) {
			count = i
		}
	}
	switch h := &s.history; {
	case len(messages) == 0:
	case h.count > 0 && follows(h.last, messages[0].id) && (len(messages) == 1 || follows(messages[0].id, messages[1].id)):
		return 0
	case count == 0 && (h.count > 0 || len(messages) == 1):
		count = len(messages)
	}
	// Senders start a new segment for a packet. One in a body starts a segment only by chance.
	for i := 1; i < count; i++ {
		if s.startsSegment(messages[i].offset) {
			return i
		}
	}
	return count
}

// embedded returns how many of a chain's first messages certainly belong to a body.
func (s *Stream) embedded(messages []chained) int {
	for first := range min(len(messages), maxEmbedded+1) {
		h := s.history
		for _, m := range messages[first:min(len(messages), first+steadyRun)] {
			h.add(m.id)
		}
		if !h.steady() || s.history.count == 0 && first > int(h.count) {
			continue
		}
		if first > 0 && s.history.rulesOut(messages[:first], messages[first]) {
			return first
		}
		return 0
	}
	if s.history.steady() && len(messages) == 1 && messages[0].id.Source != s.history.last.Source {
		return 1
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
