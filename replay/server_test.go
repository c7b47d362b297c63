package replay

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// server is a stand-in for a queue manager that returns acknowledgments as Windows is documented to:
// from one outgoing queue for all senders, over a connection of its own.
type server struct {
	// callFrom and callAs are the address and GUID of that connection, by default the server's own.
	callFrom string
	callAs   msmq.GUID
	// redial passes before each call.
	redial time.Duration
	// deny holds the labels of the messages to reject.
	deny []string
	// rejectionStalls keeps a rejected message from advancing its sequence.
	rejectionStalls bool

	mu         sync.Mutex
	held       []string
	adminQueue string
	seen       map[msmq.MessageID]bool
	sequences  map[uint64]uint32
	// outbox holds each acknowledgment until a sender has acknowledged it.
	outbox  []posted
	lastTag uint32
}

type posted struct {
	tag    uint32
	packet []byte
}

func (w *world) start(s *server) *server {
	s.seen, s.sequences = map[msmq.MessageID]bool{}, map[uint64]uint32{}
	w.serve(hostA, (&mute{onMessage: func(_ *mqqb.Session, u *msmq.UserMessage) { s.take(u) }}).serve)
	w.serving.Go(func() {
		for sleep(w.ctx, cmp.Or(s.redial, 200*time.Millisecond)) {
			if s.waiting() == 0 {
				continue
			}
			if conn, err := w.network.dial(w.ctx, netip.MustParseAddr(cmp.Or(s.callFrom, hostA)), senderIP+":1801"); err == nil {
				s.callBack(conn)
			}
		}
	})
	return s
}

func (s *server) take(u *msmq.UserMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adminQueue = u.Admin.String()
	denied, t := slices.Contains(s.deny, u.Label.String()), u.Transaction.Sequence
	orderQueue, last := msmq.OrderQueue(netip.MustParseAddr(senderIP)), s.sequences[t.SequenceID]
	inOrder := t.Number > last && t.Previous <= last
	switch {
	case !u.Transactional && s.seen[u.ID]:
	case u.Transactional && denied && s.rejectionStalls:
		s.post(msmq.Ack{Kind: msmq.FinalAck, Class: msmq.NackAccessDenied, Sequence: t, Of: u.ID}.Message(orderQueue))
	case u.Transactional && !inOrder:
	case denied:
		s.sequences[t.SequenceID] = t.Number
		s.post(msmq.Ack{Kind: msmq.FinalAck, Class: msmq.NackAccessDenied, Sequence: t, Of: u.ID}.Message(orderQueue))
	default:
		s.seen[u.ID], s.sequences[t.SequenceID], s.held = true, t.Number, append(s.held, u.Label.String())
		if u.Acknowledge&msmq.AckArrival != 0 {
			s.post(reached(u))
		}
	}
	if t.Number = s.sequences[t.SequenceID]; u.Transactional && t.Number > 0 {
		s.post(msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: t}.Message(orderQueue))
	}
}

func (s *server) post(m msmq.UserMessage) {
	m.Recoverable = true
	packet, _ := m.Append(nil)
	s.lastTag++
	s.outbox = append(s.outbox, posted{s.lastTag, packet})
}

// callBack delivers the outbox until the sender closes the connection.
func (s *server) callBack(conn net.Conn) {
	config := standInConfig()
	config.GUID = cmp.Or(s.callAs, config.GUID)
	session, err := mqqb.Initiate(conn, config)
	if err != nil {
		return
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = session.Run(s)
	}()
	for sent := uint32(0); ; {
		s.mu.Lock()
		outbox := slices.Clone(s.outbox)
		s.mu.Unlock()
		for _, p := range outbox {
			if p.tag > sent {
				sent = p.tag
				_ = session.Send(p.packet, []mqqb.Sent{{Tag: p.tag, Recoverable: true}})
			}
		}
		select {
		case <-ended:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *server) Message(*msmq.UserMessage) error { return nil }
func (s *server) Commit() error                   { return nil }

func (s *server) Acknowledged(tags []uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox = slices.DeleteFunc(s.outbox, func(p posted) bool { return slices.Contains(tags, p.tag) })
}

func (s *server) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.outbox)
}

func (s *server) labels() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.held, " ")
}

func (s *server) count() int { return len(strings.Fields(s.labels())) }
