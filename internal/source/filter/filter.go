// Package filter narrows blocks of messages by a JMS selector and a span of
// time. It reads as little as the selector's names allow, and never a body.
package filter

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// maxCached bounds the values remembered for distinct traits.
const maxCached = 1 << 15

// Options say which messages to keep. The zero value keeps all.
type Options struct {
	Selector *selector.Selector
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
	now          int64
	// msmq and jms are the sources of the selector's identifiers for each kind of message.
	msmq, jms plan

	mutex  sync.Mutex
	cache  map[*dump.Traits]*prepared
	values []selector.Value
	labels dump.Column
	seen   observations
}

// prepared is what one set of traits contributes. If that is all that the
// selector needs, only the verdict is kept.
type prepared struct {
	plan    *plan
	values  []selector.Value
	matches bool
}

// New returns a filter.
func New(o Options) *Filter {
	f := &Filter{
		selector: o.Selector,
		timed:    !o.Since.IsZero() || !o.Until.IsZero(),
		since:    bound(o.Since, math.MinInt64),
		until:    bound(o.Until, math.MaxInt64),
		now:      o.Now.UnixMilli(),
		cache:    map[*dump.Traits]*prepared{},
	}
	if f.selector != nil {
		f.msmq = newPlan(f.selector.Identifiers(), msmqSource)
		f.jms = newPlan(f.selector.Identifiers(), jmsSource)
		f.seen = newObservations(f.selector)
	}
	return f
}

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
// which comes from reading b's labels or headers, b must not be used.
func (f *Filter) Narrow(b *dump.Block) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.selector != nil {
		if err := f.narrowBySelector(b); err != nil {
			return err
		}
	}
	if f.timed {
		b.Keep(func(row dump.Row) bool {
			if row.Sent == dump.NoTime {
				f.seen.undated++
				return false
			}
			return f.since <= row.Sent && row.Sent < f.until
		})
	}
	return nil
}

func (f *Filter) planFor(t *dump.Traits) *plan {
	if t.JMS {
		return &f.jms
	}
	return &f.msmq
}

// needs reports whether the plan of any message in b satisfies wanted.
func (f *Filter) needs(b *dump.Block, wanted func(*plan) bool) bool {
	return (wanted(&f.msmq) || wanted(&f.jms)) &&
		slices.ContainsFunc(b.Rows(), func(row dump.Row) bool { return wanted(f.planFor(row.Traits)) })
}

func (f *Filter) narrowBySelector(b *dump.Block) (err error) {
	var headers []dump.Message
	if f.needs(b, func(p *plan) bool { return p.needsHeaders }) {
		headers, err = b.Headers()
	}
	if err == nil && f.needs(b, func(p *plan) bool { return p.needsLabels }) {
		err = b.ReadColumn(dump.Labels, &f.labels)
	}
	if err != nil {
		return err
	}
	var (
		traits *dump.Traits
		p      *prepared
		next   int
	)
	b.Keep(func(row dump.Row) bool {
		next++
		if row.Traits != traits {
			traits = row.Traits
			if p = f.cache[traits]; p == nil {
				p = f.prepare(traits)
			}
		}
		switch {
		case p.values == nil:
			return p.matches
		case p.plan.needsHeaders:
			return f.matches(p, row, &headers[next-1])
		default:
			return f.matches(p, row, nil)
		}
	})
	f.seen.messages += next
	f.seen.matched += b.Len()
	return nil
}

func (f *Filter) prepare(t *dump.Traits) *prepared {
	p := &prepared{plan: f.planFor(t), values: make([]selector.Value, len(f.selector.Identifiers()))}
	f.seen.anyJMS = f.seen.anyJMS || t.JMS
	for i, s := range p.plan.sources {
		if s.traits != nil {
			p.values[i] = s.traits(t)
			f.seen.value(i, p.values[i])
		}
	}
	if !p.plan.needsRows && !p.plan.needsLabels && !p.plan.needsHeaders {
		p.values, p.matches = nil, f.selector.Match(p.values)
	}
	if len(f.cache)*(1+len(p.values)) >= maxCached {
		clear(f.cache)
	}
	f.cache[t] = p
	return p
}

func (f *Filter) matches(p *prepared, row dump.Row, m *dump.Message) bool {
	f.values = append(f.values[:0], p.values...)
	for i, s := range p.plan.sources {
		switch {
		case s.row != nil:
			f.values[i] = s.row(row, f.now)
		case s.label:
			f.values[i] = text(string(f.labels.At(int(row.Index))))
		case s.header != nil:
			f.values[i] = s.header(m)
		default:
			continue
		}
		f.seen.value(i, f.values[i])
	}
	if m != nil {
		f.seen.properties(m.JMS)
	}
	return f.selector.Match(f.values)
}
