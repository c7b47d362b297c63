package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// Columns reads what some names stand for in each message. It is safe for concurrent use.
type Columns struct {
	names     []string
	scope     Scope
	msmq, jms plan
	// patterns is parallel to names, and nil for those that are not extracted.
	patterns  [][]bodypath.Pattern
	extractor *content.Extractor // nil if no name is
}

// plan holds a source for each name.
type plan struct {
	sources []source
	needs   need
}

// NewColumns reads the listed names, and after them the grouped ones, all as [Extractions.Resolve]
// gives them.
func NewColumns(listed, grouped []string, e Scope) *Columns {
	uses := slices.Concat(slices.Repeat([]use{inColumn}, len(listed)), slices.Repeat([]use{inGroup}, len(grouped)))
	return newColumns(slices.Concat(listed, grouped), uses, e)
}

func newColumns(names []string, uses []use, e Scope) *Columns {
	c := &Columns{names: names, scope: e}
	for _, name := range names {
		c.patterns = append(c.patterns, e.patterns[name])
	}
	var extracting need
	if slices.ContainsFunc(names, e.Has) {
		c.extractor, extracting = content.NewExtractor(c.patterns), needContent
	}
	for _, p := range [...]*plan{&c.msmq, &c.jms} {
		p.sources, p.needs = make([]source, len(names)), extracting
		for i, name := range names {
			if !e.Has(name) {
				p.sources[i] = e.sourceOf(name, uses[i], p == &c.jms)
				p.needs |= p.sources[i].needs
			}
		}
	}
	return c
}

// LooksInside says whether reading decodes bodies or headers, which is worth doing on several blocks at once.
func (c *Columns) LooksInside() bool { return (c.msmq.needs|c.jms.needs)&needContent != 0 }

// NeedsWholeMessages reports whether a name reads a message's acknowledgment or its position, or looks inside it.
func (c *Columns) NeedsWholeMessages() bool {
	return c.LooksInside() || slices.Contains(c.names, acknowledgedName) || slices.Contains(c.names, "position")
}

func (c *Columns) planFor(t *dump.Traits) *plan {
	if t.JMS {
		return &c.jms
	}
	return &c.msmq
}

// needs reports whether any message of b needs that part.
func (c *Columns) needs(b *dump.Block, part need) bool {
	return (c.msmq.needs|c.jms.needs)&part != 0 &&
		slices.ContainsFunc(b.Rows(), func(row dump.Row) bool { return c.planFor(row.Traits).needs&part != 0 })
}

// maxReadSize bounds the values of one block, which decompression can multiply.
const maxReadSize = 64 << 20

var errTooLarge = errors.New("the values extracted from about 1 MiB of messages take more than 64 MiB; give a path that names fewer or shorter ones")

// Read returns a value for each name, for one row of b after another.
func (c *Columns) Read(b *dump.Block) ([]selector.Value, error) {
	const overhead = 16
	all, size := make([]selector.Value, 0, b.Len()*len(c.names)), 0
	err := c.each(b, nil, func(_ *dump.Message, values []selector.Value) {
		for i := 0; i < len(values) && c.extractor != nil; i++ {
			for _, text := range values[i].Strings() {
				size += len(text) + overhead
			}
		}
		if size <= maxReadSize {
			all = append(all, values...)
		}
	})
	if size > maxReadSize {
		return nil, fmt.Errorf("%s: %w", b.File(), errTooLarge)
	}
	return all, err
}

// each calls use for every row. The values are reused, and m is nil unless the names look inside.
func (c *Columns) each(b *dump.Block, claimed []string, use func(m *dump.Message, values []selector.Value)) error {
	r, rows := c.newRowReader(), b.Rows()
	r.claimed, r.file, r.first = claimed, b.File(), b.First()
	if !c.LooksInside() {
		err := r.start(b)
		for i := 0; i < len(rows) && err == nil; i++ {
			use(nil, r.read(r.prepare(&rows[i]), i, &rows[i]))
		}
		return err
	}
	found := make([]content.Found, len(c.names))
	withBodies := c.needs(b, needBody) || c.extractor != nil && c.extractor.ReadsBodies(b)
	return content.Each(b, withBodies, func(reader *content.Reader, i int, m *dump.Message) {
		r.reader, r.message, r.label = reader, m, append(r.label[:0], m.Label...)
		values := r.evaluate(r.prepare(&rows[i]), &rows[i])
		if c.extractor != nil {
			reader.Find(c.extractor, m, rows[i].Traits, found)
		}
		for column, f := range found {
			if c.patterns[column] != nil {
				values[column] = selector.UntypedValue(f.Values...).Incomplete(f.Unknown)
			}
		}
		use(m, values)
	})
}
