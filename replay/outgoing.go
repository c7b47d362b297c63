package replay

import (
	"strings"
	"time"
	"unicode/utf16"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const (
	// minLife is the least that Renew leaves a message.
	minLife   = time.Hour
	senderSID = 1
)

// outgoing is the copy of a message that is sent, before its transport gives it an id and an admin queue.
type outgoing struct {
	dump.Message
	differences    differenceSet
	properties     dump.MSMQ
	reach, receive uint32
}

func expired(m *dump.Message, now time.Time) bool {
	deadline := m.Deadline()
	return !deadline.IsZero() && deadline.Unix() <= now.Unix()
}

func (o *Options) isTransactional(m *dump.Message) bool {
	if o.Transactional != nil {
		return *o.Transactional
	}
	return m.Transactional
}

// prepare makes out from an archived message. It shares the body.
func (out *outgoing) prepare(m *dump.Message, o *Options, transactional bool, now time.Time) {
	// The class stays 0: with any other, the receiver could take the copy for an acknowledgment.
	*out = outgoing{Message: dump.Message{
		Label: sendableLabel(m.Label), ResponseQueue: formatNameOf(m.ResponseQueue),
		Priority: m.Priority, Recoverable: true, Transactional: transactional,
		CorrelationID: m.CorrelationID, AppSpecific: m.AppSpecific, BodyType: m.BodyType,
		Extension: m.Extension, Body: m.Body,
	}}
	out.MSMQ = &out.properties
	if transactional {
		out.Priority = 0
	}
	if !o.ConfirmBySession {
		out.properties.Acknowledge = msmq.AckArrival | msmq.NackArrival
	}
	d := &out.differences
	d.add(differsAdminQueue, m.AdminQueue != "")
	d.add(differsKind, transactional != m.Transactional)
	d.add(differsPriority, out.Priority != m.Priority && m.Priority != dump.DefaultPriority)
	d.add(differsRecoverable, !m.Recoverable && !m.Transactional)
	d.add(differsLabel, out.Label != m.Label)
	d.add(differsAcknowledgment, isAcknowledgment(m))
	d.add(differsClass, m.Class != 0 && !d.has(differsAcknowledgment))
	out.setLife(m, o.renews(), now)
	out.setBusLife(o.renews(), now)
	if m.MSMQ != nil {
		out.carryProperties(m.MSMQ, o)
		out.carrySender(m, o)
	}
	if o.Sign {
		out.properties.Authenticated, out.properties.SenderIDType = true, senderSID
	}
}

func (out *outgoing) carryProperties(q *dump.MSMQ, o *Options) {
	p, d := &out.properties, &out.differences
	p.RawLabel, p.ConnectorType, p.SOAPHeader, p.SOAPBody = q.RawLabel, q.ConnectorType, q.SOAPHeader, q.SOAPBody
	// The receiver dead-letters a plain message. For a transactional one it tells the sender, who must still be there.
	if q.DeadLetter && (o.Local != nil || !out.Transactional) {
		p.DeadLetter, p.DeadLetterQueue = true, q.DeadLetterQueue
	}
	d.add(differsDeadLetter, q.DeadLetter && !p.DeadLetter)
	d.add(differsDeadLetterQueue, p.DeadLetterQueue != "")
	d.add(differsEncryption, q.PrivacyLevel != 0)
	d.add(differsTransactionSplit, q.Transaction != nil && q.Transaction.First != q.Transaction.Last ||
		q.Transaction != nil && !q.Transaction.First && q.Transaction.ID != 0)
	d.add(differsHeaders, q.Journal || q.Trace || q.MultiQueue != nil || len(q.Trailing) > 0 || q.SenderIDType > senderSID)
	d.add(differsHeaders, o.Local != nil && (q.ConnectorType != "" || len(q.SOAPHeader)+len(q.SOAPBody) > 0))
}

func (out *outgoing) carrySender(m *dump.Message, o *Options) {
	q, d := m.MSMQ, &out.differences
	hasSID := len(q.SenderID) > 0 && q.SenderIDType <= senderSID
	keeps := hasSID && !o.DropSender
	if keeps {
		out.properties.SenderID, out.properties.SenderIDType = q.SenderID, senderSID
	}
	signed := m.TransportSigned() || q.SignatureDropped
	d.add(differsSenderRemoved, hasSID && !keeps)
	d.add(differsSenderReplaced, keeps && o.Local != nil)
	d.add(differsSignatureStripped, signed && !o.Sign)
	d.add(differsSignatureReplaced, signed && o.Sign)
	// Beside a SID, the certificate is only the one that MSMQ signs with.
	d.add(differsCertificate, len(q.SenderCertificate) > 0 && !hasSID)
}

// setLife stamps the message anew and leaves it the life that it has left.
func (out *outgoing) setLife(m *dump.Message, renew bool, now time.Time) {
	out.Sent = now
	switch {
	case m.Expires.IsZero():
		return
	case m.Expires.Sub(now) >= minLife:
	case renew:
		out.differences.add(differsRenewed, true)
		if m.Sent.IsZero() {
			return
		}
		m = &dump.Message{Sent: now, Expires: now.Add(max(m.Expires.Sub(m.Sent), minLife)), MSMQ: m.MSMQ}
	case m.Expires.Unix() > now.Unix():
		out.differences.add(differsLittleLife, true)
	default:
		// Only a message in doubt gets here. It goes as expired as it is, to keep its place in the sequence.
		out.Sent = m.Expires
	}
	out.reach, out.receive = mqmessage.Lifetimes(m, out.Sent)
	out.Expires = out.Sent.Add(time.Duration(min(out.reach, out.receive)) * time.Second)
	if out.reach != msmq.Infinite {
		out.properties.TimeToReachQueue = &out.reach
	}
	if out.receive != msmq.Infinite {
		out.properties.TimeToBeReceived = &out.receive
	}
}

// setBusLife removes a lifetime that a service bus counts from its own time of sending, and that no copy starts again.
func (out *outgoing) setBusLife(renew bool, now time.Time) {
	switch expiry := busheader.Expiry(out.Extension); {
	case expiry.IsZero() || expiry.Sub(now) >= minLife:
	case renew:
		out.Extension = busheader.WithoutExpiry(out.Extension)
		out.differences.add(differsRenewed, true)
	default:
		out.differences.add(differsLittleLife, true)
	}
}

func sendableLabel(label string) string {
	label = strings.ReplaceAll(label, "\x00", "\uFFFD")
	if len(label) <= msmq.MaxLabelLength {
		return label
	}
	units := 0
	for i, r := range label {
		if units += utf16.RuneLen(r); units > msmq.MaxLabelLength {
			return label[:i]
		}
	}
	return label
}

// formatNameOf turns a path name or a URI into the format name that a packet needs.
func formatNameOf(queue string) string {
	if queue == "" || strings.HasPrefix(queue, "DIRECT=") {
		return queue
	}
	if a, err := address.Parse(queue); err == nil {
		if name, err := a.FormatName(); err == nil {
			return name
		}
	}
	return queue
}

// appendPacket appends the message as the wire carries it.
func (out *outgoing) appendPacket(b []byte, destination, admin msmq.Queue, id msmq.MessageID, t msmq.Transaction) ([]byte, error) {
	p, err := mqmessage.Packet(&out.Message)
	if err != nil {
		return b, err
	}
	p.ID, p.Destination = id, destination
	if p.Acknowledge != 0 {
		p.Admin = admin
	}
	p.Transaction = t
	return p.Append(b)
}
