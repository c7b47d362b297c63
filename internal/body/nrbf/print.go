package nrbf

import (
	"bytes"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

const indent = "  "

// maxIndent keeps deep nesting from multiplying the size of the output.
const maxIndent = 32

// Print returns the objects of a stream as indented lines, as far as it can be
// read. An object that several members refer to is printed once, with a number.
func (r *Reader) Print(data []byte) (string, error) {
	p := printer{Reader: r}
	defer r.release()
	r.index(data)
	p.print(r.root, 0)
	if !bytes.HasPrefix(p.out, []byte(indent)) {
		p.out = bytes.TrimPrefix(p.out, []byte(" ")) // the space between a name and its value, where there is no name
	}
	return string(p.out), r.err
}

type printer struct {
	*Reader
	out []byte
}

// print continues the current line with v, and puts what v holds on the lines below.
func (p *printer) print(v value, depth int) {
	var isScalar bool
	v = p.resolve(v)
	p.text, isScalar = p.appendScalar(p.text[:0], v)
	switch o := p.object(v); {
	case isScalar && len(p.text) == 0:
		p.write(` ""`)
	case isScalar:
		p.write(" " + string(p.text))
	case v.kind == null && v.n > 1:
		p.write(fmt.Sprintf(" null, %d times", v.n))
	case v.kind == null:
		p.write(" null")
	case o == nil:
		p.write(" (missing)")
	case o.seen:
		p.write(fmt.Sprintf(" see #%d", o.id))
	case depth > maxDepth:
		p.fail(errTooDeep)
	default:
		p.printObject(o, depth)
	}
}

func (p *printer) printObject(o *object, depth int) {
	o.seen = true
	isCollection := o.isArray || o.class.shape.form == formCollection || o.class.shape.form == formPair
	if !isCollection {
		p.write(" " + string(o.class.plainName()))
	}
	if o.references > 1 {
		p.write(fmt.Sprintf(" #%d", o.id))
	}
	before := len(p.out)
	p.parts(o, func(part part) { p.printPart(part, depth+1) })
	if isCollection && len(p.out) == before && p.err == nil {
		p.write(" (empty)")
	}
}

func (p *printer) printPart(part part, depth int) {
	if part.name != nil {
		p.newLine(depth, string(part.name)+":")
	} else if part.key.kind == 0 {
		p.newLine(depth, "-")
	} else if key, ok := p.appendScalar(p.text[:0], p.resolve(part.key)); ok {
		p.newLine(depth, "["+string(key)+"]:")
	} else {
		p.newLine(depth, string(keyStep)+":")
		p.print(part.key, depth)
		p.newLine(depth, string(valueStep)+":")
	}
	p.print(part.value, depth)
}

func (p *printer) newLine(depth int, start string) {
	if len(p.out) > 0 {
		p.out = append(p.out, '\n')
	}
	for range min(depth, maxIndent) {
		p.out = append(p.out, indent...)
	}
	p.step(min(depth, maxIndent))
	p.write(start)
}

// write keeps text on one line, so that a value cannot pose as another member.
func (p *printer) write(text string) {
	// Printing is charged four times over, which keeps the output within 16 MiB.
	if text = safetext.Terminal(text); p.step(4 * len(text) / stepCost) {
		p.out = append(p.out, text...)
	}
}
