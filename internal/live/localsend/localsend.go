// Package localsend is replay's transport through this machine's own MSMQ
// service. Arrival is proved by acknowledgments in a private queue of its own.
package localsend

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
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
	// Otherwise they are given the name that the service has for its queue.
	AckHost string

	// adminName is the acknowledgment queue as it is opened here, and adminAddress as receivers are told it.
	adminName, adminAddress string
	admin                   mqrt.Queue
	destinations            map[string]mqrt.Queue
}

// Open makes the acknowledgment queue of a journal, or finds it again with whatever arrived meanwhile.
func (t *Transport) Open(token string) error {
	path := "." + AckQueuePrefix + token
	name, err := t.Service.Create(path, "mqrescue: acknowledgments of a replay", false)
	if errors.Is(err, mqrt.ErrQueueExists) {
		name, err = t.existing(path)
	}
	if err != nil {
		return fmt.Errorf("make the queue for acknowledgments: %w", err)
	}
	t.adminName, t.adminAddress, t.destinations = name, name, map[string]mqrt.Queue{}
	if t.AckHost != "" {
		if t.adminAddress, err = directName(t.AckHost + path[1:]); err != nil {
			return err
		}
	}
	t.admin, err = t.Service.Open(name, mqrt.Mode{Access: mqrt.Receive})
	return err
}

// existing falls back on a direct name, so that a failed look-up does not strand the acknowledgments in the queue.
func (t *Transport) existing(path string) (string, error) {
	name, err := t.Service.FormatName(path)
	if err == nil {
		return name, nil
	}
	if machine, _ := t.Service.Machine(); machine.Name != "" {
		return "DIRECT=OS:" + machine.Name + path[1:], nil
	}
	return "", err
}

func directName(path string) (string, error) {
	a, err := address.Parse(path)
	if err != nil {
		return "", err
	}
	return a.FormatName()
}

// Send hands one message to the service, and returns the id that the service gave it.
func (t *Transport) Send(destination string, m *dump.Message) (string, error) {
	native, err := t.native(m)
	if err == nil && t.destinations[destination] == nil {
		t.destinations[destination], err = t.Service.Open(destination, mqrt.Mode{Access: mqrt.Send})
	}
	if err != nil {
		return "", notQueuedError{err}
	}
	id, err := t.destinations[destination].Send(native, m.Transactional)
	if mqrt.NotQueued(err) {
		return "", notQueuedError{err}
	} else if err != nil {
		return "", err
	}
	return msmq.MessageIDFrom(id).String(), nil
}

// notQueuedError is a [replay.ErrNotQueued] that reads as its cause alone.
type notQueuedError struct{ error }

func (e notQueuedError) Unwrap() []error { return []error{e.error, replay.ErrNotQueued} }

func (t *Transport) native(m *dump.Message) (*mqrt.Message, error) {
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
	}
	if len(m.MSMQ.SenderID) > 0 {
		n.SenderIDType = mqrt.SenderSID // The service fills in this user's; it takes no other.
	}
	return n, nil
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
			acks = append(acks, replay.Ack{ID: msmq.MessageIDFrom(m.CorrelationID).String(), Class: m.Class, Handle: id})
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
	if t.admin = nil; !settled {
		return nil
	}
	return t.Service.Delete(t.adminName)
}

// AckQueue returns the format name of the acknowledgment queue, once Open has made it.
func (t *Transport) AckQueue() string { return t.adminName }
