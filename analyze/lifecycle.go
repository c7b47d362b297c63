package analyze

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// maxExamples bounds the ids, consumers and units that one finding names.
const maxExamples = 5

// lifecycle works out why JMS messages are pending. A state comes only from a
// live destination. Without one, it reports what the headers show, as that.
type lifecycle struct {
	stateless                              int
	delayed, overdue, scheduled            cause
	sending, receiving, inTransaction      cause
	unacknowledged, paused, other          cause
	expired, pastExpiry, exceeded, retried cause
	units                                  units
}

// cause counts the messages that one thing holds back.
type cause struct {
	messages int
	ids      examples
	holders  examples
	// first and last are the span of the times that matter to it.
	first, last time.Time
}

func (c *cause) add(m *dump.Message, holder string, at time.Time) {
	c.messages++
	c.ids.add(m.ID)
	c.holders.add(holder)
	if c.first.IsZero() || !at.IsZero() && at.Before(c.first) {
		c.first = at
	}
	if at.After(c.last) {
		c.last = at
	}
}

// examples are the first few distinct values.
type examples struct {
	values []string
	more   bool
}

func (e *examples) add(value string) {
	switch {
	case value == "" || e.more || slices.Contains(e.values, clip(value)):
	case len(e.values) == maxExamples:
		e.more = true
	default:
		e.values = append(e.values, clip(value))
	}
}

// clip copies a name for a report, so that it keeps no block in memory.
func clip(name string) string {
	if len(name) > 200 {
		return fmt.Sprintf("%.200s...", name)
	}
	return strings.Clone(name)
}

// sentence lists the values after a label, or is empty.
func (e *examples) sentence(label string) string {
	switch {
	case len(e.values) == 0:
		return ""
	case e.more:
		return fmt.Sprintf(" %s: %s and others.", label, strings.Join(e.values, ", "))
	}
	return fmt.Sprintf(" %s: %s.", label, strings.Join(e.values, ", "))
}

func hasLifecycle(row dump.Row) bool { return row.Traits.JMS || row.Traits.State != "" }

func (l *lifecycle) add(b *dump.Block, now int64) error {
	rows := b.Rows()
	// A plain loop is inlined, and this runs for every message of every archive.
	for len(rows) > 0 && !hasLifecycle(rows[0]) {
		rows = rows[1:]
	}
	if len(rows) == 0 {
		return nil
	}
	messages, err := b.Headers()
	if err != nil {
		return err
	}
	for i, row := range b.Rows() {
		if hasLifecycle(row) {
			l.addMessage(&messages[i], time.UnixMilli(now))
		}
	}
	return nil
}

func (l *lifecycle) addMessage(m *dump.Message, now time.Time) {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(m.State), "_", "-"))
	due, _ := jms.Integer(m, jms.DeliveryTime)
	if len(words) == 0 {
		l.addStateless(m, jms.Time(due), now)
	}
	l.addHeld(m, words)
	for _, word := range words {
		switch word {
		case jms.Visible, jms.Ordered, jms.Send, jms.Receive, jms.Transaction:
		case jms.Delayed:
			l.addDelayed(m, jms.Time(due), now)
		case jms.Paused:
			l.paused.add(m, m.Destination, time.Time{})
		case jms.Expired:
			l.expired.add(m, "", m.Expires)
		case jms.RedeliveryCountExceeded:
			l.exceeded.add(m, "", time.Time{})
		default:
			l.other.add(m, word, time.Time{})
		}
	}
	if m.JMS != nil && !m.Expires.IsZero() && !m.Expires.After(now) && !slices.Contains(words, jms.Expired) {
		l.pastExpiry.add(m, "", m.Expires)
	}
	l.units.add(m, slices.Contains(words, jms.Ordered))
}

func (l *lifecycle) addStateless(m *dump.Message, due, now time.Time) {
	l.stateless++
	if due.After(now) {
		l.scheduled.add(m, "", due)
	}
	count, _ := jms.Integer(m, jms.DeliveryCount)
	if limit, ok := jms.Integer(m, jms.RedeliveryLimit); ok && limit >= 0 && count > limit {
		l.retried.add(m, "", time.Time{})
	}
}

func (l *lifecycle) addDelayed(m *dump.Message, due, now time.Time) {
	l.delayed.add(m, "", due)
	if !due.IsZero() && !due.After(now) {
		l.overdue.add(m, "", due)
	}
}

func (l *lifecycle) addHeld(m *dump.Message, words []string) {
	var consumer, xid string
	if m.JMS != nil {
		consumer, xid = m.JMS.Consumer, m.JMS.Transaction
	}
	switch received, transacted := slices.Contains(words, jms.Receive), slices.Contains(words, jms.Transaction); {
	case slices.Contains(words, jms.Send):
		l.sending.add(m, xid, time.Time{})
	case received && transacted:
		l.receiving.add(m, xid, time.Time{})
	case received:
		l.unacknowledged.add(m, consumer, time.Time{})
	case transacted:
		l.inTransaction.add(m, xid, time.Time{})
	}
}
