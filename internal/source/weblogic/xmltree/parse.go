package xmltree

import (
	"fmt"
	"strings"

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
	p := parser{source: source, opaque: opaque}
	root := &Element{}
	if !strings.HasPrefix(source, "<") {
		return nil, p.fail(0, "expected an element")
	}
	if err := p.element(root, 1, 0); err != nil {
		if p.recurs > 0 {
			err.Resume = p.recurs
		}
		return nil, err
	}
	return root, nil
}

type parser struct {
	source, opaque string
	root           string
	at             int
	recurs         int
	elements       int
	attributes     int
}

func (p *parser) rest() string { return p.source[p.at:] }

func (p *parser) fail(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Resume: offset, Problem: fmt.Sprintf(format, args...)}
}

// unexpected reports a fault at the cursor, unless more input might mend it.
func (p *parser) unexpected(format string, args ...any) *Error {
	err := p.fail(p.at, format, args...)
	err.Short = !strings.Contains(p.rest(), ">")
	return err
}

func (p *parser) accept(s string) bool {
	ok := strings.HasPrefix(p.rest(), s)
	if ok {
		p.at += len(s)
	}
	return ok
}

func (p *parser) skipSpace() bool {
	start := p.at
	for p.at < len(p.source) && xmlscan.IsSpace(p.source[p.at]) {
		p.at++
	}
	return p.at > start
}

func (p *parser) name() string {
	name := Name(p.rest())
	if i := firstInvalid(name); i >= 0 {
		name = name[:i]
	}
	p.at += len(name)
	return name
}

// element parses from the < at the cursor. sunk counts the levels below an opaque element.
func (p *parser) element(e *Element, depth, sunk int) *Error {
	e.Offset = p.at
	p.at++
	if e.Name = p.name(); e.Name == "" {
		return p.unexpected("a < starts no element; in text it must be written &lt;")
	}
	switch local := e.Local(); {
	case depth == 1:
		p.root = local
	case depth > MaxDepth:
		return p.fail(e.Offset, "elements are nested more than %d deep", MaxDepth)
	case local == p.root && sunk == 0:
		return p.fail(e.Offset, "it is cut off: the next %s starts inside <%.60s>", local, e.Parent.Name)
	case local == p.root && p.recurs == 0:
		p.recurs = e.Offset
	}
	empty, err := p.startTag(e)
	if err == nil && !empty {
		err = p.content(e, depth, sunk)
	}
	e.Raw = p.source[e.Offset:p.at]
	return err
}

func (p *parser) startTag(e *Element) (empty bool, err *Error) {
	for {
		spaced := p.skipSpace()
		if p.accept(">") {
			return false, nil
		}
		if p.accept("/>") {
			return true, nil
		}
		name := p.name()
		p.skipSpace()
		if !spaced || name == "" || !p.accept("=") {
			return false, p.unexpected("the start tag of <%.60s> is malformed", e.Name)
		}
		value, err := p.attributeValue(name)
		if err != nil {
			return false, err
		}
		if _, repeated := e.Attribute(name); repeated {
			return false, p.fail(p.at, "<%.60s> has the attribute %.60s twice", e.Name, name)
		}
		if len(e.Attributes) == MaxAttributes {
			return false, p.fail(p.at, "<%.60s> has more than %d attributes", e.Name, MaxAttributes)
		}
		e.Attributes = append(e.Attributes, Attribute{name, value})
	}
}

func (p *parser) attributeValue(name string) (string, *Error) {
	p.skipSpace()
	if !p.accept(`"`) && !p.accept("'") {
		return "", p.unexpected("the value of %.60s is not in quotes", name)
	}
	quote := p.source[p.at-1 : p.at]
	raw, err := p.textUntil(quote + "<")
	if err != nil {
		return "", err
	}
	if !p.accept(quote) {
		return "", p.fail(p.at, "the value of %.60s has no closing quote", name)
	}
	var buffer [64]byte
	return string(appendDecoded(buffer[:0], raw, true)), nil
}

// textUntil checks and passes the character data before one of the bytes in stop.
func (p *parser) textUntil(stop string) (string, *Error) {
	n := strings.IndexAny(p.rest(), stop)
	if n < 0 {
		return "", &Error{Offset: len(p.source), Resume: p.at, Problem: "it is cut off", Short: true}
	}
	text := p.rest()[:n]
	if err := p.checkCharacters(text); err != nil {
		return "", err
	}
	for rest := text; ; {
		i := strings.IndexByte(rest, '&')
		if i < 0 {
			break
		}
		_, size := reference(rest[i:])
		if size == 0 {
			name, _, _ := strings.Cut(rest[i:], ";")
			return "", p.fail(p.at+n-len(rest)+i, "%.24q is neither a character nor one of XML's five entities; no other entity is ever resolved, and a plain & must be written &amp;", name)
		}
		rest = rest[i+size:]
	}
	p.at += n
	return text, nil
}

// checkCharacters checks text that starts at the cursor.
func (p *parser) checkCharacters(text string) *Error {
	i := firstInvalid(text)
	if i < 0 {
		return nil
	}
	err := p.fail(p.at+i, "byte %#02x is not valid UTF-8 text; if the file is in another encoding, name that in its XML declaration", text[i])
	if text[i] < ' ' {
		err.Problem = fmt.Sprintf("control character %#02x is not allowed in XML", text[i])
	}
	err.Resume = p.at
	return err
}

func (p *parser) content(e *Element, depth, sunk int) *Error {
	start := p.at
	if sunk > 0 || e.Local() == p.opaque {
		sunk++
	}
	for {
		p.skipSpace()
		if !strings.HasPrefix(p.rest(), "<") {
			if _, err := p.textUntil("<"); err != nil {
				return err
			}
			e.HasText = true
		}
		end := p.at
		var err *Error
		if p.accept("</") {
			e.Inner = p.source[start:end]
			return p.endTag(e, end)
		} else if opener, closer := Section(p.rest()); opener != "" {
			err = p.section(e, opener, closer)
		} else {
			err = p.child(e, depth+1, sunk)
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) endTag(e *Element, offset int) *Error {
	name := p.name()
	p.skipSpace()
	if name == e.Name && p.accept(">") {
		return nil
	}
	err := p.unexpected("<%.60s> is not closed: found </%.60s", e.Name, name)
	err.Resume = offset
	return err
}

func (p *parser) section(e *Element, opener, closer string) *Error {
	n := strings.Index(p.rest()[len(opener):], closer)
	if n < 0 {
		err := p.fail(p.at, "it is cut off: %s has no %s", opener, closer)
		err.Short = true
		return err
	}
	if err := p.checkCharacters(p.rest()[:len(opener)+n]); err != nil {
		return err
	}
	e.HasText = e.HasText || opener == cdata
	p.at += len(opener) + n + len(closer)
	return nil
}

func (p *parser) child(parent *Element, depth, sunk int) *Error {
	child := &Element{Parent: parent}
	if err := p.element(child, depth, sunk); err != nil || sunk > 1 {
		return err
	}
	parent.Children = append(parent.Children, child)
	p.elements++
	p.attributes += len(child.Attributes)
	if p.elements > MaxElements || p.attributes > maxKeptAttributes {
		return p.fail(child.Offset, "it has more than %d elements or %d attributes", MaxElements, maxKeptAttributes)
	}
	return nil
}
