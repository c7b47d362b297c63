package capture

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// Kind says what happened in an Event. The values are stable, for scripts.
type Kind string

// The kinds of event.
const (
	// Connect is a SYN, first or repeated. Accept, Refused or Unanswered says what came of it.
	Connect    Kind = "connect"
	Accept     Kind = "accept"
	Refused    Kind = "refused"
	Unanswered Kind = "unanswered"
	Close      Kind = "close"
	Reset      Kind = "reset"

	Ping             Kind = "ping"
	PingReply        Kind = "ping-reply"
	Handshake        Kind = "handshake"
	HandshakeRefused Kind = "handshake-refused"

	// Message is the first copy of a message, and Resend any other.
	Message Kind = "message"
	Resend  Kind = "resend"
	// Partial is a place where a message was not captured whole, and Gap one where only protocol traffic was lost.
	Partial Kind = "partial"
	Gap     Kind = "gap"

	// SessionAck stands alone or rides on a message. Nack is any negative final or administration acknowledgment.
	SessionAck   Kind = "session-ack"
	OrderAck     Kind = "order-ack"
	FinalAck     Kind = "final-ack"
	AdminAck     Kind = "admin-ack"
	Nack         Kind = "nack"
	HTTPResponse Kind = "http-response"
)

// Event is one thing that happened on the wire, or several of a kind.
type Event struct {
	Kind Kind
	// Time, File and Frame locate the event, or the first of several.
	Time  time.Time
	File  string
	Frame int64
	// From and To are its endpoints. A summary leaves out the client's port.
	From, To netip.AddrPort
	// Text gives the details, and may hold text from the wire.
	Text string
	// Count is the number of events summed up. LastTime and LastFrame locate the last one.
	Count     int
	LastTime  time.Time
	LastFrame int64
}

// KeepEvents leaves the sendings of other messages out of [Capture.Events] and
// [Capture.Summary]. keep must not hold on to a message.
func (c *Capture) KeepEvents(keep func(dump.Message) bool) { c.keep = keep }

// Events yields every event of the capture's [Capture.Conversations]. They come
// in the order of the frames that complete them, except that what never happened,
// such as an answer or the rest of a message, may be known only at the end.
func (c *Capture) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		more := true
		err := c.scanEvents(ctx, func(o *observation, status dump.Acknowledgment) bool {
			more = yield(c.event(o, status), nil)
			return more
		})
		if err != nil && more {
			yield(Event{}, err)
		}
	}
}

// Summary returns one Event for each conversation, direction, kind and reason, the earliest first.
func (c *Capture) Summary(ctx context.Context) ([]Event, error) {
	type group struct {
		conversation *conversation
		fromClient   bool
		kind         Kind
		reason       int
	}
	var events []Event
	index := map[group]int{}
	err := c.scanEvents(ctx, func(o *observation, status dump.Acknowledgment) bool {
		g := group{c.firstPass.listed(o), o.from == o.client(), o.kind, int(o.ack.Class)}
		switch o.kind {
		case HTTPResponse:
			g.reason = o.head.Status
		case Message:
			g.reason = int(status)
		default:
		}
		if i, known := index[g]; known {
			events[i].absorb(o)
		} else {
			index[g], events = len(events), append(events, c.summed(o, status, g.conversation))
		}
		return true
	})
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Frame, b.Frame)) })
	return events, err
}

func (e *Event) absorb(o *observation) {
	e.Count++
	if t := timeOf(o.at); !t.Before(e.LastTime) {
		e.LastTime, e.LastFrame = t, frameNumber(o.at)
	}
}

// summed starts the Event of a group, with only such details as all its events share.
func (c *Capture) summed(o *observation, status dump.Acknowledgment, in *conversation) Event {
	e := c.event(o, status)
	e.From, e.To = netip.AddrPortFrom(in.Client, 0), in.Server
	if o.from != o.client() {
		e.From, e.To = e.To, e.From
	}
	switch o.kind {
	case Message:
		e.Text = describeFate(status)
	case FinalAck, AdminAck, Nack:
		e.Text = o.ack.Class.String()
	case Unanswered, Refused, HTTPResponse:
	default:
		e.Text = ""
	}
	return e
}

