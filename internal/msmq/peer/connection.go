package peer

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// messageOverhead is about what a message takes in memory beside its body.
const messageOverhead = 1024

// connection is the mqqb.Handler of one sender's session.
type connection struct {
	*server
	session *mqqb.Session
	route   route
	origin  dump.Origin
	decoder mqmessage.Decoder
	admin   msmq.Queue
	wake    chan struct{}

	// outbox and inFlight are guarded by server.mu.
	outbox   []reply
	inFlight map[uint32]reply
}

func (s *server) serve(ctx context.Context, conn net.Conn) error {
	session, err := mqqb.Accept(conn, s.config)
	if err != nil {
		return err
	}
	sender := mqqb.Endpoint(conn.RemoteAddr())
	c := &connection{
		server: s, session: session, route: route{sender.Addr(), session.Peer()},
		origin: dump.Origin{Sender: sender.String(), Receiver: mqqb.Endpoint(conn.LocalAddr()).String()},
		wake:   make(chan struct{}, 1), inFlight: map[uint32]reply{},
	}
	s.mu.Lock()
	s.stats.Connections++
	s.post.open(c)
	s.mu.Unlock()

	ended := make(chan struct{})
	var replying sync.WaitGroup
	replying.Go(func() { c.reply(ctx, ended) })
	err = session.Run(c)
	close(ended)
	replying.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.post.close(c)
	return err
}

// reply sends acknowledgments as they are released, and those that are left when ctx ends.
func (c *connection) reply(ctx context.Context, ended <-chan struct{}) {
	for c.sendReplies() == nil {
		select {
		case <-c.wake:
		case <-ended:
			return
		case <-ctx.Done():
			if c.commit() == nil && c.sendReplies() == nil {
				c.session.Finish(c)
			}
			return
		}
	}
}

func (c *connection) sendReplies() error {
	size, used := c.session.Window()
	c.mu.Lock()
	n := min(max(size-used, 0), len(c.outbox))
	replies := c.outbox[:n:n]
	c.outbox = c.outbox[n:]
	for _, r := range replies {
		c.inFlight[r.id] = r
	}
	c.mu.Unlock()
	if n == 0 {
		return nil
	}
	packets, sent := make([]byte, 0, 256*n), make([]mqqb.Sent, 0, n)
	now := uint32(time.Now().Unix())
	for _, r := range replies {
		m := r.ack.Message(r.to)
		m.ID, m.SentTime, m.Recoverable = msmq.MessageID{Source: c.config.GUID, Number: r.id}, now, r.recoverable
		var err error
		if packets, err = m.Append(packets); err != nil {
			return err
		}
		sent = append(sent, mqqb.Sent{Tag: r.id, Recoverable: r.recoverable})
	}
	return c.session.Send(packets, sent)
}

func (c *connection) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *connection) Commit() error { return c.commit() }

func (c *connection) Acknowledged(tags []uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, tag := range tags {
		delete(c.inFlight, tag)
	}
	c.signal()
}

func (c *connection) Message(p *msmq.UserMessage) error {
	m := c.decoder.Message(p)
	m.Body, m.Extension, m.Origin = bytes.Clone(m.Body), bytes.Clone(m.Extension), c.origin
	m.Origin.Time = time.Now().UTC()

	c.mu.Lock()
	err := c.take(p, &m)
	full := c.batch.size > maxUnsynced
	c.mu.Unlock()
	if err == nil && full {
		return c.commit()
	}
	return err
}

// take follows MS-MQQB 3.1.5.8. A duplicate is dropped without a second acknowledgment.
func (c *connection) take(p *msmq.UserMessage, m *dump.Message) error {
	if len(c.outbox)+len(c.inFlight) > maxReplies {
		return errRepliesUnread
	}
	c.batch.size += messageOverhead
	verdict, err := c.place(p, m.Destination)
	if err != nil {
		return err
	}
	switch verdict {
	case duplicate:
		c.stats.Duplicates++
	case outOfOrder:
		c.stats.OutOfOrder++
	case fresh:
		if class := c.judge(p); class.Negative() {
			c.reject(p, class)
			break
		}
		c.batch.messages = append(c.batch.messages, *m)
		c.batch.size += int(p.PacketSize)
		c.adminReply(p, msmq.AckArrival, msmq.ClassReachQueue)
	}
	return nil
}

func (c *connection) place(p *msmq.UserMessage, destination string) (verdict, error) {
	if !p.Transactional {
		return c.order.remember(p.ID), nil
	}
	s := newStream(p.ID.Source, strings.ToLower(destination))
	if c.batch.ordered == nil {
		c.batch.ordered = map[stream]route{}
	}
	c.batch.ordered[s] = c.route
	return c.order.advance(s, p.Transaction.Sequence)
}

func (c *connection) judge(p *msmq.UserMessage) msmq.Class {
	if c.Judge == nil {
		return msmq.ClassNormal
	}
	return c.Judge(p)
}

func (c *connection) reject(p *msmq.UserMessage, class msmq.Class) {
	c.stats.Rejected++
	c.adminReply(p, msmq.NackArrival, class)
	if p.Transactional {
		ack := msmq.Ack{Kind: msmq.FinalAck, Class: class, Sequence: p.Transaction.Sequence, Of: p.ID}
		c.batch.replies = append(c.batch.replies, orderReply(c.route, ack))
	}
}

func (c *connection) adminReply(p *msmq.UserMessage, asked uint8, class msmq.Class) {
	if p.Acknowledge&asked == 0 || p.Admin.Kind == msmq.NoQueue || len(p.Admin.Direct) > maxAdminName {
		return
	}
	if !p.Admin.Equal(c.admin) {
		c.admin = p.Admin
		c.admin.Direct = bytes.Clone(p.Admin.Direct)
	}
	ack := msmq.Ack{Kind: msmq.AdminAck, Class: class, Of: p.ID}
	c.batch.replies = append(c.batch.replies, reply{route: c.route, ack: ack, to: c.admin, recoverable: p.Recoverable})
}
