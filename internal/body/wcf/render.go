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
	var u unwrapper
	var rendering Rendering
	p := printer{node: &u.node, dictionary: &u.dictionary}
	err := u.unwrap(body, func(reader nodeReader) error {
		start := len(p.out)
		err := p.printDocument(reader)
		if len(p.out) == start {
			return firstError(err, errTruncated)
		}
		rendering.Envelopes = append(rendering.Envelopes, string(p.out[start:]))
		return err
	})
	rendering.Via, rendering.ContentType, rendering.Sessiongram = string(u.via), u.contentType, u.session
	for i := range u.envelopes {
		rendering.Attachments += u.envelopes[i].attachments
	}
	return rendering, err
}

// maxIndent keeps deep nesting from multiplying the size of the output.
const maxIndent = 32

// printer puts each element on its own line, except inside text, where white space would be data.
type printer struct {
	node       *node
	dictionary *dictionary

	out     []byte
	start   int // of the current document in out
	open    []openElement
	pending []byte // text since the last tag
	value   []byte
}

type openElement struct {
	qualifiedName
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
			p.out = append(appendEscaped(append(p.out, "<!--"...), p.node.text.data, ""), "-->"...)
		case nodeArray:
			p.printArray()
		case nodeNone:
			if p.flushText(true); !p.full() {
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
	p.out = appendName(append(p.out, '<'), p.node.qualifiedName)
	for i := 0; i < len(p.node.attributes) && !p.full(); i++ {
		a := &p.node.attributes[i]
		p.value = p.dictionary.appendText(p.value[:0], &a.value, maxRenderedSize)
		p.out = append(appendName(append(p.out, ' '), a.qualifiedName), `="`...)
		p.out = append(appendEscaped(p.out, p.value, "&<>\"\n\t"), '"')
	}
	p.out = append(p.out, '>')
	p.open = append(p.open, openElement{qualifiedName: p.node.qualifiedName, hasText: p.innermost().hasText})
}

func (p *printer) endTag() {
	p.flushText(p.innermost().hasChildren)
	element := *p.innermost()
	p.open = p.open[:len(p.open)-1]
	if element.hasChildren && !element.hasText {
		p.newLine()
	}
	p.out = append(appendName(append(p.out, "</"...), element.qualifiedName), '>')
}

func (p *printer) innermost() *openElement { return &p.open[len(p.open)-1] }

func (p *printer) beginChild() {
	p.flushText(true)
	parent := p.innermost()
	if parent.hasChildren = true; !parent.hasText && len(p.out) > p.start {
		p.newLine()
	}
}

// flushText prints the pending text. White space beside a child element is the sender's own layout, and is dropped.
func (p *printer) flushText(besideChild bool) {
	element := p.innermost()
	if start, end := xmlscan.Trim(p.pending); start < end || !besideChild || element.hasText {
		p.out, element.hasText = appendEscaped(p.out, p.pending, "&<>"), true
	}
	p.pending = p.pending[:0]
}

func (p *printer) newLine() {
	p.out = append(p.out, '\n')
	for range min(len(p.open)-1, maxIndent) {
		p.out = append(p.out, "  "...)
	}
}

func appendName(out []byte, name qualifiedName) []byte {
	const markup = "&<>\"=/ \n\t"
	if len(name.prefix) > 0 {
		out = append(appendEscaped(out, name.prefix, markup), ':')
	}
	return appendEscaped(out, name.local, markup)
}

// appendEscaped writes hidden characters and those in markup as references, and invalid UTF-8 as U+FFFD.
// It stops once out is too long to be used.
func appendEscaped(out, text []byte, markup string) []byte {
	for len(text) > 0 && len(out) <= maxRenderedSize {
		plain := 0
		for plain < len(text) && isPlain(text[plain]) {
			plain++
		}
		if out = append(out, text[:plain]...); plain == len(text) {
			break
		}
		character, size := utf8.DecodeRune(text[plain:])
		text = text[plain+size:]
		hidden := safetext.Hidden(character) && character != '\n' && character != '\t'
		switch {
		case !hidden && !strings.ContainsRune(markup, character):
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

// isPlain reports whether c is printable ASCII that is markup in no place.
func isPlain(c byte) bool { return c > '>' && c <= '~' || c >= '0' && c <= ';' || c == '.' || c == '-' }
