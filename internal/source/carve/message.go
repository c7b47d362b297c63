package carve

import (
	"bytes"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

// toLifetimes gives both timers their meaning on the wire, seconds from SentTime, and returns those that it changed.
// MS-MQRR stores a deadline instead. Its size gives that away: no lifetime is half as long as the time since 1970.
func toLifetimes(m *msmq.UserMessage) dump.MSMQStored {
	convert := func(timer *uint32) (deadline uint32) {
		const earliestSent = 1 << 29 // 1987, before MSMQ
		if m.SentTime < earliestSent || *timer < m.SentTime/2 || *timer == msmq.Infinite {
			return 0
		}
		deadline, *timer = *timer, max(*timer, m.SentTime)-m.SentTime
		return deadline
	}
	return dump.MSMQStored{TimeToReachQueue: convert(&m.TimeToReachQueue), TimeToBeReceived: convert(&m.TimeToBeReceived)}
}

// toMessage returns a message that shares no bytes with the packet.
func toMessage(d *mqmessage.Decoder, p *msmq.Stored, stored dump.MSMQStored) dump.Message {
	m := d.Message(&p.User)
	m.Body, m.Extension = bytes.Clone(m.Body), bytes.Clone(m.Extension)
	stored.Subqueue = p.Subqueue.String()
	if p.From.IsValid() {
		stored.ReceivedFrom = p.From.String()
	}
	hasStored := stored != dump.MSMQStored{}
	if !hasStored && p.Trailers == msmq.NoTrailers && len(p.Envelope)+len(p.Compound) == 0 {
		return m
	}
	var q dump.MSMQ
	if m.MSMQ != nil {
		q = *m.MSMQ
	}
	q.AbortCount, q.MoveCount, q.DeadLetterQueue = p.AbortCount, p.MoveCount, p.DeadLetterQueue.String()
	q.SOAPEnvelope, q.CompoundMessage = p.Envelope.String(), bytes.Clone(p.Compound)
	if hasStored {
		q.Stored = &stored
	}
	m.MSMQ = &q
	return m
}
