// Package redact makes messages that may leave the company. Each is built anew
// from a list of what may be kept, so a property that is added later is withheld until it is listed here.
package redact

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/withheld"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// Kept and Withheld say in words what this package does. Keep them in step with it.
const (
	Kept = "addresses (queues, hosts, Via, To and the other routing headers), times, message ids, classes, " +
		"actions, message types, the size and kind of each body, and delivery settings such as priority"
	Withheld = "bodies, the user, password and query of a URI, labels, extensions, other headers and JMS properties, correlation ids, app-specific numbers, " +
		"SIDs, certificates, signatures, keys, exceptions and stack traces, unknown keys, file names, who made the archive, and on which machine"
)

// Redactor withholds all but the list and some paths. It is safe for concurrent use.
type Redactor struct {
	keep    []bodypath.Pattern
	focus   *bodypath.Focus
	workers parallel.Pool[worker]
}

// New returns a Redactor that also keeps the values at and beneath these paths.
func New(keep []bodypath.Pattern) *Redactor {
	focus := bodypath.NewFocus(keep)
	focus.Inward = true // Otherwise keeping an order's lines, which refer to their order, would keep the order too.
	focus.ToTheEnd = true
	return &Redactor{keep: keep, focus: focus}
}

// Result is a block's messages, redacted.
type Result struct {
	Messages []dump.Message
	// Holders counts, for each path, the messages of which it kept something.
	Holders []int64
	// Null marks the paths that some message has with a null or an empty list.
	Null []bool
	// Unread counts the messages in which a kept path may lie beyond a fault.
	Unread int64
}

type worker struct {
	*Redactor
	focus   bodypath.Focus
	decoder readable.Decoder
	finder  busheader.Finder
	// held says which paths kept something of the current message.
	held []bool
	// starts holds, for each step of the latest path and each kept pattern, where its last match began.
	starts []int
}

// Block redacts the messages of b. The error may be a [dump.DamageError].
func (r *Redactor) Block(b *dump.Block) (Result, error) {
	messages, err := b.Messages()
	if err != nil {
		return Result{}, err
	}
	w := r.workers.Get()
	defer r.workers.Put(w, int(b.Size()))
	w.Redactor, w.held = r, make([]bool, len(r.keep))
	result := Result{Messages: make([]dump.Message, len(messages)), Holders: make([]int64, len(r.keep)), Null: make([]bool, len(r.keep))}
	w.focus = *r.focus
	w.focus.Null = result.Null
	for i, row := range b.Rows() {
		clear(w.held)
		var whole bool
		if result.Messages[i], whole = w.message(&messages[i], row.Traits); !whole {
			result.Unread++
		}
		for k, held := range w.held {
			if held {
				result.Holders[k]++
			}
		}
	}
	return result, nil
}

func (w *worker) message(m *dump.Message, t *dump.Traits) (redacted dump.Message, whole bool) {
	opened := w.decoder.Open(content.Body(m))
	summary := withheld.Summary{
		Kind: string(opened.Kind), BodyType: m.BodyType, WCF: t.WCF, Signed: t.BodySigned, Encrypted: t.Encrypted,
		Undecodable: t.Undecodable, Action: withoutSecrets(t.Action), Addresses: furtherAddresses(*m, t),
	}
	if earlier, ok := withheld.Read(m.Extension); ok && m.Origin.Redacted {
		summary.Kind, summary.BodyType = earlier.Kind, earlier.BodyType
	}
	headers, _ := w.finder.Headers(m.Label, m.Body, m.Extension) // Headers beyond a fault are withheld like the rest.
	summary.Bus, summary.Headers = string(headers.Bus), w.keptHeaders(headers)
	body, whole := w.keptValues(opened)
	if t.Encrypted && slices.ContainsFunc(w.keep, isInBody) {
		whole = false
	}
	redacted = dump.Message{
		ID: m.ID, Destination: m.Destination, ResponseQueue: m.ResponseQueue, AdminQueue: m.AdminQueue,
		Sent: m.Sent, Expires: m.Expires, Priority: m.Priority, Recoverable: m.Recoverable, Transactional: m.Transactional,
		Class: m.Class, State: m.State, Acknowledged: m.Acknowledged,
		Body: padded(body, len(m.Body)), Extension: summary.Extension(),
		MSMQ: keptMSMQ(m), JMS: w.keptJMS(m.JMS), Origin: keptOrigin(&m.Origin),
	}
	dropSecrets(&redacted)
	return redacted, whole
}

