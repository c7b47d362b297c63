package selfcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// absenceWait bounds the wait for a message whose absence is an answer too.
const absenceWait = 10 * time.Second

// questions settles by experiment what Microsoft's documents leave open.
// A question fails only if the answer is one that replay cannot work with.
func (t *test) questions(ctx context.Context) {
	acknowledged := t.ask(ctx, true, "Is a message for a direct name acknowledged on arrival?", t.reachQueueAck)
	t.ask(ctx, acknowledged, "On which connection does that acknowledgment come?", t.ackConnection)
	t.ask(ctx, true, "Does a message sent through the service get a SID?", t.localSID)
	t.ask(ctx, true, "Which security flags deliver a bare SID?", t.sidFlags)
	t.ask(ctx, true, "How is a timer reported?", t.timers)
	t.ask(ctx, true, "Does a rejected message advance a transactional sequence?", t.rejection)
}

// ackRoute is the way by which an acknowledgment came.
type ackRoute int

const (
	notCome ackRoute = iota
	sameConnection
	newConnection
	// intoQueue means that the service put it in its own queue of the name that was given.
	intoQueue
)

// arrival is what became of a request for an acknowledgment.
type arrival struct {
	route ackRoute
	class msmq.Class
	after time.Duration
	// dialled means that the service made an outgoing queue for the acknowledgment.
	dialled bool
}

// requestAck sends a message from an address, and asks for word of its arrival at that same address.
func (t *test) requestAck(ctx context.Context, role string, from netip.Addr) (a arrival, err error) {
	path, err := t.create(role, false)
	if err != nil {
		return a, err
	}
	adminPath, err := t.create(role+"-acks", false)
	if err != nil {
		return a, err
	}
	p, err := t.dial(ctx, from)
	if err != nil {
		return a, err
	}
	defer p.close()
	var calls ackSink
	if from != serviceIP {
		var stop func()
		calls, stop = t.listenForCalls(ctx, from, p.config)
		defer stop()
	}

	m, start := p.message(path, role), time.Now()
	m.Acknowledge, m.Admin = msmq.AckArrival|msmq.NackArrival, directQueue(from, adminPath)
	if err := p.send(m, nil); err != nil {
		return a, err
	}
	_, err = poll(ctx, t.Timeout, func() (bool, error) {
		select {
		case ack := <-p.acks:
			a.route, a.class = sameConnection, ack.Class
		case ack := <-calls:
			a.route, a.class = newConnection, ack.Class
		default:
			acks, err := t.peek(adminPath)
			if len(acks) == 0 {
				return false, err
			}
			a.route, a.class = intoQueue, msmq.Class(acks[0].Class)
		}
		return true, nil
	})
	a.after = time.Since(start).Round(100 * time.Millisecond)
	if status, statusErr := t.service.Status(m.Admin.String()); statusErr == nil && status.Outgoing {
		// An acknowledgment never expires, so it would wait there for good.
		a.dialled, err = true, errors.Join(err, t.takeBack(m.Admin.String()))
	}
	return a, err
}

func (t *test) reachQueueAck(ctx context.Context) (string, error) {
	switch a, err := t.requestAck(ctx, "ack", serviceIP); {
	case err != nil:
		return "", err
	case a.route == notCome:
		return "", fmt.Errorf("no acknowledgment came within %s, so replay could confirm nothing", t.Timeout)
	case !a.class.Arrived():
		return "", fmt.Errorf("the message was refused: %s", a.class)
	default:
		return fmt.Sprintf("yes, with class %d after %s", a.class, a.after), nil
	}
}

func (t *test) ackConnection(ctx context.Context) (string, error) {
	switch a, err := t.requestAck(ctx, "route", otherIP); {
	case err != nil:
		return "", openError{fmt.Errorf("no message could be sent from %s: %w", otherIP, err)}
	case a.route == sameConnection:
		return fmt.Sprintf("on the one that the sender opened, after %s", a.after), nil
	case a.route == newConnection || a.route == intoQueue && a.dialled:
		return fmt.Sprintf("on a new one to the sender's port, after %s", a.after), nil
	case a.dialled:
		return fmt.Sprintf("not on the one that the sender opened: after %s it still waited in an outgoing queue", a.after), nil
	case a.route == intoQueue:
		return "", openError{fmt.Errorf("the service takes %s for itself, and used no connection; only a replay from a second machine can tell", otherIP)}
	}
	return "", openError{fmt.Errorf("none came for a sender at %s within %s", otherIP, t.Timeout)}
}

// localSID tells whether copies on the local transport suit a WCF service with default security.
func (t *test) localSID(ctx context.Context) (string, error) {
	m := mqrt.NewMessage()
	m.SenderIDType = mqrt.SenderSID
	_, got, err := t.roundTrip(ctx, "sid", false, m)
	if err != nil {
		return "", err
	}
	if t.sid = got.SenderID; len(t.sid) == 0 {
		return "no, not for this account; a WCF service with default security would stop at such a copy", nil
	}
	return "yes", nil
}

// sidFlags tries the flags of Windows' example frame, which replay sends, and those that MS-MQMQ 2.2.20.6 seems to ask for.
func (t *test) sidFlags(ctx context.Context) (string, error) {
	const example, specified = 0x0001, 0x0081
	first, err := t.sendSID(ctx, example)
	if err != nil {
		return "", err
	}
	second, err := t.sendSID(ctx, specified)
	answer := fmt.Sprintf("0x%04X, which replay sends: %s; 0x%04X: %s", example, first, specified, second)
	if err == nil && first != sidKept {
		err = errors.New(answer)
	}
	return answer, err
}

