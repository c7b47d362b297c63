package tcpstream

import (
	"time"

	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
)

// Connections can follow each other on the same ports, and a capture may lack the SYN
// of the later one, or hold a late copy of either's. This file tells them apart.

const (
	// restartDistance is how far back a segment must lie to belong to another
	// connection on the same ports. Retransmissions stay within the window.
	restartDistance = 64 << 20
	// Bytes count as just sent if they are among the last recentBytes, and the connection has not paused for quietTime.
	recentBytes = 4096
	quietTime   = int64(time.Second)
)

// sortOut returns the connection that p belongs to: c, a new one that replaces it, or nil if p is a late copy from the one before c.
func (a *Assembler[S]) sortOut(c *Conn[S], p *ippacket.Packet, from Side, at Stamp) *Conn[S] {
	s := &c.streams[from]
	switch {
	case p.RST:
	case p.SYN && s.hasEarlierSYN && p.Seq == s.earlierSYN && s.anchored && !s.beginsWith(p):
		return nil
	case c.restartsWith(p, from):
		dialled, client := *c.redial, c.Client
		seq := c.streams[client].firstSeq()
		c = a.replace(c, dialled)
		c.streams[client].seen = true
		a.open(c, client, false, seq, dialled)
	case p.SYN && c.isReopenedBy(p, from), !p.SYN && len(p.Payload) > 0 && c.isReusedBy(p, from, at):
		return a.replace(c, at)
	}
	return c
}

func (a *Assembler[S]) replace(old *Conn[S], at Stamp) *Conn[S] {
	a.close(old)
	c := a.begin(old.key, at)
	for from := range Side(2) {
		if s := &old.streams[from]; s.anchored && old.Established {
			c.streams[from].earlierSYN, c.streams[from].hasEarlierSYN = s.firstSeq()-1, true
		}
	}
	return c
}

// firstSeq is the sequence number of the first byte.
func (s *stream) firstSeq() uint32 { return s.base + uint32(s.start) }

// beginsWith reports whether a SYN is this stream's own. The stream must be anchored.
func (s *stream) beginsWith(syn *ippacket.Packet) bool {
	if s.opened {
		return syn.Seq+1 == s.firstSeq()
	}
	before := s.start - s.position(syn.Seq+1) // it may have been overtaken by its own data
	return before >= 0 && before <= maxUnseen
}

// isReopenedBy reports whether a SYN, or the answer to one, starts a later connection.
func (c *Conn[S]) isReopenedBy(p *ippacket.Packet, from Side) bool {
	switch s := &c.streams[from]; {
	case p.ACK && c.WasReset && !c.Established:
		return true // the retry of a refused attempt succeeded
	case s.anchored:
		return !s.beginsWith(p)
	default:
		return !p.ACK && c.Established && c.ended()
	}
}

// restartsWith reports whether p shows that a repeated SYN was no late copy, but began
// a later connection with the same initial sequence number.
func (c *Conn[S]) restartsWith(p *ippacket.Packet, from Side) bool {
	s := &c.streams[from]
	switch {
	case c.redial == nil:
		return false
	case from != c.Client:
		return p.SYN && p.ACK && p.Ack == c.streams[c.Client].firstSeq() && (c.ended() || s.anchored && !s.beginsWith(p))
	case len(p.Payload) == 0:
		return false
	case s.position(p.Seq) == s.start && (c.ended() || s.digests.contradict(s.start, p.Payload)):
		return true
	}
	c.redial = nil
	return false
}

// isReusedBy reports whether a segment with data belongs to a later connection whose SYN is missing.
func (c *Conn[S]) isReusedBy(p *ippacket.Packet, from Side, at Stamp) bool {
	s := &c.streams[from]
	position := s.position(p.Seq)
	switch {
	case !s.anchored, position == s.high && !s.finished:
		return false
	case s.finished && position+int64(len(p.Payload)) > s.end+1, // a keep-alive may take the FIN's number
		s.opened && position < s.start-1, // or lie one byte back
		p.ACK && s.isForeignAck(p.Ack),
		c.ended() && (position < s.start-maxUnseen || position > s.high+maxUnseen),
		c.ended() && position < s.start-1 && at.Time-c.Last.Time >= quietTime,
		position < s.high-restartDistance:
		return true
	}
	s.rewound = s.rewound || position == s.start && position+int64(len(p.Payload)) < s.high
	if !s.digests.contradict(position, p.Payload) {
		return false
	}
	// Other content for bytes that were just sent, and not yet acknowledged, is more likely a corrupt frame.
	if c.ended() || s.rewound || position < max(s.reached, s.high-recentBytes) || at.Time-c.Last.Time >= quietTime {
		return true
	}
	if c.Contradicted == nil {
		c.Contradicted = new(at)
	}
	return false
}

// isForeignAck reports whether an acknowledgment number is too far from this side's last to be of the same connection.
func (s *stream) isForeignAck(ack uint32) bool {
	distance := int64(int32(ack - s.lastAck))
	return ack != 0 && s.lastAck != 0 && max(distance, -distance) > maxUnseen
}
