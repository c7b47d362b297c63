package live

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// converter turns the messages of one queue into the archive's form.
type converter struct {
	target        Target
	queue         mqrt.Queue
	transactional bool
	// countsDown is nil until a message has shown how the service reports timers.
	countsDown *bool
}

func (c *converter) message(n *mqrt.Message) dump.Message {
	m := dump.Message{
		ID:            idText(n.ID),
		Label:         n.Label,
		Destination:   cmp.Or(n.DestQueue, n.DestFormatName),
		ResponseQueue: cmp.Or(n.RespQueue, n.RespFormatName),
		AdminQueue:    n.AdminQueue,
		Priority:      n.Priority,
		Recoverable:   n.Delivery == mqrt.DeliveryRecoverable,
		Transactional: c.transactional || n.XactID != mqrt.ID{} || n.FirstInXact != 0 || n.LastInXact != 0,
		AppSpecific:   n.AppSpecific,
		BodyType:      n.BodyType,
		Class:         n.Class,
		Extension:     n.Extension,
		Body:          n.Body,
		MSMQ:          details(n),
		Origin: dump.Origin{
			Machine: c.target.Machine, Queue: c.target.Name, Outgoing: c.target.Outgoing,
			LookupID: n.LookupID, BodySHA256: bodyHash(n.Body),
		},
	}
	if m.Destination == "" && !strings.Contains(c.target.Name, ";") {
		m.Destination = c.target.Name
	}
	if n.RawLabel != nil {
		m.Label, m.MSMQ.RawLabel = msmq.Text(n.RawLabel).String(), n.RawLabel
	}
	if n.CorrelationID != (mqrt.ID{}) {
		m.CorrelationID = hex.EncodeToString(n.CorrelationID[:])
	}
	if n.SentTime != 0 {
		m.Sent = time.Unix(int64(n.SentTime), 0).UTC()
	}
	if m.Transactional {
		m.MSMQ.Transaction = &dump.MSMQTransaction{
			ID: msmq.MessageIDFrom(n.XactID).Number, First: n.FirstInXact != 0, Last: n.LastInXact != 0, StatusQueue: n.XactStatusQueue,
		}
	}
	c.setDeadlines(&m, n)
	return m
}

func idText(id mqrt.ID) string {
	if id == (mqrt.ID{}) {
		return ""
	}
	return msmq.MessageIDFrom(id).String()
}

func bodyHash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

func details(n *mqrt.Message) *dump.MSMQ {
	d := &dump.MSMQ{
		Acknowledge:     n.Acknowledge,
		Journal:         n.Journal&mqrt.JournalSent != 0,
		DeadLetter:      n.Journal&mqrt.JournalDeadLetter != 0,
		DeadLetterQueue: n.DeadLetterQueue,
		Trace:           n.Trace != 0,

		SenderID: n.SenderID, SenderIDType: uint8(n.SenderIDType), SenderCertificate: n.SenderCert,
		Signature: n.Signature, SignatureType: n.Authenticated, Authenticated: n.Authenticated != 0,
		HashAlgorithm: n.HashAlg, ProviderType: n.ProvType, ProviderName: n.ProvName,
		// The service decrypts a message on arrival. A key means that the body may still be ciphertext.
		Encrypted:    n.PrivLevel != 0 && len(n.DestSymmKey) > 0,
		PrivacyLevel: n.PrivLevel, EncryptionAlgorithm: n.EncryptionAlg, EncryptionKey: n.DestSymmKey,

		SOAPEnvelope: n.SOAPEnvelope, CompoundMessage: n.CompoundMessage,
		Arrived: n.ArrivedTime, Version: n.Version, AbortCount: n.AbortCount, MoveCount: n.MoveCount,
	}
	if connector := msmq.GUID(n.Connector); !connector.IsZero() {
		d.ConnectorType = connector.String()
	}
	if destinations, responses := list(n.DestFormatName, n.DestQueue), list(n.RespFormatName, n.RespQueue); destinations != nil || responses != nil {
		d.MultiQueue = &dump.MSMQMultiQueue{Destinations: destinations, ResponseQueues: responses}
	}
	return d
}

// list splits a multiple-element format name, unless it only repeats the single one.
func list(multiple, single string) []string {
	if multiple == "" || multiple == single || single == "" && !strings.Contains(multiple, ",") {
		return nil
	}
	return strings.Split(multiple, ",")
}

// setDeadlines turns the service's timers into lifetimes counted from sending.
//
// A lapsed timer reads zero, so the lifetime of a message that expired is lost.
// It gets its age instead: that keeps it expired, and gives a renewed copy at least the original's time.
func (c *converter) setDeadlines(m *dump.Message, n *mqrt.Message) {
	now := time.Now()
	sent := cmp.Or(m.Sent, now.Truncate(time.Second).UTC())
	dead := n.Class&mqrt.ClassNegative != 0
	// The time to reach the queue no longer runs for a message that reached it.
	underway := c.target.Outgoing || dead
	running := n.TimeToBeReceived
	if underway {
		running = min(running, n.TimeToReachQueue)
	}

	var elapsed int64
	if age := now.Unix() - sent.Unix(); age > 0 && mqrt.Finite(running) {
		// A live message that was older than its lifetime would be gone, so such a timer is the time left.
		if running == 0 || !dead && int64(running) < age || age > 2 && c.timersCountDown(n) {
			elapsed = age
		}
	}
	lifetime := func(timer uint32) *uint32 {
		if !mqrt.Finite(timer) {
			return nil
		}
		return new(mqrt.Timer(time.Duration(int64(timer)+elapsed) * time.Second))
	}
	if seconds := lifetime(running); seconds != nil {
		m.Expires = sent.Add(time.Duration(*seconds) * time.Second)
	}
	m.MSMQ.TimeToBeReceived = lifetime(n.TimeToBeReceived)
	// Expires stands for the earlier of the two timers, so an earlier one that no longer runs is left out.
	if !mqrt.Finite(running) || n.TimeToReachQueue >= running {
		m.MSMQ.TimeToReachQueue = lifetime(n.TimeToReachQueue)
	}
}

// timersCountDown reports whether the service gives a timer as the time left, as
// Microsoft documents for a received message. Nothing is documented for outgoing
// queues and dead letters, so it reads one message again a second later.
// If that message has gone, it answers yes, which errs toward a longer life.
func (c *converter) timersCountDown(n *mqrt.Message) bool {
	if c.countsDown == nil {
		time.Sleep(1100 * time.Millisecond)
		later, err := c.queue.Peek(n.LookupID)
		c.countsDown = new(err != nil || later.TimeToReachQueue != n.TimeToReachQueue || later.TimeToBeReceived != n.TimeToBeReceived)
	}
	return *c.countsDown
}
