package capture

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	// maxAwaited bounds the messages that await an acknowledgment, on all connections together.
	maxAwaited = 1 << 21
	// maxEarlyAcks bounds the acknowledgments of one side that wait for their messages.
	maxEarlyAcks = 1 << 16
)

// awaited is a message that an acknowledgment will name by its number in the session.
type awaited struct {
	number uint32
	entry  entryNumber
	// grants is the evidence that the acknowledgment gives, and zero once it has come.
	grants evidence
}

// outbox matches what one side of a session has sent with the other side's
// answers, which name messages only by their position (MS-MQMQ 2.2.20.4).
type outbox struct {
	// counted means that every message since the session began has been seen, so that positions are known.
	counted           bool
	sent, recoverable uint32
	// express holds the messages that receipt settles, durable those that must be
	// reported as on disk, and unplaced those whose position is unknown.
	express, durable, unplaced []awaited

	// received and stored are the last numbers that the other side gave, unwrapped.
	received, stored uint32
	answered         bool
	answeredAt       int64
	// early holds answers that overtook their messages while those waited behind a gap.
	early []answer
	// blind means that answers may have escaped the capture.
	blind bool
}

// answer is a session header or an HTTP response.
type answer struct {
	received, stored uint32
	mask             uint32
	// status is that of an HTTP response, which settles one request alone.
	status int
}

// ackTracker is what all outboxes share.
type ackTracker struct {
	*messageTable
	awaited int
}

// add notes the next message. Its entry is zero if it is one that is not archived.
func (b *ackTracker) add(o *outbox, n entryNumber, durable bool, grants evidence, sentAt int64) {
	o.sent++
	list, number := &o.express, o.sent
	if durable {
		o.recoverable++
		list, number = &o.durable, o.recoverable
	}
	if !o.counted {
		list = &o.unplaced
	}
	switch {
	case n == 0:
	case b.awaited >= maxAwaited, !o.counted && o.answered && o.answeredAt >= sentAt:
		b.mark(n, unsure)
	default:
		*list = append(*list, awaited{number, n, grants})
		b.awaited++
	}
	b.catchUp(o, false)
}

// sessionHeader takes the other side's acknowledgment. Behind says that messages before it may be yet to come.
func (b *ackTracker) sessionHeader(o *outbox, h msmq.SessionHeader, at int64, behind bool) {
	// The counts wrap at 65536. The first never goes back.
	if step := uint32(h.AckSequenceNumber - uint16(o.received)); step < 1<<15 || o.received+step <= o.sent {
		o.received += step
	}
	if h.RecoverableMsgAckFlags != 0 {
		o.stored += uint32(int16(h.RecoverableMsgAckSeqNumber - uint16(o.stored)))
	}
	b.answer(o, answer{received: o.received, stored: o.stored, mask: h.RecoverableMsgAckFlags}, at, behind)
}

// response takes the next HTTP response, which answers the next request.
func (b *ackTracker) response(o *outbox, status int, at int64, behind bool) {
	o.received++
	if !o.blind {
		b.answer(o, answer{received: o.received, status: status}, at, behind)
	}
}

func (b *ackTracker) answer(o *outbox, a answer, at int64, behind bool) {
	o.answered, o.answeredAt = true, max(o.answeredAt, at)
	b.settle(&o.unplaced, unsure)
	switch {
	case !o.counted && o.sent > 0, a.received <= o.sent, !behind:
		b.catchUp(o, true)
		b.apply(o, a)
	case len(o.early) < maxEarlyAcks && b.awaited < maxAwaited:
		o.early = append(o.early, a)
		b.awaited++
	default:
		o.blind = true
	}
}

// catchUp applies the early answers whose messages have come, or all of them.
func (b *ackTracker) catchUp(o *outbox, all bool) {
	for len(o.early) > 0 && (all || !o.counted || o.early[0].received <= o.sent) {
		b.apply(o, o.early[0])
		o.early = o.early[1:]
		b.awaited--
	}
}

func (b *ackTracker) apply(o *outbox, a answer) {
	for ; len(o.express) > 0 && o.express[0].number <= a.received; o.express = o.express[1:] {
		b.awaited--
		switch m := o.express[0]; {
		case a.status == 0, a.status/100 == 2 && m.number == a.received:
			b.mark(m.entry, m.grants)
		case m.number != a.received:
			b.mark(m.entry, unsure)
		case isFinalRefusal(a.status):
			b.mark(m.entry, refused)
		}
	}
	for mask := a.mask; mask != 0; mask &= mask - 1 {
		number := a.stored + uint32(bits.TrailingZeros32(mask))
		if i, ok := slices.BinarySearchFunc(o.durable, number, func(m awaited, n uint32) int { return cmp.Compare(m.number, n) }); ok {
			b.mark(o.durable[i].entry, o.durable[i].grants)
			o.durable[i].grants = 0
		}
	}
	done := 0
	for done < len(o.durable) && o.durable[done].grants == 0 {
		done++
	}
	b.awaited -= done
	if done == len(o.durable) {
		o.durable = o.durable[:0] // keeps its memory for the next window
	} else {
		o.durable = o.durable[done:]
	}
}

// isFinalRefusal reports whether a sender gives a message up on that status.
// After any other failure it sends it again (MC-MQSRM 3.1.7.2.5).
func isFinalRefusal(status int) bool { return status == 400 }

func (b *ackTracker) settle(list *[]awaited, e evidence) {
	for _, m := range *list {
		if m.grants != 0 {
			b.mark(m.entry, e)
		}
	}
	b.awaited -= len(*list)
	*list = nil
}

// close settles what is still awaited: as unacknowledged, unless its answer may have been missed.
func (b *ackTracker) close(o *outbox) {
	b.catchUp(o, true)
	var e evidence
	if o.blind {
		e = unsure
	}
	for _, list := range [...]*[]awaited{&o.express, &o.durable, &o.unplaced} {
		b.settle(list, e)
	}
}
