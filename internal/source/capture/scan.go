package capture

import (
	"context"
	"net/netip"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/srmp"
	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
	"github.com/mqrescue/mqrescue/internal/source/capture/mqstream"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

type conn = tcpstream.Conn[link]

// Kinds of observation that never become events.
const (
	recognized   Kind = "recognized"
	ended        Kind = "ended"
	otherRequest Kind = "other-request"
	bytesMissing Kind = "bytes-missing"
	startMissing Kind = "start-missing"
)

// observation is one thing seen on the wire. It is valid until the observer returns.
type observation struct {
	kind Kind
	at   tcpstream.Stamp
	from tcpstream.Side
	// conn is nil for a ping, and session until a connection has shown that it carries MSMQ.
	conn    *conn
	session *session

	packet *msmq.Packet
	user   *msmq.UserMessage
	ack    msmq.Ack
	head   *srmp.Head
	post   *srmp.Post
	loss   mqstream.Loss
	// unproven is set for a message that may be the content of another, whose start a gap took.
	unproven bool

	ping     msmq.Ping
	pingEnds [2]netip.AddrPort // by side
}

func (o *observation) end(side tcpstream.Side) netip.AddrPort {
	if o.conn == nil {
		return o.pingEnds[side]
	}
	return o.conn.End(side)
}

func (o *observation) sender() netip.AddrPort   { return o.end(o.from) }
func (o *observation) receiver() netip.AddrPort { return o.end(o.from.Peer()) }

// client returns the side that dialled. Without a SYN, the server is taken to have MSMQ's port or else the lower one.
func (o *observation) client() tcpstream.Side {
	if o.conn != nil && o.conn.HasClient {
		return o.conn.Client
	}
	a, b := o.end(0).Port(), o.end(1).Port()
	isWellKnown := func(port uint16) bool { return port == msmq.Port || port == msmq.PingPort }
	if !isWellKnown(b) && (isWellKnown(a) || a < b) {
		return 1
	}
	return 0
}

type pingKey struct {
	from, to netip.Addr
	cookie   uint32
}

// scan is one reading of a capture, from frames to observations.
type scan struct {
	files     []*file
	observer  func(*observation)
	damaged   func(*file, *capfile.DamageError)
	assembler *tcpstream.Assembler[link]
	pool      *mqstream.Pool
	frames    frameCounts
	last      tcpstream.Stamp
	stopped   bool
	scratch   observation
	// pings holds those between two ping ports, where only the echoed cookie tells a reply.
	pings map[pingKey]bool
}

func (c *Capture) newScan(observer func(*observation)) *scan {
	s := &scan{files: c.files, observer: observer, damaged: func(*file, *capfile.DamageError) {}, pool: mqstream.NewPool(c.resumes)}
	s.assembler = tcpstream.New(s, c.holes)
	return s
}

func (s *scan) stop() { s.stopped = true }

func (s *scan) observe(o *observation) {
	if !s.stopped {
		s.scratch = *o // a copy, so that o can stay on the stack
		s.observer(&s.scratch)
	}
}

func (s *scan) run(ctx context.Context) error {
	m := merger{unopened: s.files, damaged: s.damaged}
	defer m.close()
	defer s.pool.Close()
	var decoder ippacket.Decoder
	var packet ippacket.Packet
	for !s.stopped {
		if s.frames.all%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r, err := m.next()
		if err != nil {
			return err
		}
		if r == nil && ctx.Err() != nil { // the files may have ended because of it
			return context.Cause(ctx)
		}
		if r == nil {
			s.assembler.Close()
			break
		}
		s.last = tcpstream.Stamp{Frame: r.file.index<<frameBits | r.frame.Number, Offset: r.frame.Offset, Time: r.frame.Time}
		s.addFrame(r.frame, decoder.Decode(r.frame, &packet), &packet)
	}
	return nil
}

func (s *scan) addFrame(f *capfile.Frame, kind ippacket.Kind, p *ippacket.Packet) {
	counts := &s.frames
	counts.all++
	switch kind {
	case ippacket.TCP:
		counts.tcp++
		if p.Missing > 0 && f.Length > len(f.Data) && !f.Cut {
			counts.addShort(f, s.last)
		}
		s.assembler.Add(p, s.last)
	case ippacket.UDP:
		s.addDatagram(p)
	case ippacket.Undecoded:
		if !f.Cut { // the file's own damage accounts for that
			counts.addUndecoded(f, p.Obstacle, s.last)
		}
	case ippacket.Other:
	}
}

func (s *scan) addDatagram(p *ippacket.Packet) {
	if p.Source.Port() != msmq.PingPort && p.Destination.Port() != msmq.PingPort {
		return
	}
	if ping, ok := msmq.DecodePing(p.Payload); ok {
		o := &observation{kind: Ping, at: s.last, ping: ping, pingEnds: [2]netip.AddrPort{p.Source, p.Destination}}
		if p.Source.Port() == p.Destination.Port() && s.echoesPing(p, ping) {
			o.from, o.pingEnds = 1, [2]netip.AddrPort{p.Destination, p.Source}
		}
		if o.client() != o.from {
			o.kind = PingReply
		}
		s.observe(o)
	}
}

func (s *scan) echoesPing(p *ippacket.Packet, ping msmq.Ping) bool {
	if s.pings[pingKey{p.Destination.Addr(), p.Source.Addr(), ping.Cookie}] {
		return true
	}
	if s.pings == nil || len(s.pings) == maxClues {
		s.pings = map[pingKey]bool{}
	}
	s.pings[pingKey{p.Source.Addr(), p.Destination.Addr(), ping.Cookie}] = true
	return false
}

// Control implements tcpstream.Handler, as do Data, Gap and Close.
func (s *scan) Control(c *conn, from tcpstream.Side, control tcpstream.Control, at tcpstream.Stamp) {
	kind := [...]Kind{tcpstream.Connect: Connect, tcpstream.Accept: Accept, tcpstream.Finish: Close, tcpstream.Reset: Reset}[control]
	if kind == Reset && c.HasClient && !c.Established && from != c.Client {
		kind = Refused
	}
	o := &observation{kind: kind, at: at, conn: c, from: from}
	if c.State != nil {
		o.session = c.State.session
	}
	s.observe(o)
}

func (s *scan) Data(c *conn, from tcpstream.Side, data []byte, at tcpstream.Stamp) {
	stream := s.linkOf(c).stream(from)
	stream.Data(data, at)
	if stream.Ignored() {
		c.Ignore(from)
		c.State.streams[from] = nil
	}
}

func (s *scan) Gap(c *conn, from tcpstream.Side, size int64, at tcpstream.Stamp) {
	s.linkOf(c).gap(from, size, at)
}

func (s *scan) Close(c *conn) {
	o := &observation{kind: ended, at: c.First, conn: c, from: c.Client}
	if c.State != nil {
		c.State.close()
		o.session = c.State.session
	}
	if c.HasClient && !c.Established && !c.Seen(c.Client.Peer()) {
		s.observe(&observation{kind: Unanswered, at: c.Last, conn: c, from: c.Client})
	}
	s.observe(o)
	c.State = nil
}

func (s *scan) linkOf(c *conn) *link {
	if c.State == nil {
		c.State = &link{scan: s, conn: c}
	}
	return c.State
}
