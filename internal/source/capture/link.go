package capture

import (
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/srmp"
	"github.com/mqrescue/mqrescue/internal/source/capture/mqstream"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// Sizes of MS-MQQB 2.2, from which the content of a gap can be told.
const (
	sessionAckSize  = 36
	parametersSize  = 32
	establishSize   = 572
	smallestMessage = 120
)

const (
	// keepAliveSize is the filler in a TCP keep-alive, which may be the first payload captured on an idle connection.
	keepAliveSize      = 1
	lastPrivilegedPort = 1023
)

// link is a connection that has carried bytes. It is kept small, since most are not MSMQ.
type link struct {
	scan    *scan
	conn    *conn
	streams [2]*mqstream.Stream
	// stretches wait for what follows them, which helps to tell whether they held a message.
	stretches [2]*mqstream.Loss
	// exchanged counts each side's HTTP requests or final responses before the session began.
	exchanged [2]uint32
	// gapped marks a side with missing bytes, and joinedLate one that began before the capture.
	gapped, joinedLate [2]bool
	session            *session
}

// session is a connection that carries MSMQ.
type session struct {
	conn *conn
	http bool
	// carried says what each side has sent.
	carried [2]struct{ messages, acks bool }
	text    [2]string

	// These are set in the first pass.
	conversation *conversation
	outboxes     [2]outbox
	managers     [2]msmq.GUID
	greeted      [2]bool
	checked      [2]checkedMessage
}

func (s *session) names() [2]string {
	if s.text[0] == "" {
		s.text = [2]string{s.conn.End(0).String(), s.conn.End(1).String()}
	}
	return s.text
}

func (l *link) stream(from tcpstream.Side) *mqstream.Stream {
	if l.streams[from] == nil {
		l.streams[from] = l.scan.pool.NewStream(l, l.conn.First.Frame, from)
	}
	return l.streams[from]
}

// behind reports whether that side may have sent packets that are still to be observed.
func (l *link) behind(from tcpstream.Side) bool {
	return l.conn.Behind(from) || l.streams[from] != nil && l.streams[from].Behind()
}

func (l *link) observe(o *observation) {
	o.conn, o.session = l.conn, l.session
	l.scan.observe(o)
}

func (l *link) recognize(http bool) {
	if l.session == nil {
		l.session = &session{conn: l.conn, http: http}
		l.scan.assembler.Keep(l.conn)
		l.observe(&observation{kind: recognized, at: l.conn.First})
	}
}

// Expected implements mqstream.Sink, as do Packet, HTTP and Loss.
func (l *link) Expected() bool {
	if l.session != nil {
		return true
	}
	if c := l.conn; c.HasClient {
		return c.End(c.Client.Peer()).Port() == msmq.Port
	}
	a, b := l.conn.End(0).Port(), l.conn.End(1).Port()
	return (a == msmq.Port || b == msmq.Port) && min(a, b) > lastPrivilegedPort
}

func (l *link) Packet(from tcpstream.Side, p *msmq.Packet, at tcpstream.Stamp) {
	l.recognize(false)
	o := &observation{at: at, from: from, packet: p}
	switch p.Kind {
	case msmq.KindUser:
		o.user, o.ack = &p.User, p.User.Ack()
		o.kind = kindOfAck(o.ack)
	case msmq.KindEstablish, msmq.KindParameters:
		o.kind = Handshake
		if p.Refused {
			o.kind = HandshakeRefused
		}
	case msmq.KindSessionAck:
		o.kind = SessionAck
	}
	l.deliver(o)
	if p.HasSession && p.Kind == msmq.KindUser {
		l.observe(&observation{kind: SessionAck, at: at, from: from, packet: p})
	}
}

func kindOfAck(ack msmq.Ack) Kind {
	if ack.Class.Negative() {
		return Nack
	}
	return [...]Kind{msmq.NotAck: Message, msmq.OrderAck: OrderAck, msmq.FinalAck: FinalAck, msmq.AdminAck: AdminAck}[ack.Kind]
}

func (l *link) HTTP(from tcpstream.Side, head *srmp.Head, post *srmp.Post, at tcpstream.Stamp) {
	o := &observation{kind: HTTPResponse, at: at, from: from, head: head, post: post}
	switch {
	case post != nil:
		l.recognize(true)
		o.kind, o.user = Message, &post.User
		if len(post.Receipts) > 0 {
			o.kind, o.ack = kindOfAck(post.Receipts[0]), post.Receipts[0]
		}
	case head.AnswerHasNoLength():
		o.kind, l.gapped = otherRequest, [2]bool{true, true}
		if l.session != nil {
			l.observe(&observation{kind: bytesMissing, at: at, from: from.Peer()})
		}
	case head.Method != "":
		o.kind = otherRequest
	case head.Status < 200:
		return
	}
	if l.session == nil {
		l.exchanged[from]++
		return
	}
	l.deliver(o)
}

func (l *link) deliver(o *observation) {
	carried := &l.session.carried[o.from]
	if o.user != nil {
		o.unproven = l.streams[o.from].Unproven()
		carried.messages = carried.messages || o.kind == Message
		carried.acks = carried.acks || o.kind != Message
	}
	l.settleStretch(o.from)
	l.observe(o)
}

func (l *link) Loss(from tcpstream.Side, loss mqstream.Loss) {
	if loss.Kind == mqstream.Stretch {
		if l.session != nil {
			l.settleStretch(from)
		}
		if earlier := l.stretches[from]; earlier != nil {
			earlier.Size += loss.Size
		} else {
			l.stretches[from] = new(loss)
		}
		return
	}
	l.recognize(loss.HTTP)
	o := &observation{kind: Partial, at: loss.At, from: from, loss: loss}
	if loss.User != nil && isAckClass(loss.User.Class) {
		o.kind = Gap
	} else {
		l.session.carried[from].messages = true
	}
	l.settleStretch(from)
	l.observe(o)
}

func isAckClass(c msmq.Class) bool { return c == msmq.ClassOrderAck || c.Arrived() || c.Negative() }

func (l *link) gap(from tcpstream.Side, size int64, at tcpstream.Stamp) {
	l.stream(from).Gap(size, at)
	kind := bytesMissing
	if size == tcpstream.Unknown {
		kind, l.joinedLate[from] = startMissing, true
	} else {
		l.gapped[from] = true
	}
	if l.session != nil {
		l.observe(&observation{kind: kind, at: at, from: from})
	}
}

func (l *link) settleStretch(from tcpstream.Side) {
	loss := l.stretches[from]
	if loss == nil {
		return
	}
	l.stretches[from] = nil
	o := &observation{kind: Gap, at: loss.At, conn: l.conn, from: from, loss: *loss}
	if l.mayHoldMessage(from, from == o.client(), loss) {
		o.kind = Partial
	}
	l.observe(o)
}

// mayHoldMessage tells a stretch that is damage from one that held only protocol traffic.
func (l *link) mayHoldMessage(from tcpstream.Side, isClient bool, loss *mqstream.Loss) bool {
	own, peer := l.session.carried[from], l.session.carried[from.Peer()]
	if l.session.http {
		return own.messages || own.acks || !peer.messages && !peer.acks
	}
	onlyAnswers := !own.messages && (peer.messages || !isClient)
	if loss.Cause == mqstream.CauseStart {
		return loss.Size > keepAliveSize && (!onlyAnswers || !own.acks && loss.Size >= sessionAckSize)
	}
	if holdsNoUserPacket(loss) {
		return false
	}
	return !onlyAnswers || !own.acks && afterHandshake(loss)%sessionAckSize != 0
}

// afterHandshake returns the size of a stretch without the handshake packets that it must begin with.
func afterHandshake(loss *mqstream.Loss) int64 {
	return max(0, loss.Size-max(0, establishSize+parametersSize-loss.Position))
}

func holdsNoUserPacket(loss *mqstream.Loss) bool {
	if loss.Cause == mqstream.CauseStart {
		return false
	}
	isHandshake := (loss.Position == 0 || loss.Position == establishSize) &&
		(loss.Position+loss.Size == establishSize || loss.Position+loss.Size == establishSize+parametersSize)
	return loss.Size < smallestMessage || isHandshake
}

func (l *link) close() {
	for _, stream := range l.streams {
		if stream != nil {
			stream.Close()
		}
	}
	for _, loss := range l.stretches {
		// On MSMQ's port, bytes that cannot be placed are taken for MSMQ, unless they are known to be junk.
		if loss != nil && loss.Cause != mqstream.CauseJunk && loss.Size > keepAliveSize && l.Expected() {
			l.recognize(false)
		}
	}
	if l.session != nil {
		l.settleStretch(0)
		l.settleStretch(1)
	}
}
