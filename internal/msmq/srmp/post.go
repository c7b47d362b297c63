package srmp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

// Post is one SRMP message. Its slices may alias the bytes that it was read from.
type Post struct {
	// User is the message in the terms of the binary protocol, by MC-MQSRM 3.1.5.1.1.
	User msmq.UserMessage
	// IgnoredID is the id that the post states, if that does not count as its id.
	IgnoredID msmq.MessageID
	// Receipts is not empty when the post acknowledges other messages and is none itself.
	Receipts []msmq.Ack

	envelope *envelope
	text     []byte
	// compound is the whole content, when it has a part that is not understood.
	compound []byte
}

// ParsePost reads a whole request whose Head says MSMQ.
func ParsePost(h *Head, request []byte) (*Post, error) {
	content := h.body(request)
	parts := []part{{data: content}}
	var err error
	if boundary := boundaryOf(h.contentType); boundary != "" {
		if parts, err = splitParts(content, boundary); err != nil {
			return nil, err
		}
	}
	p := &Post{text: parts[0].data}
	if p.envelope, err = parseEnvelope(p.text); err != nil {
		return nil, err
	}
	if p.envelope.text("path/to") == "" {
		return nil, errors.New("its SOAP header names no destination")
	}
	p.readRouting()
	p.readProperties()
	p.readStream()
	p.readReceipts()
	for i, part := range parts[1:] {
		switch {
		case part.name == "body" && p.User.Body == nil, part.name == "" && i == 0:
			p.User.Body = part.data
		case part.name == "extension" && p.User.Extension == nil:
			p.User.Extension = part.data
		default:
			p.compound = content
		}
	}
	return p, p.envelope.err
}

func (p *Post) readRouting() {
	e, u := p.envelope, &p.User
	if label, ok := strings.CutPrefix(e.fields["path/action"], "MSMQ:"); ok {
		u.Label = msmq.AppendText(nil, label)
	}
	// Without an Msmq element the receiver ignores the id (MC-MQSRM 2.2.4.3), so equal posts are separate messages.
	if u.ID = e.id("path/id"); !e.has("msmq") && u.ID != (msmq.MessageID{Number: 1}) {
		u.ID, p.IgnoredID = msmq.MessageID{}, u.ID
	}
	u.Destination, _ = msmq.ParseQueue(e.formatName("path/to")) // Message gives the name whatever its form
	u.SentTime = uint32(e.seconds("properties/sentat"))
	u.TimeToBeReceived = e.lifetime("properties/expiresat", u.SentTime)
	u.TimeToReachQueue = e.lifetime("msmq/ttrq", u.SentTime)
	if !e.has("msmq") {
		u.TimeToReachQueue, u.TimeToBeReceived = u.TimeToBeReceived, msmq.Infinite
	}
	u.Recoverable = e.has("services/durable")
	for path, flag := range map[string]uint8{
		"services/deliveryreceiptrequest":                msmq.AckArrival,
		"services/commitmentreceiptrequest/positiveonly": msmq.AckReceive,
		"services/commitmentreceiptrequest/negativeonly": msmq.NackReceive,
	} {
		if e.has(path) {
			u.Acknowledge |= flag
		}
	}
}

func (p *Post) readProperties() {
	e, u := p.envelope, &p.User
	u.Priority = dump.DefaultPriority
	if e.has("msmq/priority") {
		u.Priority = uint8(e.number("msmq/priority", 3))
	}
	u.Class = msmq.Class(e.number("msmq/class", 16))
	u.Journal, u.DeadLetter, u.Trace = e.has("msmq/journal"), e.has("msmq/deadletter"), e.has("msmq/trace")
	copy(u.CorrelationID[:], e.bytes("msmq/correlation"))
	u.ConnectorType = e.guid("msmq/connectortype")
	u.ApplicationTag, u.BodyType = uint32(e.number("msmq/app", 32)), uint32(e.number("msmq/bodytype", 32))
	u.HashAlgorithm = uint32(e.number("msmq/hashalgorithm", 32))
	u.Security.Signature = e.bytes("signature/signaturevalue")
	if e.has("msmq/provider") {
		kind := binary.LittleEndian.AppendUint32(nil, uint32(e.number("msmq/provider/type", 32)))
		u.Security.ProviderInfo = msmq.AppendText(kind, e.text("msmq/provider/name")+"\x00")
	}
}

func (p *Post) readStream() {
	e, t := p.envelope, &p.User.Transaction
	if !e.has("stream") {
		return
	}
	p.User.Transactional, p.User.Recoverable = true, true
	t.SequenceID, t.Number = e.sequenceID("stream/streamid"), uint32(e.number("stream/current", 32))
	t.Previous = max(t.Number, 1) - 1
	if e.has("stream/previous") {
		t.Previous = uint32(e.number("stream/previous", 32))
	}
	// Without Eod nothing groups messages, so each is a transaction of its own.
	t.First, t.Last = e.has("msmq/eod/first") || !e.has("msmq/eod"), e.has("msmq/eod/last") || !e.has("msmq/eod")
	t.Connector, t.FinalAck = e.guid("msmq/eod/connectorid"), e.has("services/commitmentreceiptrequest")
}

func (p *Post) readReceipts() {
	e := p.envelope
	if e.has("deliveryreceipt") {
		p.Receipts = append(p.Receipts, msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: e.id("deliveryreceipt/id")})
	}
	if e.has("commitmentreceipt") {
		ack := msmq.Ack{Kind: msmq.AdminAck, Class: p.User.Class, Of: e.id("commitmentreceipt/id")}
		if e.has("streamreceipt") {
			ack.Kind = msmq.FinalAck
		}
		if e.text("commitmentreceipt/decision") == "positive" {
			ack.Class = msmq.ClassReceived
		} else if !ack.Class.Negative() {
			ack.Class = 0xFFFF // negative, for a reason not given
		}
		p.Receipts = append(p.Receipts, ack)
	} else if e.has("streamreceipt") {
		sequence := msmq.Sequence{SequenceID: e.sequenceID("streamreceipt/streamid"), Number: uint32(e.number("streamreceipt/lastordinal", 32))}
		p.Receipts = append(p.Receipts, msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: sequence})
	}
}

// Message returns the post as a message. Body and Extension alias the post.
func (p *Post) Message(d *mqmessage.Decoder) dump.Message {
	e := p.envelope
	m := d.Message(&p.User)
	m.Destination, m.ResponseQueue = e.formatName("path/to"), e.formatName("path/rev/via")
	m.AdminQueue = cmp.Or(e.formatName("services/commitmentreceiptrequest/sendto"), e.formatName("services/deliveryreceiptrequest/sendto"))
	var q dump.MSMQ
	if m.MSMQ != nil {
		q = *m.MSMQ
	}
	q.SOAPEnvelope, q.CompoundMessage = string(p.text), bytes.Clone(p.compound)
	if e.has("msmq/destinationmqf") || e.has("msmq/adminmqf") || e.has("msmq/responsemqf") {
		q.MultiQueue = &dump.MSMQMultiQueue{
			Destinations:   e.formatNames("msmq/destinationmqf"),
			AdminQueues:    e.formatNames("msmq/adminmqf"),
			ResponseQueues: e.formatNames("msmq/responsemqf"),
		}
	}
	m.MSMQ = &q
	return m
}
