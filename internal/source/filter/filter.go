// Package filter narrows blocks of messages by a JMS selector and a span of
// time, and reads the values that the same names stand for. It reads as little
// of a block as the names allow: a body only for a name that looks inside.
//
// A message whose verdict depends on something unknown is left out and counted.
// A path that no message holds, or a name or fixed value that no MSMQ message can have, is an error.
package filter

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// Options say which messages to keep, as users type it. The zero value keeps all.
type Options struct {
	// Where holds selectors, all of which must hold. @FILE reads one from a file.
	Where []string
	// Extract names values inside the messages, each as NAME=PATH.
	Extract []string
	// Since is the first time of sending to keep, and Until the first to leave out.
	Since, Until string
	// Columns are the names that a report will read, so that a slip in them is found too.
	Columns []string
	// Now decides what an age means and which messages have expired. Zero means the present.
	Now time.Time
}

// Filter applies Options. It is safe for concurrent use.
type Filter struct {
	selector *selector.Selector // nil if there is none
	columns  *Columns
	span     span
	doubts   *doubts
	scope    Scope
	// used are the names of the selector, and the known ones of Options.Columns.
	used []string

	// mutex guards what follows.
	mutex sync.Mutex
	row   rowReader
	seen  observations
	// leftOut is kept by block, so that reading an input twice counts nothing twice.
	leftOut map[blockPlace]leftOut
}

type blockPlace struct {
	file  string
	first int64
}

// leftOut counts the messages that could not be judged, and those that have no time of sending.
type leftOut struct {
	unjudged content.Unread
	undated  int
}

// New returns a filter, or says what is wrong with the options.
func New(o Options) (*Filter, error) {
	scope, err := NewScope(o.Extract, o.Now)
	if err != nil {
		return nil, err
	}
	f := &Filter{scope: scope, leftOut: map[blockPlace]leftOut{}}
	if f.span, err = parseSpan(o.Since, o.Until, scope.Now); err != nil {
		return nil, err
	}
	if f.selector, err = parseSelectors(o.Where, newDialect(scope.Extractions, scope.Now)); err != nil {
		return nil, err
	}
	var identifiers, unknown []string
	var tests []selector.Test
	if f.selector != nil {
		identifiers, tests = f.selector.Identifiers(), f.selector.Tests()
	}
	f.used = slices.Clone(identifiers)
	definitions := slices.Clone(o.Extract)
	for _, name := range o.Columns {
		name = strings.TrimSpace(name)
		if name == "" || strings.Contains(name, "=") {
			return nil, option.Errorf("%q is no name; list names with commas between them, and name a value in the body with %s NAME=PATH", name, extractOption)
		}
		if known := scope.Resolve(name); known != "" {
			f.used = append(f.used, known)
		} else if !slices.Contains(unknown, name) {
			unknown, definitions = append(unknown, name), append(definitions, name+"="+bodypath.HeaderPath(name))
		}
	}
	f.columns = newColumns(identifiers, slices.Repeat([]use{inSelector}, len(identifiers)), scope)
	f.doubts = newDoubts(scope.Extractions, identifiers, tests, unknown)
	f.row, f.seen = f.columns.newRowReader(), observations{extractions: scope.Extractions, identifiers: make([]observed, len(identifiers))}
	f.scope.Extractions, err = ParseExtractions(definitions)
	return f, err
}

// Scope is that of the selector, with each unknown name of Options.Columns defined as a header or JMS property.
func (f *Filter) Scope() Scope { return f.scope }

// Selects reports whether any message may be left out.
func (f *Filter) Selects() bool { return f.selector != nil || f.span != always }

// NeedsWholeMessages reports whether the filter reads acknowledgments, looks inside messages, or may keep a block for later.
func (f *Filter) NeedsWholeMessages() bool {
	return f.columns.NeedsWholeMessages() || !f.doubts.settled()
}

// Check reads blocks until it is sure that no name or path is a slip, which mostly takes
// one block, or none. Call it first if the input can be read twice. It passes over damage.
func (f *Filter) Check(blocks iter.Seq2[*dump.Block, error]) error {
	if f.doubts.settled() {
		return nil
	}
	for _, err := range content.Map(blocks, func(b *dump.Block) (*dump.Block, error) { return b, f.doubts.probe(b) }) {
		if err != nil && !dump.IsDamage(err) {
			return err
		}
		if f.doubts.settled() {
			return nil
		}
	}
	return f.doubts.conclude()
}

