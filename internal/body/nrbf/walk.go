package nrbf

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

// ErrTooManyPaths says that a walk met every value, but not by each of the paths that lead to it.
var ErrTooManyPaths = errors.New("the BinaryFormatter objects refer to each other in too many ways to follow each")

// The steps to the two halves of a dictionary's entry, named as in .NET's XML.
var (
	keyStep   = []byte("Key")
	valueStep = []byte("Value")
)

// Walk visits the values of a stream, as far as it can be read. The root object
// adds the name of its class to the path, as the root element does in XML.
//
// An object is visited through each member that refers to it, unless that lies inside it, and a
// dictionary's value also under its key. With a focus that is not Inward, those repeats are left
// out that no pattern could tell apart, so a focus without patterns gets each object once.
func (r *Reader) Walk(data []byte, trail *bodypath.Trail) error {
	defer r.release()
	r.index(data)
	w := walker{Reader: r, trail: trail, everyPath: trail.Focus == nil || trail.Focus.Inward}
	w.walk()
	if w.cut {
		return cmp.Or(r.err, ErrTooManyPaths)
	}
	return r.err
}

// marks is what a walk notes in an object.
type marks struct {
	seen bool
	// state is that of its first visit, and open counts the visits that have not ended.
	state, open int32
	// circle is the same for objects that lead to each other, once [walker.findCircles] has set it.
	circle int32
}

type walker struct {
	*Reader
	trail *bodypath.Trail
	// emit, unless nil, takes the place of the trail's visitor.
	emit func(v value, at route)

	everyPath bool
	// Repeats end, and cut is set, when the work that is left falls below reserve.
	reserve int64
	cut     bool

	// A state is how far the patterns have got. later holds those of each object's visits after its first.
	states map[string]int32
	later  map[visit]bool
	key    []byte

	// circles counts the objects that findCircles has met, and unsure says that it could not finish.
	circles int32
	unsure  bool
}

type visit struct {
	*object
	state int32
}

// route is how a walk came to a value.
type route struct {
	from  *object
	depth int
	// progress and named are those of [bodypath.Focus.Progress].
	progress int
	named    bool
	standing standing
	// place is a hash of the members and items on the way, so the two paths to a dictionary's value have the same.
	place uint64
	// back marks a route that has entered an object twice, and inKey one inside an object that is a dictionary's key.
	back, inKey bool
}

// standing is kept only for an Inward focus.
type standing uint8

const (
	outside standing = iota
	inside           // an object that a pattern names
	beyond           // Its path is beneath a named one, but it is no part of that object.
)

func (w *walker) walk() {
	const baseRepeats, repeatsPerByte = 16 << 10, 16
	w.reserve = w.workLeft - min(w.workLeft/2, stepCost*(baseRepeats+repeatsPerByte*int64(len(w.data))))
	root := w.resolve(w.root)
	if o := w.object(root); o != nil && (o.form() == formObject || o.form() == formTables) {
		w.under(o.class.shortName(), w.root, route{}, false)
	} else {
		w.visit(w.root, route{}, false)
	}
}

// under visits v one step further.
func (w *walker) under(name []byte, v value, at route, isMember bool) {
	w.trail.Enter(name)
	at.progress, at.named = w.trail.Focus.Progress(w.trail.Path)
	w.visit(v, at, isMember)
	w.trail.Leave()
}

func (w *walker) visit(stored value, at route, isMember bool) {
	if w.trail.Stopped || !w.step(1) {
		return
	}
	var isScalar bool
	v, isNamed := w.resolve(stored), at.named
	at.named = false // The items of a named list are not named themselves.
	if isNamed && w.trail.Focus.Inward {
		at.standing = inside
	}
	w.text, isScalar = w.appendScalar(w.text[:0], v)
	switch o := w.object(v); {
	case isScalar && at.standing != beyond:
		w.step(len(w.text) / stepCost)
		if w.emit != nil {
			w.emit(stored, at)
		} else {
			w.trail.EmitShared(w.storage(v), w.text, int(stored.at))
		}
	case isScalar:
	case o == nil:
		w.trail.EmitNull()
	case o.open > 0 && (at.progress == 0 || isNamed && w.trail.Focus.Inward):
	default:
		if at.standing == inside && !isNamed && w.leadsOut(at.from, o, isMember) {
			at.standing = beyond
		}
		w.visitObject(o, at)
	}
}

func (w *walker) visitObject(o *object, at route) {
	isNew := w.note(o, at)
	switch {
	case !isNew && (!w.everyPath || o.open > 0):
		return
	case !isNew && (w.workLeft < w.reserve || at.depth > maxDepth/2):
		w.cut = true
		return
	case at.depth > maxDepth:
		w.fail(errTooDeep)
		return
	}
	at.back = at.back || o.open > 0
	at.from = o
	at.depth++
	o.open++
	empty := true
	w.parts(o, func(p part) {
		empty = false
		w.visitPart(p, at)
	})
	o.open--
	if empty {
		w.trail.EmitNull()
	}
}

// note reports whether this is the first visit of an object in such a state.
// Since there are few states, no graph makes more than a few such visits of one object.
func (w *walker) note(o *object, at route) (isNew bool) {
	state := w.stateOf(at)
	if !o.seen {
		o.seen, o.state = true, state
		return true
	}
	if o.state == state || w.later[visit{o, state}] {
		return false
	}
	if w.later == nil {
		w.later = map[visit]bool{}
	}
	w.later[visit{o, state}] = true
	return w.step(stepCost)
}

func (w *walker) stateOf(at route) int32 {
	path := w.trail.Path
	if at.progress == 0 && len(path) > 0 {
		return int32(at.standing)
	}
	w.key = path[len(path)-at.progress:].Append(append(w.key[:0], byte(at.standing), byte(min(len(path)-at.progress, 1))))
	state, ok := w.states[string(w.key)]
	if !ok {
		if w.states == nil {
			w.states = map[string]int32{}
		}
		state = int32(beyond) + 1 + int32(len(w.states))
		w.states[string(w.key)] = state
	}
	return state
}

func (w *walker) visitPart(p part, at route) {
	const multiplier = 0x9e3779b97f4a7c15
	at.place = (at.place ^ at.place>>29 + uint64(p.at)<<32 + uint64(p.n)) * multiplier
	switch {
	case p.name != nil:
		w.under(p.name, p.value, at, true)
	case p.key.kind == 0:
		w.visit(p.value, at, false)
	default:
		w.visitEntry(p, at)
	}
}

func (w *walker) visitEntry(p part, at route) {
	key, isScalar := w.appendScalar(w.text[:0], w.resolve(p.key))
	key = slices.Clone(key)
	inKey := at
	inKey.inKey = at.inKey || !isScalar
	w.under(keyStep, p.key, inKey, false)
	w.under(valueStep, p.value, at, false)
	if !isScalar || !w.step(len(key)/stepCost) || string(key) == string(valueStep) {
		return
	}
	// A key is a value too, and must not get into the paths of what else is kept.
	progress, _ := w.trail.Focus.Progress(append(w.trail.Path, key))
	if w.trail.Focus == nil || progress > 0 || at.standing == inside {
		w.under(key, p.value, at, false)
	}
}
