package tcpstream

import (
	"encoding/binary"
	"net/netip"
)

// maxUnseen is how far beyond the captured bytes an acknowledgment, or an empty
// segment's sequence number, is believed.
const maxUnseen = 16 << 20

// Conn is one TCP connection.
type Conn[S any] struct {
	// State is the handler's, and nil at first.
	State       *S
	First, Last Stamp
	// Client is known when HasClient says that a SYN was seen.
	Client    Side
	HasClient bool
	// Established means that the connection got beyond the client's SYN.
	Established bool
	// ResetBy is known when WasReset is set.
	ResetBy  Side
	WasReset bool
	// Truncated means that some frame lacked part of its payload.
	Truncated bool
	// Contradicted is the first frame that repeated bytes with other content, if any did.
	Contradicted *Stamp

	kept, closing bool
	// redial is where the client repeated its SYN, if it has sent no data since.
	redial *Stamp
	// listed is when, in segments, the connection last went to the end of its list.
	listed       uint32
	key          key
	streams      [2]stream
	older, newer *Conn[S]
}

// End returns the address of one side.
func (c *Conn[S]) End(side Side) netip.AddrPort {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], c.key.hosts[side][0])
	binary.BigEndian.PutUint64(b[8:], c.key.hosts[side][1])
	host := netip.AddrFrom16(b)
	if c.key.version == 4 {
		host = host.Unmap()
	}
	return netip.AddrPortFrom(host, c.key.ports[side])
}

// Seen reports whether the capture holds any segment from that side.
func (c *Conn[S]) Seen(from Side) bool { return c.streams[from].seen }

// Finished reports whether that side has sent its FIN.
func (c *Conn[S]) Finished(from Side) bool { return c.streams[from].finished }

// Behind reports whether that side is known to have sent bytes that have not been delivered yet.
func (c *Conn[S]) Behind(from Side) bool {
	s := &c.streams[from]
	return s.held != nil || s.lostTail() > 0
}

// Ignore stops the delivery of what that side sends.
func (c *Conn[S]) Ignore(from Side) { c.streams[from].ignored = true }

func (c *Conn[S]) ended() bool { return c.WasReset || c.streams[0].finished && c.streams[1].finished }

// stream is one direction. Positions count bytes from base and do not wrap.
type stream struct {
	// start is the lowest position seen, next the one to deliver, and high the highest that a segment showed.
	start, next, high int64
	// reached is the highest position that only empty segments and acknowledgments speak of.
	reached int64
	// end is the position of the FIN, once finished.
	end  int64
	held *heldSegments
	// digests is nil until the stream has had data.
	digests *digests
	base    uint32
	// lastAck is the latest acknowledgment number that this side sent, or zero.
	lastAck uint32
	// earlierSYN is the sequence number of this side's SYN in the previous connection on these ports.
	earlierSYN uint32

	seen          bool
	anchored      bool // base is set
	opened        bool // the SYN was seen
	started       bool // next is set
	finished      bool
	ignored       bool
	hasEarlierSYN bool
	// rewound means that the first bytes have come again after later ones.
	rewound bool
}

func (s *stream) position(seq uint32) int64 {
	return s.high + int64(int32(seq-s.base-uint32(s.high)))
}

// place returns the position of a segment and notes its extent.
func (s *stream) place(seq uint32, size int64) int64 {
	if !s.anchored {
		s.anchored, s.base = true, seq
	}
	position := s.position(seq)
	if !s.opened {
		s.start = min(s.start, position)
	}
	s.high = max(s.high, position+size)
	return position
}

func (s *stream) open(seq uint32) {
	position := s.place(seq, 0)
	s.opened = true
	if !s.started {
		s.started, s.next = true, position
	}
}

// reach notes that the bytes before seq were sent. Zero is what a program that writes captures leaves unset.
func (s *stream) reach(seq uint32) {
	if position := s.position(seq); seq != 0 && s.anchored && position <= s.high+maxUnseen {
		s.reached = max(s.reached, position)
	}
}

// lostTail returns how many bytes after the delivered ones are known to have been sent.
func (s *stream) lostTail() int64 {
	next := s.next
	if !s.started {
		next = s.start
	}
	switch {
	case s.finished:
		return s.end - next
	case s.reached > s.high+1: // one more may be a FIN that was not captured
		return s.reached - next
	}
	return s.high - next
}

// list orders connections by their last segment.
type list[S any] struct {
	oldest, newest *Conn[S]
	length         int
}

func (l *list[S]) push(c *Conn[S]) {
	c.older, c.newer = l.newest, nil
	if l.newest != nil {
		l.newest.newer = c
	} else {
		l.oldest = c
	}
	l.newest = c
	l.length++
}

func (l *list[S]) remove(c *Conn[S]) {
	if c.older != nil {
		c.older.newer = c.newer
	} else {
		l.oldest = c.newer
	}
	if c.newer != nil {
		c.newer.older = c.older
	} else {
		l.newest = c.older
	}
	c.older, c.newer = nil, nil
	l.length--
}
