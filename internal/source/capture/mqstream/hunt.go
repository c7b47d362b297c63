package mqstream

import (
	"bytes"
	"errors"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/srmp"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// A body may hold whole, valid packets, so a parse proves nothing. What does is
// a chain: real packets follow one another without a break up to the next gap
// or the end, while those in a body run into the rest of that body.
const (
	// lookahead is more than any body, with room for the longest message after it.
	lookahead = 2 * srmp.MaxSize
	// firstWait is how many segments are waited for at first. It serves the
	// direction that carries only short acknowledgments.
	firstWait = 1 << 14
	// maxPostCandidates bounds the work on a body that repeats a request line.
	maxPostCandidates = 1 << 12
)

// hunt is the search for the next real packet.
type hunt struct {
	cause Cause
	at    tcpstream.Stamp
	// from is the position of the first byte that no reported item accounts for.
	from int64
	// run is the position at which the unbroken bytes at hand began.
	run int64
	// tryAt is the number of buffered segments at which to look for a chain.
	tryAt int
}

// chain is a sequence of items that lasts to the end of the buffer.
type chain struct {
	start int
	whole int
	// tail is where its unfinished last item starts, or the buffer's length.
	tail int
	// ids is the stream's history after the chain's messages, the unfinished one included.
	ids history
}

// yieldsTo reports whether c ends in a false header, given the chain that starts inside that item.
// If its ids run steadily and the other's do not, the other is the content of a real body.
func (c chain) yieldsTo(inner chain) bool {
	return inner.whole > c.whole && (c.whole == 0 || !c.ids.steady() || inner.ids.steady())
}

func (s *Stream) beginHunt(cause Cause, at tcpstream.Stamp) {
	s.mode, s.hunt = modeHunting, &hunt{cause: cause, at: at, from: s.position}
	s.beginRun()
}

func (s *Stream) beginRun() { s.hunt.run, s.hunt.tryAt = s.position, firstWait }

// search reports whether it has found the stream's place again.
func (s *Stream) search(final bool) bool {
	h := s.hunt
	if resume, known := s.pool.resumes[run{s.name, h.run}]; known && resume.at >= s.position {
		s.proven = resume.proven
		s.consume(int(min(resume.at-s.position, int64(len(s.bytes())))))
		return len(s.bytes()) > 0 && s.resume()
	}
	s.consume(firstCandidate(s.bytes()))
	b := s.bytes()
	if len(b) == 0 || !final && len(b) < lookahead && len(s.marks)-s.first < h.tryAt {
		return false
	}
	best := s.bestChain(b)
	if best.whole == 0 {
		s.consume(best.start)
		h.tryAt = firstWait + 2*(len(s.marks)-s.first)
		if final {
			s.reportUnproven()
		}
		return false
	}
	if h.cause != CauseStart || s.position+int64(best.start) > 0 {
		s.consume(best.start)
		s.passEmbedded(best.tail - best.start)
	}
	if len(s.pool.resumes) < maxResumes {
		s.pool.resumes[run{s.name, h.run}] = resume{s.position, s.proven}
	}
	return s.resume()
}

func (s *Stream) resume() bool {
	s.reportStretch()
	s.mode, s.hunt = modeAligned, nil
	return true
}

func (s *Stream) reportStretch() {
	if h := s.hunt; s.position > h.from {
		s.sink.Loss(s.name.side, Loss{Kind: Stretch, Cause: h.cause, At: h.at, Position: h.from, Size: s.position - h.from})
	}
}

// reportUnproven reports what looks like the start of a message at the end of a
// run. Its size explains the bytes that follow, but is not trusted to skip them.
func (s *Stream) reportUnproven() {
	b := s.bytes()
	if len(b) < baseHeaderEnd || s.position < s.hunt.from || !s.startsSegment(0) && !s.sink.Expected() {
		return
	}
	s.reportStretch()
	s.size, _ = s.measure(b)
	s.reportPartial(b, CauseGap)
	*s.hunt = hunt{cause: CauseGap, at: s.stamp(), from: s.position + int64(max(s.size, len(b))), run: s.hunt.run, tryAt: firstWait}
	s.size = 0
}

// mayStart reports whether b is the start of a packet or post, as far as its first bytes tell.
func mayStart(b []byte) bool {
	if b[0] == msmq.Version {
		_, err := msmq.FrameSize(b)
		return err == nil || errors.Is(err, msmq.ErrTruncated)
	}
	return b[0] == 'P' && srmp.MayBePost(b)
}

// nextSigned returns the first offset from at on that mayStart and has the signature so many bytes in, or len(b).
func nextSigned(b []byte, at int, signature string, inset int) int {
	for ; at+inset < len(b); at++ {
		n := bytes.Index(b[at+inset:], []byte(signature))
		if n < 0 {
			break
		}
		at += n
		if mayStart(b[at:]) {
			return at
		}
	}
	return len(b)
}

func nextPacket(b []byte, at int) int { return nextSigned(b, at, msmq.Signature, 4) }
func nextPost(b []byte, at int) int   { return nextSigned(b, at, "POST ", 0) }

func firstCandidate(b []byte) int {
	if mayStart(b) {
		return 0
	}
	first := min(nextPacket(b, 0), nextPost(b, 0))
	for at := max(0, len(b)-8); at < first; at++ { // a signature may be split between segments
		if mayStart(b[at:]) {
			return at
		}
	}
	return first
}

// bestChain returns the earliest chain, unless its unfinished last item hides a
// longer one: that item is then a false header that claims the real packets after it.
func (s *Stream) bestChain(b []byte) chain {
	var candidates []int
	for at := nextPost(b, 0); at < len(b) && len(candidates) < maxPostCandidates; at = nextPost(b, at+1) {
		candidates = append(candidates, at)
	}
	for at := nextPacket(b, 0); at < len(b); at = nextPacket(b, at+1) {
		candidates = append(candidates, at)
	}
	slices.Sort(candidates)
	best := chain{start: len(b), tail: -1}
	visited := map[int]bool{}
	for _, start := range candidates {
		if start <= best.tail {
			continue
		}
		if c, lasts := s.follow(b, start, visited); lasts && (best.tail < 0 || best.yieldsTo(c)) {
			best = c
		}
		// Whole packets from the capture's very first byte on are no chance: it began between two of them.
		if best.whole > 0 && s.hunt.cause == CauseStart && s.position+int64(best.start) == 0 {
			break
		}
	}
	if best.tail < 0 {
		last := max(0, len(b)-8)
		best.start = last + firstCandidate(b[last:])
	}
	return best
}

// follow walks from start and reports whether the chain lasts. No offset is walked twice.
func (s *Stream) follow(b []byte, start int, visited map[int]bool) (c chain, lasts bool) {
	for c = (chain{start: start, tail: start, ids: s.history}); c.tail < len(b); c.whole++ {
		if visited[c.tail] {
			return c, false
		}
		size, err := s.measure(b[c.tail:])
		if p := &s.pool.packet; err == nil && b[c.tail] == msmq.Version && len(b)-c.tail >= userHeaderEnd && !isInternal(b[c.tail:]) {
			c.ids.add(p.User.ID)
		}
		switch {
		case err != nil && (size == 0 || c.whole == 0):
			return c, false
		case size == 0 || size > len(b)-c.tail:
			return c, true
		case c.whole > 0:
			visited[c.tail] = true
		}
		c.tail += size
		for b[c.start] != msmq.Version && c.tail < len(b) && isLineBreak(b[c.tail]) {
			c.tail++
		}
	}
	return c, true
}

// measure returns the size of the item that b begins, or zero if b is too short to tell.
// A packet that is framed well and malformed inside has both a size and an error.
func (s *Stream) measure(b []byte) (size int, err error) {
	if b[0] == msmq.Version {
		if size, err = msmq.FrameSize(b); err == nil {
			err = s.pool.packet.Decode(b)
		}
	} else {
		var head srmp.Head
		if head, err = srmp.ParseHead(b); err == nil {
			err = head.Measure(b)
		}
		size = head.Size
	}
	if errors.Is(err, msmq.ErrTruncated) || errors.Is(err, srmp.ErrIncomplete) {
		return size, nil
	}
	return size, err
}
