// Package mqmessage converts between MSMQ packets and the message model.
package mqmessage

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Decoder turns packets into messages. Messages share the names
// and MSMQ properties that they have in common. The zero value is ready.
type Decoder struct {
	names     map[string]string
	nameBytes int
	scratch   dump.MSMQ
	last      *dump.MSMQ
}

// maxNameBytes bounds the direct names that a Decoder remembers.
const maxNameBytes = 64 << 10

func (d *Decoder) nameOf(q msmq.Queue) string {
	if q.Kind != msmq.DirectQueue {
		return q.String()
	}
	name, known := d.names[string(q.Direct)]
	if !known {
		d.nameBytes += len(q.Direct)
		if d.names == nil || d.nameBytes > maxNameBytes {
			d.names, d.nameBytes = map[string]string{}, len(q.Direct)
		}
		name = q.String()
		d.names[string(q.Direct)] = name
	}
	return name
}

// Message returns the packet's message. Body and Extension alias the packet; nothing else does.
// An all-zero id, correlation id or sent time is taken as absent.
func (d *Decoder) Message(p *msmq.UserMessage) dump.Message {
	m := dump.Message{
		Destination:   d.nameOf(p.Destination),
		AdminQueue:    d.nameOf(p.Admin),
		ResponseQueue: d.nameOf(p.Response),
		Priority:      p.Priority,
		Recoverable:   p.Recoverable,
		Transactional: p.Transactional,
		AppSpecific:   p.ApplicationTag,
		BodyType:      p.BodyType,
		Class:         uint16(p.Class),
		Extension:     p.Extension,
		Body:          p.Body,
	}
	if p.ID != (msmq.MessageID{}) {
		m.ID = p.ID.String()
	}
	if p.CorrelationID != [20]byte{} {
		m.CorrelationID = hex.EncodeToString(p.CorrelationID[:])
	}
	if p.SentTime != 0 {
		m.Sent = time.Unix(int64(p.SentTime), 0).UTC()
	}
	if life := min(p.TimeToReachQueue, p.TimeToBeReceived); life != msmq.Infinite {
		m.Expires = time.Unix(int64(p.SentTime)+int64(life), 0).UTC()
	}
	var exact bool
	m.Label, exact = p.Label.Decode()
	m.MSMQ = d.properties(p, exact)
	return m
}

func (d *Decoder) properties(p *msmq.UserMessage, labelIsExact bool) *dump.MSMQ {
	q := &d.scratch
	*q = dump.MSMQ{
		TimeToReachQueue: limit(p.TimeToReachQueue), TimeToBeReceived: limit(p.TimeToBeReceived),
		Acknowledge: p.Acknowledge, Journal: p.Journal, DeadLetter: p.DeadLetter, Trace: p.Trace, Hops: p.Hops,
		DestinationManager: guidText(p.QueueManagerAddress), ConnectorType: guidText(p.ConnectorType),
		HashAlgorithm: p.HashAlgorithm, PrivacyLevel: p.PrivacyLevel, EncryptionAlgorithm: p.EncryptionAlgorithm,
		Trailing: bytes.Clone(p.Trailing),
	}
	if !labelIsExact {
		q.RawLabel = bytes.Clone(p.Label)
	}
	readSecurity(q, &p.Security)
	readTrailers(q, p)
	if t := p.Transaction; p.Transactional {
		q.Transaction = &dump.MSMQTransaction{
			ID: t.ID, First: t.First, Last: t.Last, FinalAck: t.FinalAck,
			SequenceID: t.SequenceID, Number: t.Number, Previous: t.Previous, Connector: guidText(t.Connector),
		}
	}
	if !same(q, d.last) {
		if same(q, &dump.MSMQ{}) {
			return nil
		}
		d.last = new(*q)
	}
	return d.last
}

// same compares the common properties by hand, for speed, and calls messages with rare ones different.
func same(a, b *dump.MSMQ) bool {
	return b != nil && isCommon(a) && isCommon(b) && commonOf(a) == commonOf(b) && bytes.Equal(a.SenderID, b.SenderID)
}

func isCommon(q *dump.MSMQ) bool {
	return q.Transaction == nil && q.MultiQueue == nil && q.ProviderType == 0 &&
		len(q.RawLabel)+len(q.Trailing)+len(q.Signature)+len(q.SenderCertificate)+len(q.EncryptionKey)+
			len(q.ProviderName)+len(q.SOAPHeader)+len(q.SOAPBody)+len(q.ReportQueue)+len(q.ConnectorType) == 0
}

type common struct {
	numbers [5]uint32
	small   [4]uint8
	flags   [6]bool
	manager string
}

func commonOf(q *dump.MSMQ) common {
	return common{
		[...]uint32{seconds(q.TimeToReachQueue), seconds(q.TimeToBeReceived), q.HashAlgorithm, q.PrivacyLevel, q.EncryptionAlgorithm},
		[...]uint8{q.Acknowledge, q.Hops, q.SenderIDType, q.SignatureType},
		[...]bool{q.Journal, q.DeadLetter, q.Trace, q.Authenticated, q.DefaultProvider, q.Encrypted},
		q.DestinationManager,
	}
}

func readSecurity(q *dump.MSMQ, s *msmq.Security) {
	q.SenderID, q.SenderIDType, q.SenderCertificate = bytes.Clone(s.SenderID), s.SenderIDType, bytes.Clone(s.SenderCert)
	q.Signature, q.SignatureType, q.Authenticated = bytes.Clone(s.Signature), s.SignatureType, s.Authenticated
	q.Encrypted, q.EncryptionKey = s.Encrypted || q.PrivacyLevel != 0, bytes.Clone(s.EncryptionKey)
	q.DefaultProvider = s.DefaultProvider
	if len(s.ProviderInfo) >= 4 {
		q.ProviderType = binary.LittleEndian.Uint32(s.ProviderInfo)
		q.ProviderName = msmq.Text(bytes.TrimSuffix(s.ProviderInfo[4:], []byte{0, 0})).String()
	}
}

func readTrailers(q *dump.MSMQ, p *msmq.UserMessage) {
	if p.Debug != nil && !p.Debug.ReportQueue.IsZero() {
		q.ReportQueue = msmq.Queue{Kind: msmq.PublicQueue, GUID: p.Debug.ReportQueue}.String()
	}
	if p.SOAP != nil {
		q.SOAPHeader, q.SOAPBody = p.SOAP.Header.String(), p.SOAP.Body.String()
	}
	if m := p.MultiQueue; m != nil {
		q.MultiQueue = &dump.MSMQMultiQueue{
			Destinations: names(m.Destinations), AdminQueues: names(m.Admins), ResponseQueues: names(m.Responses),
			Signature: bytes.Clone(m.Signature),
		}
	}
}

func names(queues []msmq.Queue) (list []string) {
	for _, q := range queues {
		list = append(list, q.String())
	}
	return list
}

func guidText(g msmq.GUID) string {
	if g.IsZero() {
		return ""
	}
	return g.String()
}

func limit(lifetime uint32) *uint32 {
	if lifetime == msmq.Infinite {
		return nil
	}
	return new(lifetime)
}

func seconds(lifetime *uint32) uint32 {
	if lifetime == nil {
		return msmq.Infinite
	}
	return *lifetime
}
