// Package mqqb runs one session of MSMQ's binary protocol (MS-MQQB): the
// handshake, the window, and the session acknowledgments in both directions.
// What the messages mean is left to its callers.
package mqqb

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

const (
	// DefaultWindow is the window that MS-MQMQ 2.2.20.4 recommends.
	DefaultWindow = 64
	// MaxWindow keeps the messages in flight well within a receiver's duplicate history.
	MaxWindow = 2048

	bufferSize  = 64 << 10
	idleTimeout = 5 * time.Minute
	closeWait   = time.Second
)

// ErrProtocol means that the other side broke the rules of a session.
var ErrProtocol = errors.New("the other side does not follow MSMQ's protocol")

// Config describes one side of a session.
type Config struct {
	GUID msmq.GUID
	// Window is the window to state. With Widen it grows to match a peer that states a wider one.
	Window uint16
	Widen  bool
	// Timeout bounds the handshake, and any wait in the middle of a packet.
	Timeout time.Duration
	// Refuse, which may be nil, lets an acceptor turn an initiator down.
	Refuse func(client msmq.GUID) bool
	// Large holds a token for each packet being read that outgrows the session's
	// buffer. Sessions that share it share that bound on memory. It may be nil.
	Large chan struct{}
}

// Handler is told what arrives. Message and Acknowledged are called from one
// goroutine, and Commit from another. An error ends the session.
type Handler interface {
	// Message takes a user message, which is valid only during the call.
	Message(*msmq.UserMessage) error
	// Commit makes the messages so far durable. Only then are they acknowledged.
	Commit() error
	// Acknowledged follows each SessionHeader, with the tags of the sent
	// messages that the peer has now taken over: on disk, if they are recoverable.
	Acknowledged(tags []uint32)
}

// Sent describes a packet for Send. Tag comes back in Handler.Acknowledged.
type Sent struct {
	Tag         uint32
	Recoverable bool
}

// counts are kept whole. Only their low 16 bits travel.
type counts struct{ all, recoverable uint64 }

func (c *counts) add(recoverable bool) {
	c.all++
	if recoverable {
		c.recoverable++
	}
}

type expressMessage struct {
	number uint64
	tag    uint32
}

// Session is an open session. Call Run, and Send from one other goroutine.
type Session struct {
	conn   net.Conn
	in     *bufio.Reader
	config Config
	peer   msmq.GUID
	packet msmq.Packet
	tags   []uint32

	// writing is held from counting packets to writing them, so that the counts
	// in a SessionHeader are true where it stands in the stream.
	writing chan struct{}
	arrived chan struct{}
	// acknowledged belongs to the holder of writing.
	acknowledged counts
	// handling is held from giving a message to the handler until it is counted.
	handling chan struct{}

	mu                 sync.Mutex
	window, peerWindow uint16
	sent, received     counts
	peerReceived       uint64
	express            []expressMessage
	recoverable        map[uint16]uint32
}

// readers spares the thousands of short sessions of one replay a new buffer each.
var readers parallel.Pool[bufio.Reader]

func newSession(conn net.Conn, c Config) *Session {
	in := readers.Get()
	if in.Size() == 0 {
		in = bufio.NewReaderSize(conn, bufferSize)
	}
	in.Reset(conn)
	return &Session{
		conn: conn, in: in, config: c, window: c.Window,
		writing: make(chan struct{}, 1), arrived: make(chan struct{}, 1), handling: make(chan struct{}, 1),
		recoverable: map[uint16]uint32{},
	}
}

// Peer returns the GUID that the other side gave.
func (s *Session) Peer() msmq.GUID { return s.peer }

func (s *Session) setPeerWindow(window uint16) {
	s.peerWindow = min(max(window, 1), MaxWindow)
	if s.config.Widen {
		s.window = max(s.window, s.peerWindow)
	}
}

// Window returns how many messages may be unacknowledged, and how many are.
func (s *Session) Window() (size, used int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int(s.peerWindow), int(s.sent.all - s.peerReceived)
}

// Send writes encoded user messages. The caller keeps within the window.
func (s *Session) Send(packets []byte, messages []Sent) error {
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	s.mu.Lock()
	for _, m := range messages {
		s.sent.add(m.Recoverable)
		if m.Recoverable {
			s.recoverable[uint16(s.sent.recoverable)] = m.Tag
		} else {
			s.express = append(s.express, expressMessage{s.sent.all, m.Tag})
		}
	}
	s.mu.Unlock()
	return s.write(packets)
}

// write allows each piece the timeout, so that a slow link is not taken for a dead one.
func (s *Session) write(b []byte) error {
	for len(b) > 0 {
		if err := s.conn.SetWriteDeadline(time.Now().Add(s.config.Timeout)); err != nil {
			return err
		}
		n, err := s.conn.Write(b[:min(len(b), bufferSize)])
		if err != nil {
			return err
		}
		b = b[n:]
	}
	return nil
}

