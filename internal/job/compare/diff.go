package compare

import (
	"cmp"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// Options say how to compare. The zero value compares every field and ends at the first damage.
type Options struct {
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
	a, b  Side
	store Store
}

// Change is a pair of messages that differ.
type Change struct {
	A, B Message
	// Fields is in name order. It includes id when a pair with other differences also has two ids.
	Fields []Field
}

// Message identifies a message in its input.
type Message struct {
	File string
	// Number counts from 1.
	Number                 int64
	ID, Label, Destination string
}

// Diff pairs the messages of a and b: by id, and then by content. Each message
// has at most one partner, so one that is twice in a and once in b leaves one over.
//
// It reads each input once and keeps no body. For each message of a, and each
// of b without an equal partner, it keeps about 100 bytes in memory and the
// other fields in a temporary file. Close the result to remove that file.
func Diff(a, b iter.Seq2[*dump.Block, error], o Options) (*Comparison, error) {
	c := &Comparison{Fields: map[string]int64{}}
	err := c.read(a, b, o)
	if err == nil {
		Pair(&c.a, &c.b)
		err = c.count()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close releases what the listings need.
func (c *Comparison) Close() error { return c.store.Close() }

func (c *Comparison) read(a, b iter.Seq2[*dump.Block, error], o Options) error {
	reader, err := NewReader(o.Ignore)
	if err != nil {
		return err
	}
	each := func(blocks iter.Seq2[*dump.Block, error], visit func(Entry) error) error {
		for entries, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, reader.Read) {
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
	if err := each(a, func(e Entry) error { return c.store.Add(&c.a, e) }); err != nil {
		return err
	}
	index := NewIndex(&c.a)
	return each(b, func(e Entry) error {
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
		case Unpaired:
			c.OnlyA++
		case Equal:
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

func (c *Comparison) countPair(a, b *Record) error {
	if !a.SameID(b) {
		c.ByContent++
	}
	if a.SameFields(b) {
		c.Same++
		return nil
	}
	c.Changed++
	detailsA, detailsB, err := c.details(a, b)
	changes := Changes(detailsA, detailsB)
	for _, f := range changes {
		c.Fields[f.Name]++
	}
	if OnlyAddresses(a, b, changes) {
		c.AddressesOnly++
	}
	return err
}

func (c *Comparison) details(a, b *Record) (ofA, ofB Details, err error) {
	ofA, errA := c.store.Details(a)
	ofB, errB := c.store.Details(b)
	return ofA, ofB, cmp.Or(errA, errB)
}

func (c *Comparison) message(r *Record, d Details) Message {
	return Message{File: c.store.File(r), Number: r.Number, ID: d.Value("id"), Label: d.Value("label"), Destination: d.Value("destination")}
}

// OnlyInA yields the messages of A that have no partner, in input order.
func (c *Comparison) OnlyInA() iter.Seq2[Message, error] { return c.unpaired(&c.a) }

// OnlyInB yields the messages of B that have no partner, in input order.
func (c *Comparison) OnlyInB() iter.Seq2[Message, error] { return c.unpaired(&c.b) }

func (c *Comparison) unpaired(side *Side) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for _, r := range side.All() {
			if r.Partner != Unpaired {
				continue
			}
			if d, err := c.store.Details(r); !yield(c.message(r, d), err) || err != nil {
				return
			}
		}
	}
}

// Changes yields the pairs that differ, in the order of A.
func (c *Comparison) Changes() iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for _, a := range c.a.All() {
			if a.Partner < 0 || a.SameFields(c.b.At(a.Partner)) {
				continue
			}
			b := c.b.At(a.Partner)
			detailsA, detailsB, err := c.details(a, b)
			change := Change{A: c.message(a, detailsA), B: c.message(b, detailsB), Fields: Changes(detailsA, detailsB)}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}
