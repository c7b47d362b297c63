package capture

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/mqstream"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/tcpstream"
)

// maxConversations bounds the conversations told apart. Further ones are added up as one.
const maxConversations = 20_000

// Conversation sums up the connections from one host to one server port.
type Conversation struct {
	// Both are invalid in the last conversation of a capture with too many to list.
	Client netip.Addr
	Server netip.AddrPort
	// First and Last are the times of its first and last frame.
	First, Last time.Time
	// Connections counts attempts too. Unanswered and Refused count those that failed.
	Connections, Unanswered, Refused int
	// Messages counts distinct whole messages, in either direction. Those that
	// are not among the next three have an unknown fate.
	Messages, Acknowledged, Unacknowledged, Rejected int
	// Resends counts further copies of messages, and Partial the places where one was not captured whole.
	Resends, Partial int
}

type conversationKey struct {
	client netip.Addr
	server netip.AddrPort
}

func (o *observation) conversationKey() conversationKey {
	client := o.client()
	return conversationKey{o.end(client).Addr(), o.end(client.Peer())}
}

// tally counts occurrences and remembers the earliest.
type tally struct {
	count int
	first tcpstream.Stamp
}

func (t *tally) add(at tcpstream.Stamp) { t.merge(tally{1, at}) }

func (t *tally) merge(other tally) {
	if other.count > 0 && (t.count == 0 || other.first.Frame < t.first.Frame) {
		t.first = other.first
	}
	t.count += other.count
}

type conversation struct {
	Conversation
	number uint16
	// first and last are Unix nanoseconds.
	first, last int64

	unanswered, refused, dropped, handshakeRefused tally
	pings, pingReplies, pingsRefused, resends      tally
	truncated                                      tally
	// resentAgain counts messages sent three times or more, and namesakes those with another's id.
	resentAgain, namesakes int
}

func (c *conversation) span(first, last tcpstream.Stamp) {
	if c.last == 0 || first.Time < c.first {
		c.first = first.Time
	}
	c.last = max(c.last, last.Time)
}

// survey is what the first reading learns.
type survey struct {
	capture *Capture
	books
	sequences sequences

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
}

func newSurvey(c *Capture) *survey {
	s := &survey{
		capture: c, books: books{ledger: newLedger()}, clues: newClues(),
		byKey: map[conversationKey]*conversation{}, failed: map[conversationKey]*conversation{},
		ports: map[uint16]bool{msmq.Port: true},
	}
	s.sequences = sequences{books: &s.books, open: map[sequenceKey][]*sequence{}, early: map[earlyOrderKey]uint32{}}
	return s
}

