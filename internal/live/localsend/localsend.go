// Package localsend is replay's transport through this machine's own MSMQ
// service. Arrival is proved by acknowledgments in a private queue of its own.
package localsend

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/replay"
)

// AckQueuePrefix starts the name of each acknowledgment queue.
const AckQueuePrefix = `\private$\mqrescue-acks-`

// maxAcks bounds one call of Acks.
const maxAcks = 4096

// Transport implements [replay.LocalTransport].
type Transport struct {
	Service mqrt.Service
	// AckHost, if set, is the address by which receivers reach this machine.
	// Otherwise they are given its name.
	AckHost string
	// LocalAccount is the result of [RunsUnderLocalAccount].
	LocalAccount bool

	// machine is the name of this computer, or of the cluster role that the service runs in.
	machine string
	// adminName is the acknowledgment queue as it is opened here. Receivers are told a direct name, as only
	// a directory can route the service's own. Those reached over HTTP need one that uses HTTP too.
	adminName, adminAddress, adminOverHTTP string
	admin                                  mqrt.Queue
	destinations                           map[string]mqrt.Queue
	deadLetterPaths                        map[string]string
	ownDestinations                        map[string]bool
	// open is the transaction whose last message is still to come, or nil.
	open mqrt.Transaction
}

// Open makes the acknowledgment queue of a journal, or finds it again with whatever arrived meanwhile.
func (t *Transport) Open(token string) error {
	path := "." + AckQueuePrefix + token
	machine, _ := t.Service.Machine() // Only an administrator may ask the service.
	if t.machine = machine.Name; t.machine == "" {
		var err error
		if t.machine, err = os.Hostname(); err != nil {
			return err
		}
	}
	reachable, err := address.Parse(cmp.Or(t.AckHost, t.machine) + path[1:])
	if err == nil {
		t.adminAddress, err = reachable.FormatName()
	}
	if err != nil {
		return fmt.Errorf("name the queue for acknowledgments: %w", err)
	}
	host := strings.TrimSuffix(net.JoinHostPort(reachable.Host, ""), ":") // IPv6 needs its brackets.
	t.adminOverHTTP = "DIRECT=HTTP://" + host + "/msmq" + strings.ReplaceAll(path[1:], `\`, "/")

	name, err := t.Service.Create(path, "mqrescue: acknowledgments of a replay", false)
	if errors.Is(err, mqrt.ErrQueueExists) {
		name, err = t.existing(path), nil
	}
	if err != nil {
		return fmt.Errorf("make the queue for acknowledgments: %w", err)
	}
	t.adminName, t.destinations, t.deadLetterPaths = name, map[string]mqrt.Queue{}, map[string]string{}
	t.admin, err = t.Service.Open(name, mqrt.Mode{Access: mqrt.Receive})
	return err
}

// existing falls back on a direct name, so that a failed look-up does not strand the acknowledgments in the queue.
func (t *Transport) existing(path string) string {
	if name, err := t.Service.FormatName(path); err == nil {
		return name
	}
	return "DIRECT=OS:" + t.machine + path[1:]
}

// Send hands one message to the service, and returns the id that the service gave it.
func (t *Transport) Send(destination string, m *dump.Message) (string, error) {
	native, err := t.native(destination, m)
	if err == nil && t.destinations[destination] == nil {
		t.destinations[destination], err = t.Service.Open(destination, mqrt.Mode{Access: mqrt.Send})
	}
	if err != nil {
		t.abort()
		return "", notQueuedError{err}
	}
	if m.MSMQ != nil && m.MSMQ.Transaction != nil {
		return t.sendPart(t.destinations[destination], native, m.MSMQ.Transaction)
	}
	id, err := t.destinations[destination].Send(native, m.Transactional)
	if mqrt.NotQueued(err) {
		return "", notQueuedError{err}
	} else if err != nil {
		return "", err
	}
	return msmq.MessageIDFrom(id).String(), nil
}

// sendPart sends one message of a transaction of several. Until the commit, any failure certainly queues none of them.
func (t *Transport) sendPart(queue mqrt.Queue, m *mqrt.Message, part *dump.MSMQTransaction) (string, error) {
	if part.First {
		begun, err := queue.Begin()
		if err != nil {
			return "", notQueuedError{err}
		}
		t.open = begun
	}
	id, err := t.open.Send(m)
	if err != nil {
		t.abort()
		return "", notQueuedError{err}
	}
	if part.Last {
		err, t.open = t.open.Commit(), nil
	}
	return msmq.MessageIDFrom(id).String(), err
}

func (t *Transport) abort() {
	if t.open != nil {
		t.open.Abort()
		t.open = nil
	}
}

// notQueuedError is a [replay.ErrNotQueued] that reads as its cause alone.
type notQueuedError struct{ error }

func (e notQueuedError) Unwrap() []error { return []error{e.error, replay.ErrNotQueued} }

func (t *Transport) native(destination string, m *dump.Message) (*mqrt.Message, error) {
	n := &mqrt.Message{
		Label: m.Label, Body: m.Body, Extension: m.Extension, BodyType: m.BodyType,
		AppSpecific: m.AppSpecific, Priority: m.Priority, RespQueue: m.ResponseQueue,
	}
	n.TimeToReachQueue, n.TimeToBeReceived = mqmessage.Lifetimes(m, m.Sent)
	if m.Recoverable || m.Transactional {
		n.Delivery = mqrt.DeliveryRecoverable
	}
	if m.CorrelationID != "" {
		id, err := hex.DecodeString(m.CorrelationID)
		if err != nil || len(id) != len(n.CorrelationID) {
			return nil, errors.New("its correlation id is not the 40 hex digits that MSMQ needs")
		}
		n.CorrelationID = mqrt.ID(id)
	}
	if m.MSMQ == nil {
		return n, nil
	}
	if n.Acknowledge = m.MSMQ.Acknowledge; n.Acknowledge != 0 {
		n.AdminQueue = t.adminAddress
		if strings.HasPrefix(strings.ToUpper(destination), "DIRECT=HTTP") {
			n.AdminQueue = t.adminOverHTTP
		}
	}
	if m.MSMQ.SenderIDType == mqrt.SenderSID || len(m.MSMQ.SenderID) > 0 {
		n.SenderIDType = mqrt.SenderSID // The service fills in this user's; it takes no other.
	}
	if m.MSMQ.Authenticated {
		n.AuthLevel = mqrt.AuthAlways // The service chooses the hash: HTTP allows other ones than its own protocol.
	}
	if m.MSMQ.DeadLetter {
		n.Journal, n.DeadLetterQueue = mqrt.JournalDeadLetter, t.ownQueuePath(m.MSMQ.DeadLetterQueue)
	}
	return n, nil
}

// ownQueuePath returns the path of a dead-letter queue that exists on this machine, and "" for any other.
func (t *Transport) ownQueuePath(queue string) string {
	path, known := t.deadLetterPaths[queue]
	if known || queue == "" {
		return path
	}
	a, err := address.Parse(queue)
	computer, _, _ := strings.Cut(a.Host, ".")
	if err == nil && a.HasQueue() && (a.Host == "." || strings.EqualFold(computer, "localhost") || strings.EqualFold(computer, t.machine)) {
		if _, err := t.Service.FormatName(`.\` + a.Queue()); err == nil {
			path = `.\` + a.Queue()
		}
	}
	t.deadLetterPaths[queue] = path
	return path
}

// Acks peeks, so that an acknowledgment stays in its queue until the journal has it.
func (t *Transport) Acks() ([]replay.Ack, error) {
	var acks []replay.Ack
	id, err := t.admin.First()
	for err == nil && len(acks) < maxAcks {
		var m *mqrt.Message
		if m, err = t.admin.Peek(id); err != nil {
			break
		}
		if class := msmq.Class(m.Class); class.Arrived() || class.Negative() {
			acks = append(acks, replay.Ack{
				ID: msmq.MessageIDFrom(m.CorrelationID).String(), Class: m.Class, Handle: id,
				Rehearsal: mqqb.IsRehearsal(msmq.MessageIDFrom(m.ID).Source),
			})
		}
		id, err = t.admin.Next(id)
	}
	if err != nil && !mqrt.IsGone(err) {
		return nil, fmt.Errorf("read acknowledgments from %s: %w", t.adminName, err)
	}
	return acks, nil
}

// Forget removes acknowledgments that are safely in the journal.
func (t *Transport) Forget(acks []replay.Ack) error {
	for _, ack := range acks {
		if err := t.admin.Remove(ack.Handle); err != nil && !mqrt.IsGone(err) {
			return fmt.Errorf("remove an acknowledgment from %s: %w", t.adminName, err)
		}
	}
	return nil
}

// Close deletes the acknowledgment queue only when nothing is in doubt, as late ones settle doubts on the next run.
func (t *Transport) Close(settled bool) error {
	t.abort()
	for _, queue := range t.destinations {
		if queue != nil {
			_ = queue.Close() // What was sent is with the service already.
		}
	}
	t.destinations = nil
	if t.admin == nil {
		return nil
	}
	_ = t.admin.Close()
	t.admin = nil
	if !settled {
		return nil
	}
	return t.Service.Delete(t.adminName)
}

// AckQueue returns the format name of the acknowledgment queue, once Open has made it.
func (t *Transport) AckQueue() string { return t.adminName }
