package nrbf

import (
	"bytes"
	"slices"
	"strings"
)

type class struct {
	name    []byte
	members []member
	shape   shape
}

type member struct {
	name []byte
	// base is the class that a member stored as Base+name is inherited from.
	base []byte
	// kind is 0 for a member whose value is a record.
	kind primitive
	// inner marks a part of a collection's implementation.
	inner bool
	// twin is 1 plus the index of the member that has the name of this inherited one.
	// A protected field is stored both ways.
	twin int
}

// memberOf undoes the compiler's and the formatter's decorations, as in Base+<Name>k__BackingField.
func memberOf(stored []byte) member {
	m := member{name: stored}
	if plus := bytes.LastIndexByte(stored, '+'); plus > 0 && plus < len(stored)-1 {
		m.base, m.name = stored[:plus], stored[plus+1:]
	}
	if end := bytes.IndexByte(m.name, '>'); end > 1 && m.name[0] == '<' {
		m.name = m.name[1:end]
	}
	m.name = bytes.TrimSuffix(m.name, []byte("@")) // F#
	return m
}

// shortName returns the name of the class without its namespace and type arguments.
func (c *class) shortName() []byte {
	name := c.plainName()
	return name[bytes.LastIndexAny(name, ".+")+1:]
}

func (c *class) plainName() []byte { return withoutArguments(c.name) }

func withoutArguments(name []byte) []byte {
	if end := bytes.IndexAny(name, "`["); end >= 0 {
		return name[:end]
	}
	return name
}

func (c *class) isSystem() bool { return bytes.HasPrefix(c.name, []byte("System.")) }

// index returns that of the first member that has one of these names, or -1.
func (c *class) index(names string) int {
	for name := range strings.FieldsSeq(names) {
		if i := slices.IndexFunc(c.members, func(m member) bool { return string(m.name) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func (c *class) findTwins() {
	if !slices.ContainsFunc(c.members, func(m member) bool { return m.base != nil }) {
		return
	}
	own := map[string]int{}
	for i, m := range c.members {
		if m.base == nil {
			own[string(m.name)] = i + 1
		}
	}
	for i, m := range c.members {
		if m.base != nil {
			c.members[i].twin = own[string(m.name)]
		}
	}
}

// form is what people take a class for.
type form uint8

const (
	formObject     form = iota
	formScalar          // one value, or none
	formPair            // one entry of a dictionary
	formCollection      // items, or the values that go with keys
	formTables          // a DataSet or a DataTable in binary form
)

// shape is a form, with the row of scalars or layouts that describes the class.
type shape struct {
	form   form
	scalar *scalar
	layout *layout
	// These are the indexes of the members that the row names, or -1.
	items, keys, size, head int
}

func shapeOf(c *class) shape {
	if s, ok := scalarShape(c); ok {
		return s
	}
	if name := string(c.plainName()); len(c.members) == 2 &&
		(name == "System.Collections.Generic.KeyValuePair" || name == "System.Collections.DictionaryEntry") {
		return shape{form: formPair}
	}
	if c.index("DataTable.RemotingFormat DataSet.RemotingFormat") >= 0 {
		return shape{form: formTables}
	}
	return collectionShape(c)
}

// member returns the zero value if there is no such member, or the stream ends before it.
func (o *object) member(index int) value {
	if index < 0 || index >= len(o.values) {
		return value{}
	}
	return o.values[index]
}

// named returns the member that has one of these names, or the zero value. o may be nil.
func (o *object) named(names string) value {
	if o == nil || o.class == nil {
		return value{}
	}
	return o.member(o.class.index(names))
}

func (o *object) form() form {
	if o.class == nil {
		return formCollection
	}
	return o.class.shape.form
}