// Run reads until the session ends, and returns why: io.EOF if the peer closed it. By then
// every message is committed and the connection is closed. It is called once.
func (s *Session) Run(h Handler) error {
	defer s.conn.Close()
	acknowledger := make(chan error, 1)
	go func() { acknowledger <- s.acknowledgeArrivals(h) }()
	var err error
	for err == nil {
		err = s.receive(h)
	}
	readers.Put(s.in, bufferSize)
	s.in, s.packet = nil, msmq.Packet{}
	close(s.arrived)
	// A peer that stopped reading must not hold up the end.
	giveUp := time.AfterFunc(closeWait, s.Abort)
	defer giveUp.Stop()
	if commitErr := <-acknowledger; commitErr != nil {
		return commitErr
	}
	return err
}

func (s *Session) receive(h Handler) error {
	if s.in.Buffered() < msmq.BaseHeaderSize {
		if err := s.conn.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
			return err
		}
	}
	return s.read(func(p *msmq.Packet) error {
		switch p.Kind {
		case msmq.KindUser:
			if err := s.handOver(h, &p.User); err != nil {
				return err
			}
		case msmq.KindSessionAck:
		default:
			return fmt.Errorf("%w: a handshake packet came in an open session", ErrProtocol)
		}
		if !p.HasSession {
			return nil
		}
		err := s.applyHeader(p.Session)
		h.Acknowledged(s.tags)
		return err
	})
}

func (s *Session) handOver(h Handler, m *msmq.UserMessage) error {
	s.handling <- struct{}{}
	defer func() { <-s.handling }()
	err := h.Message(m)
	if err == nil {
		s.count(m.Recoverable)
	}
	return err
}

func (s *Session) count(recoverable bool) {
	s.mu.Lock()
	s.received.add(recoverable)
	s.mu.Unlock()
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

// applyHeader ignores the peer's count of what it sent, which Windows can get wrong (MS-MQMQ note 14).
func (s *Session) applyHeader(h msmq.SessionHeader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tags = s.tags[:0]
	received := s.peerReceived + uint64(h.AckSequenceNumber-uint16(s.peerReceived))
	if received > s.sent.all {
		return fmt.Errorf("%w: it acknowledged messages that were never sent", ErrProtocol)
	}
	s.peerReceived = received
	s.setPeerWindow(h.WindowSize)
	for ; len(s.express) > 0 && s.express[0].number <= received; s.express = s.express[1:] {
		s.tags = append(s.tags, s.express[0].tag)
	}
	// MS-MQQB 3.1.5.5.3 would also release everything below the base. Only a set bit is proof.
	for number, mask := h.RecoverableMsgAckSeqNumber, h.RecoverableMsgAckFlags; mask != 0; number, mask = number+1, mask>>1 {
		if tag, ok := s.recoverable[number]; ok && mask&1 != 0 {
			delete(s.recoverable, number)
			s.tags = append(s.tags, tag)
		}
	}
	return nil
}

// acknowledgeArrivals commits whatever has arrived since it last did, so the
// slower the disk, the more messages share one sync.
func (s *Session) acknowledgeArrivals(h Handler) error {
	for range s.arrived {
		if err := s.acknowledge(h); err != nil {
			s.Abort()
			return err
		}
	}
	return nil
}

// acknowledge returns only Commit's error. After a failed write, reading finds
// the end by itself, and first gets what the peer sent before it.
func (s *Session) acknowledge(h Handler) error {
	s.mu.Lock()
	received := s.received
	s.mu.Unlock()
	if err := h.Commit(); err != nil {
		return err
	}
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	if received.all <= s.acknowledged.all {
		return nil
	}
	var packets []byte
	s.mu.Lock()
	s.acknowledged.all = received.all
	for len(packets) == 0 || s.acknowledged.recoverable < received.recoverable {
		n := min(received.recoverable-s.acknowledged.recoverable, 32)
		packets = s.header(s.acknowledged.recoverable+1, n).AppendAck(packets)
		s.acknowledged.recoverable += n
	}
	s.mu.Unlock()
	if s.write(packets) != nil {
		time.AfterFunc(closeWait, s.Abort)
	}
	return nil
}

// header says that n recoverable messages from number first on are on disk.
func (s *Session) header(first, n uint64) msmq.SessionHeader {
	h := msmq.SessionHeader{
		AckSequenceNumber: uint16(s.acknowledged.all), WindowSize: s.window,
		UserMsgSequenceNumber: uint16(s.sent.all), RecoverableMsgSeqNumber: uint16(s.sent.recoverable),
	}
	if n > 0 {
		h.RecoverableMsgAckSeqNumber, h.RecoverableMsgAckFlags = uint16(first), uint32(1<<n-1)
	}
	return h
}

// Finish acknowledges what has arrived and tells the peer that nothing more
// will come. Run returns when the peer closes its side, or a moment later.
func (s *Session) Finish(h Handler) {
	time.AfterFunc(closeWait, s.Abort)
	// The message that is being handled may be the reason to finish, and must be acknowledged too.
	select {
	case s.handling <- struct{}{}:
		<-s.handling
	case <-time.After(closeWait):
	}
	_ = s.acknowledge(h) // Run reports a failure to commit.
	// Closing with bytes unread would reset the connection, and could cost the peer that acknowledgment.
	if half, ok := s.conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		s.Abort()
	}
}

// Abort closes the connection, which ends Run and any Send.
func (s *Session) Abort() { _ = s.conn.Close() }