// Select yields the blocks of which something is kept. It goes on after a [dump.DamageError].
// Without [Filter.Check], it yields nothing while a name may be a slip, for up to 32 MiB of messages.
func (f *Filter) Select(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		narrow := func(b *dump.Block) (*dump.Block, error) { return b, f.narrow(b) }
		narrowed := f.vetted(blocks)
		if f.columns.LooksInside() {
			narrowed, narrow = content.Map(narrowed, narrow), func(b *dump.Block) (*dump.Block, error) { return b, nil }
		}
		for b, err := range narrowed {
			if err == nil {
				b, err = narrow(b)
			}
			if err == nil && b.Len() == 0 {
				b.Release()
			} else if !yield(b, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
	}
}

// vetted holds blocks back until the doubts are settled.
func (f *Filter) vetted(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	const maxHeld = 32 << 20
	return func(yield func(*dump.Block, error) bool) {
		var held []*dump.Block
		var size int64
		release := func() bool {
			for ; len(held) > 0; held = held[1:] {
				if !yield(held[0], nil) {
					return false
				}
				held[0] = nil
			}
			return true
		}
		for b, err := range blocks {
			if err == nil {
				err = f.doubts.probe(b)
			}
			if err == nil {
				held, size = append(held, b), size+b.Size()
			}
			ended := err != nil && !dump.IsDamage(err)
			if (ended || size > maxHeld || f.doubts.settled()) && !release() || err != nil && !yield(nil, err) || ended {
				return
			}
		}
		if err := f.doubts.conclude(); err != nil {
			yield(nil, err)
			return
		}
		release()
	}
}

// Narrow leaves out of b the messages that are not selected. After an error,
// which comes from reading b, b must not be used.
func (f *Filter) Narrow(b *dump.Block) error {
	if err := f.doubts.probe(b); err != nil {
		return err
	}
	return f.narrow(b)
}

// Keeps reports whether one message is selected, and counts nothing.
func (f *Filter) Keeps(m dump.Message) bool {
	b := dump.NewBlock(m.Origin.File, 0, []dump.Message{m})
	return f.keep(b, new(leftOut)) == nil && b.Len() == 1
}

func (f *Filter) narrow(b *dump.Block) error {
	if !f.Selects() {
		return nil
	}
	var left leftOut
	before := b.Len()
	err := f.keep(b, &left)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.seen.messages, f.seen.matched = f.seen.messages+before, f.seen.matched+b.Len()
	if left.unjudged != nil || left.undated > 0 {
		f.leftOut[blockPlace{b.File(), b.First()}] = left
	}
	return err
}

// verdict is a selector's answer. unknown says why there is none.
type verdict struct {
	matches bool
	unknown error
}

func (f *Filter) keep(b *dump.Block, left *leftOut) error {
	rows, next := b.Rows(), -1
	judge := func(int) verdict { return verdict{matches: true} }
	switch {
	case f.columns.LooksInside():
		verdicts, err := f.judgeByContent(b)
		if err != nil {
			return err
		}
		judge = func(i int) verdict { return verdicts[i] }
	case f.selector != nil:
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.row.claimed = f.doubts.claimedNames()
		if err := f.row.start(b); err != nil {
			return err
		}
		judge = func(i int) verdict { return f.judgeByHeaders(i, &rows[i]) }
	}
	timed := f.span != always
	b.Keep(func(row dump.Row) bool {
		next++
		v := judge(next)
		switch {
		case !v.matches && v.unknown == nil:
		case timed && row.Sent == dump.NoTime:
			left.undated++
		case f.span.since <= row.Sent && row.Sent < f.span.until:
			left.unjudged.Add(v.unknown)
			return v.matches
		}
		return false
	})
	return nil
}

func (f *Filter) judgeByContent(b *dump.Block) ([]verdict, error) {
	verdicts := make([]verdict, 0, b.Len())
	err := f.columns.each(b, f.doubts.claimedNames(), func(m *dump.Message, values []selector.Value) {
		matches, unknown := f.selector.Match(values)
		verdicts = append(verdicts, verdict{matches, unknown})
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.seen.message(m.JMS != nil, m, values)
	})
	return verdicts, err
}

// judgeByHeaders judges messages that share their traits once, if the selector needs no more than those.
func (f *Filter) judgeByHeaders(i int, row *dump.Row) verdict {
	p := f.row.prepare(row)
	if !p.judged {
		values := f.row.read(p, i, row)
		f.seen.message(row.Traits.JMS, f.row.message, values)
		p.matches, p.unknown = f.selector.Match(values)
		p.judged = p.plan.needs == 0
	}
	return p.verdict
}

func (f *Filter) total() (total leftOut) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, left := range f.leftOut {
		total.unjudged.Merge(left.unjudged)
		total.undated += left.undated
	}
	return total
}

// ErrUnjudged is the cause of the error from [Filter.Unjudged].
var ErrUnjudged = errors.New("could not be judged")

// Unjudged counts the messages so far that were left out because their verdict depends on
// something unknown. The error is nil if there are none, and otherwise gives the reasons.
func (f *Filter) Unjudged() (int64, error) {
	unjudged := f.total().unjudged
	if unjudged.Total() == 0 {
		return 0, nil
	}
	return unjudged.Total(), fmt.Errorf("the selection leaves out %s that %w: %s", phrase.Count(unjudged.Total(), "message"), ErrUnjudged, unjudged)
}
