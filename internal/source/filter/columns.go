package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// Columns reads what some names stand for in each message. It is safe for concurrent use.
type Columns struct {
	names     []string
	now       int64
	msmq, jms plan
	// patterns is parallel to names, and nil for those that are not extracted.
	patterns  [][]bodypath.Pattern
	extractor *content.Extractor // nil if no name is

	// mutex guards what the hints are made from.
	mutex  sync.Mutex
	found  []bool // parallel to names
	unread content.Unread
	sample content.Survey
}

// plan holds a source for each name.
type plan struct {
	sources []source
	needs   need
}

// NewColumns returns the reader for a report. now decides which messages have expired.
func NewColumns(names []string, e Extractions, now time.Time) *Columns {
	c := newColumns(names, e, now)
	for i, s := range c.msmq.sources {
		if s.shown != nil {
			c.msmq.sources[i].traits = s.shown
		}
		// A report selects nothing, so it can say these of a JMS message too.
		if name := names[i]; (name == "size" || name == "source") && !e.Has(name) {
			c.jms.sources[i] = unlessProperty(name, s)
		}
	}
	return c
}

func newColumns(names []string, e Extractions, now time.Time) *Columns {
	c := &Columns{names: names, now: now.UnixMilli(), found: make([]bool, len(names))}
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
				p.sources[i] = sourceOf(name, p == &c.jms)
				p.needs |= p.sources[i].needs
			}
		}
	}
	return c
}

// LooksInside says whether reading decodes bodies or headers, which is worth doing on several blocks at once.
func (c *Columns) LooksInside() bool { return (c.msmq.needs|c.jms.needs)&needContent != 0 }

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
	err := c.each(b, func(_ *dump.Message, values []selector.Value) {
		for _, v := range values {
			for _, text := range v.Strings() {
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
func (c *Columns) each(b *dump.Block, use func(m *dump.Message, values []selector.Value)) error {
	r, rows := c.newRowReader(), b.Rows()
	if !c.LooksInside() {
		err := r.start(b)
		for i := 0; i < len(rows) && err == nil; i++ {
			use(nil, r.read(r.prepare(&rows[i]), i, &rows[i]))
		}
		return err
	}
	c.mutex.Lock()
	pass := extraction{results: make([][]string, len(c.names)), found: slices.Clone(c.found), sampling: c.sample.Messages < maxSampled}
	c.mutex.Unlock()
	withBodies := c.needs(b, needBody) || c.extractor != nil && c.extractor.ReadsBodies(b)
	err := content.Each(b, withBodies, func(reader *content.Reader, i int, m *dump.Message) {
		r.reader, r.message, r.label = reader, m, append(r.label[:0], m.Label...)
		values := r.evaluate(r.prepare(&rows[i]), &rows[i])
		if c.extractor != nil {
			c.extract(&pass, &r.subject, i, values)
		}
		use(m, values)
	})
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, found := range pass.found {
		c.found[i] = c.found[i] || found
	}
	c.unread.Merge(pass.unread)
	c.sample.Merge(&pass.sample)
	return err
}

// extraction is what one block adds to the hints.
type extraction struct {
	results  [][]string
	found    []bool
	unread   content.Unread
	sampling bool
	sample   content.Survey
}

// While a path has found nothing, some messages are surveyed for paths to suggest:
// the first of each block, and every so many after those.
const (
	sampledFirst = 32
	sampledEvery = 61 // a prime, so as not to fall in step with a mix of messages
	maxSampled   = 5000
)

func (c *Columns) extract(pass *extraction, s *subject, position int, values []selector.Value) {
	pass.unread.Add(s.reader.Extract(c.extractor, s.message, s.row.Traits, pass.results))
	missing := false
	for i, texts := range pass.results {
		if c.patterns[i] != nil {
			values[i], pass.found[i] = selector.UntypedValue(texts...), pass.found[i] || texts != nil
			missing = missing || !pass.found[i]
		}
	}
	if missing && pass.sampling && (position < sampledFirst || position%sampledEvery == 0) {
		s.reader.Survey(&pass.sample, s.message, s.row.Traits)
	}
}

// Found reports whether any message so far had a value for an extracted name.
func (c *Columns) Found(name string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	i := slices.Index(c.names, name)
	return i >= 0 && c.found[i]
}

// Hints names the paths that found nothing, and counts the messages that could not be looked into.
func (c *Columns) Hints() (hints []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var extracted []string
	for i, patterns := range c.patterns {
		if patterns != nil {
			extracted = append(extracted, c.names[i])
		}
		for _, p := range patterns {
			if c.found[i] || c.sample.Messages == 0 {
				continue
			}
			advice := "'mqrescue paths' lists what they hold"
			if nearest := c.sample.Nearest(p.String()); len(nearest) > 0 {
				advice = "the nearest paths are " + strings.Join(nearest, ", ")
			}
			hints = append(hints, fmt.Sprintf("no message read has a value at %s, so %s is null; %s", p, c.names[i], advice))
		}
	}
	if total := c.unread.Total(); total > 0 {
		hints = append(hints, fmt.Sprintf("%s could not be looked into, or not to the end, so %s may lack values there: %s",
			phrase.Count(total, "message"), strings.Join(extracted, " and "), c.unread))
	}
	return hints
}
