package wcf

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Rendering is a body made readable.
type Rendering struct {
	Via, ContentType string
	Sessiongram      bool
	// Attachments counts the MTOM parts that are not envelopes.
	Attachments int
	// Envelopes holds the indented XML of each envelope. Characters that a
	// terminal would act on are written as character references.
	Envelopes []string
}

// Render prints the envelopes of a body for which IsFramed is true. If it
// fails, the Rendering holds everything before the fault.
func Render(body []byte) (Rendering, error) {
	var w Walker
	_, err := w.PrintFramed(body)
	return w.Rendering(), err
}

const envelopeSeparator = "\n\n"

// PrintFramed is like Render, but returns one text, which is valid until the Walker is used again.
func (w *Walker) PrintFramed(body []byte) ([]byte, error) {
	p := w.newPrinter()
	err := w.unwrap(body, func(reader nodeReader) error {
		before := len(p.out)
		if before > 0 {
			p.out = append(p.out, envelopeSeparator...)
		}
		err := p.printDocument(reader)
		if len(p.out) == p.start {
			p.out = p.out[:before]
			return firstError(err, errTruncated)
		}
		p.documents = append(p.documents, span{p.start, len(p.out)})
		return err
	})
	return p.out, err
}

// Rendering describes the body that PrintFramed has just printed.
func (w *Walker) Rendering() Rendering {
	rendering := Rendering{Via: string(w.via), ContentType: w.contentType, Sessiongram: w.session}
	for i := range w.envelopes {
		rendering.Attachments += len(w.envelopes[i].attachments)
	}
	for _, document := range w.printer.documents {
		rendering.Envelopes = append(rendering.Envelopes, string(document.of(w.printer.out)))
	}
	return rendering
}

// PrintBinary prints binary XML that has no framing, as far as it can be read.
func (w *Walker) PrintBinary(doc []byte) ([]byte, error) {
	p := w.newPrinter()
	err := p.printDocument(w.openBare(doc))
	return p.out, err
}

func (w *Walker) newPrinter() *printer {
	p := &w.printer
	p.node, p.dictionary, p.out, p.documents = &w.node, &w.dictionary, p.out[:0], p.documents[:0]
	return p
}

// maxIndent keeps deep nesting from multiplying the size of the output.
const maxIndent = 32

// printer puts each element on its own line, except inside text, where white space would be data.
type printer struct {
	node       *node
	dictionary *dictionary

	out       []byte
	start     int    // of the current document in out
	documents []span // the finished ones
	open      []openElement
	pending   []byte // text since the last tag
	value     []byte
}

type openElement struct {
	name                 span // in the output
	hasChildren, hasText bool
}

func (p *printer) printDocument(reader nodeReader) error {
	p.start, p.open, p.pending = len(p.out), append(p.open[:0], openElement{}), p.pending[:0]
	for !p.full() {
		switch reader.next() {
		case nodeStart:
			p.startTag()
		case nodeEnd:
			p.endTag()
		case nodeText:
			p.pending = p.dictionary.appendText(p.pending, &p.node.text, maxRenderedSize)
		case nodeComment:
			p.beginChild()
			p.out = append(appendEscaped(append(p.out, "<!--"...), p.node.text.data, inComment), "-->"...)
		case nodeArray:
			p.printArray()
		case nodeNone:
			p.flushText(true)
			if !p.full() {
				return reader.failure()
			}
		}
	}
	return errRenderedSize
}

func (p *printer) full() bool { return len(p.out)+len(p.pending) > maxRenderedSize }

func (p *printer) printArray() {
	kind, values := p.node.text.record.base(), p.node.text.data
	for size := kind.valueSize(); len(values) > 0 && !p.full(); values = values[size:] {
		p.startTag()
		p.pending = appendTyped(p.pending, kind, values[:size])
		p.endTag()
	}
}