const sidKept = "the SID arrived"

func (t *test) sendSID(ctx context.Context, flags byte) (string, error) {
	// The SID follows a SecurityHeader of 16 bytes, which starts with the flags.
	const headerSize = 16
	sid := t.sid
	if len(sid) == 0 {
		sid = []byte{1, 2, 0, 0, 0, 0, 0, 5, 32, 0, 0, 0, 0x21, 2, 0, 0} // S-1-5-32-545, the Users group.
	}
	path, err := t.create(fmt.Sprintf("sid-%02x", flags), false)
	if err != nil {
		return "", err
	}
	p, err := t.dial(ctx, serviceIP)
	if err != nil {
		return "", err
	}
	defer p.close()
	m := p.message(path, "SID")
	m.Security = msmq.Security{SenderIDType: mqrt.SenderSID, SenderID: sid}
	if err := p.send(m, func(packet []byte) { packet[bytes.Index(packet, sid)-headerSize] = flags }); err != nil {
		return "", err
	}
	switch got, err := t.awaitLabel(ctx, path, "SID", min(t.Timeout, absenceWait)); {
	case err != nil:
		return "", err
	case got == nil:
		return "the message did not arrive", nil
	case !bytes.Equal(got.SenderID, sid):
		return "the message arrived without that SID", nil
	}
	return sidKept, nil
}

// timers makes its dead letter by deleting the queue that holds the message, so that time is left on it.
func (t *test) timers(ctx context.Context) (string, error) {
	deadPath, err := t.create("dead", true)
	if err != nil {
		return "", err
	}
	m := mqrt.NewMessage()
	m.Label, m.TimeToBeReceived, m.Journal, m.DeadLetterQueue = "timer", timerSeconds, mqrt.JournalDeadLetter, deadPath
	path, first, err := t.roundTrip(ctx, "timer", true, m)
	if err != nil {
		return "", err
	}
	waiting, err := watchTimer(first, func() ([]*mqrt.Message, error) { return t.peek(path) })
	if err != nil {
		return "", err
	}
	if err := t.service.Delete(t.created[path]); err != nil {
		return "", err
	}
	delete(t.created, path)
	if first, err = t.awaitLabel(ctx, deadPath, m.Label, t.Timeout); err != nil {
		return "", err
	} else if first == nil {
		return "", openError{fmt.Errorf("in a queue, %s; no dead letter came to compare it with", waiting)}
	}
	dead, err := watchTimer(first, func() ([]*mqrt.Message, error) { return t.peek(deadPath) })
	return fmt.Sprintf("in a queue, %s; on a dead letter, %s", waiting, dead), err
}

// timerSeconds is the life of a message whose timer is watched.
const timerSeconds = 3600

// watchTimer reads a message again after more than a second, and says how its time to be received behaves.
func watchTimer(first *mqrt.Message, peek func() ([]*mqrt.Message, error)) (string, error) {
	time.Sleep(1100 * time.Millisecond)
	later, err := peek()
	switch {
	case err != nil || len(later) == 0:
		return "", errors.Join(errors.New("the message could not be read a second time"), err)
	case later[0].TimeToBeReceived < first.TimeToBeReceived:
		return "as the time left", nil
	case later[0].TimeToBeReceived == timerSeconds:
		return "as it was sent", nil
	}
	return fmt.Sprintf("stopped at %d of %d seconds", later[0].TimeToBeReceived, timerSeconds), nil
}

// rejection sends three messages in one sequence, and gives the second a signature that cannot verify (MS-MQQB 3.1.5.8.3).
func (t *test) rejection(ctx context.Context) (string, error) {
	path, err := t.create("sequence", true)
	if err != nil {
		return "", err
	}
	p, err := t.dial(ctx, serviceIP)
	if err != nil {
		return "", err
	}
	defer p.close()
	sequenceID := uint64(time.Now().Unix())<<32 | 1
	for _, label := range []string{"before", "rejected", "after"} {
		m := p.message(path, label)
		sequence := msmq.Sequence{SequenceID: sequenceID, Number: m.ID.Number, Previous: m.ID.Number - 1}
		m.Transactional, m.Transaction = true, msmq.Transaction{ID: m.ID.Number, First: true, Last: true, Sequence: sequence}
		if label == "rejected" {
			m.HashAlgorithm, m.Security = mqrt.HashSHA256, msmq.Security{DefaultProvider: true, Signature: make([]byte, 128), SenderCert: make([]byte, 128)}
		}
		if err := p.send(m, nil); err != nil {
			return "", err
		}
	}
	if before, err := t.awaitLabel(ctx, path, "before", t.Timeout); err != nil || before == nil {
		return "", errors.Join(errors.New("the first message of the sequence did not arrive"), err)
	}
	after, err := t.awaitLabel(ctx, path, "after", min(t.Timeout, absenceWait))
	if err != nil {
		return "", err
	}
	switch arrived, err := t.peek(path); {
	case err != nil:
		return "", err
	case slices.ContainsFunc(arrived, func(m *mqrt.Message) bool { return m.Label == "rejected" }):
		return "", openError{errors.New("the service took a message with a false signature, so nothing was rejected")}
	case after == nil && p.hungUp():
		return "", openError{errors.New("the service closed the connection at a false signature, and did not merely reject the message")}
	case after == nil:
		return "no: the message after one with a false signature was dropped", nil
	}
	return "yes: the message after one with a false signature arrived", nil
}
