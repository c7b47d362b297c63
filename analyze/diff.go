package analyze

import (
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// DiffOptions say how to compare. The zero value compares every field and ends at the first damage.
type DiffOptions struct {
	// Ignore names fields to leave out, such as sent, msmq or jms.properties.region.
	Ignore []string
	// OnDamage, if set, is told of each [dump.DamageError], and the comparison goes on without the lost messages.
	OnDamage func(error)
}

// Comparison is the result of [Diff].
type Comparison struct {
	// Same and Changed count pairs. With OnlyA they add up to the messages of A, and with OnlyB to those of B.
	Same, Changed, OnlyA, OnlyB int64
	// ByContent counts the pairs, same or changed, whose ids differ.
	ByContent int64
	// AddressesOnly counts the changed pairs that are equal once their addresses are blanked.
	AddressesOnly int64
	// Fields counts the changed pairs by the name of each field that differs.
	Fields map[string]int64

	// a and b hold what had no exact partner, and pairs counts the partners found among them.
	a, b  []*diffRecord
	pairs int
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
// It reads each input once and keeps no body. It needs memory for each message
// of a, and for each of b that has no exact partner.
func Diff(a, b iter.Seq2[*dump.Block, error], o DiffOptions) (*Comparison, error) {
	reader, err := newDiffReader(o.Ignore)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Fields: map[string]int64{}}
	if err := eachDiffRecord(a, reader, o, func(r *diffRecord) { c.a = append(c.a, r) }); err != nil {
		return nil, err
	}
	exact := indexDiffRecords(c.a, func(r *diffRecord) (diffKey, bool) { return diffKey{r.id, r.fields}, true })
	err = eachDiffRecord(b, reader, o, func(r *diffRecord) {
		if partner := exact.take(r); partner != nil {
			*partner = diffRecord{paired: true}
			c.Same++
		} else {
			c.b = append(c.b, r)
		}
	})
	if err != nil {
		return nil, err
	}
	c.a = slices.DeleteFunc(c.a, func(r *diffRecord) bool { return r.paired })
	c.pairTheRest()
	return c, nil
}

func eachDiffRecord(blocks iter.Seq2[*dump.Block, error], reader *diffReader, o DiffOptions, visit func(*diffRecord)) error {
	for records, err := range parallel.Map(blocks, reader.read) {
		if dump.IsDamage(err) && o.OnDamage != nil {
			o.OnDamage(err)
		} else if err != nil {
			return err
		}
		for _, r := range records {
			visit(r)
		}
	}
	return nil
}

// pairTheRest tries the strictest likeness first, so that repeats meet their nearest partners.
func (c *Comparison) pairTheRest() {
	for _, key := range []diffKeyFunc{
		func(r *diffRecord) (diffKey, bool) { return diffKey{r.id, r.content}, r.id != "" },
		func(r *diffRecord) (diffKey, bool) { return diffKey{r.id, r.blanked}, r.id != "" },
		func(r *diffRecord) (diffKey, bool) { return diffKey{id: r.id}, r.id != "" },
		func(r *diffRecord) (diffKey, bool) { return diffKey{digest: r.fields}, true },
		func(r *diffRecord) (diffKey, bool) { return diffKey{r.destination(), r.content}, true },
		func(r *diffRecord) (diffKey, bool) { return diffKey{digest: r.content}, true },
		func(r *diffRecord) (diffKey, bool) { return diffKey{digest: r.blanked}, true },
	} {
		c.pair(key, key)
	}
	// Raw bodies have no id and are labelled by file name, so only the body can tell.
	body := func(r *diffRecord) (diffKey, bool) { return diffKey{digest: r.body}, r.body != diffDigest{} }
	bodyWithoutID := func(r *diffRecord) (diffKey, bool) {
		key, ok := body(r)
		return key, ok && r.id == ""
	}
	c.pair(bodyWithoutID, body)
	c.pair(body, bodyWithoutID)

	c.OnlyA, c.OnlyB = int64(len(c.a)-c.pairs), int64(len(c.b)-c.pairs)
}

func (c *Comparison) pair(keyA, keyB diffKeyFunc) {
	if c.pairs == min(len(c.a), len(c.b)) {
		return
	}
	index := indexDiffRecords(c.a, keyA)
	index.key = keyB
	for _, b := range c.b {
		a := index.take(b)
		if a == nil {
			continue
		}
		a.paired, b.paired = true, true
		c.pairs++
		if a.id != b.id {
			c.ByContent++
		}
		if a.fields == b.fields {
			c.Same++
			continue
		}
		a.partner = b
		c.Changed++
		changes := a.changes(b)
		for _, f := range changes {
			c.Fields[f.Name]++
		}
		if a.blanked == b.blanked && !slices.ContainsFunc(changes, outlivesBlanking) {
			c.AddressesOnly++
		}
	}
}

// OnlyInA yields the messages of A that have no partner, in input order.
func (c *Comparison) OnlyInA() iter.Seq[DiffMessage] { return unpairedMessages(c.a) }

// OnlyInB yields the messages of B that have no partner, in input order.
func (c *Comparison) OnlyInB() iter.Seq[DiffMessage] { return unpairedMessages(c.b) }

func unpairedMessages(records []*diffRecord) iter.Seq[DiffMessage] {
	return func(yield func(DiffMessage) bool) {
		for _, r := range records {
			if !r.paired && !yield(r.message()) {
				return
			}
		}
	}
}

// Changes yields the pairs that differ, in the order of A.
func (c *Comparison) Changes() iter.Seq[DiffChange] {
	return func(yield func(DiffChange) bool) {
		for _, r := range c.a {
			if r.partner != nil && !yield(DiffChange{r.message(), r.partner.message(), r.changes(r.partner)}) {
				return
			}
		}
	}
}

type diffKey struct {
	id     string
	digest diffDigest
}

// diffKeyFunc returns false for a record that this key cannot pair.
type diffKeyFunc func(*diffRecord) (diffKey, bool)

// diffIndex holds, for each key, the unpaired records in input order.
type diffIndex struct {
	key   diffKeyFunc
	first map[diffKey]*diffRecord
}

func indexDiffRecords(records []*diffRecord, key diffKeyFunc) diffIndex {
	index := diffIndex{key, map[diffKey]*diffRecord{}}
	for _, r := range slices.Backward(records) {
		if r.paired {
			continue
		}
		if k, ok := key(r); ok {
			r.next, index.first[k] = index.first[k], r
		}
	}
	return index
}

func (x diffIndex) take(like *diffRecord) *diffRecord {
	if like.paired || len(x.first) == 0 {
		return nil
	}
	k, ok := x.key(like)
	r := x.first[k]
	switch {
	case !ok || r == nil:
		return nil
	case r.next == nil:
		delete(x.first, k)
	default:
		x.first[k] = r.next
	}
	return r
}
