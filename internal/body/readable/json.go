package readable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// maxNodes bounds the memory that one body takes on its way to JSON.
const maxNodes = 1 << 18

var errTooManyValues = errors.New("the body has more than 262,144 names and values")

// AppendJSON appends a body as strict JSON. JSON keeps its shape. In any other format, names become
// keys, a repeated name an array, and a document inside a string an object.
// After a fault it appends what came before it, or null.
func (d *Decoder) AppendJSON(out []byte, c Content) ([]byte, error) {
	if c.Kind == JSON {
		out, err := appendStrict(out, &d.documents[0].json, c.Data)
		return out, cmp.Or(c.Fault, err)
	}
	if c.IsUnknown() {
		return append(out, "null"...), cmp.Or(c.Fault, ErrUnknownFormat)
	}
	t := tree{open: []*node{{}}}
	err := d.Walk(c, t.add)
	return t.open[0].append(out), cmp.Or(err, t.fault)
}

// appendStrict appends what Json.NET reads so that any reader does. Values that follow each other become an array.
func appendStrict(out []byte, s *jsonscan.Scanner, doc []byte) ([]byte, error) {
	var closers, text []byte
	start, values, last := len(out), 0, jsonscan.Open
	s.Reset(doc)
	for kind := s.Next(); kind != jsonscan.Done; last, kind = kind, s.Next() {
		if kind != jsonscan.Close && last != jsonscan.Open && last != jsonscan.Key {
			out = append(out, ',')
		}
		if len(closers) == 0 {
			values++
		}
		switch kind {
		case jsonscan.Open:
			pair := "[]"
			if s.InObject() {
				pair = "{}"
			}
			out, closers = append(out, pair[0]), append(closers, pair[1])
		case jsonscan.Close:
			out, closers = append(out, closers[len(closers)-1]), closers[:len(closers)-1]
		case jsonscan.Key, jsonscan.String:
			text = jsonscan.AppendUnescaped(text[:0], s.Text)
			out = appendString(out, text)
			if kind == jsonscan.Key {
				out = append(out, ':')
			}
		case jsonscan.Bare:
			out = appendBare(out, s.Text)
		default:
			out = append(out, "null"...)
		}
	}
	if last == jsonscan.Key || values == 0 {
		out = append(out, "null"...)
	}
	slices.Reverse(closers)
	out = append(out, closers...)
	if values > 1 {
		out = append(slices.Insert(out, start, '['), ']')
	}
	return out, s.Err
}

func appendString(out, text []byte) []byte {
	return append(jsonscan.AppendEscaped(append(out, '"'), bytes.ToValidUTF8(text, []byte("\uFFFD"))), '"')
}

// appendBare quotes what strict JSON has no spelling for, such as NaN or a GUID.
func appendBare(out, text []byte) []byte {
	if json.Valid(text) {
		return append(out, text...)
	}
	return appendString(out, text)
}

// node is an element or member. value is in JSON.
type node struct {
	name     string
	value    []byte
	children []*node
}

// tree gathers the values of a walk.
type tree struct {
	// open holds the root, and a node for each step of the latest path.
	open  []*node
	nodes int
	fault error
	// whole is the nesting of the latest string that was taken as it is, plus 1.
	whole int
	json  jsonscan.Scanner
}

func (t *tree) add(v bodypath.Value) bool {
	if t.whole > 0 && v.Nesting >= t.whole {
		return true
	}
	t.whole, t.fault = 0, cmp.Or(t.fault, v.Fault)
	t.open = t.open[:min(v.Same+1, len(t.open))]
	// A second value at one place is the next item of a list.
	if last := len(t.open) - 1; last == len(v.Path) && t.open[last].value != nil {
		if last > 0 && t.open[last].children == nil {
			t.open = t.open[:last]
		}
	}
	for _, name := range v.Path[len(t.open)-1:] {
		child, parent := &node{name: string(name)}, t.open[len(t.open)-1]
		parent.children, t.open = append(parent.children, child), append(t.open, child)
		t.nodes++
	}
	t.set(t.open[len(t.open)-1], v)
	t.nodes++
	if t.nodes > maxNodes {
		t.fault = errTooManyValues
	}
	return t.nodes <= maxNodes
}

func (t *tree) set(n *node, v bodypath.Value) {
	switch {
	case n.value != nil: // Text on both sides of an element, or the items of a list that has no name.
		n.children = append(n.children, &node{name: textKey, value: n.value})
		n.value = appendString(nil, v.Text)
	case v.Storage == bodypath.AsNumber, v.Storage == bodypath.AsBinary:
		n.value = appendBare(nil, v.Text)
	case !v.Document || v.Fault != nil:
		n.value, t.whole = appendString(nil, v.Text), v.Nesting+1
	case nestedKind(v.Text) == JSON:
		n.value, _ = appendStrict(nil, &t.json, v.Text) // The walk has checked it.
		t.whole = v.Nesting + 1
	}
}

// textKey holds the text of an element that also has attributes or children.
const textKey = "#text"

func (n *node) append(out []byte) []byte {
	isNil := slices.ContainsFunc(n.children, func(c *node) bool { return c.name == "nil" && bytes.Contains(c.value, []byte("true")) })
	switch {
	case n.value == nil && (isNil || n.children == nil):
		return append(out, "null"...)
	case n.children == nil:
		return append(out, n.value...)
	}
	children := n.children
	if n.value != nil && string(n.value) != `""` {
		children = append(children, &node{name: textKey, value: n.value})
	}
	byName := make(map[string][]*node, len(children))
	for _, c := range children {
		byName[c.name] = append(byName[c.name], c)
	}
	separator := byte('{')
	for _, c := range children {
		if same := byName[c.name]; same[0] == c {
			out = appendAll(append(appendString(append(out, separator), []byte(c.name)), ':'), same)
			separator = ','
		}
	}
	return append(out, '}')
}

func appendAll(out []byte, nodes []*node) []byte {
	if len(nodes) == 1 {
		return nodes[0].append(out)
	}
	separator := byte('[')
	for _, n := range nodes {
		out, separator = n.append(append(out, separator)), ','
	}
	return append(out, ']')
}
