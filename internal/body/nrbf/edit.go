package nrbf

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

var (
	errShared   = errors.New("the value is in a .NET object that is shared with a place that was not named")
	errTwoTexts = errors.New("the rules give one value of a .NET object two new values")
	errComputed = errors.New("a BigInteger, BitArray or IPAddress cannot be changed")
	errFixedKey = errors.New("the value is part of a key that its .NET collection could no longer find")
	errSameKeys = errors.New("two keys of a .NET dictionary, or two items of a set, would be the same")
	errLayout   = errors.New("the BinaryFormatter stream stores the value in a way that cannot be changed")
	errReadBack = errors.New("the changed BinaryFormatter stream does not read back as it should")
)

func doesNotFit(name string) error { return fmt.Errorf("%w, which is %s", dotnet.ErrDoesNotFit, name) }

// Edit returns a stream with some values changed and every other byte kept, or data itself if none changes.
// change is called for each path to a value, and returns its whole new text if the path is one that was named.
// An error is a refusal, and holds nothing from the message.
func (r *Reader) Edit(data []byte, focus *bodypath.Focus, change func(bodypath.Value) (text []byte, named bool)) ([]byte, error) {
	e := editor{Reader: r, changes: map[int32]*valueChange{}, places: map[namedPlace]bool{}}
	e.collect(data, focus, change)
	if len(e.changes) == 0 || r.err != nil {
		return data, r.err
	}
	e.checkPlaces(data, focus)
	e.checkKeys()
	s := splicer{Reader: r, strings: map[int32]string{}}
	for _, at := range slices.Sorted(maps.Keys(e.changes)) { // The first refusal is always the same.
		s.set(e.changes[at].stored, e.changes[at].text)
	}
	e.setTwins(&s)
	edited, err := s.finish()
	if err == nil {
		err = r.readBack(data, edited, e.changes)
	}
	if err != nil {
		return nil, err
	}
	return edited, nil
}

type editor struct {
	*Reader
	// changes are found by the offset of their resolved value.
	changes map[int32]*valueChange
	places  map[namedPlace]bool
}

type valueChange struct {
	stored    value
	old, text string
}

type namedPlace struct {
	at    int32
	place uint64
}

// target tells apart what can change on its own. A string can, in each member that refers to it.
func (r *Reader) target(stored value) int32 { return r.resolve(stored).at }

func (e *editor) eachPath(data []byte, focus *bodypath.Focus, emit func(*bodypath.Trail, value, route)) {
	e.index(data)
	trail := &bodypath.Trail{Focus: focus}
	w := walker{Reader: e.Reader, trail: trail, everyPath: true, emit: func(v value, at route) { emit(trail, v, at) }}
	w.walk()
}

func (e *editor) collect(data []byte, focus *bodypath.Focus, change func(bodypath.Value) ([]byte, bool)) {
	e.eachPath(data, focus, func(trail *bodypath.Trail, stored value, at route) {
		text, named := change(bodypath.Value{Path: trail.Path, Text: e.text, Storage: e.storage(e.resolve(stored)), Identity: int64(stored.at+1) << 32})
		if !named || bytes.Equal(text, e.text) {
			return
		}
		target := e.target(stored)
		switch earlier := e.changes[target]; {
		case at.inKey:
			e.fail(errFixedKey)
		case earlier == nil:
			e.changes[target] = &valueChange{stored, string(e.text), string(text)}
		case earlier.text != string(text):
			e.fail(errTwoTexts)
		}
		e.places[namedPlace{target, at.place}] = true
	})
}

// checkPlaces looks for another way to a changed value. The way back from a line to its order is none.
func (e *editor) checkPlaces(data []byte, focus *bodypath.Focus) {
	e.eachPath(data, focus, func(_ *bodypath.Trail, stored value, at route) {
		if target := e.target(stored); e.changes[target] != nil && !at.back && !e.places[namedPlace{target, at.place}] {
			e.fail(errShared)
		}
	})
}

