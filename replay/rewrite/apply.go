package rewrite

import (
	"errors"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const (
	reasonTransportSigned    = "the body is signed by MSMQ"
	reasonTransportEncrypted = "the body is encrypted by MSMQ"
	reasonTooLarge           = "the message would grow past MSMQ's limit of 4 MiB"
	reasonNotFound           = "an address that the archive lists was not found in the message"
)

// apply carries out a plan on m, replacing its slices and never writing to them.
func (w *worker) apply(p *plan, m *dump.Message) *Outcome {
	if !p.needsMessage() {
		return &p.Outcome
	}
	before := *m
	var e exception
	w.mapTransportFields(p.changing, m)
	if (p.changing | p.suspect).has(wcfFields) {
		w.spliceWCF(p, m, &e)
	}
	if (p.changing | p.suspect).has(headerField) {
		w.spliceBusHeaders(p, m, &e)
	}
	if exceedsPacket(m) && !exceedsPacket(&before) {
		m.Body, m.Extension = before.Body, before.Extension
		e.refuse(wcfFields|headerField, reasonTooLarge)
	}
	// MS-MQMQ 2.5: signatures cover the three queues, and version 3.0 covers the extension too.
	changed := p.changing &^ e.unchanged
	e.breaksSignature = isTransportSigned(m) && (changed.has(transportFields) || changed.has(headerField) && m.MSMQ.MultiQueue != nil)
	return p.outcome(e)
}

func (w *worker) mapTransportFields(changing fieldSet, m *dump.Message) {
	if changing.has(destinationField) {
		m.Destination = w.mapping(m.Destination).New
	}
	if changing.has(responseField) {
		m.ResponseQueue = w.mapping(m.ResponseQueue).New
	}
	if changing.has(adminField) {
		m.AdminQueue = w.mapping(m.AdminQueue).New
	}
	if m.MSMQ == nil || m.MSMQ.MultiQueue == nil || !changing.has(transportFields) {
		return
	}
	// A message sent to several queues also lists them, and each list follows its field.
	mapped := func(field fieldSet, names []string) []string {
		if !changing.has(field) {
			return names
		}
		var result []string
		for _, name := range names {
			result = append(result, w.mapping(name).New)
		}
		return result
	}
	properties, lists := *m.MSMQ, *m.MSMQ.MultiQueue
	lists.Destinations = mapped(destinationField, lists.Destinations)
	lists.ResponseQueues = mapped(responseField, lists.ResponseQueues)
	lists.AdminQueues = mapped(adminField, lists.AdminQueues)
	properties.MultiQueue, m.MSMQ = &lists, &properties
}

func (w *worker) spliceWCF(p *plan, m *dump.Message, e *exception) {
	if isTransportEncrypted(m) {
		e.refuse(wcfFields, reasonTransportEncrypted)
		return
	}
	body, err := w.wcf.Splice(m.Body, w.move)
	switch {
	case err != nil:
		e.refuse(wcfFields, err.Error())
	case body != nil && isTransportSigned(m):
		e.refuse(wcfFields, reasonTransportSigned)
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
	switch {
	case err != nil:
		e.refuse(headerField, err.Error())
	case isTransportEncrypted(m) && (body != nil || extension == nil):
		e.refuse(headerField, reasonTransportEncrypted)
	case body != nil && isTransportSigned(m):
		e.refuse(headerField, reasonTransportSigned)
	case body == nil && extension == nil && p.changing.has(headerField):
		e.refuse(headerField, reasonNotFound)
	default:
		if body != nil {
			m.Body = body
		}
		if extension != nil {
			m.Extension = extension
		}
	}
}

func isTransportEncrypted(m *dump.Message) bool { return m.MSMQ != nil && m.MSMQ.Encrypted }

func isTransportSigned(m *dump.Message) bool {
	return m.MSMQ != nil && (len(m.MSMQ.Signature) > 0 || m.MSMQ.MultiQueue != nil && len(m.MSMQ.MultiQueue.Signature) > 0)
}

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
