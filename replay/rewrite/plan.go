package rewrite

import (
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/body/repair"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// A worker forgets what it has learned when that takes about this many bytes.
const (
	maxCacheSize  = 4 << 20
	cacheItemSize = 256
)

// worker is the state of one goroutine.
type worker struct {
	*Rewriter
	wcf                        wcf.Splicer
	bus                        busheader.Splicer
	finder                     busheader.Finder
	mender                     *repair.Mender
	labels, extensions, bodies dump.Column
	// move is the method value of moved, made once.
	move func(field string, old []byte) []byte

	mappings  map[string]*mapping
	plans     map[*dump.Traits]*plan
	returns   map[returnKey]*Outcome
	lefts     map[leftKey]*Outcome
	cacheSize int
}

func (r *Rewriter) worker() *worker {
	if w, ok := r.workers.Get().(*worker); ok {
		return w
	}
	w := &worker{
		Rewriter: r, mappings: map[string]*mapping{}, plans: map[*dump.Traits]*plan{},
		returns: map[returnKey]*Outcome{}, lefts: map[leftKey]*Outcome{},
	}
	w.move = w.moved
	if len(r.repairs) > 0 {
		w.mender = repair.NewMender(r.repairs)
	}
	return w
}

func (w *worker) makeRoom(size int) {
	if w.cacheSize += size + cacheItemSize; w.cacheSize > maxCacheSize {
		clear(w.mappings)
		clear(w.plans)
		clear(w.returns)
		clear(w.lefts)
		w.cacheSize = size
	}
}

// mapping is what the rules make of one address.
type mapping struct {
	addrmap.Result
	// changed is New, or nil if that is the old text.
	changed []byte
}

func (m *mapping) isWanted() bool { return m.changed != nil || m.Err != nil }

func (w *worker) mapping(old string) *mapping {
	m, known := w.mappings[old]
	if !known {
		if m = (&mapping{Result: w.rules.Apply(old)}); m.New != old {
			m.changed = []byte(m.New)
		}
		w.makeRoom(3 * len(old))
		w.mappings[old] = m
	}
	return m
}

func (w *worker) moved(field string, old []byte) []byte {
	if !w.fields.has(fieldNamed(field)) {
		return nil
	}
	if m, known := w.mappings[string(old)]; known {
		return m.changed
	}
	return w.mapping(string(old)).changed
}

// plan is what is to be done to the messages that have the same traits.
type plan struct {
	// Outcome holds if every change can be made.
	Outcome
	// changing holds the fields that a rule changes.
	changing fieldSet
	// suspect holds the fields that may hide an old address in a body that cannot be read.
	suspect fieldSet
	// intact is set if the WCF body has been read to its end, and is not encrypted.
	intact bool
	// exceptions are the other outcomes that have come up.
	exceptions map[exception]*Outcome
}

func (p *plan) needsMessage() bool { return p.changing|p.suspect != 0 }

func (w *worker) plan(t *dump.Traits) *plan {
	if p, known := w.plans[t]; known {
		return p
	}
	p := &plan{Outcome: Outcome{poison: t.Poison, secured: t.WCF && t.Undecodable == "" && (t.BodySigned || t.Encrypted)}}
	p.intact = t.WCF && t.Undecodable == "" && !t.Encrypted
	if t.Redacted {
		p.Status, p.Reason = Refused, reasonRedacted
	}
	var impossible fieldSet
	size := len(t.Action) + len(t.Source)
	for _, a := range t.Addresses {
		size += 2*len(a.Value) + cacheItemSize
		field, m := fieldNamed(a.Field), w.mapping(a.Value)
		if t.JMS && transportFields.has(field) {
			m = new(mapping) // a JMS name such as Server@Queue only looks like an address
		}
		switch {
		case !w.fields.has(field):
			if m.isWanted() {
				p.left = append(p.left, a)
			}
			continue
		case t.Redacted || len(w.rules.Rules()) == 0:
		case len(m.Rules) == 0:
			p.Unmapped = append(p.Unmapped, a)
		case m.Err != nil:
			p.Status, p.Reason = Refused, m.Err.Error()
			impossible |= field
		case m.changed != nil:
			p.changing |= field
			p.Changes = append(p.Changes, Change{a.Field, a.Value, m.New})
		}
		p.rules = append(p.rules, m.Rules...)
	}
	w.suspectHiddenAddresses(p, t)
	p.drop(impossible)
	if p.Status != Refused && p.changing != 0 {
		p.Status = Rewritten
	}
	w.makeRoom(size)
	w.plans[t] = p
	return p
}

// suspectHiddenAddresses decides about a body that cannot be read. It is taken
// to need a change if the message shows an old address elsewhere, or no address at all.
func (w *worker) suspectHiddenAddresses(p *plan, t *dump.Traits) {
	var hidden fieldSet
	switch {
	case t.Redacted:
	case t.Undecodable != "" && t.WCF:
		hidden = wcfFields
	case inspect.MayHideAddresses(false, t.Undecodable):
		hidden = headerField
	case t.Encrypted && !t.WCF: // WCF's own encryption leaves the addresses readable
		hidden = wcfFields | headerField
	}
	hidden &= w.fields
	if p.changing != 0 || len(p.left) > 0 || len(t.Addresses) == 0 {
		p.suspect = hidden
	} else {
		p.unread = hidden != 0
	}
}

// drop gives up the changes to some fields. A WCF body changes as a whole or not at all.
func (p *plan) drop(fields fieldSet) {
	if fields.has(wcfFields) {
		fields |= wcfFields
	}
	p.changing &^= fields
	p.suspect &^= fields
	p.Changes = changesOutside(p.Changes, fields)
}

func changesOutside(changes []Change, fields fieldSet) []Change {
	if fields == 0 {
		return changes
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return fields.has(fieldNamed(c.Field)) })
}

// exception is how a message departed from its plan.
type exception struct {
	reason          string
	unchanged       fieldSet
	breaksSignature bool
}

func (e *exception) refuse(fields fieldSet, reason string) {
	e.unchanged |= fields
	if e.reason == "" {
		e.reason = reason
	}
}

func (p *plan) outcome(e exception) *Outcome {
	if e == (exception{}) {
		return &p.Outcome
	}
	if o, known := p.exceptions[e]; known {
		return o
	}
	o := p.Outcome
	o.Changes, o.breaksSignature = changesOutside(o.Changes, e.unchanged), e.breaksSignature
	if e.reason != "" {
		o.Status, o.Reason = Refused, e.reason
	}
	if p.exceptions == nil {
		p.exceptions = map[exception]*Outcome{}
	}
	p.exceptions[e] = &o
	return &o
}
