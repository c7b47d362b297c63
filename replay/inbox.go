package replay

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	// inboxPoll is how often a run looks for what another has kept for it, and for a port that has come free.
	inboxPoll = 100 * time.Millisecond

	// strangerBytes bounds the disk space that a run gives to senders that it does not know.
	// They may be the receivers of another replay, which could not get the port.
	strangerBytes                 = 256 << 20
	bytesPerKeptAck, bytesPerFile = 400, 4096
)

// ackInbox is the state of the ways by which acknowledgments come, other than the sending connections. run.mu guards it.
type ackInbox struct {
	// listening says for each endpoint that was tried whether this run has it.
	listening map[netip.AddrPort]bool
	// dialled holds the receivers' endpoints.
	dialled   map[netip.AddrPort]bool
	listeners sync.WaitGroup
	// closing ends the listeners, which outlast an interruption.
	closing context.Context

	keptForStrangers int
	// warned holds the formats of the warnings that have been given.
	warned map[string]bool
}

// receiveAcks starts watching the store and the ports. stop ends that, and takes what has come last.
func (w *wireSender) receiveAcks(ctx context.Context) (stop func()) {
	closing, closeListeners := context.WithCancel(context.WithoutCancel(ctx))
	w.inbox.closing, w.inbox.warned = closing, map[string]bool{}
	w.inbox.listening, w.inbox.dialled = map[netip.AddrPort]bool{}, map[netip.AddrPort]bool{}
	w.inbox.listeners.Go(func() {
		for sleep(closing, inboxPoll) {
			w.poll()
			_ = w.run.fail(w.takeKept(w.options.keptAcks().Files()))
		}
	})
	return func() {
		closeListeners()
		w.inbox.listeners.Wait()
		_ = w.run.fail(w.takeAllKept())
	}
}

func (w *wireSender) poll() {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	place := "this machine"
	for endpoint, ours := range w.inbox.listening {
		place = endpoint.String()
		// A receiver on this machine must get its own port back after a restart.
		if !ours && !w.inbox.dialled[endpoint] {
			_ = w.listen(endpoint) // The first failure was reported.
		}
	}
	for _, wr := range w.running {
		w.notice.consider(wr.route, place)
	}
}

// listenFor starts taking call-backs for a connection from local to remote. It comes only
// after a dial, so that replay cannot reach itself in place of a receiver.
func (w *wireSender) listenFor(local netip.Addr, remote netip.AddrPort) {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	w.inbox.dialled[remote] = true
	endpoint := w.options.ackListen
	if !endpoint.IsValid() {
		endpoint = netip.AddrPortFrom(local, msmq.Port)
	}
	if _, tried := w.inbox.listening[endpoint]; tried {
		return
	}
	if err := w.listen(endpoint); err != nil {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		}
		w.run.warnf("cannot listen for acknowledgments on %s (%v); going on with those that come back on the sending connection, "+
			"or through another replay that has the port", endpoint, err)
	}
}

func (w *wireSender) listen(endpoint netip.AddrPort) error {
	listener, err := w.options.network.listen(endpoint.String())
	w.inbox.listening[endpoint] = err == nil
	if err == nil {
		w.inbox.listeners.Go(func() { mqqb.Serve(w.inbox.closing, listener, w.answer) })
	}
	return err
}

// answer takes acknowledgments over a connection that a receiver opened.
func (w *wireSender) answer(conn net.Conn) {
	config := w.config(w.run.journal.ID)
	config.Refuse = func(client msmq.GUID) bool { return w.owners[ackstore.SourceOwner(client)] != nil }
	session, err := mqqb.Accept(conn, config)
	if err != nil {
		return
	}
	reader := &ackReader{sender: w, from: mqqb.Endpoint(conn.RemoteAddr()).Addr(), manager: session.Peer()}
	defer context.AfterFunc(w.inbox.closing, func() { session.Finish(reader) })()
	if err := session.Run(reader); errors.Is(err, errForeignMessage) || errors.Is(err, errNotKept) {
		w.run.mu.Lock()
		defer w.run.mu.Unlock()
		w.warnOnce("%s: %v", reader.from, err)
	}
}

// warnOnce is called with run.mu held.
func (w *wireSender) warnOnce(format string, args ...any) {
	if !w.inbox.warned[format] {
		w.inbox.warned[format] = true
		w.run.warnf(format, args...)
	}
}

// offer lets a route hear an acknowledgment if its sender is trusted, and reports whether it was. run.mu is held.
func (w *wireSender) offer(rt *route, ack ackstore.Ack) bool {
	if w.trusted.countsFor(rt.host, ack) {
		rt.hearAck(ack.Ack)
		return true
	}
	// Before the host has been dialled, its queue manager cannot be recognised.
	if len(w.trusted.byHost[rt.host]) > 0 {
		w.warnOnce("%s sent acknowledgments for %s, but is not the queue manager that was dialled; they are kept, and count if you add --ack-from %[1]s",
			ack.From, rt.lane.Destination)
	}
	return false
}