// listed returns the conversation that an observation belongs to, or nil if it has nothing to do with MSMQ.
func (s *firstPass) listed(o *observation) *conversation {
	key := o.conversationKey()
	if c := s.byKey[key]; c != nil || o.conn != nil && o.session == nil && key.server.Port() != msmq.Port {
		return c
	}
	return s.byKey[conversationKey{}]
}

func (c *Capture) scanEvents(ctx context.Context, each func(*observation, dump.Acknowledgment) bool) error {
	if len(c.firstPass.conversations) == 0 {
		return nil
	}
	copies := c.firstPass.table.newCopies()
	var decoder mqmessage.Decoder
	var s *scan
	s = c.newScan(func(o *observation) {
		var status dump.Acknowledgment
		switch o.kind {
		case recognized, ended, otherRequest, bytesMissing, startMissing:
			return
		case Message:
			var first bool
			if status, first = copies.next(o); !first {
				o.kind = Resend
			}
			if c.keep != nil {
				var m dump.Message
				c.fill(&m, &decoder, o, status)
				if !c.keep(m) {
					return
				}
			}
		default:
		}
		if c.firstPass.listed(o) != nil && !each(o, status) {
			s.stop()
		}
	})
	return s.run(ctx)
}

func (c *Capture) event(o *observation, status dump.Acknowledgment) Event {
	return Event{
		Kind: o.kind, Time: timeOf(o.at), File: c.fileOf(o.at).Name, Frame: frameNumber(o.at),
		From: o.sender(), To: o.receiver(), Text: describe(o, status),
		Count: 1, LastTime: timeOf(o.at), LastFrame: frameNumber(o.at),
	}
}

func describe(o *observation, status dump.Acknowledgment) string {
	switch o.kind {
	case Unanswered:
		return "no answer to the attempt"
	case Refused:
		return "reset: nothing listens there"
	case Ping, PingReply:
		if o.kind == PingReply && o.ping.Refused {
			return "would refuse a session; queue manager " + o.ping.Manager.String()
		}
		return "queue manager " + o.ping.Manager.String()
	case Handshake, HandshakeRefused:
		return describeHandshake(o)
	case Message, Resend:
		return describeMessage(o.user, status)
	case Partial, Gap:
		return describeLoss(o)
	case SessionAck:
		return describeSessionAck(o)
	case OrderAck:
		return fmt.Sprintf("sequence %016x up to number %d", o.ack.SequenceID, o.ack.Number)
	case FinalAck, AdminAck, Nack:
		return fmt.Sprintf("%s: %s", o.ack.Class, o.ack.Of)
	case HTTPResponse:
		return fmt.Sprintf("status %d", o.head.Status)
	default:
		return ""
	}
}

func describeHandshake(o *observation) string {
	switch p := o.packet; {
	case p.Kind == msmq.KindParameters:
		return fmt.Sprintf("window %d, acknowledgment within %d ms, or %d ms if recoverable",
			p.Parameters.WindowSize, p.Parameters.AckTimeout, p.Parameters.RecoverableAckTimeout)
	case o.from == o.client():
		return "queue manager " + p.Establish.Client.String()
	default:
		return "queue manager " + p.Establish.Server.String()
	}
}

func describeFate(status dump.Acknowledgment) string {
	return [...]string{
		dump.AckUnknown: "acknowledgment unknown", dump.AckSeen: "acknowledged",
		dump.AckMissing: "never acknowledged", dump.AckRejected: "rejected",
	}[status]
}

func describeMessage(u *msmq.UserMessage, status dump.Acknowledgment) string {
	text := fmt.Sprintf("%s: %s to %s, %s", describeFate(status), u.ID, u.Destination, phrase.Count(len(u.Body), "byte"))
	if len(u.Label) > 0 {
		text += ", label " + u.Label.String()
	}
	return text
}

func describeSessionAck(o *observation) string {
	h := o.packet.Session
	text := fmt.Sprintf("received up to message %d", h.AckSequenceNumber)
	if mask := h.RecoverableMsgAckFlags; mask != 0 {
		text += fmt.Sprintf(", stored %d from recoverable message %d", bits.OnesCount32(mask), h.RecoverableMsgAckSeqNumber+uint16(bits.TrailingZeros32(mask)))
	}
	if o.packet.Kind == msmq.KindUser {
		text += " (piggybacked)"
	}
	return text
}
