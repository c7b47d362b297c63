package bodypath

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/search"
)

// Storage is how a body holds a value.
type Storage uint8

// The ways of storing a value.
const (
	AsText   Storage = iota
	AsNumber         // in binary
	AsBinary         // a GUID, a time, a duration or a truth value
	AsBytes          // which Text gives in base64
)

// Link marks the ids by which a document writes an object once, and refers to it elsewhere.
type Link uint8

// Each is a value of the object or the reference.
const (
	Defines Link = iota + 1
	Refers
)

// Value is one value of a body. Its slices are valid only during the call that receives it.
type Value struct {
	Path Path
	// Same counts the first steps of Path that have not been left since the value before.
	Same int
	// Text has no escapes. Numbers, GUIDs and times are spelled as in XML, and byte arrays in base64.
	Text    []byte
	Storage Storage
	Link    Link
	// Identity, unless 0, is the same for every path that leads to this value.
	// Only a walk with a [Focus] reaches a value twice.
	Identity int64
	Place    Place

	// Nesting counts the strings that the value lies inside.
	Nesting int
	// Document is set for a string that is itself XML or JSON. Its values are visited next.
	Document bool
	// Fault says why that document cannot be read to its end.
	Fault error
}

// Place is where a value is spelled in the document that holds it. In JSON it takes in the quotes.
type Place struct{ Start, End int }

// Trail is the state of a walk. The reader of a format calls its methods.
type Trail struct {
	Path Path
	// Visit receives each value, and returns false to end the walk.
	Visit func(Value) bool
	// Focus may be nil.
	Focus *Focus
	// Stopped is set once Visit has returned false.
	Stopped bool
	// Place is that of the next value.
	Place Place
	// Same and Link are those of the next value.
	Same int
	Link Link

	identity int64
}

// Enter adds a step to the path. The name must stay valid until Leave.
func (t *Trail) Enter(name []byte) {
	t.Same = min(t.Same, len(t.Path))
	t.Path = append(t.Path, sourceName(name))
}

// NextItem marks the start of an item of a list, which adds no step but repeats the last one.
func (t *Trail) NextItem() { t.Same = min(t.Same, max(len(t.Path)-1, 0)) }

// sourceName returns the property that a .NET backing field belongs to. The XML
// and JSON of a [Serializable] class name its properties by those fields.
func sourceName(name []byte) []byte {
	const suffix = "k__BackingField"
	if len(name) <= len(suffix) || string(name[len(name)-len(suffix):]) != suffix {
		return name
	}
	for _, brackets := range [...][2]string{{"<", ">"}, {"_x003C_", "_x003E_"}} {
		inner, opens := bytes.CutPrefix(name, []byte(brackets[0]))
		if inner, closes := bytes.CutSuffix(inner, []byte(brackets[1]+suffix)); opens && closes && len(inner) > 0 {
			return inner
		}
	}
	return name
}

// Leave removes the last step.
func (t *Trail) Leave() { t.Path = t.Path[:len(t.Path)-1] }

// Emit hands on text at the current path.
func (t *Trail) Emit(text []byte) { t.EmitAs(AsText, text) }

// EmitAs hands on a value at the current path.
func (t *Trail) EmitAs(storage Storage, text []byte) {
	if t.identity != 0 {
		t.identity++
	}
	v := Value{Path: t.Path, Same: min(t.Same, len(t.Path)), Text: text, Storage: storage, Link: t.Link, Identity: t.identity, Place: t.Place}
	t.Same, t.Link = len(t.Path), 0
	if !t.Stopped && !t.Visit(v) {
		t.Stopped = true
	}
}

// EmitNull says that the current path is there, but holds a null or an empty list.
func (t *Trail) EmitNull() {
	for i := 0; t.Focus != nil && i < len(t.Focus.Null); i++ {
		t.Focus.Null[i] = t.Focus.Null[i] || t.Focus.patterns[i].Matches(t.Path)
	}
}

// EmitShared is EmitAs for a value that several paths may lead to. offset tells it from others.
func (t *Trail) EmitShared(storage Storage, text []byte, offset int) {
	// The lower half numbers the values of a document that the text itself may be.
	t.identity = int64(offset+1) << 32
	t.EmitAs(storage, text)
	t.identity = 0
}

// Focus says which patterns a walk is for, so that it can end early and can
// follow every path that they might name. Its methods work on nil, which wants
// every value once. Each goroutine needs its own copy.
type Focus struct {
	// Inward keeps a walk from following a .NET reference out of a named object, to one that holds it.
	Inward bool
	// ToTheEnd keeps a walk from ending early, so that it meets every fault.
	ToTheEnd bool
	// Wrappers keeps Json.NET's $values as a step, which tells a list from its items.
	Wrappers bool
	// Shortened is set once a walk has been told that it may end early.
	Shortened bool
	// Null, unless nil, has an item for each pattern, which a walk sets if that names a null or an empty list.
	Null []bool

	lastSteps []step
	patterns  []Pattern
	names     *search.Matcher
}

// escaped holds the characters that markup may spell in another way.
const escaped = "\"'&<>/\\\b\f\n\r\t"

// NewFocus returns the focus for some patterns.
func NewFocus(patterns []Pattern) *Focus {
	f := &Focus{patterns: patterns}
	var names []string
	for _, p := range patterns {
		if len(p.steps) > 0 {
			last := p.steps[len(p.steps)-1]
			f.lastSteps, names = append(f.lastSteps, last), append(names, string(last.local))
		} else if p.header == "" {
			names = append(names, "")
		}
	}
	// Names that markup would escape, or that the search refuses, leave no shortcut.
	if !slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, escaped) }) {
		f.names, _ = search.Compile(names, true)
	}
	return f
}

// Progress returns how many of the last steps of path are the first steps of a pattern,
// and whether a pattern names path. Only those steps decide what can match beneath it.
func (f *Focus) Progress(path Path) (steps int, named bool) {
	if f == nil {
		return 0, false
	}
	for _, p := range f.patterns {
		named = named || p.Matches(path)
		for n := min(len(p.steps), len(path)); n > steps; n-- {
			if (Pattern{steps: p.steps[:n], anchored: p.anchored}).Matches(path) {
				steps = n
			}
		}
	}
	return steps, named
}

// Reach returns the number of steps in the longest pattern.
func (f *Focus) Reach() (steps int) {
	for _, p := range f.patterns {
		steps = max(steps, len(p.steps))
	}
	return steps
}

// Horizon returns an offset in XML or JSON text after which no wanted name
// begins. If the text holds none at all, that is its end, so that a fault in it
// is still noticed.
func (f *Focus) Horizon(text []byte) int {
	if f == nil || f.names == nil || f.ToTheEnd {
		return len(text)
	}
	last := -1
	for at := 0; ; at = last + 1 {
		hit, found := f.names.FindUTF8(text[at:])
		if !found {
			break
		}
		// A name that is still there halfway through is too common for a search to save time.
		if last = at + hit.Start; last > len(text)/2 {
			return len(text)
		}
	}
	// A numeric escape may spell any letter of a name.
	if last < 0 || bytes.Contains(text[last:], []byte(`\u`)) || bytes.Contains(text[last:], []byte("&#")) {
		return len(text)
	}
	f.Shortened = true
	return last
}

// Within reports whether a step of path is a wanted name, whose values may not all have been read.
func (f *Focus) Within(path Path) bool {
	return slices.ContainsFunc(path, func(name []byte) bool {
		return slices.ContainsFunc(f.lastSteps, func(s step) bool { return s.matches(name) })
	})
}
