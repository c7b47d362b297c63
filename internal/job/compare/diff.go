package compare

import (
	"cmp"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
)

// Options say how to compare. The zero value compares every field and ends at the first damage.
type Options struct {
	// Ignore names fields to leave out, such as sent, msmq or jms.properties.region.
	Ignore []string
	// Values keeps the bodies in the temporary file, for [Comparison.Values]. Too many messages are then an error.
	Values bool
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
	// Unread counts, once Values has ended, the changed pairs whose values could not be read.
	Unread int64

	// b holds only the messages that had no equal partner.
	a, b  side
	store store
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

// Diff pairs the messages of a and b: by identity, and then copies by content. Each message
// has at most one partner, so one that is twice in a and once in b leaves one over.
//
// It reads each input once. For each message of a, and each
// of b without an equal partner, it keeps about 100 bytes in memory and the
// other fields in a temporary file. Close the result to remove that file.
func Diff(a, b iter.Seq2[*dump.Block, error], o Options) (*Comparison, error) {
	c := &Comparison{Fields: map[string]int64{}}
	err := c.read(a, b, o)
	if err == nil {
		pair(&c.a, &c.b, true)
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
	reader, err := newReader(o.Ignore, o.Values)
	if err != nil {
		return err
	}
	add := func(side *side, e entry) error {
		if o.Values && c.a.length+c.b.length == maxPaired {
			return errTooMany
		}
		return c.store.add(side, e)
	}
	if err := reader.each(a, o.OnDamage, func(e entry) error { return add(&c.a, e) }); err != nil {
		return err
	}
	index := newIndex(&c.a, exactKey)
	return reader.each(b, o.OnDamage, func(e entry) error {
		if index.takeEqual(&e.record) {
			return nil
		}
		return add(&c.b, e)
	})
}

func (c *Comparison) count() error {
	c.OnlyB = int64(c.b.length)
	for _, a := range c.a.all() {
		switch a.partner {
		case unpaired:
			c.OnlyA++
		case equal:
			c.Same++
		default:
			c.OnlyB--
			if err := c.countPair(a, c.b.at(a.partner)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Comparison) countPair(a, b *record) error {
	if a.id != b.id {
		c.ByContent++
	}
	if a.fields == b.fields {
		c.Same++
		return nil
	}
	c.Changed++
	detailsA, detailsB, err := c.details(a, b)
	changes := differences(detailsA, detailsB)
	for _, f := range changes {
		c.Fields[f.Name]++
	}
	if onlyAddresses(a, b, changes) {
		c.AddressesOnly++
	}
	return err
}

func (c *Comparison) details(a, b *record) (ofA, ofB details, err error) {
	ofA, errA := c.store.details(a)
	ofB, errB := c.store.details(b)
	return ofA, ofB, cmp.Or(errA, errB)
}

func (c *Comparison) message(r *record, d details) Message {
	return Message{File: c.store.file(r), Number: r.Number, ID: d.value("id"), Label: d.value("label"), Destination: d.value("destination")}
}

// OnlyInA yields the messages of A that have no partner, in input order.
func (c *Comparison) OnlyInA() iter.Seq2[Message, error] { return c.unpaired(&c.a) }

// OnlyInB yields the messages of B that have no partner, in input order.
func (c *Comparison) OnlyInB() iter.Seq2[Message, error] { return c.unpaired(&c.b) }

func (c *Comparison) unpaired(side *side) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for _, r := range side.all() {
			if r.partner != unpaired {
				continue
			}
			if d, err := c.store.details(r); !yield(c.message(r, d), err) || err != nil {
				return
			}
		}
	}
}

// Changes yields the pairs that differ, in the order of A.
func (c *Comparison) Changes() iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for a, b := range c.changedPairs() {
			detailsA, detailsB, err := c.details(a, b)
			change := Change{A: c.message(a, detailsA), B: c.message(b, detailsB), Fields: differences(detailsA, detailsB)}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}

func (c *Comparison) changedPairs() iter.Seq2[*record, *record] {
	return func(yield func(a, b *record) bool) {
		for _, a := range c.a.all() {
			if a.partner >= 0 && a.fields != c.b.at(a.partner).fields && !yield(a, c.b.at(a.partner)) {
				return
			}
		}
	}
}
