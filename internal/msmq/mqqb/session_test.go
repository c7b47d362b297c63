package mqqb

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// script is a connection that reads prepared bytes and keeps what is written.
type script struct {
	net.Conn
	in  io.Reader
	mu  sync.Mutex
	out bytes.Buffer
}

func (s *script) Read(b []byte) (int, error)       { return s.in.Read(b) }
func (s *script) Close() error                     { return nil }
func (s *script) SetReadDeadline(time.Time) error  { return nil }
func (s *script) SetWriteDeadline(time.Time) error { return nil }

func (s *script) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out.Write(b)
}

// headers returns the session acknowledgments that were written.
func (s *script) headers(t *testing.T) (headers []msmq.SessionHeader) {
	t.Helper()
	for rest := s.out.Bytes(); len(rest) > 0; {
		var p msmq.Packet
		if err := p.Decode(rest); err != nil {
			t.Fatal(err)
		}
		if p.HasSession {
			headers = append(headers, p.Session)
		}
		size, _ := msmq.FrameSize(rest)
		rest = rest[size:]
	}
	return headers
}

type recorder struct {
	messages  int
	tags      []uint32
	commitErr error
}

func (r *recorder) Commit() error              { return r.commitErr }
func (r *recorder) Acknowledged(tags []uint32) { r.tags = append(r.tags, tags...) }

func (r *recorder) Message(*msmq.UserMessage) error {
	r.messages++
	return nil
}

func accepted(t testing.TB, after []byte) (*Session, *script) {
	t.Helper()
	hello := msmq.Parameters{WindowSize: 64}.Append(msmq.Establish{Client: msmq.GUID{1}}.Append(nil, false), false)
	conn := &script{in: bytes.NewReader(append(hello, after...))}
	s, err := Accept(conn, Config{GUID: msmq.GUID{2}, Window: DefaultWindow, Timeout: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	return s, conn
}

func userMessages(n int) (b []byte) {
	for i := range n {
		b, _ = (&msmq.UserMessage{Recoverable: i%3 != 0, Body: make([]byte, i%2*bufferSize)}).Append(b)
	}
	return b
}

func TestEveryRecoverableMessageGetsItsBit(t *testing.T) {
	s, conn := accepted(t, userMessages(150))
	if err := s.Run(&recorder{}); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	next, last := uint16(1), msmq.SessionHeader{}
	for _, last = range conn.headers(t) {
		for mask, number := last.RecoverableMsgAckFlags, last.RecoverableMsgAckSeqNumber; mask != 0; mask, number, next = mask>>1, number+1, next+1 {
			if mask&1 == 0 || number != next {
				t.Fatalf("%+v where %d is next", last, next)
			}
		}
	}
	if next != 101 || last.AckSequenceNumber != 150 {
		t.Errorf("%d recoverable messages were acknowledged; the last header is %+v", next-1, last)
	}
}

func TestNothingIsAcknowledgedWithoutACommit(t *testing.T) {
	s, conn := accepted(t, userMessages(3))
	full := errors.New("the disk is full")
	if err := s.Run(&recorder{commitErr: full}); !errors.Is(err, full) || len(conn.headers(t)) > 0 {
		t.Errorf("%v, %+v", err, conn.headers(t))
	}
}

func TestOnlyASetBitReleasesARecoverableMessage(t *testing.T) {
	// The header rides on a message, shrinks the window, and miscounts as Windows can.
	piggyback := msmq.Packet{HasSession: true, Session: msmq.SessionHeader{
		AckSequenceNumber: 4, RecoverableMsgAckSeqNumber: 2, RecoverableMsgAckFlags: 0b10, UserMsgSequenceNumber: 9, WindowSize: 1,
	}}
	b, _ := piggyback.Append(nil)
	s, _ := accepted(t, msmq.SessionHeader{AckSequenceNumber: 6, WindowSize: 64}.AppendAck(b))
	if err := s.Send(nil, []Sent{{10, true}, {11, false}, {12, true}, {13, true}, {14, false}}); err != nil {
		t.Fatal(err)
	}
	r := &recorder{}
	err := s.Run(r)
	if size, used := s.Window(); !errors.Is(err, ErrProtocol) || !slices.Equal(r.tags, []uint32{11, 13}) || size != 1 || used != 1 {
		t.Errorf("%v; released %v; %d of %d in use", err, r.tags, used, size)
	}
}

func FuzzSession(f *testing.F) {
	f.Add(userMessages(1))
	f.Add(msmq.SessionHeader{AckSequenceNumber: 1, RecoverableMsgAckFlags: 3}.AppendAck(nil))
	f.Add(msmq.Establish{}.Append(nil, false))
	f.Fuzz(func(t *testing.T, b []byte) {
		_, _ = Initiate(&script{in: bytes.NewReader(b)}, Config{})
		s, conn := accepted(t, b)
		r := &recorder{}
		if err := s.Send(nil, []Sent{{1, true}}); err != nil || s.Run(r) == nil {
			t.Fatal("the session did not end with a reason")
		}
		if headers := conn.headers(t); r.messages > 0 && headers[len(headers)-1].AckSequenceNumber != uint16(r.messages) {
			t.Fatalf("%d messages, %+v", r.messages, headers)
		}
	})
}
