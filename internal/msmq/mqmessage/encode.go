package mqmessage

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Packet returns the packet that carries m as it is: under its own id, times
// and signature. The packet aliases m. It fails on a property that has no wire form.
func Packet(m *dump.Message) (msmq.UserMessage, error) {
	var e encoder
	p := msmq.UserMessage{
		Destination:    e.queue("destination", m.Destination),
		Admin:          e.queue("admin queue", m.AdminQueue),
		Response:       e.queue("response queue", m.ResponseQueue),
		Priority:       m.Priority,
		Recoverable:    m.Recoverable || m.Transactional,
		Transactional:  m.Transactional,
		Transaction:    msmq.Transaction{First: true, Last: true, Sequence: msmq.Sequence{SequenceID: 1, Number: 1}},
		Class:          msmq.Class(m.Class),
		CorrelationID:  e.correlationID(m.CorrelationID),
		BodyType:       m.BodyType,
		ApplicationTag: m.AppSpecific,
		Label:          label(m),
		Extension:      m.Extension,
		Body:           m.Body,
	}
	if m.ID != "" {
		var err error
		p.ID, err = msmq.ParseMessageID(m.ID)
		e.note("id", err)
	}
	if !m.Sent.IsZero() {
		p.SentTime = uint32(min(max(m.Sent.Unix(), 0), msmq.Infinite))
	}
	p.TimeToReachQueue, p.TimeToBeReceived = Lifetimes(m, time.Unix(int64(p.SentTime), 0))
	if m.MSMQ != nil {
		e.properties(&p, m.MSMQ)
	}
	return p, e.err
}

// Lifetimes returns the seconds that m has, counted from a time, to reach its queue and to be
// read. Message.Expires rules; the MSMQ properties can only leave one of the two deadlines later.
func Lifetimes(m *dump.Message, from time.Time) (toReachQueue, toBeReceived uint32) {
	if m.Expires.IsZero() {
		return msmq.Infinite, msmq.Infinite
	}
	left := m.Expires.Unix() - from.Unix()
	if m.MSMQ == nil || m.MSMQ.TimeToReachQueue == nil && m.MSMQ.TimeToBeReceived == nil {
		return finite(left), finite(left)
	}
	reach, receive := seconds(m.MSMQ.TimeToReachQueue), seconds(m.MSMQ.TimeToBeReceived)
	remaining := func(lifetime uint32) uint32 {
		switch lifetime {
		case min(reach, receive):
			return finite(left)
		case msmq.Infinite:
			return lifetime
		}
		return finite(max(left, m.Sent.Unix()+int64(lifetime)-from.Unix()))
	}
	return remaining(reach), remaining(receive)
}

func finite(seconds int64) uint32 { return uint32(min(max(seconds, 0), msmq.Infinite-1)) }

// label prefers the raw form, unless the label was edited since.
func label(m *dump.Message) msmq.Text {
	if m.MSMQ != nil && len(m.MSMQ.RawLabel) > 0 && msmq.Text(m.MSMQ.RawLabel).String() == m.Label {
		return m.MSMQ.RawLabel
	}
	return msmq.AppendText(make(msmq.Text, 0, 2*len(m.Label)), m.Label)
}

// encoder remembers the first property that could not be converted.
type encoder struct{ err error }

func (e *encoder) note(property string, err error) {
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("%s: %w", property, err)
	}
}

func (e *encoder) queue(property, formatName string) msmq.Queue {
	q, err := msmq.ParseQueue(formatName)
	e.note(property, err)
	return q
}

func (e *encoder) queues(property string, formatNames []string) (list []msmq.Queue) {
	for _, name := range formatNames {
		if name != "" {
			list = append(list, e.queue(property, name))
		}
	}
	return list
}

func (e *encoder) guid(property, text string) (g msmq.GUID) {
	if text != "" {
		var err error
		g, err = msmq.ParseGUID(text)
		e.note(property, err)
	}
	return g
}

func (e *encoder) correlationID(text string) (id [20]byte) {
	if text == "" {
		return id
	}
	b, err := hex.DecodeString(text)
	if err != nil || len(b) != len(id) {
		e.note("correlation id", fmt.Errorf("%.80q is not 40 hex digits", text))
	}
	copy(id[:], b)
	return id
}

func (e *encoder) properties(p *msmq.UserMessage, q *dump.MSMQ) {
	p.Acknowledge, p.Journal, p.DeadLetter, p.Trace, p.Hops = q.Acknowledge, q.Journal, q.DeadLetter, q.Trace, q.Hops
	p.QueueManagerAddress = e.guid("destination manager", q.DestinationManager)
	p.ConnectorType = e.guid("connector type", q.ConnectorType)
	p.PrivacyLevel, p.HashAlgorithm, p.EncryptionAlgorithm = q.PrivacyLevel, q.HashAlgorithm, q.EncryptionAlgorithm
	p.Security, p.Trailing = security(q), q.Trailing
	if t := q.Transaction; t != nil {
		p.Transaction = msmq.Transaction{
			ID: t.ID, First: t.First, Last: t.Last, FinalAck: t.FinalAck, Connector: e.guid("connector", t.Connector),
			Sequence: msmq.Sequence{SequenceID: t.SequenceID, Number: t.Number, Previous: t.Previous},
		}
	}
	if q.Trace || q.ReportQueue != "" {
		p.Debug = &msmq.Debug{ReportQueue: e.queue("report queue", q.ReportQueue).GUID}
	}
	if q.SOAPHeader != "" || q.SOAPBody != "" {
		p.SOAP = &msmq.SOAP{Header: msmq.AppendText(nil, q.SOAPHeader), Body: msmq.AppendText(nil, q.SOAPBody)}
	}
	if m := q.MultiQueue; m != nil {
		p.MultiQueue = &msmq.MultiQueue{
			Destinations: e.queues("destination list", m.Destinations),
			Admins:       e.queues("admin queue list", m.AdminQueues),
			Responses:    e.queues("response queue list", m.ResponseQueues),
			Signature:    m.Signature,
		}
	}
}

func security(q *dump.MSMQ) msmq.Security {
	s := msmq.Security{
		SenderID: q.SenderID, SenderIDType: q.SenderIDType, SenderCert: q.SenderCertificate,
		Signature: q.Signature, SignatureType: q.SignatureType, Authenticated: q.Authenticated,
		Encrypted: q.Encrypted, EncryptionKey: q.EncryptionKey, DefaultProvider: q.DefaultProvider,
	}
	if s.SenderIDType == 0 && len(s.SenderID) > 0 {
		s.SenderIDType = 1
	}
	if q.ProviderType != 0 || q.ProviderName != "" {
		s.ProviderInfo = msmq.AppendText(binary.LittleEndian.AppendUint32(nil, q.ProviderType), q.ProviderName+"\x00")
	}
	return s
}