// padded gives the body its original size, which distributions add up. Zeros take next to no room in an archive.
func padded(kept []byte, size int) []byte {
	if mark := []byte("(withheld)"); len(kept) == 0 && size >= len(mark) {
		kept = mark
	}
	body := make([]byte, max(size, len(kept)))
	copy(body, kept)
	return body
}

func (w *worker) keepsHeader(name string) (kept bool) {
	for i, pattern := range w.keep {
		if wanted, isHeader := pattern.Header(); isHeader && strings.EqualFold(wanted, name) {
			w.held[i], kept = true, true
		}
	}
	return kept
}

// keptHeaders holds the message type and the failed queue as they were parsed, not the text that they were found in.
func (w *worker) keptHeaders(h busheader.Headers) (pairs []withheld.Pair) {
	for _, header := range h.All {
		if w.keepsHeader(header.Name) {
			pairs = append(pairs, withheld.Pair{Name: header.Name, Value: header.Value})
		}
	}
	typeHeader, queueHeader := "NServiceBus.EnclosedMessageTypes", "NServiceBus.FailedQ"
	switch h.Bus {
	case busheader.Rebus:
		typeHeader, queueHeader = "rbs2-msg-type", "rbs2-source-queue"
	case busheader.MassTransit:
		typeHeader = "messageType"
	case busheader.NServiceBus:
	}
	for _, pair := range [...]withheld.Pair{{Name: typeHeader, Value: h.MessageType()}, {Name: queueHeader, Value: withoutSecrets(h.FailedQueue())}} {
		if pair.Value != "" && !slices.ContainsFunc(pairs, func(p withheld.Pair) bool { return strings.EqualFold(p.Name, pair.Name) }) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func keptMSMQ(m *dump.Message) *dump.MSMQ {
	q := m.MSMQ
	if q == nil {
		return nil
	}
	kept := &dump.MSMQ{
		TimeToReachQueue: q.TimeToReachQueue, TimeToBeReceived: q.TimeToBeReceived, Arrived: q.Arrived,
		Acknowledge: q.Acknowledge, Journal: q.Journal, DeadLetter: q.DeadLetter, DeadLetterQueue: q.DeadLetterQueue,
		Trace: q.Trace, ReportQueue: q.ReportQueue, Hops: q.Hops, AbortCount: q.AbortCount, MoveCount: q.MoveCount,
		Authenticated: q.Authenticated, Encrypted: q.Encrypted,
	}
	if m.TransportSigned() {
		kept.Signature = []byte("withheld")
	}
	if t := q.Transaction; t != nil {
		kept.Transaction = &dump.MSMQTransaction{
			ID: t.ID, First: t.First, Last: t.Last, SequenceID: t.SequenceID, Number: t.Number, Previous: t.Previous, StatusQueue: t.StatusQueue,
		}
	}
	if lists := q.MultiQueue; lists != nil {
		kept.MultiQueue = &dump.MSMQMultiQueue{Destinations: lists.Destinations, AdminQueues: lists.AdminQueues, ResponseQueues: lists.ResponseQueues}
	}
	return kept
}

func (w *worker) keptJMS(j *dump.JMS) *dump.JMS {
	if j == nil {
		return nil
	}
	kept := &dump.JMS{Type: j.Type, Redelivered: j.Redelivered, BodyKind: jms.Bytes}
	for _, p := range j.Properties {
		isNumber := (p.Type == jms.Int || p.Type == jms.Long) && strings.Trim(p.Value, "-0123456789") == ""
		if w.keepsHeader(p.Name) || isNumber && slices.Contains([]string{jms.DeliveryTime, jms.DeliveryCount, jms.RedeliveryLimit}, p.Name) {
			kept.Properties = append(kept.Properties, p)
		}
	}
	return kept
}

func keptOrigin(o *dump.Origin) dump.Origin {
	return dump.Origin{
		Line: o.Line, Frame: o.Frame, Offset: o.Offset, Time: o.Time, Sender: o.Sender, Receiver: o.Receiver,
		Queue: o.Queue, Outgoing: o.Outgoing, Carved: o.Carved, Redacted: true,
	}
}
