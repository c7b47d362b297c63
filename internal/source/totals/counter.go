// Package totals counts and sums messages by address, by any name and over time, and
// gathers the findings about them. It reads bodies only if a name looks inside them.
package totals

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/decimal"
)

// Options say what a [Counter] counts beside the addresses.
type Options struct {
	// By holds one grouping an element: a name, or several joined by "+".
	By []string
	// Sum names the values to add up.
	Sum []string
	// Duplicates and OverTime ask for those parts of the [Result].
	Duplicates, OverTime bool
}

// Result is what a [Counter] found.
type Result struct {
	Total
	// Summed names the sums of every Total.
	Summed []string
	// Addresses has the keys field and address. A message counts once for each
	// distinct pair, and the rows come field by field.
	Addresses Grouping
	// Groupings follow [Options.By].
	Groupings []Grouping
	// Failures counts the messages that a service bus gave up on.
	Failures Grouping
	Units    []Unit
	Findings []dump.Finding
	// NotNumbers counts the values that are in no sum, and Unknown the messages in which a name's value could not be read.
	NotNumbers, Unknown int64

	// Sent is every message over time, and Backlog those that no capture shows acknowledged.
	Sent, Backlog Series
	// Duplicates counts the messages whose content equals an earlier one's. Repeats
	// lists the largest such groups, by the positions of the first and of those that repeat it.
	Duplicates int64
	Repeats    Grouping
}

// Counter adds up blocks. Its memory is bounded however many it is given,
// except for 16 bytes a message with [Options.Duplicates].
type Counter struct {
	now                 int64
	total               tally
	addresses, failures *table
	groupings           []*table
	checks              checks
	lifecycle           lifecycle
	gaps                gaps
	// sent, backlog and duplicates are nil unless they were asked for.
	sent, backlog *series
	duplicates    *duplicates

	// columns reads the summed names and then the grouped ones. It is nil if there are none.
	columns         *filter.Columns
	summed, grouped []string

	// Rows are first summed by their Traits, which costs one lookup each, and is all that addresses need.
	byTraits map[*dump.Traits]*tally
	// recent answers most of those lookups, at a fifth of the cost.
	recent [1024]struct {
		traits *dump.Traits
		sum    *tally
	}
}

// maxPending bounds the sums that wait to be entered in the tables.
const maxPending = 2048

// NewCounter fails only for a name that the scope does not know.
func NewCounter(scope filter.Scope, o Options) (*Counter, error) {
	c := &Counter{now: scope.Now.UnixMilli(), addresses: newAddressTable(), failures: newFailureTable(), byTraits: map[*dump.Traits]*tally{}}
	for _, typed := range o.Sum {
		name, err := scope.Known(typed)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(c.summed, name) {
			c.summed = append(c.summed, name)
		}
	}
	for _, by := range o.By {
		keys, err := c.parseKeys(by, scope.Extractions)
		if err != nil {
			return nil, err
		}
		c.groupings = append(c.groupings, newTable(keys, 2*len(o.By)))
	}
	if len(c.summed)+len(c.grouped) > 0 {
		c.columns = filter.NewColumns(c.summed, c.grouped, scope)
	}
	if o.Duplicates {
		c.duplicates = new(duplicates)
	}
	if o.OverTime {
		c.sent, c.backlog = newSeries(), newSeries()
	}
	return c, nil
}

// NeedsWholeMessages reports whether it reads more of a capture's messages than their headers.
func (c *Counter) NeedsWholeMessages() bool {
	return c.duplicates != nil || c.backlog != nil || c.columns != nil && c.columns.NeedsWholeMessages()
}

// Add counts the messages of b. After a [dump.DamageError] none of them has
// been counted, and more blocks may follow.
func (c *Counter) Add(b *dump.Block) error {
	e, err := c.examine(b)
	if err != nil {
		return err
	}
	return c.count(e)
}

// AddBlocks is [Counter.Add] for each block, which it then releases. If the
// options look inside messages, it works on several blocks at once. It yields
// every error, those of blocks too, and counts until the loop over them ends.
func (c *Counter) AddBlocks(blocks iter.Seq2[*dump.Block, error]) iter.Seq[error] {
	all := func(yield func(examined, error) bool) {
		for b, err := range blocks {
			var e examined
			if err == nil {
				e, err = c.examine(b)
			}
			if !yield(e, err) {
				return
			}
		}
	}
	if c.duplicates != nil || c.columns != nil && c.columns.LooksInside() {
		all = content.Map(blocks, c.examine)
	}
	return func(yield func(error) bool) {
		for e, err := range all {
			if err == nil {
				err = c.count(e)
				e.Release()
			}
			if err != nil && !yield(err) {
				return
			}
		}
	}
}

