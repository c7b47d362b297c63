package tcpstream

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

const (
	segmentOverhead = 96
	streamOverhead  = 128
	// maxWaiting is how many segments may wait behind a hole that the receiver has
	// acknowledged. Only the capture missed those bytes, so nobody will resend them.
	maxWaiting = 1 << 14
	// Most of the room for holes is left to connections marked by Keep.
	maxHoles = 1 << 19
	// unstarted is the position of the hole before a stream without a SYN.
	unstarted = math.MinInt64
)

// Holes lists the holes that were never filled: for the frame that follows each, where the hole begins.
type Holes map[int64]int64

type segment struct {
	position int64
	data     []byte
	at       Stamp
}

// heldSegments is a heap by position, and then by arrival.
type heldSegments []segment

func (h heldSegments) Len() int      { return len(h) }
func (h heldSegments) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h heldSegments) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].position, h[j].position), cmp.Compare(h[i].at.Frame, h[j].at.Frame)) < 0
}
func (h *heldSegments) Push(x any) { *h = append(*h, x.(segment)) }
func (h *heldSegments) Pop() any {
	last := len(*h) - 1
	(*h)[last] = segment{}
	*h = (*h)[:last]
	return nil // callers have read the top already
}

type waiter[S any] struct {
	conn *Conn[S]
	from Side
	held *heldSegments
}

func (w waiter[S]) stale() bool { return w.conn.streams[w.from].held != w.held }

func (a *Assembler[S]) hold(c *Conn[S], from Side, g segment) {
	s := &c.streams[from]
	if s.held == nil {
		s.held = new(heldSegments)
		if len(a.waiting) > 2*a.holding+64 {
			a.waiting = slices.DeleteFunc(a.waiting, waiter[S].stale)
		}
		a.waiting = append(a.waiting, waiter[S]{c, from, s.held})
		a.holding++
		a.held += streamOverhead
	}
	heap.Push(s.held, g)
	a.held += cap(g.data) + segmentOverhead
	a.drain(c, from)
	if s.held != nil && len(*s.held) > maxWaiting && s.reached >= (*s.held)[0].position && s.started {
		a.release(c, from)
	}
}

func (s *stream) holeStart() int64 {
	if !s.started {
		return unstarted
	}
	return s.next
}

// drain delivers the held segments that are now in turn, or behind a hole known to stay open.
func (a *Assembler[S]) drain(c *Conn[S], from Side) {
	for s := &c.streams[from]; s.held != nil; {
		g := (*s.held)[0]
		if !s.ignored && (!s.started || g.position > s.next) {
			if start, known := a.holes[g.at.Frame]; !known || start != s.holeStart() {
				return
			}
			a.skipHole(c, from)
		}
		heap.Pop(s.held)
		a.held -= cap(g.data) + segmentOverhead
		if len(*s.held) == 0 {
			*s.held, s.held = nil, nil
			a.holding--
			a.held -= streamOverhead
		}
		a.deliver(c, from, g.position, g.data, g.at)
	}
}

func (a *Assembler[S]) skipHole(c *Conn[S], from Side) {
	s := &c.streams[from]
	g := (*s.held)[0]
	size := g.position - s.next
	if !s.started {
		size = Unknown
	}
	s.started, s.next = true, g.position
	a.handler.Gap(c, from, size, g.at)
}

// release gives up on the first hole of a stream that holds segments.
func (a *Assembler[S]) release(c *Conn[S], from Side) {
	s := &c.streams[from]
	if !s.ignored {
		if len(a.holes) < maxHoles/8 || c.kept && len(a.holes) < maxHoles {
			a.holes[(*s.held)[0].at.Frame] = s.holeStart()
		}
		a.skipHole(c, from)
	}
	a.drain(c, from)
}

func (a *Assembler[S]) releaseAll(c *Conn[S]) {
	for from := range Side(2) {
		for c.streams[from].held != nil {
			a.release(c, from)
		}
	}
}

func (a *Assembler[S]) releaseOldest() {
	if w := a.waiting[0]; !w.stale() {
		a.release(w.conn, w.from)
		return
	}
	a.waiting[0], a.waiting = waiter[S]{}, a.waiting[1:]
}

func (a *Assembler[S]) shedHeld() {
	for a.held > MaxHeld {
		a.releaseOldest()
	}
}
