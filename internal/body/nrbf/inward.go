package nrbf

import "cmp"

// A stream does not say whether an object owns another or only points to it. The difference matters when
// an order's lines are to be kept and the order is not, since each line may point to its order.

// leadsOut reports whether an object that a named one refers to may be its holder, and not its part.
// That takes a way back. Then only a collection and its items count as parts, and not even those
// if they list one of the objects that the walk is in.
func (w *walker) leadsOut(from, o *object, isMember bool) bool {
	if w.circles == 0 {
		failure := w.err
		w.err = nil
		w.findCircles(w.object(w.resolve(w.root)), 0, new([]*object))
		w.unsure, w.err = w.err != nil, cmp.Or(failure, w.err)
	}
	switch {
	case o.open > 0, w.unsure:
		return true
	case o.circle != from.circle:
		return false
	case o.form() == formCollection:
		return w.listsOpen(o)
	case isMember:
		return true
	}
	holds := false
	w.eachObject(o, func(held *object) {
		holds = holds || held.open == 0 && held.form() == formCollection && w.listsOpen(held)
	})
	return holds
}

func (w *walker) listsOpen(collection *object) (found bool) {
	w.parts(collection, func(p part) {
		item := w.object(w.resolve(p.value))
		found = found || p.name == nil && item != nil && item.open > 0
	})
	return found
}

// eachObject yields the objects that o refers to, without strings.
func (w *walker) eachObject(o *object, yield func(*object)) {
	w.parts(o, func(p part) {
		for _, v := range [...]value{p.key, p.value} {
			if held := w.object(w.resolve(v)); held != nil && !held.isString() {
				yield(held)
			}
		}
	})
}

// findCircles is Tarjan's search for strongly connected components. An object's circle is its
// negated number while it is on the stack. It returns the lowest such number that o leads to.
func (w *walker) findCircles(o *object, depth int, stack *[]*object) int32 {
	w.circles++
	own, start := w.circles, len(*stack)
	lowest := own
	o.circle, *stack = -own, append(*stack, o)
	w.eachObject(o, func(held *object) {
		switch {
		case held.circle < 0:
			lowest = min(lowest, -held.circle)
		case held.circle == 0 && depth < maxDepth:
			lowest = min(lowest, w.findCircles(held, depth+1, stack))
		case held.circle == 0:
			w.fail(errTooDeep)
		}
	})
	if lowest == own {
		for _, member := range (*stack)[start:] {
			member.circle = own
		}
		*stack = (*stack)[:start]
	}
	return lowest
}