// examined is a block with what was read from beyond its rows.
type examined struct {
	*dump.Block
	// values holds those of the counter's columns, row after row.
	values   []selector.Value
	failures []content.Failure
	digests  []digestedRow
}

// examine is safe for concurrent use.
func (c *Counter) examine(b *dump.Block) (e examined, err error) {
	e.Block = b
	e.failures, err = content.Failures(b)
	if err == nil && c.columns != nil {
		e.values, err = c.columns.Read(b)
	}
	if err == nil && c.duplicates != nil {
		e.digests, err = digestRows(b)
	}
	return e, err
}

func (c *Counter) count(e examined) error {
	if err := c.lifecycle.add(e.Block, c.now); err != nil {
		return err
	}
	if len(c.byTraits) > maxPending {
		c.flush()
	}
	rows := e.Rows()
	for i := range rows {
		row := &rows[i]
		c.tallyOf(row.Traits).count(row)
		if row.Expires != dump.NoTime && !row.Traits.JMS {
			c.checks.addExpiry(row.Expires, c.now)
		}
	}
	if c.columns != nil || c.backlog != nil || e.failures != nil {
		c.countEach(e)
	}
	return c.duplicates.add(e.Block, e.digests)
}

func (c *Counter) tallyOf(traits *dump.Traits) *tally {
	// Traits lie a few hundred bytes apart in memory, so their address is a fair hash.
	recent := &c.recent[uintptr(unsafe.Pointer(traits))>>7%uintptr(len(c.recent))]
	if recent.traits != traits {
		recent.traits, recent.sum = traits, c.lookUp(traits)
	}
	return recent.sum
}

func (c *Counter) lookUp(traits *dump.Traits) *tally {
	if c.byTraits[traits] == nil {
		c.byTraits[traits] = new(tally)
	}
	return c.byTraits[traits]
}

// sums is the length of [Total.Sums].
func (c *Counter) sums() int {
	if c.backlog != nil {
		return 2 * len(c.summed)
	}
	return len(c.summed)
}

// countEach counts what differs among messages that share their traits.
func (c *Counter) countEach(e examined) {
	rows, width := e.Rows(), len(c.summed)+len(c.grouped)
	amounts := make([]decimal.Number, c.sums())
	for i := range rows {
		row, values := &rows[i], e.values[i*width:][:width]
		c.gaps.noteUnknown(values)
		for k, name := range c.summed {
			c.gaps.addUp(&amounts[k], name, values[k])
		}
		for k := len(c.summed); k < len(amounts); k++ {
			amounts[k].Reset()
			if row.Traits.Acknowledged != dump.AckSeen {
				amounts[k].Add(&amounts[k-len(c.summed)])
			}
		}
		one := tally{sums: amounts}
		one.count(row)
		c.tallyOf(row.Traits).addSums(amounts)
		for _, t := range c.groupings {
			if !t.byTraits() {
				t.add(row.Traits, values[len(c.summed):], &one)
			}
		}
		if e.failures != nil && e.failures[i].Failed() {
			c.failures.add(row.Traits, failureValues(e.failures[i]), &one)
		}
		c.sent.add(row.Sent, &one)
		if row.Traits.Acknowledged != dump.AckSeen {
			c.backlog.add(row.Sent, &one)
		}
	}
}

func (c *Counter) flush() {
	for traits, sum := range c.byTraits {
		c.total.add(sum)
		c.addresses.add(traits, nil, sum)
		c.checks.addTraits(traits, int(sum.messages))
		for _, t := range c.groupings {
			if t.byTraits() {
				t.add(traits, nil, sum)
			}
		}
	}
	clear(c.byTraits)
	clear(c.recent[:])
}

// Result returns the totals of the blocks so far.
func (c *Counter) Result() Result {
	c.flush()
	sums := c.sums()
	r := Result{
		Total: c.total.export(sums), Summed: c.summed, Addresses: c.addresses.export(sums), Failures: c.failures.export(sums),
		Units: c.lifecycle.units.export(), NotNumbers: c.gaps.notNumbers, Unknown: c.gaps.unknown.Total(),
		Sent: c.sent.export(sums), Backlog: c.backlog.export(sums),
	}
	r.Findings = slices.Concat(c.gaps.findings(), c.checks.findings(), c.lifecycle.findings(), c.addresses.findings(0), c.failures.findings(0))
	for _, t := range c.groupings {
		r.Groupings, r.Findings = append(r.Groupings, t.export(sums)), append(r.Findings, t.findings(sums)...)
	}
	if c.duplicates != nil {
		r.Duplicates, r.Repeats = c.duplicates.export()
	}
	return r
}