// checkKeys refuses what would make a collection fail to load, or lose an entry.
func (e *editor) checkKeys() {
	oldTexts := map[string]bool{}
	for _, c := range e.changes {
		oldTexts[c.old] = true
	}
	for i := range e.objects {
		o := &e.objects[i]
		if o.class == nil || o.form() != formCollection {
			continue
		}
		rule := o.class.shape.layout.rule
		if index := e.object(o.named("dict")); rule == indexedItems && index != nil && index.form() == formCollection && !index.isString() {
			e.checkIndex(index, oldTexts)
		}
		e.checkKeysOf(o, rule)
	}
}

// checkIndex cannot know which of an item's values is its key, so it refuses to change any that is spelled as one.
func (e *editor) checkIndex(index *object, oldTexts map[string]bool) {
	e.parts(index, func(p part) {
		key, _ := e.appendScalar(nil, e.resolve(p.key))
		if !oldTexts[string(key)] {
			return
		}
		if item := e.object(p.value); item != nil && slices.ContainsFunc(item.values, func(v value) bool {
			c := e.changes[e.target(v)]
			return c != nil && c.old == string(key)
		}) {
			e.fail(errFixedKey)
		}
	})
}

func (e *editor) checkKeysOf(o *object, rule keyRule) {
	var keys []value
	changed := false
	e.parts(o, func(p part) {
		if p.key.kind == 0 && p.name == nil && rule == distinctItems {
			p.key = p.value
		}
		if p.key.kind != 0 {
			keys, changed = append(keys, p.key), changed || e.changes[e.target(p.key)] != nil
		}
	})
	if !changed {
		return
	}
	if rule == fixedKeys {
		e.fail(errFixedKey)
	}
	// The comparer may ignore letter case.
	isChanged := map[string]bool{}
	for _, key := range keys {
		v := e.resolve(key)
		text, _ := e.appendScalar(nil, v)
		c := e.changes[v.at]
		if c != nil {
			text = []byte(e.asRead(v, c.text))
		}
		folded := strings.ToLower(string(text))
		if otherIsChanged, taken := isChanged[folded]; e.step(len(text)/stepCost) && taken && (otherIsChanged || c != nil) {
			e.fail(errSameKeys)
		}
		isChanged[folded] = c != nil
	}
}

// asRead returns how a resolved value will read once it is set to text.
func (r *Reader) asRead(v value, text string) string {
	if c := codecOf(v); c != nil {
		if stored, ok := c.write(text, r.bytes(v)); ok {
			return string(c.read(nil, stored))
		}
	}
	return text
}

// setTwins changes the second copy of a protected field, which is the one that may be loaded last.
func (e *editor) setTwins(s *splicer) {
	for _, o := range e.objects[:e.stored] {
		for i := 0; o.class != nil && i < len(o.values); i++ {
			first, second := o.member(o.class.members[i].twin-1), o.values[i]
			if first.kind == 0 {
				continue
			}
			if c := e.changes[e.target(first)]; c != nil && e.target(first) != e.target(second) && e.same(first, second) {
				s.set(second, c.text)
			}
		}
	}
}

// readBack compares every value of the new stream with the old one or its change.
func (r *Reader) readBack(data, edited []byte, changes map[int32]*valueChange) error {
	texts := func(stream []byte, changes map[int32]*valueChange) (all []byte, err error) {
		r.index(stream)
		w := walker{Reader: r, trail: &bodypath.Trail{Focus: new(bodypath.Focus)}}
		w.emit = func(stored value, _ route) {
			if v := r.resolve(stored); changes[v.at] != nil {
				r.text = append(r.text[:0], r.asRead(v, changes[v.at].text)...)
			}
			all = appendString(all, string(r.text))
		}
		w.walk()
		return all, r.err
	}
	want, err := texts(data, changes)
	got, err2 := texts(edited, nil)
	if err != nil || err2 != nil || !bytes.Equal(got, want) {
		return errReadBack
	}
	return nil
}
