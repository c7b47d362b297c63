package replay

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
)

// adminQueuePath names no real queue: replay reads what is sent there off the wire.
const adminQueuePath = `\private$\mqrescue_acks`

var (
	errForeignMessage = errors.New("it has a message of its own for this machine, which replay has left unacknowledged")
	errNotKept        = errors.New("acknowledgments were left with the receiver")
)

func adminQueue(local netip.Addr) msmq.Queue {
	return msmq.Queue{Kind: msmq.DirectQueue, Direct: msmq.AppendText(nil, "TCP:"+local.WithZone("").String()+adminQueuePath)}
}

// ackReader is the mqqb.Handler of a connection, whoever opened it. Each acknowledgment
// goes into the journal, or else into the store for the run that can use it.
type ackReader struct {
	sender  *wireSender
	from    netip.Addr
	manager msmq.GUID
	// sending is the route that opened the connection, or nil.
	sending *route

	// mu guards unkept and failure, and is held while they are written out.
	mu      sync.Mutex
	unkept  []ackstore.Ack
	failure error
}

func (a *ackReader) Message(m *msmq.UserMessage) error {
	ack := ackstore.Ack{Ack: m.Ack(), From: a.from, Manager: a.manager}
	rt := a.sender.owners[ack.Owner()]
	if ack.Kind == msmq.NotAck ||
		ack.Kind == msmq.AdminAck && rt == nil && !strings.HasSuffix(strings.ToLower(m.Destination.String()), adminQueuePath) {
		// Acknowledging an application's message would destroy it.
		return errForeignMessage
	}
	a.sender.run.mu.Lock()
	heard := rt != nil && a.sender.offer(rt, ack)
	a.sender.run.mu.Unlock()
	if !heard {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.unkept = append(a.unkept, ack)
	}
	return nil
}

// Commit puts every acknowledgment on disk before the receiver may forget it.
func (a *ackReader) Commit() error {
	if err := a.sender.run.commit(); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unkept) > 0 && a.failure == nil {
		if err := a.sender.keep(a.unkept); err != nil {
			a.failure = fmt.Errorf("%w: %w", errNotKept, err)
		}
	}
	a.unkept = nil
	return a.failure
}

func (a *ackReader) Acknowledged(ids []uint32) {
	rt := a.sending
	if rt == nil {
		return
	}
	rt.run.mu.Lock()
	defer rt.run.mu.Unlock()
	defer rt.signal()
	j := rt.run.journal
	for _, id := range ids {
		position, ok := rt.find(id)
		if !ok || j.Entry(position).State() != ledger.InDoubt {
			continue
		}
		if !j.Entry(position).Stored() {
			j.Store(position)
			rt.learn()
		}
		if rt.options.ConfirmBySession {
			rt.settle(position, ledger.Accepted, ledger.Reason{})
		}
	}
}
