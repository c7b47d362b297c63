package xmltree

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

const (
	// MaxDepth is the deepest nesting of elements.
	MaxDepth = 1000
	// MaxElements bounds the elements that are kept, and so the tree's memory.
	MaxElements = 250_000
	// MaxAttributes bounds the attributes of one element.
	MaxAttributes = 256
	// maxKeptAttributes bounds the attributes of all kept elements.
	maxKeptAttributes = 2 * MaxElements
)

// Error is a fault in the source.
type Error struct {
	Offset  int
	Problem string
	// Short means that the source ended inside the element.
	Short bool
	// Resume is the earliest offset at which the next record may start: an
	// element that was cut off seems to contain those that follow it.
	Resume int
}

func (e *Error) Error() string { return e.Problem }

// Parse reads the element that source starts with, and ignores what follows.
// An element whose local name is opaque keeps its children, but these do not
// keep theirs. Only there may the outermost element's name recur.
func Parse(source, opaque string) (*Element, *Error) {
	if !strings.HasPrefix(source, "<") {
		return nil, fail(0, "expected an element")
	}
	p := parser{source: source, opaque: opaque}
	// The scanner only reads, and a source may hold many megabytes of later messages.
	p.scanner.Reset(unsafe.Slice(unsafe.StringData(source), len(source))) //nolint:gosec // See above.
	root := &Element{}
	kind, err := p.next(root)
	switch {
	case err != nil:
	case kind != xmlscan.StartTag || p.scanner.Start != 0:
		err = fail(0, "expected an element")
	default:
		err = p.element(root, 0)
	}
	if err == nil {
		return root, nil
	}
	if p.recurs > 0 {
		err.Resume = p.recurs
	}
	return nil, err
}

type parser struct {
	scanner        xmlscan.Scanner
	source, opaque string
	root           string
	// checked is where the text ends whose characters are known to be valid.
	checked    int
	recurs     int
	elements   int
	attributes int
}

func fail(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Resume: offset, Problem: fmt.Sprintf(format, args...)}
}

// next reads a token inside e, and checks its characters, which the scanner does not.
func (p *parser) next(e *Element) (xmlscan.Kind, *Error) {
	kind := p.scanner.Next()
	if kind == xmlscan.Done {
		return kind, p.explain(e)
	}
	from, text := p.checked, p.source[p.checked:p.scanner.End]
	p.checked = p.scanner.End
	i := firstInvalid(text)
	if i < 0 {
		return kind, nil
	}
	err := fail(from+i, "byte %#02x is not valid UTF-8 text; if the file is in another encoding, name that in its XML declaration", text[i])
	if text[i] < ' ' {
		err.Problem = fmt.Sprintf("control character %#02x is not allowed in XML", text[i])
	}
	err.Resume = from
	return kind, err
}

// explain puts the scanner's failure inside e into words.
func (p *parser) explain(e *Element) *Error {
	at := p.scanner.Start
	switch rest := p.source[at:]; {
	case errors.Is(p.scanner.Err, xmlscan.ErrTruncated):
		return &Error{Offset: at, Resume: at, Problem: "it is cut off", Short: true}
	case strings.HasPrefix(rest, "&"):
		return badReference(at, rest)
	case strings.HasPrefix(rest, "</"):
		return fail(at, "<%.60s> is not closed: found </%.60s", e.Name, Name(rest[2:]))
	case !strings.HasPrefix(rest, "<") || Name(rest[1:]) == "":
		return fail(at, "a < starts no element; in text it must be written &lt;")
	default:
		return fail(at, "the start tag of <%.60s> is malformed, or a value in it is not in quotes or holds a plain & or <", Name(rest[1:]))
	}
}

func badReference(offset int, text string) *Error {
	name, _, _ := strings.Cut(text[:min(len(text), 32)], ";")
	return fail(offset, "%.24q is neither a character nor one of XML's five entities; no other entity is ever resolved, and a plain & must be written &amp;", name)
}

// element reads on from the scanner's start tag. sunk counts the levels below an opaque element.
func (p *parser) element(e *Element, sunk int) *Error {
	s := &p.scanner
	e.Offset = s.Start
	e.Name = Name(p.source[s.Start+1:])
	switch local := e.Local(); {
	case e.Name == "":
		return p.explain(e)
	case s.Depth() == 1:
		p.root = local
	case s.Depth() > MaxDepth:
		return fail(e.Offset, "elements are nested more than %d deep", MaxDepth)
	case local == p.root && sunk == 0:
		return fail(e.Offset, "it is cut off: the next %s starts inside <%.60s>", local, e.Parent.Name)
	case local == p.root && p.recurs == 0:
		p.recurs = e.Offset
	}
	if err := p.readAttributes(e); err != nil {
		return err
	}
	if sunk > 0 || e.Local() == p.opaque {
		sunk++
	}
	return p.content(e, sunk)
}

func (p *parser) readAttributes(e *Element) *Error {
	if len(p.scanner.Attributes) > MaxAttributes {
		return fail(e.Offset, "<%.60s> has more than %d attributes", e.Name, MaxAttributes)
	}
	for _, a := range p.scanner.Attributes {
		name, raw := string(a.Name), p.source[a.Start:a.Start+len(a.Value)]
		if _, repeated := e.Attribute(name); repeated {
			return fail(a.Start, "<%.60s> has the attribute %.60s twice", e.Name, name)
		}
		quoteEnd := a.Start + len(raw) + 1
		if Name(name) != name || Name(p.source[quoteEnd:]) != "" || !pairsSurrogates(raw) {
			return fail(a.Start, "the attribute %.60s of <%.60s> is malformed", name, e.Name)
		}
		var buffer [64]byte
		e.Attributes = append(e.Attributes, Attribute{name, string(appendDecoded(buffer[:0], raw, true))})
	}
	return nil
}

// pairsSurrogates reports whether each reference in an attribute's value stands for a whole character.
func pairsSurrogates(value string) bool {
	for i := strings.IndexByte(value, '&'); i >= 0; i = strings.IndexByte(value, '&') {
		_, size := reference(value[i:])
		if size == 0 {
			return false
		}
		value = value[i+size:]
	}
	return true
}

func (p *parser) content(e *Element, sunk int) *Error {
	s := &p.scanner
	// A pair of references is two tokens, and referenceEnd lets the second pass.
	start, referenceEnd := s.End, 0
	for {
		kind, err := p.next(e)
		switch {
		case err != nil:
		case kind == xmlscan.EndTag:
			e.Raw, e.Inner = p.source[e.Offset:s.End], p.source[start:max(start, s.Start)]
			return nil
		case kind == xmlscan.StartTag:
			err = p.child(e, sunk)
		case kind == xmlscan.Reference && s.Start >= referenceEnd:
			_, size := reference(p.source[s.Start:])
			if size == 0 {
				return badReference(s.Start, p.source[s.Start:])
			}
			e.HasText, referenceEnd = true, s.Start+size
		case kind == xmlscan.CDATA, kind == xmlscan.Literal && len(bytes.TrimLeft(s.Text, Space)) > 0:
			e.HasText = true
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) child(parent *Element, sunk int) *Error {
	child := &Element{Parent: parent}
	if err := p.element(child, sunk); err != nil || sunk > 1 {
		return err
	}
	parent.Children = append(parent.Children, child)
	p.elements++
	p.attributes += len(child.Attributes)
	if p.elements > MaxElements || p.attributes > maxKeptAttributes {
		return fail(child.Offset, "it has more than %d elements or %d attributes", MaxElements, maxKeptAttributes)
	}
	return nil
}
