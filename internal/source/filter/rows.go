package filter

import (
	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// maxCached bounds the values remembered for distinct traits.
const maxCached = 1 << 15

// rowReader reads the values of one row after another, on one goroutine.
type rowReader struct {
	subject
	columns *Columns
	cache   map[*dump.Traits]*prepared
	latest  *prepared
	values  []selector.Value

	// headers and labels belong to the current block, if it needs them.
	headers []dump.Message
	labels  dump.Column
}

// prepared is what one set of traits contributes.
type prepared struct {
	traits *dump.Traits
	plan   *plan
	values []selector.Value
	// judged says that the verdict holds for every message with these traits.
	judged bool
	verdict
}

func (c *Columns) newRowReader() rowReader {
	return rowReader{subject: subject{now: c.scope.Now.UnixMilli()}, columns: c, cache: map[*dump.Traits]*prepared{}, latest: &prepared{},
		values: make([]selector.Value, len(c.names))}
}

func (r *rowReader) start(b *dump.Block) (err error) {
	r.file, r.first, r.headers = b.File(), b.First(), nil
	if r.columns.needs(b, needHeaders) {
		r.headers, err = b.Headers()
	}
	if err == nil && r.columns.needs(b, needLabel) {
		err = b.ReadColumn(dump.Labels, &r.labels)
	}
	return err
}

func (r *rowReader) prepare(row *dump.Row) *prepared {
	if row.Traits != r.latest.traits {
		r.latest = r.lookUp(row)
	}
	return r.latest
}

func (r *rowReader) lookUp(row *dump.Row) *prepared {
	if p := r.cache[row.Traits]; p != nil {
		return p
	}
	p := &prepared{traits: row.Traits, plan: r.columns.planFor(row.Traits), values: make([]selector.Value, len(r.columns.names))}
	r.row = row
	for i, s := range p.plan.sources {
		if s.traits != nil {
			p.values[i] = s.traits(&r.subject)
		}
	}
	if len(r.cache)*(1+len(p.values)) >= maxCached {
		clear(r.cache)
	}
	r.cache[row.Traits] = p
	return p
}

// read returns the values of row i of the block that start was given. They are valid until the next call.
func (r *rowReader) read(p *prepared, i int, row *dump.Row) []selector.Value {
	r.message = nil
	if p.plan.needs&needHeaders != 0 {
		r.message = &r.headers[i]
	}
	if p.plan.needs&needLabel != 0 {
		r.label = r.labels.At(int(row.Index))
	}
	return r.evaluate(p, row)
}

func (r *rowReader) evaluate(p *prepared, row *dump.Row) []selector.Value {
	r.row = row
	for i := range p.plan.sources {
		r.shared = &p.values[i]
		if each := p.plan.sources[i].each; each == nil {
			r.values[i] = *r.shared
		} else {
			r.values[i] = each(&r.subject)
		}
	}
	return r.values
}
