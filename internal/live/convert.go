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

func (c *converter) setDeadlines(m *dump.Message, n *mqrt.Message) {
	now := time.Now()
	base := cmp.Or(m.Sent, now.Truncate(time.Second).UTC())
	dead := n.Class&mqrt.ClassNegative != 0
	set := func(timer uint32, running bool) *uint32 {
		if !mqrt.Finite(timer) {
			return nil
		}
		// A message whose running timer had lapsed would be gone, so such a value is the time left.
		if age := now.Unix() - base.Unix(); age > 2 && running && (!dead && int64(timer) < age || c.timersCountDown(n)) {
			timer = mqrt.Timer(time.Duration(int64(timer)+age) * time.Second)
		}
		if deadline := base.Add(time.Duration(timer) * time.Second); running && (m.Expires.IsZero() || deadline.Before(m.Expires)) {
			m.Expires = deadline
		}
		return &timer
	}
	// The time to reach the queue has no meaning for a message that reached it.
	// Beside a later deadline it is left out, as Expires stands for the earlier of the two.
	if underway := c.target.Outgoing || dead; underway || !mqrt.Finite(n.TimeToBeReceived) || n.TimeToReachQueue >= n.TimeToBeReceived {
		m.MSMQ.TimeToReachQueue = set(n.TimeToReachQueue, underway)
	}
	m.MSMQ.TimeToBeReceived = set(n.TimeToBeReceived, true)
}

// timersCountDown settles by experiment whether a timer is reported as the time
// left or as the time from sending, as Microsoft's pages can be read either way.
// It reads one message again a second later. In doubt, it errs toward a longer life.
func (c *converter) timersCountDown(n *mqrt.Message) bool {
	if c.countsDown != nil {
		return *c.countsDown
	}
	if n.Class&mqrt.ClassNegative != 0 {
		return false // A dead letter's timers have stopped.
	}
	time.Sleep(1100 * time.Millisecond)
	later, err := c.queue.Peek(n.LookupID)
	c.countsDown = new(err != nil || later.TimeToReachQueue != n.TimeToReachQueue || later.TimeToBeReceived != n.TimeToBeReceived)
	return *c.countsDown
}
