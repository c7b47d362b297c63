package selfcheck

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// The service is dialled at serviceIP. A probe that comes from otherIP hopes to pass for another machine.
var (
	serviceIP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	otherIP   = netip.AddrFrom4([4]byte{127, 0, 0, 2})
)

// probe is a session with the service's port, for packets that replay would never send.
type probe struct {
	session *mqqb.Session
	config  mqqb.Config
	sent    uint32
	// acks receives the administration acknowledgments that come on this session.
	acks ackSink
	// ended is closed when the session is over.
	ended chan struct{}
}

func (t *test) dial(ctx context.Context, from netip.Addr) (*probe, error) {
	dialer := net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0)), Timeout: t.Timeout}
	conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(serviceIP, uint16(t.Port)).String())
	if err != nil {
		return nil, err
	}
	p := &probe{config: mqqb.Config{GUID: msmq.NewGUID(), Window: mqqb.DefaultWindow, Timeout: t.Timeout}, acks: newAckSink()}
	if p.session, err = mqqb.Initiate(conn, p.config); err != nil {
		return nil, err
	}
	p.ended = make(chan struct{})
	go func() {
		defer close(p.ended)
		_ = p.session.Run(p.acks) // Only whether it has ended matters.
	}()
	return p, nil
}

func (p *probe) close() {
	p.session.Finish(p.acks)
	<-p.ended
}

// hungUp reports whether the service has closed the connection, which is its answer to a packet that it cannot read.
func (p *probe) hungUp() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// message returns the next message for a queue of this machine. It lives ten minutes.
func (p *probe) message(path, label string) *msmq.UserMessage {
	p.sent++
	return &msmq.UserMessage{
		ID: msmq.MessageID{Source: p.config.GUID, Number: p.sent}, Destination: directQueue(serviceIP, path), Label: msmq.AppendText(nil, label),
		SentTime: uint32(time.Now().Unix()), TimeToReachQueue: 600, TimeToBeReceived: 600, Recoverable: true,
	}
}

// send lets edit, which may be nil, change the encoded packet.
func (p *probe) send(m *msmq.UserMessage, edit func(packet []byte)) error {
	packet, err := m.Append(nil)
	if err != nil {
		return err
	}
	if edit != nil {
		edit(packet)
	}
	return p.session.Send(packet, []mqqb.Sent{{Tag: m.ID.Number, Recoverable: true}})
}

// directQueue names a queue, given by a path that starts with a dot, at an address.
func directQueue(ip netip.Addr, path string) msmq.Queue {
	return msmq.Queue{Kind: msmq.DirectQueue, Direct: msmq.AppendText(nil, fmt.Sprint("TCP:", ip, path[1:]))}
}

// ackSink is an [mqqb.Handler] that keeps the first few administration acknowledgments.
type ackSink chan msmq.Ack

func newAckSink() ackSink { return make(ackSink, 16) }

func (s ackSink) Message(m *msmq.UserMessage) error {
	switch ack := m.Ack(); ack.Kind {
	case msmq.NotAck:
		// Acknowledging an application's message would destroy it.
		return errors.New("a message that is no acknowledgment")
	case msmq.AdminAck:
		select {
		case s <- ack:
		default:
		}
	default:
	}
	return nil
}

func (ackSink) Commit() error         { return nil }
func (ackSink) Acknowledged([]uint32) {}

// listenForCalls takes the connections that the service makes to an address, until stop is called.
// Where the service has the port on every address it cannot, and acks stays empty.
func (t *test) listenForCalls(ctx context.Context, ip netip.Addr, config mqqb.Config) (acks ackSink, stop func()) {
	acks = newAckSink()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(ip, uint16(t.Port)).String())
	if err != nil {
		return acks, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		mqqb.Serve(ctx, listener, func(conn net.Conn) {
			if session, err := mqqb.Accept(conn, config); err == nil {
				defer context.AfterFunc(ctx, func() { session.Finish(acks) })()
				_ = session.Run(acks) // It ends when either side closes.
			}
		})
	})
	return acks, func() {
		cancel()
		serving.Wait()
	}
}
