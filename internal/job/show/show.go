// Package show lists messages: by any names, in any order, or whole with their bodies decoded.
package show

import (
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

// Options say what is listed.
type Options struct {
	// Columns take the place of the usual ones, and Extra follow those.
	Columns, Extra []string
	// Sort holds names, each with - before it for the largest first.
	Sort []string
	// Body prints each message in full, and Hex its body as a hex dump.
	Body, Hex bool
	// Skip and Limit count messages after sorting. A Limit of 0 is none.
	Skip, Limit int64
	// Raw says that each file is one body, and SeveralFiles that people need to see which file a message is in.
	Raw, SeveralFiles bool
	// Damaged is given each error of reading, and returns nil to go on without that block.
	Damaged func(error) error
}

// Listing is one table of messages.
type Listing struct {
	// Shown counts the rows so far, and Unknown those with a value that was asked for and could not be read.
	Shown   int64
	Unknown content.Unread

	options     Options
	extractions filter.Extractions
	columns     []column
	order       []sortName
	// names are what reader reads, and asked the places of those that the options name.
	names   []string
	asked   []int
	reader  *filter.Columns
	printer bodyPrinter
}

// entry is a message with all that is shown about it.
type entry struct {
	values []selector.Value
	// The rest is set for Options.Body.
	*dump.Message
	traits *dump.Traits
	file   string
	*printed
}

// New fails for a name that is not known.
func New(scope filter.Scope, o Options) (*Listing, error) {
	o.Body = o.Body || o.Hex
	l := &Listing{options: o, extractions: scope.Extractions}
	if err := l.chooseColumns(); err != nil {
		return nil, err
	}
	if err := l.chooseOrder(); err != nil {
		return nil, err
	}
	l.reader = filter.NewColumns(l.names, nil, scope)
	return l, nil
}

// Table returns the table, which reads blocks as it is written. Call stop after that.
// An error that is met before the first row is returned here, so that nothing is written.
func (l *Listing) Table(blocks iter.Seq2[*dump.Block, error]) (table reports.Table, stop func(), err error) {
	rows := l.inStoredOrder
	if len(l.order) > 0 {
		rows = l.sorted
	}
	next, stop := iter.Pull2(rows(blocks))
	// People see only those of the usual columns that say something about the first messages.
	ahead := 1
	if len(l.options.Columns) == 0 && !l.options.Body {
		ahead = 1000
	}
	var first []row
	r, err, more := next()
	for size := 0; more && err == nil && len(first) < ahead && size < 16<<20; r, err, more = next() {
		first, size = append(first, r), size+r.size
	}
	if err != nil && len(first) == 0 {
		return table, stop, err
	}
	return reports.Table{Key: "listing", Empty: "No messages.", Columns: l.titles(first), Stream: func(yield func([]reports.Cell, error) bool) {
		emit := func(r row) bool {
			l.Shown++
			l.Unknown.Add(r.unknown)
			return yield(r.cells, nil)
		}
		for _, early := range first {
			if !emit(early) {
				return
			}
		}
		for more && err == nil && emit(r) {
			r, err, more = next()
		}
		if err != nil {
			yield(nil, err)
		}
	}}, stop, nil
}

type row struct {
	cells []reports.Cell
	// size estimates the memory that the cells keep, and unknown says why one is not whole.
	size    int
	unknown error
}

func (l *Listing) render(e entry) row {
	const cellSize = 48
	r := row{cells: make([]reports.Cell, len(l.columns)), size: cellSize * len(l.columns), unknown: l.unknownOf(e)}
	if l.options.Body {
		e.printed = l.printer.print(e.Message, l.options.Hex)
		r.size += len(e.body.Text) + 4*len(e.Extension)
	}
	for i, c := range l.columns {
		r.cells[i] = c.cell(&e)
	}
	for _, v := range e.values {
		for _, text := range v.Strings() {
			r.size += len(text)
		}
	}
	return r
}

func (l *Listing) unknownOf(e entry) error {
	for _, i := range l.asked {
		if reason := e.values[i].Unknown(); reason != nil {
			return reason
		}
	}
	return nil
}

func (l *Listing) inStoredOrder(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for e, err := range l.entries(limitBlocks(blocks, l.options.Skip, l.options.Limit)) {
			if err != nil {
				yield(row{}, err)
				return
			}
			if !yield(l.render(e), nil) {
				return
			}
		}
	}
}

// limitBlocks asks for no block after the one that reaches the limit.
func limitBlocks(blocks iter.Seq2[*dump.Block, error], skip, limit int64) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		var seen int64
		for b, err := range blocks {
			if err == nil {
				b.Keep(func(dump.Row) bool {
					seen++
					return seen > skip && (limit == 0 || seen-skip <= limit)
				})
			}
			if (err != nil || b.Len() > 0) && !yield(b, err) || limit > 0 && seen-skip >= limit {
				return
			}
		}
	}
}

// entries passes over damage, so any error that it yields is the last.
func (l *Listing) entries(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for entries, err := range content.Map(blocks, l.read) {
			if err != nil && l.options.Damaged(err) != nil {
				yield(entry{}, err)
				return
			}
			for _, e := range entries {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// read decompresses bodies only to print them, or for a name that looks inside them.
func (l *Listing) read(b *dump.Block) ([]entry, error) {
	values, err := l.reader.Read(b)
	var messages []dump.Message
	if err == nil && l.options.Body {
		messages, err = b.Messages()
	} else if err == nil {
		err = b.Check() // so that a message whose body is damaged is not listed as good
	}
	if err != nil {
		return nil, err
	}
	entries := make([]entry, b.Len())
	for i, row := range b.Rows() {
		entries[i] = entry{values: values[i*len(l.names):][:len(l.names)], traits: row.Traits, file: b.File()}
		if messages != nil {
			entries[i].Message = &messages[i]
		}
		if messages != nil && l.options.Raw {
			entries[i].file = messages[i].Origin.File
		}
	}
	return entries, nil
}
