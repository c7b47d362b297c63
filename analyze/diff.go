package analyze

import (
	"cmp"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/compare"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// DiffOptions say how to compare. The zero value compares every field and ends at the first damage.
type DiffOptions struct {
	// Ignore names fields to leave out, such as sent, msmq or jms.properties.region.
	Ignore []string
	// OnDamage, if set, is told of each [dump.DamageError], and the comparison goes on without the lost messages.
	OnDamage func(error)
}

// Comparison is the result of [Diff]. One goroutine may use it at a time.
type Comparison struct {
	// Same and Changed count pairs. With OnlyA they add up to the messages of A, and with OnlyB to those of B.
	Same, Changed, OnlyA, OnlyB int64
	// ByContent counts the pairs, same or changed, whose ids differ.
	ByContent int64
	// AddressesOnly counts the changed pairs that are equal once their addresses are blanked.
	AddressesOnly int64
	// Fields counts the changed pairs by the name of each field that differs.
	Fields map[string]int64

	// b holds only the messages that had no equal partner.
	a, b  compare.Side
	store compare.Store
}

// DiffChange is a pair of messages that differ.
type DiffChange struct {
	A, B DiffMessage
	// Fields is in name order. It includes id when a pair with other differences also has two ids.
	Fields []DiffField
}

// DiffMessage identifies a message in its input.
type DiffMessage struct {
	File string
	// Number counts from 1.
	Number                 int64
	ID, Label, Destination string
}

// DiffField is a field's value on each side, or "" where it is absent. Bodies
// and other long values are given by their size and the start of their SHA-256.
type DiffField struct{ Name, A, B string }

// Diff pairs the messages of a and b: by id, and then by content. Each message
// has at most one partner, so one that is twice in a and once in b leaves one over.
//
// It reads each input once and keeps no body. For each message of a, and each
// of b without an equal partner, it keeps about 100 bytes in memory and the
// other fields in a temporary file. Close the result to remove that file.
func Diff(a, b iter.Seq2[*dump.Block, error], o DiffOptions) (*Comparison, error) {
	c := &Comparison{Fields: map[string]int64{}}
	err := c.read(a, b, o)
	if err == nil {
		compare.Pair(&c.a, &c.b)
		err = c.count()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close releases what the listings need.
func (c *Comparison) Close() error { return c.store.Close() }

func (c *Comparison) read(a, b iter.Seq2[*dump.Block, error], o DiffOptions) error {
	reader, err := compare.NewReader(o.Ignore)
	if err != nil {
		return err
	}
	each := func(blocks iter.Seq2[*dump.Block, error], visit func(compare.Entry) error) error {
		for entries, err := range parallel.Map(blocks, reader.Read) {
			if dump.IsDamage(err) && o.OnDamage != nil {
				o.OnDamage(err)
				continue
			}
			for i := 0; i < len(entries) && err == nil; i++ {
				err = visit(entries[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := each(a, func(e compare.Entry) error { return c.store.Add(&c.a, e) }); err != nil {
		return err
	}
	index := compare.NewIndex(&c.a)
	return each(b, func(e compare.Entry) error {
		if index.TakeEqual(&e.Record) {
			return nil
		}
		return c.store.Add(&c.b, e)
	})
}

func (c *Comparison) count() error {
	c.OnlyB = int64(c.b.Len())
	for _, a := range c.a.All() {
		switch a.Partner {
		case compare.Unpaired:
			c.OnlyA++
		case compare.Equal:
			c.Same++
		default:
			c.OnlyB--
			if err := c.countPair(a, c.b.At(a.Partner)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Comparison) countPair(a, b *compare.Record) error {
	if !a.SameID(b) {
		c.ByContent++
	}
	if a.SameFields(b) {
		c.Same++
		return nil
	}
	c.Changed++
	detailsA, detailsB, err := c.details(a, b)
	changes := compare.Changes(detailsA, detailsB)
	for _, f := range changes {
		c.Fields[f.Name]++
	}
	if compare.OnlyAddresses(a, b, changes) {
		c.AddressesOnly++
	}
	return err
}

func (c *Comparison) details(a, b *compare.Record) (ofA, ofB compare.Details, err error) {
	ofA, errA := c.store.Details(a)
	ofB, errB := c.store.Details(b)
	return ofA, ofB, cmp.Or(errA, errB)
}

func (c *Comparison) message(r *compare.Record, d compare.Details) DiffMessage {
	return DiffMessage{File: c.store.File(r), Number: r.Number, ID: d.Value("id"), Label: d.Value("label"), Destination: d.Value("destination")}
}

// OnlyInA yields the messages of A that have no partner, in input order.
func (c *Comparison) OnlyInA() iter.Seq2[DiffMessage, error] { return c.unpaired(&c.a) }

// OnlyInB yields the messages of B that have no partner, in input order.
func (c *Comparison) OnlyInB() iter.Seq2[DiffMessage, error] { return c.unpaired(&c.b) }

func (c *Comparison) unpaired(side *compare.Side) iter.Seq2[DiffMessage, error] {
	return func(yield func(DiffMessage, error) bool) {
		for _, r := range side.All() {
			if r.Partner != compare.Unpaired {
				continue
			}
			if d, err := c.store.Details(r); !yield(c.message(r, d), err) || err != nil {
				return
			}
		}
	}
}

// Changes yields the pairs that differ, in the order of A.
func (c *Comparison) Changes() iter.Seq2[DiffChange, error] {
	return func(yield func(DiffChange, error) bool) {
		for _, a := range c.a.All() {
			if a.Partner < 0 || a.SameFields(c.b.At(a.Partner)) {
				continue
			}
			b := c.b.At(a.Partner)
			detailsA, detailsB, err := c.details(a, b)
			fields := compare.Changes(detailsA, detailsB)
			change := DiffChange{A: c.message(a, detailsA), B: c.message(b, detailsB), Fields: make([]DiffField, len(fields))}
			for i, f := range fields {
				change.Fields[i] = DiffField(f)
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}
