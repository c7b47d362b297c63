package capture

import (
	"cmp"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/mqstream"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// firstPass is what the first reading learns.
type firstPass struct {
	capture    *Capture
	table      *messageTable
	ackTracker ackTracker
	sequences  sequences

	conversations []*conversation
	byKey         map[conversationKey]*conversation
	// failed holds the attempts on other ports than MSMQ's, until it is known which of those carry MSMQ.
	failed map[conversationKey]*conversation
	// ports are the server ports that carry MSMQ.
	ports map[uint16]bool

	clues
	losses
	frames    frameCounts
	forgotten int
	// unproven counts the messages of which every copy is unproven.
	unproven tally
	// sawMSMQ is set by a session or a ping.
	sawMSMQ bool
}

func newFirstPass(c *Capture) *firstPass {
	s := &firstPass{
		capture: c, table: newMessageTable(), clues: newClues(),
		byKey: map[conversationKey]*conversation{}, failed: map[conversationKey]*conversation{},
		ports: map[uint16]bool{msmq.Port: true},
	}
	s.ackTracker.messageTable = s.table
	s.sequences = sequences{ackTracker: &s.ackTracker, open: map[sequenceKey][]*sequence{}, early: map[earlyOrderKey]uint32{}}
	return s
}

func (s *firstPass) conversationOf(key conversationKey) *conversation {
	if s.byKey[key] == nil && len(s.conversations) >= maxConversations {
		key = conversationKey{}
	}
	c := s.byKey[key]
	if c == nil {
		c = &conversation{Conversation: Conversation{Client: key.client, Server: key.server}, number: uint16(len(s.conversations))}
		s.byKey[key], s.conversations = c, append(s.conversations, c)
	}
	return c
}

func (s *firstPass) observe(o *observation) {
	switch o.kind {
	case recognized:
		s.beginSession(o)
	case Message:
		s.addMessage(o)
	case OrderAck, FinalAck, AdminAck, Nack:
		s.addAck(o)
	case SessionAck:
		s.ackTracker.sessionHeader(&o.session.outboxes[o.from.Peer()], o.packet.Session, o.at.Time, o.conn.State.behind(o.from.Peer()))
	case HTTPResponse:
		s.noteStatus(o)
		s.ackTracker.response(&o.session.outboxes[o.from.Peer()], o.head.Status, o.at.Time, o.conn.State.behind(o.from.Peer()))
	case otherRequest:
		s.ackTracker.add(&o.session.outboxes[o.from], 0, false, 0, o.at.Time)
	case Handshake, HandshakeRefused:
		s.addHandshake(o)
	case Partial, Gap:
		s.addLoss(o)
	case bytesMissing:
		o.session.outboxes[o.from.Peer()].blind = true
	case startMissing:
		o.session.outboxes[o.from].counted = false
		o.session.outboxes[o.from.Peer()].blind = o.session.outboxes[o.from.Peer()].blind || o.session.http
	case Ping, PingReply:
		s.addPing(o)
	case ended:
		s.endConnection(o)
	default:
	}
}

func (s *firstPass) beginSession(o *observation) {
	key := o.conversationKey()
	s.sawMSMQ = true
	o.session.conversation, s.ports[key.server.Port()] = s.conversationOf(key), true
	for from := range tcpstream.Side(2) {
		l, out := o.conn.State, &o.session.outboxes[from]
		out.counted = !l.joinedLate[from] && (!o.session.http || !l.gapped[from])
		out.blind = l.gapped[from.Peer()] || o.session.http && l.joinedLate[from.Peer()]
		out.sent, out.received = l.exchanged[from], l.exchanged[from.Peer()]
	}
}

func (s *firstPass) addHandshake(o *observation) {
	if out := &o.session.outboxes[o.from]; out.sent == 0 {
		// Nothing can have been sent or acknowledged before it, whatever the capture lacks.
		out.counted, o.session.outboxes[o.from.Peer()].blind = true, false
	}
	o.session.greeted[o.from] = true
	if o.kind == HandshakeRefused {
		o.session.conversation.handshakeRefused.add(o.at)
	}
	if e := o.packet.Establish; o.packet.Kind == msmq.KindEstablish {
		o.session.managers[o.from] = e.Server
		if o.from == o.client() {
			o.session.managers[o.from] = e.Client
		}
		// A refusal may echo the GUID that the client asked for.
		if o.kind == Handshake {
			s.noteManager(o.session.managers[o.from], o)
		}
	}
}

func (s *firstPass) addMessage(o *observation) {
	n, first := s.table.add(o)
	c := o.session.conversation
	if first {
		s.table.at(n).conversation = c.number
		s.checkMessage(o)
	} else {
		c.resends.add(o.at)
	}
	switch e := s.table.at(n); {
	case first && o.unproven:
		e.evidence |= unproven
		s.unproven.add(o.at)
	case e.evidence&unproven != 0 && !o.unproven:
		e.evidence &^= unproven
		s.unproven.count--
	}
	grants := acknowledged
	if o.user.Transactional {
		// A receiver stores and acknowledges one that is out of sequence, and drops it. Only an OrderAck counts.
		grants = unsure
		s.sequences.add(o, n)
	}
	s.ackTracker.add(&o.session.outboxes[o.from], n, o.user.Recoverable && o.post == nil, grants, o.at.Time)
}

func (s *firstPass) addAck(o *observation) {
	s.ackTracker.add(&o.session.outboxes[o.from], 0, o.user.Recoverable && o.post == nil, 0, o.at.Time)
	switch {
	case o.kind == OrderAck:
		s.sequences.orderAck(o)
	case o.kind != Nack:
		s.table.markID(o.ack.Of, idArrived)
	case s.table.markID(o.ack.Of, idRejected):
		s.noteNack(o, o.ack.Class)
	}
}

func (s *firstPass) addLoss(o *observation) {
	out := &o.session.outboxes[o.from]
	switch loss, u := &o.loss, o.loss.User; {
	case loss.Kind == mqstream.Stretch:
		o.session.outboxes[o.from.Peer()].blind = true
		out.counted = out.counted && !o.session.http && holdsNoUserPacket(loss)
	case loss.HTTP:
		s.ackTracker.add(out, 0, false, 0, o.at.Time)
	case u == nil:
		out.counted = false
	default:
		s.ackTracker.add(out, 0, u.Recoverable, 0, o.at.Time)
		s.heedPartialNack(o, u)
	}
	if o.kind == Partial {
		s.addPartial(o)
	}
}

// heedPartialNack uses a NACK of which the id survived, so that its message cannot pass for delivered.
func (s *firstPass) heedPartialNack(o *observation, u *msmq.UserMessage) {
	if ack := u.Ack(); ack.Class.Negative() && s.table.markID(ack.Of, idRejected) {
		s.noteNack(o, ack.Class)
	}
}

func (s *firstPass) addPing(o *observation) {
	c := s.conversationOf(o.conversationKey())
	c.span(o.at, o.at)
	s.sawMSMQ = true
	switch {
	case o.kind == Ping:
		c.pings.add(o.at)
	case o.ping.Refused:
		c.pingsRefused.add(o.at)
	default:
		c.pingReplies.add(o.at)
	}
}

func (s *firstPass) endConnection(o *observation) {
	conn := o.conn
	c := s.conversationOfEnded(o)
	if c == nil {
		return
	}
	c.Connections++
	c.span(conn.First, conn.Last)
	if conn.Truncated {
		c.truncated.add(conn.First)
	}
	if conn.Contradicted != nil && o.session != nil {
		c.contradicted.add(*conn.Contradicted)
	}
	server := o.client().Peer()
	switch session := o.session; {
	case !conn.Established && conn.Seen(server):
		c.refused.add(conn.First)
	case !conn.Established:
		c.unanswered.add(conn.First)
	case session != nil:
		s.endSession(session, server)
	case conn.WasReset && conn.ResetBy == server && conn.State == nil:
		c.dropped.add(conn.First)
	}
}

func (s *firstPass) endSession(session *session, server tcpstream.Side) {
	conn, fromClient := session.conn, &session.outboxes[server.Peer()]
	switch {
	case !conn.Seen(server) || !conn.Seen(server.Peer()):
		session.conversation.oneWay.add(conn.First)
	case session.greeted[server.Peer()] && !session.greeted[server] && !fromClient.blind && fromClient.sent == 0:
		session.conversation.dropped.add(conn.First)
	}
	for from := range tcpstream.Side(2) {
		out := &session.outboxes[from]
		out.blind = out.blind || !conn.Seen(from.Peer())
		s.ackTracker.close(out)
	}
}

// conversationOfEnded returns nil for a connection that has nothing to do with MSMQ.
func (s *firstPass) conversationOfEnded(o *observation) *conversation {
	if o.session != nil {
		return o.session.conversation
	}
	key := o.conversationKey()
	switch {
	case !o.conn.HasClient:
		return nil
	case key.server.Port() == msmq.Port:
		return s.conversationOf(key)
	case o.conn.Established:
		return nil
	case s.failed[key] == nil && len(s.failed) < maxConversations:
		s.failed[key] = &conversation{}
	}
	return s.failed[key]
}

func (s *firstPass) finish(sc *scan) {
	s.frames, s.forgotten = sc.frames, sc.assembler.Forgotten
	s.sequences.finish()
	for key, attempts := range s.failed {
		if s.ports[key.server.Port()] {
			c := s.conversationOf(key)
			c.Connections += attempts.Connections
			c.unanswered.merge(attempts.unanswered)
			c.refused.merge(attempts.refused)
			c.span(tcpstream.Stamp{Time: attempts.first}, tcpstream.Stamp{Time: attempts.last})
			delete(s.failed, key)
		}
	}
	s.countMessages()
	s.finishLosses()
	for _, c := range s.conversations {
		c.First, c.Last = time.Unix(0, c.first).UTC(), time.Unix(0, c.last).UTC()
		c.Unanswered, c.Refused, c.Resends = c.unanswered.count, c.refused.count, c.resends.count
	}
	slices.SortFunc(s.conversations, func(a, b *conversation) int {
		return cmp.Or(-compareBool(a.Server.IsValid(), b.Server.IsValid()), a.First.Compare(b.First), a.Client.Compare(b.Client), a.Server.Compare(b.Server))
	})
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s *firstPass) countMessages() {
	for i := range s.table.entries {
		e := s.table.at(i + 1)
		if e.evidence&captured == 0 {
			continue
		}
		c := s.conversations[e.conversation]
		c.Messages++
		switch s.table.status(i + 1) {
		case dump.AckSeen:
			c.Acknowledged++
		case dump.AckMissing:
			c.Unacknowledged++
		case dump.AckRejected:
			c.Rejected++
		case dump.AckUnknown:
		}
		if e.evidence&resentAgain != 0 {
			c.resentAgain++
		}
		if e.evidence&reusesID != 0 {
			c.reusedIDs++
		}
	}
}
