package rewrite

import (
	"cmp"
	"errors"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const (
	reasonTransportEncrypted = "the body is encrypted by MSMQ"
	reasonTooLarge           = "the message would grow past MSMQ's limit of 4 MiB"
	reasonRedacted           = "the message is redacted"
	reasonNotFound           = "an address that the archive lists was not found in the message"
)

// apply carries out a plan on m, replacing its slices and never writing to them.
func (w *worker) apply(p *plan, m *dump.Message) *Outcome {
	if !p.needsMessage() {
		return &p.Outcome
	}
	before := *m
	var e exception
	if p.changing.has(transportFields) {
		m.MapQueues(func(a dump.Address) string {
			if !p.changing.has(fieldNamed(a.Field)) {
				return a.Value
			}
			return w.mapping(a.Value).New
		})
	}
	if (p.changing | p.suspect).has(wcfFields) {
		w.spliceWCF(p, m, &e)
	}
	if (p.changing | p.suspect).has(headerField) {
		w.spliceBusHeaders(p, m, &e)
	}
	if exceedsPacket(m) && !exceedsPacket(&before) {
		m.Body, m.Extension, m.Label = before.Body, before.Extension, before.Label
		e.refuse(wcfFields|headerField, reasonTooLarge)
	}
	if e.breaksSignature = p.changing&^e.unchanged != 0 && m.TransportSigned(); e.breaksSignature {
		m.MSMQ = withoutSignature(*m.MSMQ)
	}
	return p.outcome(e)
}

// withoutSignature drops MSMQ's signature, which covers the body and the queues
// (MS-MQMQ 2.5). The sender's SID and certificate stay.
func withoutSignature(q dump.MSMQ) *dump.MSMQ {
	q.Signature, q.SignatureType, q.Authenticated, q.SignatureDropped = nil, 0, false, true
	if q.MultiQueue != nil {
		lists := *q.MultiQueue
		lists.Signature, q.MultiQueue = nil, &lists
	}
	return &q
}

func (w *worker) spliceWCF(p *plan, m *dump.Message, e *exception) {
	if isTransportEncrypted(m) {
		e.refuse(wcfFields, reasonTransportEncrypted)
		return
	}
	splice := w.wcf.Splice
	if p.intact {
		splice = w.wcf.SpliceIntact
	}
	body, err := splice(m.Body, w.move)
	switch {
	case err != nil:
		e.refuse(wcfFields, err.Error())
	case body != nil:
		m.Body = body
	case p.changing.has(wcfFields):
		e.refuse(wcfFields, reasonNotFound)
	}
}

// spliceBusHeaders may change the extension of a message whose body cannot be
// changed, since MSMQ does not encrypt the extension.
func (w *worker) spliceBusHeaders(p *plan, m *dump.Message, e *exception) {
	body, extension, err := w.bus.Splice(m.Body, m.Extension, w.move)
	label, labelErr := busheader.SpliceLabel(m.Label, w.move)
	inProperties := extension != nil || label != m.Label
	switch err = cmp.Or(err, labelErr); {
	case err != nil:
		e.refuse(headerField, err.Error())
	case isTransportEncrypted(m) && (body != nil || !inProperties):
		e.refuse(headerField, reasonTransportEncrypted)
	case body == nil && !inProperties && p.changing.has(headerField):
		e.refuse(headerField, reasonNotFound)
	default:
		m.Label = label
		if body != nil {
			m.Body = body
		}
		if extension != nil {
			m.Extension = extension
		}
	}
}

func isTransportEncrypted(m *dump.Message) bool { return m.MSMQ != nil && m.MSMQ.Encrypted }

// exceedsPacket reports whether m is too large to send. It encodes only a message that might be.
func exceedsPacket(m *dump.Message) bool {
	size := len(m.Body) + len(m.Extension)
	if m.MSMQ != nil {
		size += 2*(len(m.MSMQ.SOAPHeader)+len(m.MSMQ.SOAPBody)) + len(m.MSMQ.Trailing)
	}
	if size < msmq.MaxPacketSize/2 || m.JMS != nil {
		return false
	}
	// A property without a wire form is for replay to report. Here it only adds nothing.
	packet, _ := mqmessage.Packet(m)
	if m.Destination == "" {
		packet.Destination, _ = msmq.ParseQueue(`DIRECT=OS:.\q`) // the shortest that --to could give
	}
	_, err := packet.Append(nil)
	return errors.Is(err, msmq.ErrTooLarge)
}
