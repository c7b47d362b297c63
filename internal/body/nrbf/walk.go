package nrbf

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

// The steps to the two halves of a dictionary's entry, named as in .NET's XML.
var (
	keyStep   = []byte("Key")
	valueStep = []byte("Value")
)

// Walk visits the values of a stream, as far as it can be read. The root object
// adds the name of its class to the path, as the root element does in XML.
//
// An object that several members refer to is visited once. With a focus it is
// also visited by the other members, deep enough for any pattern to match, and
// a dictionary's value is visited under its key too.
func (r *Reader) Walk(data []byte, trail *bodypath.Trail) error {
	root := r.index(data)
	w := walker{r, trail}
	if o := r.object(root); o != nil && o.class != nil && o.class.shape.form == formObject {
		w.under(o.class.shortName(), root, firstVisit, 0)
	} else {
		w.visit(root, firstVisit, 0)
	}
	return r.err
}

type walker struct {
	*Reader
	trail *bodypath.Trail
}

// firstVisit stands in for the number of steps that a repeated visit may still take.
const firstVisit = -1

func (w walker) under(name []byte, v value, steps, depth int) {
	if steps == 0 {
		return
	}
	w.trail.Enter(name)
	w.visit(v, max(steps-1, firstVisit), depth)
	w.trail.Leave()
}

func (w walker) visit(v value, steps, depth int) {
	if w.trail.Stopped || !w.step(1) {
		return
	}
	var isScalar bool
	if w.text, isScalar = w.appendScalar(w.text[:0], v); isScalar {
		w.step(len(w.text) / stepCost)
		w.trail.EmitShared(w.storage(v), w.text, int(v.at))
		return
	}
	o := w.object(v)
	switch {
	case o == nil:
		return
	case depth > maxDepth:
		w.fail(errTooDeep)
		return
	case steps == firstVisit && !o.seen:
		o.seen = true
	case w.trail.Focus == nil, w.trail.Focus.Inward && o.openAt != 0:
		return
	case steps == firstVisit:
		steps = w.trail.Focus.Steps() - 1
	}
	// Items add no step, so only this ends the visit of a list that holds itself.
	here := len(w.trail.Path) + 1
	if o.openAt == here {
		return
	}
	outer := o.openAt
	o.openAt = here
	w.parts(o, func(p part) { w.visitPart(p, steps, depth+1) })
	o.openAt = outer
}

func (w walker) visitPart(p part, steps, depth int) {
	switch {
	case p.name != nil:
		w.under(p.name, p.value, steps, depth)
	case p.key.kind == 0:
		w.visit(p.value, steps, depth)
	default:
		w.under(keyStep, p.key, steps, depth)
		w.under(valueStep, p.value, steps, depth)
		if steps == firstVisit {
			steps = w.trail.Focus.Steps()
		}
		if key, ok := w.appendScalar(w.text[:0], p.key); ok && steps > 0 && w.step(len(key)/stepCost) {
			w.under(slices.Clone(key), p.value, steps, depth)
		}
	}
}
