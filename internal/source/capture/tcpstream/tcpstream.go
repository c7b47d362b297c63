// Package tcpstream puts captured TCP segments back into byte streams, in
// bounded memory and O(n log n) time.
//
// gopacket's reassembly is not used: it corrupts a retransmission across the
// sequence wrap and takes quadratic time on reversed segments.
//
// Bytes that follow a hole are held until the hole is filled, memory runs short
// or the capture ends, so one stream may run late against the others. An
// Assembler notes each hole that was never filled; a second one, given those
// Holes for the same capture, steps over them at once and keeps the wire's order.
package tcpstream

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
)

const (
	// MaxConnections is how many connections are followed at once. Beyond it the
	// one that has been quiet longest is closed, those not marked by Keep first.
	MaxConnections = 100_000
	maxKept        = MaxConnections / 3
	// MaxHeld bounds the bytes that wait behind holes, in all streams together.
	MaxHeld = 32 << 20
)

// Stamp says where in the capture a segment was seen.
type Stamp struct {
	// Frame is any number that tells the capture's frames apart.
	Frame  int64
	Offset int64
	Time   int64
}

// Side is one end of a connection, and the stream that it sends.
type Side uint8

// Peer returns the other end.
func (s Side) Peer() Side { return s ^ 1 }

// Control is a segment that opens or ends a connection.
type Control uint8

// Connect is reported for each retry, the others once.
const (
	Connect Control = iota
	Accept
	Finish
	Reset
)

// Unknown is the size of the gap before a stream that began before the capture did.
const Unknown = -1

// Handler receives the streams. S is what it remembers about a connection.
type Handler[S any] interface {
	Control(c *Conn[S], from Side, control Control, at Stamp)
	// Data delivers a stream's next bytes, which are valid during the call only.
	Data(c *Conn[S], from Side, data []byte, at Stamp)
	// Gap says that the next size bytes are not in the capture. At is the first frame after them, if any.
	Gap(c *Conn[S], from Side, size int64, at Stamp)
	// Close is the last call for a connection.
	Close(c *Conn[S])
}

// Assembler follows the connections of one capture.
type Assembler[S any] struct {
	// Forgotten counts the connections closed early to stay within MaxConnections.
	Forgotten int

	handler     Handler[S]
	connections map[key]*Conn[S]
	// recent spares busy connections the map and the lists. It is indexed by their ports.
	recent      [256]*Conn[S]
	segments    uint32
	plain, kept list[S]
	holes       Holes
	// waiting lists the streams that hold bytes, oldest first, among entries that no longer do.
	waiting []waiter[S]
	holding int
	held    int
	// digests lists those of all streams, oldest first, and digested is the memory that they take.
	digests  []*digests
	digested int
}

// New returns an Assembler. It reads holes and adds to them.
func New[S any](handler Handler[S], holes Holes) *Assembler[S] {
	return &Assembler[S]{handler: handler, connections: map[key]*Conn[S]{}, holes: holes}
}

// Add takes the capture's next segment.
func (a *Assembler[S]) Add(p *ippacket.Packet, at Stamp) {
	c, from := a.find(p, at)
	if c == nil {
		return
	}
	c.Last = at
	s := &c.streams[from]
	s.seen = true
	if p.ACK {
		c.streams[from.Peer()].reach(p.Ack)
		if !s.isForeignAck(p.Ack) {
			s.lastAck = p.Ack
		}
	}
	if p.RST { // its payload, if any, explains the reset and is no part of the stream
		if !c.WasReset {
			c.WasReset, c.ResetBy = true, from
			a.handler.Control(c, from, Reset, at)
		}
		return
	}
	seq := p.Seq
	if p.SYN {
		seq++
		a.open(c, from, p.ACK, seq, at)
	} else {
		c.Established = true
	}
	a.addPayload(c, from, seq, p, at)
	a.shedHeld()
	a.shedConnections()
}

// Close delivers all that is held and closes every connection.
func (a *Assembler[S]) Close() {
	for len(a.waiting) > 0 {
		a.releaseOldest()
	}
	for _, l := range []*list[S]{&a.plain, &a.kept} {
		for l.oldest != nil {
			a.close(l.oldest)
		}
	}
}

// Keep marks a connection as one to follow for as long as possible.
func (a *Assembler[S]) Keep(c *Conn[S]) {
	if !c.kept && !c.closing {
		a.plain.remove(c)
		a.kept.push(c)
	}
	c.kept = true
}

func (a *Assembler[S]) listOf(c *Conn[S]) *list[S] {
	if c.kept {
		return &a.kept
	}
	return &a.plain
}

