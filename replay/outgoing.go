package replay

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const (
	minRenewedLife = time.Hour
	// classBits are those that a class may have (MS-MQMQ 2.2.18.1.6).
	classBits = 0xE1FF
	senderSID = 1
)

// outgoing is a message as it is sent, before its transport gives it an id and an admin queue.
type outgoing struct {
	dump.Message
	changes        changeSet
	properties     dump.MSMQ
	reach, receive uint32
}

func expired(m *dump.Message, now time.Time) bool {
	return !m.Expires.IsZero() && m.Expires.Unix() <= now.Unix()
}

func (o *Options) isTransactional(m *dump.Message) bool {
	if o.Transactional != nil {
		return *o.Transactional
	}
	return m.Transactional
}

// prepare makes out from an archived message. It shares the body.
func (out *outgoing) prepare(m *dump.Message, o *Options, transactional bool, now time.Time) {
	*out = outgoing{Message: dump.Message{
		Label: sendableLabel(m.Label), ResponseQueue: formatNameOf(m.ResponseQueue),
		Priority: m.Priority, Recoverable: true, Transactional: transactional,
		CorrelationID: m.CorrelationID, AppSpecific: m.AppSpecific, BodyType: m.BodyType, Class: m.Class,
		Extension: m.Extension, Body: m.Body,
	}}
	out.MSMQ = &out.properties
	if transactional {
		out.Priority = 0
	}
	if msmq.Class(m.Class).Negative() {
		out.Class = 0
	}
	if !o.ConfirmBySession {
		out.properties.Acknowledge = msmq.AckArrival | msmq.NackArrival
	}
	out.changes.add(changeAdminQueue, m.AdminQueue != "")
	out.changes.add(changeKind, transactional != m.Transactional)
	out.changes.add(changePriority, out.Priority != m.Priority && m.Priority != dump.DefaultPriority)
	out.changes.add(changeRecoverable, !m.Recoverable && !m.Transactional)
	out.changes.add(changeLabel, out.Label != m.Label)
	out.changes.add(changeClass, out.Class != m.Class)
	out.setLife(m, o.Renew, now)
	if m.MSMQ != nil {
		out.carry(m.MSMQ, o.KeepSender || !o.DropSender)
	}
}

func (out *outgoing) carry(q *dump.MSMQ, keepSender bool) {
	p := &out.properties
	p.RawLabel, p.ConnectorType, p.SOAPHeader, p.SOAPBody = q.RawLabel, q.ConnectorType, q.SOAPHeader, q.SOAPBody
	hasSID := len(q.SenderID) > 0 && q.SenderIDType <= senderSID
	if hasSID && keepSender {
		p.SenderID, p.SenderIDType = q.SenderID, senderSID
	}
	out.changes.add(changeSender, hasSID && !keepSender)
	out.changes.add(changeSignature, len(q.Signature) > 0)
	out.changes.add(changeTransactionSplit, q.Transaction != nil && q.Transaction.First != q.Transaction.Last ||
		q.Transaction != nil && !q.Transaction.First && q.Transaction.ID != 0)
	out.changes.add(changeHeaders, q.Journal || q.Trace || q.MultiQueue != nil || len(q.Trailing) > 0)
}

// setLife stamps the message anew and leaves it the life that it has left.
func (out *outgoing) setLife(m *dump.Message, renew bool, now time.Time) {
	out.Sent = now
	switch {
	case m.Expires.IsZero():
		return
	case !expired(m, now):
	case renew:
		out.changes.add(changeRenewed, true)
		if m.Sent.IsZero() {
			return
		}
		m = &dump.Message{Sent: now, Expires: now.Add(max(m.Expires.Sub(m.Sent), minRenewedLife)), MSMQ: m.MSMQ}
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
func (out *outgoing) appendPacket(b []byte, destination, admin msmq.Queue, id msmq.MessageID, sequence msmq.Sequence) ([]byte, error) {
	p, err := mqmessage.Packet(&out.Message)
	if err != nil {
		return b, err
	}
	if out.Class&^classBits != 0 {
		return b, errors.New("the class has reserved bits set")
	}
	p.ID, p.Destination = id, destination
	if p.Acknowledge != 0 {
		p.Admin = admin
	}
	p.Transaction = msmq.Transaction{ID: sequence.Number, First: true, Last: true, Sequence: sequence}
	return p.Append(b)
}

// fingerprint leaves out the destination and every header, which rewriting and capturing change.
func fingerprint(m *dump.Message) journal.Fingerprint {
	if m.ID == "" {
		return journal.Fingerprint{}
	}
	var buffer [128]byte
	body := sha256.Sum256(m.Body)
	text := append(buffer[:0], body[:]...)
	if id, err := msmq.ParseMessageID(m.ID); err == nil {
		text = binary.LittleEndian.AppendUint32(append(text, id.Source[:]...), id.Number)
	} else {
		text = append(text, m.ID...)
	}
	sum := sha256.Sum256(text)
	return journal.Fingerprint(sum[:])
}
