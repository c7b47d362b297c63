package carve

import (
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// The reasons in Origin.Suspect.
const (
	reasonOverwritten = "another packet starts inside it and ends beyond it, so its end is probably overwritten"
	reasonHoldsPacket = "another packet starts inside it, which is either its content or has overwritten it"
	reasonInRemains   = "it lies inside a damaged packet, and may have been part of that one's body"
	reasonBrokenBody  = "its body starts like a document and does not end like one"
	reasonZeros       = "its body has a long run of zeros, as wiped space would"
	reasonDiffers     = "an earlier packet has the same id and another body"
	reasonInCapture   = "it was found in a packet capture, whose frame headers may stand inside its body"
)

// maxOverlap bounds how many damaged packets may share a byte, so that a file of nothing but headers cannot fill the disk.
const maxOverlap = 8

// overlaps is what the earlier hits of a file say about the later ones.
type overlaps struct {
	// contentEnd is the end of the last sound packet. What starts before it is that packet's content.
	contentEnd int64
	// damagedEnds are the ends of the damaged packets that are still open. These do not
	// hide what lies inside them: it is more likely to be what overwrote them.
	damagedEnds []int64
}

// judge decides whether a hit is a message. Later holds at least every hit that starts inside it.
func (c *Carver) judge(file string, h hit, later []hit, o *overlaps) (m dump.Message, taken bool) {
	if h.start < o.contentEnd {
		c.tally.Nested += count(h.state == whole)
		return m, false
	}
	o.damagedEnds = slices.DeleteFunc(o.damagedEnds, func(end int64) bool { return end <= h.start })
	inRemains := slices.ContainsFunc(o.damagedEnds, func(end int64) bool { return h.end <= end })
	holdsPacket := len(later) > 0 && later[0].start < h.end
	crowded := len(o.damagedEnds) >= maxOverlap
	if h.state != whole || holdsPacket && crowded {
		c.tally.Remains++
		if h.state == cutOff && !crowded {
			o.damagedEnds = append(o.damagedEnds, h.end)
		}
		return m, false
	}
	packet := &c.packet
	_ = packet.Decode(c.window.from(h.start)) // the search has read it before
	damage := cmp.Or(reasonIf(isOverwritten(h, later), reasonOverwritten), reasonIf(bodyIsBroken(&c.inspector, &packet.User), reasonBrokenBody))
	// One that starts inside a damaged packet may be a false one, made of a header in that packet's body.
	if damage == "" && len(o.damagedEnds) == 0 {
		o.contentEnd = h.end
	} else if holdsPacket {
		o.damagedEnds = append(o.damagedEnds, h.end)
	}

	stored := toLifetimes(&packet.User)
	repeated, differs := c.copies.add(packet)
	if repeated {
		c.tally.Folded++
		return m, false
	}
	if _, known := c.known[packet.User.ID]; known && packet.User.MultiQueue == nil {
		c.tally.Excepted++
		return m, false
	}
	stored.QueueName = c.names.of(file, packet.User.Destination)
	m = toMessage(&c.decoder, packet, stored)
	m.Origin = dump.Origin{File: file, Offset: h.start, Carved: true, Suspect: cmp.Or(damage,
		reasonIf(holdsPacket, reasonHoldsPacket), reasonIf(inRemains, reasonInRemains), reasonIf(looksWiped(m.Body), reasonZeros),
		reasonIf(differs, reasonDiffers), reasonIf(c.window.isCapture, reasonInCapture))}
	c.tally.add(packet, stored)
	return m, true
}

func (t *Tally) add(packet *msmq.Stored, stored dump.MSMQStored) {
	t.Messages++
	t.Signed += count(packet.Signed)
	t.Deadlines += count(stored.TimeToReachQueue != 0 || stored.TimeToBeReceived != 0)
	t.TrailersInside += count(packet.Trailers == msmq.TrailersInside)
	t.TrailersOutside += count(packet.Trailers == msmq.TrailersOutside)
}

// isOverwritten reports whether a whole packet starts inside h and ends beyond it.
func isOverwritten(h hit, later []hit) bool {
	for _, other := range later {
		if other.start >= h.end {
			break
		}
		if other.state == whole && other.end > h.end {
			return true
		}
	}
	return false
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func reasonIf(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}
