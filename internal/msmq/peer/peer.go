// Package peer is the receiving side of MS-MQQB: it takes messages as a queue
// manager would, and acknowledges each only once it is on disk.
//
// It never dials. Every acknowledgment goes back over a connection that the
// sender opened, whatever queue the message names for it. It has no keys and no
// access lists, and keeps expired, signed and encrypted messages as they are.
package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	timeout = 30 * time.Second
	// maxLargePackets and maxUnsynced bound the memory that senders can claim.
	maxLargePackets = 4
	maxUnsynced     = 8 << 20
)

// Store keeps the messages. A *dump.Writer is one. It is used by one goroutine at a time.
type Store interface {
	Write(dump.Message) error
	Sync() error
}

// Options adjust the receiver. The zero value takes every message.
type Options struct {
	// Window is the number of messages that a sender may have unacknowledged, by default mqqb.MaxWindow.
	Window uint16
	// Judge returns the negative class that a message earns, or ClassNormal to take it.
	Judge func(*msmq.UserMessage) msmq.Class
	// Rehearsal tells senders that no application will read what arrives here. See [mqqb.IsRehearsal].
	Rehearsal bool
	// Warn is told why a connection ended, unless it ended in order. Calls do not overlap.
	Warn func(sender netip.AddrPort, err error)
}

// Stats count what became of the messages that arrived.
type Stats struct {
	Connections, Stored, Duplicates, OutOfOrder, Rejected int
}

type server struct {
	Options
	config mqqb.Config
	stop   context.CancelFunc

	// committing holds the token that orders the batches, and guards store and failure.
	committing chan struct{}
	store      Store
	failure    error

	mu    sync.Mutex
	stats Stats
	batch batch
	order order
	post  outgoingQueue
}

// batch holds the messages not yet synced, and the acknowledgments that wait for that.
type batch struct {
	messages []dump.Message
	size     int
	replies  []reply
	// ordered holds the route of each sequence that is owed an OrderAck.
	ordered map[stream]route
}

// Serve receives on listener until ctx ends or the store fails. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, store Store, o Options) (Stats, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if o.Window == 0 {
		o.Window = mqqb.MaxWindow
	}
	s := &server{Options: o, store: store, stop: stop, committing: make(chan struct{}, 1)}
	s.config = mqqb.Config{GUID: msmq.NewGUID(), Window: o.Window, Timeout: timeout, Large: make(chan struct{}, maxLargePackets)}
	if o.Rehearsal {
		s.config.GUID = mqqb.NewRehearsalGUID()
	}
	mqqb.Serve(ctx, listener, func(conn net.Conn) {
		err := s.serve(ctx, conn)
		if o.Warn != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
			s.mu.Lock()
			defer s.mu.Unlock()
			o.Warn(mqqb.Endpoint(conn.RemoteAddr()), err)
		}
	})
	err := s.commit()
	return s.stats, err
}

// commit stores and syncs the batch, and only then releases its acknowledgments.
func (s *server) commit() error {
	s.committing <- struct{}{}
	defer func() { <-s.committing }()
	s.mu.Lock()
	b := s.batch
	s.batch = batch{}
	for stream, route := range b.ordered {
		if last, ok := s.order.sequences[stream]; ok {
			b.replies = append(b.replies, orderReply(route, msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: last}))
		}
	}
	s.mu.Unlock()

	for i := 0; i < len(b.messages) && s.failure == nil; i++ {
		s.failure = s.store.Write(b.messages[i])
	}
	if len(b.messages) > 0 && s.failure == nil {
		s.failure = s.store.Sync()
	}
	if s.failure != nil {
		s.stop()
		return s.failure
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Stored += len(b.messages)
	for _, r := range b.replies {
		s.post.add(r)
	}
	return nil
}
