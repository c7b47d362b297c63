package replay

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// adminQueuePath names no real queue: replay reads what is sent there off the wire.
const adminQueuePath = `\private$\mqrescue_acks`

var errForeignMessage = errors.New("it has a message of its own for this machine, which replay has left unacknowledged")

func adminQueue(local netip.Addr) msmq.Queue {
	return msmq.Queue{Kind: msmq.DirectQueue, Direct: msmq.AppendText(nil, "TCP:"+local.WithZone("").String()+adminQueuePath)}
}

// listen starts taking connections from receivers, once for each address. It is
// called with mu held, and only after a dial, so that replay cannot reach itself in place of a receiver.
func (w *wire) listen(source netip.Addr) {
	endpoint := w.ackListen
	if !endpoint.IsValid() {
		endpoint = netip.AddrPortFrom(source, msmq.Port)
	}
	if w.listening[endpoint.Addr()] {
		return
	}
	w.listening[endpoint.Addr()] = true
	listener, err := w.network.listen(endpoint.String())
	if err != nil {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		}
		w.warnf("cannot listen for acknowledgments on %s (%v); going on with those that come back on the sending connection", endpoint, err)
		return
	}
	w.listeners.Go(func() { mqqb.Serve(w.closing, listener, w.answer) })
}

// answer takes acknowledgments over a connection that a receiver opened.
func (w *wire) answer(conn net.Conn) {
	from := mqqb.Endpoint(conn.RemoteAddr()).Addr()
	if !w.hasReached(from) {
		return
	}
	config := w.config(w.journal.GUID)
	config.Refuse = func(client msmq.GUID) bool { return w.byGUID[client] != nil }
	session, err := mqqb.Accept(conn, config)
	if err != nil {
		return
	}
	handler := &ackReader{wire: w, from: from}
	defer context.AfterFunc(w.closing, func() { session.Finish(handler) })()
	if err := session.Run(handler); errors.Is(err, errForeignMessage) {
		w.warnOfStranger("%s: %v", from, err)
	}
}

func (w *wire) hasReached(peer netip.Addr) bool {
	w.mu.Lock()
	for _, l := range w.byGUID {
		if slices.Contains(l.peers, peer) {
			w.mu.Unlock()
			return true
		}
	}
	w.mu.Unlock()
	w.warnOfStranger("%s connected to deliver acknowledgments or messages, but is not a receiver that was dialled; it was turned away", peer)
	return false
}

func (w *wire) warnOfStranger(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.warnedOfStrangers {
		w.warnedOfStrangers = true
		w.warnf(format, args...)
	}
}

// ackReader is the mqqb.Handler of a connection, whoever opened it.
type ackReader struct {
	*wire
	from netip.Addr
	// link is set on a sending connection.
	link *link
}

// Commit puts an acknowledgment in the journal before the receiver may forget it.
func (a *ackReader) Commit() error { return a.commit() }

func (a *ackReader) Message(m *msmq.UserMessage) error {
	ack := m.Ack()
	l := a.byGUID[ack.Of.Source]
	switch {
	case ack.Kind == msmq.OrderAck:
		l = a.bySequence[ack.SequenceID]
	case l == nil && ack.Kind != msmq.FinalAck && !strings.HasSuffix(strings.ToLower(m.Destination.String()), adminQueuePath):
		// Acknowledging somebody else's message would destroy it.
		return errForeignMessage
	}
	if l == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !l.trusts(a.from) {
		return nil
	}
	a.journal.Tick()
	if ack.Kind == msmq.OrderAck {
		l.hearOrder(ack.Number)
	} else if position, ok := l.find(ack.Of.Number); ok {
		l.hear(position, ack.Class)
	}
	return nil
}

// trusts also takes the word of the host that a link names before the link has had its turn to dial.
func (l *link) trusts(peer netip.Addr) bool {
	named, _ := address.ParseIP(l.host)
	return peer == named || slices.Contains(l.peers, peer)
}

// hearOrder takes an OrderAck, which also covers messages that were rejected or had expired.
func (l *link) hearOrder(number uint32) {
	if int64(number) > int64(len(l.transactional)) {
		return
	}
	for ; l.ordered < number; l.ordered++ {
		if position, ok := l.find(journal.TransactionalBase + l.ordered + 1); ok {
			l.settle(position, journal.Accepted, journal.Reason{})
		}
	}
	l.signal()
}

func (a *ackReader) Acknowledged(ids []uint32) {
	l := a.link
	if l == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	defer l.signal()
	for _, id := range ids {
		position, ok := l.find(id)
		if e := a.journal.Entry(position); !ok || e.State() != journal.InDoubt {
			continue
		} else if !e.Stored() {
			a.journal.Store(position)
			l.learn()
		}
		if a.ConfirmBySession {
			l.settle(position, journal.Accepted, journal.Reason{})
		}
	}
}