// find returns the connection of a segment, or nil for one that is to be dropped.
func (a *Assembler[S]) find(p *ippacket.Packet, at Stamp) (*Conn[S], Side) {
	k, from := keyOf(p.Source, p.Destination)
	a.segments++
	c := a.recent[k.slot()]
	if c == nil || c.key != k {
		c = a.connections[k]
	}
	if c != nil && a.segments-c.listed > uint32(len(a.recent)) {
		a.listOf(c).remove(c)
		a.listOf(c).push(c)
		c.listed = a.segments
	}
	if c == nil {
		c = a.begin(k, at)
	} else if c = a.sortOut(c, p, from, at); c == nil {
		return nil, from
	}
	a.recent[k.slot()] = c
	return c, from
}

func (a *Assembler[S]) begin(k key, at Stamp) *Conn[S] {
	c := &Conn[S]{key: k, First: at, listed: a.segments}
	a.connections[k] = c
	a.plain.push(c)
	return c
}

func (a *Assembler[S]) open(c *Conn[S], from Side, answer bool, seq uint32, at Stamp) {
	s := &c.streams[from]
	repeated := s.opened
	s.open(seq)
	switch {
	case !answer && !c.Established:
		c.Client, c.HasClient = from, true
		a.handler.Control(c, from, Connect, at)
	case !answer:
		c.Client, c.HasClient = from, true
		if repeated && (s.next > s.start || c.ended()) {
			c.redial = new(at)
		}
	case !repeated:
		c.Client, c.HasClient, c.Established = from.Peer(), true, true
		a.handler.Control(c, from, Accept, at)
	}
	a.drain(c, from)
}

func (a *Assembler[S]) addPayload(c *Conn[S], from Side, seq uint32, p *ippacket.Packet, at Stamp) {
	s := &c.streams[from]
	size := int64(len(p.Payload) + p.Missing)
	if size == 0 && !p.FIN {
		s.reach(seq)
		return
	}
	position := s.place(seq, size)
	if p.Missing > 0 {
		c.Truncated = true
	}
	if len(p.Payload) >= digestBlock {
		a.digest(s, position, p.Payload)
	}
	switch {
	case s.ignored || len(p.Payload) == 0:
	case s.started && position <= s.next:
		a.deliver(c, from, position, p.Payload, at)
		a.drain(c, from)
	default:
		a.hold(c, from, segment{position, bytes.Clone(p.Payload), at})
	}
	if p.FIN && !s.finished {
		s.finished, s.end = true, position+size
		a.handler.Control(c, from, Finish, at)
	}
}

// deliver passes on what is new in data. Of two copies of a byte, the first delivered counts.
func (a *Assembler[S]) deliver(c *Conn[S], from Side, position int64, data []byte, at Stamp) {
	s := &c.streams[from]
	if old := s.next - position; old < int64(len(data)) && !s.ignored {
		s.next = position + int64(len(data))
		a.handler.Data(c, from, data[old:], at)
	}
}

func (a *Assembler[S]) shedConnections() {
	for len(a.connections) > MaxConnections || a.kept.length > maxKept {
		c := a.plain.oldest
		if a.kept.length > maxKept {
			c = a.kept.oldest
		} else {
			a.releaseAll(c)
			if c.kept {
				continue // what it held showed it to be worth keeping
			}
		}
		if !c.ended() {
			a.Forgotten++
		}
		a.close(c)
	}
}

func (a *Assembler[S]) close(c *Conn[S]) {
	a.releaseAll(c)
	a.listOf(c).remove(c)
	c.closing = true
	for from := range Side(2) {
		if s := &c.streams[from]; !s.ignored && s.lostTail() > 0 {
			a.handler.Gap(c, from, s.lostTail(), c.Last)
		}
	}
	a.handler.Close(c)
	delete(a.connections, c.key)
	if a.recent[c.key.slot()] == c {
		a.recent[c.key.slot()] = nil
	}
}

// key names a connection whichever way a segment goes.
type key struct {
	hosts [2][2]uint64
	ports [2]uint16
	// version is that of IP.
	version uint32
}

func keyOf(source, destination netip.AddrPort) (k key, from Side) {
	if source.Compare(destination) > 0 {
		from, source, destination = 1, destination, source
	}
	k = key{[2][2]uint64{packHost(source.Addr()), packHost(destination.Addr())}, [2]uint16{source.Port(), destination.Port()}, 6}
	if source.Addr().Is4() {
		k.version = 4
	}
	return k, from
}

func (k *key) slot() uint8 { return uint8(k.ports[0] + k.ports[1]) }

func packHost(host netip.Addr) [2]uint64 {
	b := host.As16()
	return [2]uint64{binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])}
}
