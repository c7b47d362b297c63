package totals

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

// maxExamples bounds the ids, consumers and units that one finding names.
const maxExamples = 5

// lifecycle counts the reasons why JMS messages are pending.
type lifecycle struct {
	causes map[string]*cause // by the code of the finding
	// overdue counts the delayed messages whose time has come.
	overdue int
	units   units
	reasons []finding.Pending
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

func (l *lifecycle) add(b *dump.Block, now int64) error {
	rows := b.Rows()
	// A plain loop is inlined, and this runs for every message of every archive.
	for len(rows) > 0 && !finding.HasLifecycle(rows[0].Traits) {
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
		if finding.HasLifecycle(row.Traits) {
			l.addMessage(&messages[i], time.UnixMilli(now))
		}
	}
	return nil
}

func (l *lifecycle) addMessage(m *dump.Message, now time.Time) {
	l.reasons = finding.AppendPending(l.reasons[:0], m, now)
	for _, reason := range l.reasons {
		l.cause(reason.Code).add(m, reason.Holder, reason.At)
		if reason.Code == finding.Delayed && !reason.At.IsZero() && !reason.At.After(now) {
			l.overdue++
		}
	}
	l.units.add(m, l.reasons)
}

func (l *lifecycle) cause(code string) *cause {
	if l.causes == nil {
		l.causes = map[string]*cause{}
	}
	if l.causes[code] == nil {
		l.causes[code] = new(cause)
	}
	return l.causes[code]
}
