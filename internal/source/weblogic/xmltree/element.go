// Package xmltree makes a tree of one element from xmlscan's tokens, and keeps
// the source text of every part, so that what a caller does not understand can
// be carried unchanged.
//
// It adds the checks that an export needs and a body does not: what is carried
// must be well formed for WebLogic's import, and a fault must say where the next
// message may start.
package xmltree

import (
	"slices"
	"strings"
)

// Element is a well-formed element. Its strings are slices of the source.
type Element struct {
	// Name is as written, with any prefix.
	Name       string
	Attributes []Attribute
	Children   []*Element
	Parent     *Element

	// Raw is the whole element, and Inner what lies between its tags.
	Raw, Inner string
	// Offset is where Raw starts in the source.
	Offset int
	// HasText reports whether there is character data other than white space.
	HasText bool
}

// Attribute holds a decoded value, in memory of its own.
type Attribute struct{ Name, Value string }

// DeclaredPrefix returns the prefix that a namespace declaration binds, which
// is empty for the default namespace.
func (a Attribute) DeclaredPrefix() (prefix string, ok bool) {
	if a.Name == "xmlns" {
		return "", true
	}
	return strings.CutPrefix(a.Name, "xmlns:")
}

// String returns the attribute as XML, with a space before it.
func (a Attribute) String() string {
	return " " + a.Name + `="` + string(AppendEscaped(nil, a.Value, true)) + `"`
}

// LocalName removes the prefix from a name.
func LocalName(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// Local returns the element's name without its prefix.
func (e *Element) Local() string { return LocalName(e.Name) }

// Attribute returns the value of the attribute with exactly that name.
func (e *Element) Attribute(name string) (value string, ok bool) {
	for _, a := range e.Attributes {
		if a.Name == name {
			return a.Value, true
		}
	}
	return "", false
}

// Text decodes the content of an element that has no children.
func (e *Element) Text() []byte {
	return appendDecoded(make([]byte, 0, len(e.Inner)), e.Inner, false)
}

// Declarations returns the namespace declarations, on e or above it, that
// markup seems to use. It errs towards returning one that is not needed.
func (e *Element) Declarations(markup string) []Attribute {
	var used []Attribute
	for ; e != nil; e = e.Parent {
		for _, a := range e.Attributes {
			prefix, ok := a.DeclaredPrefix()
			hidden := slices.ContainsFunc(used, func(inner Attribute) bool { return inner.Name == a.Name })
			if ok && !hidden && (prefix == "" || usesPrefix(markup, prefix)) {
				used = append(used, a)
			}
		}
	}
	return used
}

func usesPrefix(markup, prefix string) bool {
	for before, after, found := strings.Cut(markup, prefix+":"); found; before, after, found = strings.Cut(after, prefix+":") {
		if before == "" || !isNameByte(before[len(before)-1]) {
			return true
		}
	}
	return false
}
