package analyze

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// examined is a block with what was read from beyond its rows.
type examined struct {
	*dump.Block
	// values holds, row after row, a value for each of the analyzer's names.
	values   []selector.Value
	failures []content.Failure
	digests  []digestedRow
}

// examine is safe for concurrent use.
func (a *Analyzer) examine(b *dump.Block) (e examined, err error) {
	e.Block = b
	if e.failures, err = content.Failures(b); err == nil && a.columns != nil {
		e.values, err = a.columns.Read(b)
	}
	if err == nil && a.duplicates != nil {
		e.digests, err = digestRows(b)
	}
	return e, err
}

// AddBlocks is [Analyzer.Add] for each block, which it then releases. If the
// options look inside messages, it works on several blocks at once. It yields
// every error, those of blocks too, and counts until the loop over them ends.
func (a *Analyzer) AddBlocks(blocks iter.Seq2[*dump.Block, error]) iter.Seq[error] {
	all := func(yield func(examined, error) bool) {
		for b, err := range blocks {
			var e examined
			if err == nil {
				e, err = a.examine(b)
			}
			if !yield(e, err) {
				return
			}
		}
	}
	if a.duplicates != nil || a.columns != nil && a.columns.LooksInside() {
		all = content.Map(blocks, a.examine)
	}
	return func(yield func(error) bool) {
		for e, err := range all {
			if err == nil {
				err = a.count(e)
				e.Release()
			}
			if err != nil && !yield(err) {
				return
			}
		}
	}
}

func newFailureTable() *table {
	return newTable([]key{{"message_type", 0}, {"exception", 1}, {"failed_queue", 2}}, 2)
}

func (a *Analyzer) countInside(e examined) {
	rows := e.Rows()
	for i, f := range e.failures {
		if f.Failed() {
			named := []string{cmp.Or(f.MessageType, unknown), cmp.Or(f.Exception, unknown), cmp.Or(f.FailedQueue, unknown)}
			a.failures.add(cell{traits: rows[i].Traits}, named, a.file, tallyOf(&rows[i]))
		}
	}
	for _, t := range a.groupings {
		for i := 0; i < len(rows) && t.isNamed(); i++ {
			row := &rows[i]
			c := cell{row.Traits, floorTime(row.Sent, time.Hour.Milliseconds()), sizeClass(row.Size)}
			t.addCombinations(c, e.values[i*len(a.names):][:len(a.names)], a.file, tallyOf(row))
		}
	}
}

func tallyOf(row *dump.Row) *tally {
	sum := emptyTally()
	sum.count(row)
	return &sum
}

// maxCombinations bounds the rows that one message counts in.
const maxCombinations = 10_000

// addCombinations counts a message once under each distinct value, or each combination of values.
func (t *table) addCombinations(c cell, values []selector.Value, file string, sum *tally) {
	choices, combinations := make([][]string, len(values)), 1
	for _, k := range t.keys {
		if k.column == builtIn {
			continue
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(values[k.column].Texts())))
		if len(distinct) == 0 || k.name == "finding" && distinct[0] == "" {
			distinct = []string{none}
		}
		if combinations*len(distinct) > maxCombinations {
			distinct = []string{overflow}
			t.overflowed++
		}
		choices[k.column], combinations = distinct, combinations*len(distinct)
	}
	named := make([]string, len(values))
	t.begin()
	for n := range combinations {
		for i, distinct := range choices {
			if len(distinct) > 0 {
				named[i], n = distinct[n%len(distinct)], n/len(distinct)
			}
		}
		t.addRows(c, named, file, sum)
	}
}
