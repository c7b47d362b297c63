// Package filter narrows blocks of messages by a JMS selector and a span of
// time, and reads the values that the same names stand for. It reads as little
// of a block as the names allow: a body only for a name that looks inside.
package filter

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// Options say which messages to keep. The zero value keeps all.
type Options struct {
	Selector    *selector.Selector
	Extractions Extractions
	// Since is the first time of sending to keep, and Until the first to leave out.
	Since, Until time.Time
	// Now decides which messages have expired.
	Now time.Time
}

// Filter applies Options and watches for signs of a mistaken selector. It is
// safe for concurrent use.
type Filter struct {
	selector     *selector.Selector
	timed        bool
	since, until int64
	columns      *Columns

	// mutex guards what follows.
	mutex sync.Mutex
	row   rowReader
	seen  observations
}

// New returns a filter.
func New(o Options) *Filter {
	f := &Filter{
		selector: o.Selector,
		timed:    !o.Since.IsZero() || !o.Until.IsZero(),
		since:    bound(o.Since, math.MinInt64),
		until:    bound(o.Until, math.MaxInt64),
	}
	if f.selector != nil {
		f.columns = newColumns(f.selector.Identifiers(), o.Extractions, o.Now)
		f.row = f.columns.newRowReader()
		f.seen = newObservations(f.selector, o.Extractions)
	}
	return f
}

// LooksInside says whether the selection decodes bodies or headers, which is worth doing on several blocks at once.
func (f *Filter) LooksInside() bool { return f.selector != nil && f.columns.LooksInside() }

// ReadsAcknowledgments says whether the selection depends on [dump.Message.Acknowledged].
func (f *Filter) ReadsAcknowledgments() bool {
	return f.selector != nil && slices.Contains(f.selector.Identifiers(), acknowledgedName)
}

func bound(t time.Time, open int64) int64 {
	if t.IsZero() {
		return open
	}
	return t.UnixMilli()
}

// Narrow leaves out of b the messages that are not selected. After an error,
// which comes from reading b, b must not be used.
func (f *Filter) Narrow(b *dump.Block) (err error) {
	before, undated := b.Len(), 0
	if f.LooksInside() {
		err = f.narrowByContent(b)
	} else if f.selector != nil {
		err = f.narrowByHeaders(b)
	}
	if err != nil {
		return err
	}
	matched := b.Len()
	if f.timed {
		b.Keep(func(row dump.Row) bool {
			if row.Sent == dump.NoTime {
				undated++
				return false
			}
			return f.since <= row.Sent && row.Sent < f.until
		})
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.seen.messages, f.seen.matched, f.seen.undated = f.seen.messages+before, f.seen.matched+matched, f.seen.undated+undated
	return nil
}

func (f *Filter) narrowByContent(b *dump.Block) error {
	verdicts := make([]bool, 0, b.Len())
	err := f.columns.each(b, func(m *dump.Message, values []selector.Value) {
		verdicts = append(verdicts, f.selector.Match(values))
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.seen.message(m.JMS != nil, m, values)
	})
	if err == nil {
		next := 0
		b.Keep(func(dump.Row) bool { next++; return verdicts[next-1] })
	}
	return err
}

// narrowByHeaders judges messages that share their traits once, if the selector needs no more than those.
func (f *Filter) narrowByHeaders(b *dump.Block) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.row.start(b); err != nil {
		return err
	}
	rows, next := b.Rows(), 0
	b.Keep(func(dump.Row) bool {
		row := &rows[next]
		next++
		p := f.row.prepare(row)
		if !p.judged {
			values := f.row.read(p, next-1, row)
			f.seen.message(row.Traits.JMS, f.row.message, values)
			p.matches, p.judged = f.selector.Match(values), p.plan.needs == 0
		}
		return p.matches
	})
	return nil
}