func (p *printer) startTag() {
	p.beginChild()
	name := span{start: len(p.out) + 1}
	p.out = appendName(append(p.out, '<'), p.node.qualifiedName)
	name.end = len(p.out)
	for i := 0; i < len(p.node.attributes) && !p.full(); i++ {
		a := &p.node.attributes[i]
		p.value = p.dictionary.appendText(p.value[:0], &a.value, maxRenderedSize)
		p.out = append(appendName(append(p.out, ' '), a.qualifiedName), `="`...)
		p.out = append(appendEscaped(p.out, p.value, inAttribute), '"')
	}
	p.out = append(p.out, '>')
	p.open = append(p.open, openElement{name: name, hasText: p.innermost().hasText})
}

func (p *printer) endTag() {
	p.flushText(p.innermost().hasChildren)
	element := *p.innermost()
	p.open = p.open[:len(p.open)-1]
	if element.hasChildren && !element.hasText {
		p.newLine()
	}
	p.out = append(append(append(p.out, '<', '/'), element.name.of(p.out)...), '>')
}

func (p *printer) innermost() *openElement { return &p.open[len(p.open)-1] }

func (p *printer) beginChild() {
	p.flushText(true)
	parent := p.innermost()
	parent.hasChildren = true
	if !parent.hasText && len(p.out) > p.start {
		p.newLine()
	}
}

// flushText prints the pending text. White space beside a child element is the sender's own layout, and is dropped.
func (p *printer) flushText(besideChild bool) {
	element := p.innermost()
	if len(p.pending) == 0 && besideChild {
		return
	}
	if start, end := xmlscan.Trim(p.pending); start < end || !besideChild || element.hasText {
		p.out, element.hasText = appendEscaped(p.out, p.pending, inText), true
	}
	p.pending = p.pending[:0]
}

func (p *printer) newLine() {
	const indented = "\n                                                                "
	p.out = append(p.out, indented[:1+2*min(len(p.open)-1, maxIndent)]...)
}

func appendName(out []byte, name qualifiedName) []byte {
	if len(name.prefix) > 0 {
		out = append(appendEscaped(out, name.prefix, inName), ':')
	}
	return appendEscaped(out, name.local, inName)
}

// escaped marks the bytes that cannot be copied as they are in some place.
type escaped [256]uint8

// plainLength returns how many bytes at the start of text can be copied.
func (e *escaped) plainLength(text []byte) int {
	rest := text
	for len(rest) >= 8 && e[rest[0]]|e[rest[1]]|e[rest[2]]|e[rest[3]]|e[rest[4]]|e[rest[5]]|e[rest[6]]|e[rest[7]] == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && e[rest[0]] == 0 {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

var (
	inComment   = escaping("")
	inText      = escaping("&<>")
	inAttribute = escaping("&<>\"\n\t")
	inName      = escaping("&<>\"=/ \n\t")
)

func escaping(markup string) *escaped {
	var e escaped
	for c := range e {
		if c > '~' || c < ' ' && c != '\n' && c != '\t' || strings.IndexByte(markup, byte(c)) >= 0 {
			e[c] = 1
		}
	}
	return &e
}

// appendEscaped writes hidden characters and markup as references, and invalid UTF-8 as U+FFFD.
// It stops once out is too long to be used.
func appendEscaped(out, text []byte, markup *escaped) []byte {
	for len(text) > 0 && len(out) <= maxRenderedSize {
		plain := markup.plainLength(text)
		out = append(out, text[:plain]...)
		if plain == len(text) {
			break
		}
		character, size := utf8.DecodeRune(text[plain:])
		text = text[plain+size:]
		switch {
		case character >= utf8.RuneSelf && !safetext.Hidden(character):
			out = utf8.AppendRune(out, character)
		case character == '&':
			out = append(out, "&amp;"...)
		case character == '<':
			out = append(out, "&lt;"...)
		case character == '>':
			out = append(out, "&gt;"...)
		case character == '"':
			out = append(out, "&quot;"...)
		default:
			out = fmt.Appendf(out, "&#x%X;", character)
		}
	}
	return out
}
