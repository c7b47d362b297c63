package readable

import (
	"errors"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

// Json.NET, DataContractSerializer and SOAP's encoding can write an object once, with an id,
// and only a reference wherever else it is held. A walk meets its values where they are written.

var errTooManyLinks = errors.New("the objects of the document refer to each other in too many ways to follow each")

// Alias is a further path to a value, by way of a reference.
type Alias struct {
	// Written is the path at which a walk meets the value.
	Written, Path bodypath.Path
	Text          []byte
	// Identity is negative, and the same for each alias of a value.
	Identity int64
	// Back marks a path that enters an object twice, as from an order's line to its order.
	Back bool
}

// shared is an object that has an id.
type shared struct {
	depth int // the length of its path
	outer *shared
	// references has one for each path that refers to it.
	references []place
}

// place is a value or a reference, with the innermost shared object around it.
type place struct {
	path bodypath.Path
	text []byte
	in   *shared
	back bool
}

type linker struct {
	focus  *bodypath.Focus
	open   *shared
	byID   map[string]*shared
	values []place
	// work bounds time and memory. It counts the steps of the paths that are compared or kept.
	work int
}

const maxLinkWork = 1 << 20

// Aliases visits the further paths that a focus may be on. Call it after a walk has met a [bodypath.Link].
// It leaves the faults of the document to that walk.
func (d *Decoder) Aliases(focus *bodypath.Focus, c Content, visit func(Alias)) error {
	l := linker{focus: focus, byID: map[string]*shared{}}
	_ = d.WalkFor(&bodypath.Focus{Wrappers: true}, c, l.note)
	for i, v := range l.values {
		l.follow(v, Alias{Written: unwrapped(v.path), Text: v.text, Identity: -int64(i + 1)}, focus.Reach(), visit)
	}
	if l.work > maxLinkWork {
		return errTooManyLinks
	}
	return nil
}

func (l *linker) note(v bodypath.Value) bool {
	l.leave(v.Same + 1)
	switch v.Link {
	case bodypath.Defines:
		l.define(string(v.Text), len(v.Path)-1)
	case bodypath.Refers:
		l.refer(string(v.Text), v.Path[:len(v.Path)-1])
	default:
		// A shared string or list goes by the name of each reference, so any name may turn out to be wanted.
		if l.open != nil && (len(v.Path) == l.open.depth || isWrapper(v.Path[len(v.Path)-1]) || l.focus.Within(v.Path[len(v.Path)-1:])) {
			l.values = append(l.values, place{path: l.keep(v.Path), text: slices.Clone(v.Text), in: l.open})
		}
	}
	return l.work <= maxLinkWork
}

// leave closes the objects at this depth and below.
func (l *linker) leave(depth int) {
	for l.open != nil && l.open.depth >= depth {
		l.open = l.open.outer
	}
}

const undefined = -1

// define lets an id be used again, as it is in each envelope of a session.
func (l *linker) define(id string, depth int) {
	l.leave(depth)
	if o := l.byID[id]; o == nil || o.depth != undefined {
		l.byID[id] = new(shared)
	}
	o := l.byID[id]
	o.depth, o.outer, l.open = depth, l.open, o
	l.work++
}

func (l *linker) refer(id string, path bodypath.Path) {
	l.leave(len(path))
	id = strings.TrimPrefix(id, "#")
	if l.byID[id] == nil {
		l.byID[id] = &shared{depth: undefined}
	}
	o, reference := l.byID[id], place{in: l.open}
	for around := l.open; around != nil; around = around.outer {
		reference.back = reference.back || around == o
		l.work++
	}
	// The lines of an order would otherwise multiply the paths to its values.
	if last := len(o.references) - 1; last >= 0 && reference.back && o.references[last].back && o.references[last].path.String() == path.String() {
		return
	}
	reference.path = l.keep(path)
	o.references = append(o.references, reference)
}

func (l *linker) keep(path bodypath.Path) bodypath.Path {
	l.work += len(path) + 1
	kept := make(bodypath.Path, len(path))
	for i, name := range path {
		kept[i] = slices.Clone(name)
	}
	return kept
}

// follow puts each reference in the place of the shared objects around p. It
// ends at an object so far above the value that no pattern reaches up to it.
func (l *linker) follow(p place, alias Alias, reach int, visit func(Alias)) {
	for o := p.in; o != nil; o = o.outer {
		rest := p.path[o.depth:]
		if len(rest) > 2*reach+1 || len(unwrapped(rest)) > reach {
			return
		}
		for _, reference := range o.references {
			if l.work += len(reference.path) + 1; l.work > maxLinkWork {
				return
			}
			further, path := alias, slices.Concat(reference.path, rest)
			further.Path, further.Back = unwrapped(path), alias.Back || reference.back
			visit(further)
			l.follow(place{path: path, in: reference.in}, further, reach, visit)
		}
	}
}

func isWrapper(step []byte) bool { return string(step) == listWrapper }

func unwrapped(path bodypath.Path) bodypath.Path {
	return slices.DeleteFunc(slices.Clone(path), isWrapper)
}
