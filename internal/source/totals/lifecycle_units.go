package totals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

// maxUnits bounds the units of order whose first message is tracked.
const maxUnits = 100_000

// Unit is a unit of order, with the message that its others wait for.
type Unit struct {
	Name, Destination string
	Messages          int64
	// First is that message's id. Its State is empty if unknown, and its DeliveryCount negative.
	First, State  string
	DeliveryCount int64
	// Blocked says that the first message is not simply ready for a consumer.
	Blocked bool
}

// units finds the message that each unit of order waits for.
type units struct {
	byName map[unitName]*unit
	// inOrder makes the report independent of map order.
	inOrder []*unit
	// ordered counts all messages in that state, tracked or not.
	ordered, nameless int
	overflowed        bool
}

// unitName includes the destination, because each orders its own messages.
type unitName struct{ destination, name string }

type unit struct {
	unitName
	head head
	// ordered counts its messages in that state, and stateless those with none.
	ordered, stateless int
	messages           int64
}

type head struct {
	id, state            string
	sequence, deliveries int64
	ordered              bool
	trouble              trouble
}

// trouble ranks how likely a first message is to be why its unit is stuck.
type trouble int8

const (
	ready trouble = iota
	// taken may be no more than a consumer at work.
	taken
	stuck
)

func newHead(m *dump.Message, reasons []finding.Pending) head {
	h := head{id: cmp.Or(clip(m.ID), "a message without an id"), state: clip(m.State), sequence: m.JMS.Sequence, deliveries: -1}
	if count, ok := jms.Integer(m, jms.DeliveryCount); ok {
		h.deliveries = count
	}
	if h.deliveries > 1 {
		h.trouble = stuck
	}
	for _, reason := range reasons {
		h.ordered = h.ordered || reason.Code == finding.Ordered
		switch reason.Code {
		case finding.StateUnknown:
		case finding.Ordered, finding.Unacknowledged, finding.ReceiveTransaction, finding.SendTransaction, finding.Transaction:
			h.trouble = max(h.trouble, taken)
		default:
			h.trouble = stuck
		}
	}
	return h
}

func (u *units) add(m *dump.Message, reasons []finding.Pending) {
	ordered := slices.ContainsFunc(reasons, func(reason finding.Pending) bool { return reason.Code == finding.Ordered })
	name := m.JMS.UnitOfOrder()
	if ordered {
		u.ordered++
	}
	if name == "" {
		if ordered {
			u.nameless++
		}
		return
	}
	entry := u.byName[unitName{clip(m.Destination), clip(name)}]
	isFirst := entry == nil
	if isFirst {
		if len(u.inOrder) == maxUnits {
			u.overflowed = true
			return
		}
		if u.byName == nil {
			u.byName = map[unitName]*unit{}
		}
		entry = &unit{unitName: unitName{clip(m.Destination), clip(name)}}
		u.byName[entry.unitName], u.inOrder = entry, append(u.inOrder, entry)
	}
	// A cursor numbers messages as they arrived, but need not list them so.
	if isFirst || 0 < m.JMS.Sequence && m.JMS.Sequence < entry.head.sequence {
		entry.head = newHead(m, reasons)
	}
	entry.messages++
	if ordered {
		entry.ordered++
	} else if m.State == "" {
		entry.stateless++
	}
}

// ranked puts blocked units first, and among equals the largest.
func (u *units) ranked() []*unit {
	return slices.SortedStableFunc(slices.Values(u.inOrder), func(a, b *unit) int {
		return cmp.Or(cmp.Compare(b.head.trouble, a.head.trouble), cmp.Compare(max(b.head.deliveries, 1), max(a.head.deliveries, 1)), cmp.Compare(b.messages, a.messages))
	})
}

func (u *units) export() (list []Unit) {
	for _, entry := range u.ranked() {
		h := entry.head
		list = append(list, Unit{entry.name, entry.destination, entry.messages, h.id, h.state, h.deliveries, h.trouble > ready})
	}
	return list
}

// foremost describes the first few units that have waiting messages, and sums up all.
func (u *units) foremost(waiting func(*unit) int, describe func(*unit) string) (text string, messages int) {
	var held []*unit
	for _, entry := range u.ranked() {
		if n := waiting(entry); n > 0 {
			held, messages = append(held, entry), messages+n
		}
	}
	var b strings.Builder
	for _, entry := range held[:min(len(held), maxExamples)] {
		fmt.Fprintf(&b, " Unit %s: %d %s.", entry.name, waiting(entry), describe(entry))
	}
	if len(held) > maxExamples {
		fmt.Fprintf(&b, " Further units: %d; see the table of units of order.", len(held)-maxExamples)
	}
	if u.overflowed {
		fmt.Fprintf(&b, " Only the first %d units were followed.", maxUnits)
	}
	return b.String(), messages
}

func (u *units) orderedFinding() dump.Finding {
	text, _ := u.foremost(func(entry *unit) int { return entry.ordered }, func(entry *unit) string {
		if entry.head.ordered {
			return fmt.Sprintf("behind a message that is not among those read (the first here is %s)", entry.head.id)
		}
		return fmt.Sprintf("behind %s, whose state is %s", entry.head.id, cmp.Or(entry.head.state, "unknown"))
	})
	if u.nameless > 0 {
		text += fmt.Sprintf(" For %d of them no unit is named, so the message ahead is unknown.", u.nameless)
	}
	return dump.Finding{Code: finding.Ordered, Messages: u.ordered, Text: "These messages are ordered: each waits until the earlier messages " +
		"of its unit of order are consumed. Look at why the first one is not." + text}
}

func (u *units) statelessFinding() dump.Finding {
	text, messages := u.foremost(func(entry *unit) int { return entry.stateless - 1 }, func(entry *unit) string { return "after " + entry.head.id })
	return dump.Finding{Code: "jms-unit-of-order", Messages: messages, Text: "These messages follow another of their unit of order in the input, " +
		"and WebLogic delivers each only once those before it are consumed. If they are stuck, look at the first." + text}
}