func (s *survey) conversationOf(key conversationKey) *conversation {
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

func (s *survey) observe(o *observation) {
	switch o.kind {
	case recognized:
		s.beginSession(o)
	case Message:
		s.addMessage(o)
	case OrderAck, FinalAck, AdminAck, Nack:
		s.addAck(o)
	case SessionAck:
		s.sessionHeader(&o.session.outboxes[o.from.Peer()], o.packet.Session, o.at.Time, o.conn.State.behind(o.from.Peer()))
	case HTTPResponse:
		s.noteStatus(o)
		s.response(&o.session.outboxes[o.from.Peer()], o.head.Status, o.at.Time, o.conn.State.behind(o.from.Peer()))
	case otherRequest:
		s.books.add(&o.session.outboxes[o.from], 0, false, 0, o.at.Time)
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

func (s *survey) beginSession(o *observation) {
	key := o.conversationKey()
	o.session.conversation, s.ports[key.server.Port()] = s.conversationOf(key), true
	for from := range tcpstream.Side(2) {
		l, out := o.conn.State, &o.session.outboxes[from]
		out.counted = !l.joinedLate[from] && (!o.session.http || !l.gapped[from])
		out.blind = l.gapped[from.Peer()] || o.session.http && l.joinedLate[from.Peer()]
		out.sent, out.received = l.exchanged[from], l.exchanged[from.Peer()]
	}
}

func (s *survey) addHandshake(o *observation) {
	if out := &o.session.outboxes[o.from]; out.sent == 0 {
		// Nothing can have been sent or acknowledged before it, whatever the capture lacks.
		out.counted, o.session.outboxes[o.from.Peer()].blind = true, false
	}
	o.session.greeted[o.from] = true
	if o.kind == HandshakeRefused {
		o.session.conversation.handshakeRefused.add(o.at)
	}
	if e := o.packet.Establish; o.packet.Kind == msmq.KindEstablish {
		if o.session.managers[o.from] = e.Server; o.from == o.client() {
			o.session.managers[o.from] = e.Client
		}
		// A refusal may echo the GUID that the client asked for.
		if o.kind == Handshake {
			s.noteManager(o.session.managers[o.from], o)
		}
	}
}

func (s *survey) addMessage(o *observation) {
	n, first := s.ledger.add(o)
	c := o.session.conversation
	if first {
		s.at(n).conversation = c.number
		s.checkMessage(o)
	} else {
		c.resends.add(o.at)
	}
	grants := acknowledged
	if o.user.Transactional {
		// A receiver stores and acknowledges one that is out of sequence, and drops it. Only an OrderAck counts.
		grants = unsure
		s.sequences.add(o, n)
	}
	s.books.add(&o.session.outboxes[o.from], n, o.user.Recoverable && o.post == nil, grants, o.at.Time)
}

func (s *survey) addAck(o *observation) {
	s.books.add(&o.session.outboxes[o.from], 0, o.user.Recoverable && o.post == nil, 0, o.at.Time)
	switch {
	case o.kind == OrderAck:
		s.sequences.orderAck(o)
	case o.kind != Nack:
		s.markID(o.ack.Of, idArrived)
	case s.markID(o.ack.Of, idRejected):
		s.noteNack(o, o.ack.Class)
	}
}

func (s *survey) addLoss(o *observation) {
	out := &o.session.outboxes[o.from]
	switch loss, u := &o.loss, o.loss.User; {
	case loss.Kind == mqstream.Stretch:
		o.session.outboxes[o.from.Peer()].blind = true
		out.counted = out.counted && !o.session.http && holdsNoUserPacket(loss)
	case loss.HTTP:
		s.books.add(out, 0, false, 0, o.at.Time)
	case u == nil:
		out.counted = false
	default:
		s.books.add(out, 0, u.Recoverable, 0, o.at.Time)
		s.heedPartialNack(o, u)
	}
	if o.kind == Partial {
		s.addPartial(o)
	}
}

// heedPartialNack uses a NACK of which the id survived, so that its message cannot pass for delivered.
func (s *survey) heedPartialNack(o *observation, u *msmq.UserMessage) {
	if ack := u.Ack(); ack.Class.Negative() && s.markID(ack.Of, idRejected) {
		s.noteNack(o, ack.Class)
	}
}

func (s *survey) addPing(o *observation) {
	c := s.conversationOf(o.conversationKey())
	c.span(o.at, o.at)
	switch {
	case o.kind == Ping:
		c.pings.add(o.at)
	case o.ping.Refused:
		c.pingsRefused.add(o.at)
	default:
		c.pingReplies.add(o.at)
	}
}

func (s *survey) endConnection(o *observation) {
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
	server := o.client().Peer()
	switch session := o.session; {
	case !conn.Established && conn.Seen(server):
		c.refused.add(conn.First)
	case !conn.Established:
		c.unanswered.add(conn.First)
	case session != nil:
		if session.greeted[server.Peer()] && !session.greeted[server] && conn.Seen(server) && !session.outboxes[server.Peer()].blind &&
			session.outboxes[server.Peer()].sent == 0 {
			c.dropped.add(conn.First)
		}
		for from := range tcpstream.Side(2) {
			out := &session.outboxes[from]
			out.blind = out.blind || !conn.Seen(from.Peer())
			s.books.close(out)
		}
	}
}

// conversationOfEnded returns nil for a connection that has nothing to do with MSMQ.
func (s *survey) conversationOfEnded(o *observation) *conversation {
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

func (s *survey) finish(sc *scan) {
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

func (s *survey) countMessages() {
	for i := range s.entries {
		e := s.at(i + 1)
		if e.evidence&captured == 0 {
			continue
		}
		c := s.conversations[e.conversation]
		c.Messages++
		switch s.status(i + 1) {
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
		if e.evidence&namesake != 0 {
			c.namesakes++
		}
	}
}

// Conversations returns the conversations that have to do with MSMQ, the earliest first.
func (c *Capture) Conversations() []Conversation {
	list := make([]Conversation, len(c.survey.conversations))
	for i, conversation := range c.survey.conversations {
		list[i] = conversation.Conversation
	}
	return list
}
