package mqrttest

import (
	"cmp"
	"context"
	"encoding/hex"
	"net"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// Port stands in for a service's port 1801: it puts what arrives on the wire into the queues of either
// stand-in. It rejects signed messages, and sends acknowledgments on the sender's own connection.
type Port struct {
	Service mqrt.Service
	// Alter, if set, may change an arriving message, or lose it by returning false.
	Alter func(*dump.Message) bool
}

// Listen serves a free port of 127.0.0.1 until stop is called.
func (p Port) Listen(ctx context.Context) (port int, stop func() error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, nil, err
	}
	judge := func(m *msmq.UserMessage) msmq.Class {
		if len(m.Security.Signature) > 0 {
			return msmq.NackBadSignature
		}
		return msmq.ClassNormal
	}
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		_, err := peer.Serve(ctx, listener, p, peer.Options{Judge: judge})
		served <- err
	}()
	stop = func() error {
		cancel()
		return <-served
	}
	return listener.Addr().(*net.TCPAddr).Port, stop, nil //nolint:forcetypeassert // The listener is TCP's.
}

// Sync implements [peer.Store].
func (Port) Sync() error { return nil }

// Write implements [peer.Store]. Any SID becomes [UserSID], as the message goes through Send.
func (p Port) Write(m dump.Message) error {
	if p.Alter != nil && !p.Alter(&m) {
		return nil
	}
	n := &mqrt.Message{
		Label: m.Label, Body: m.Body, Extension: m.Extension, BodyType: m.BodyType, AppSpecific: m.AppSpecific, Priority: m.Priority,
		SenderIDType: uint32(cmp.Or(m.MSMQ, &dump.MSMQ{}).SenderIDType),
	}
	n.TimeToReachQueue, n.TimeToBeReceived = mqmessage.Lifetimes(&m, time.Now())
	if _, err := hex.Decode(n.CorrelationID[:], []byte(m.CorrelationID)); err != nil {
		return err
	}
	queue, err := p.Service.Open(m.Destination, mqrt.Mode{Access: mqrt.Send})
	if err != nil {
		return err
	}
	defer queue.Close()
	_, err = queue.Send(n, m.Transactional)
	return err
}
