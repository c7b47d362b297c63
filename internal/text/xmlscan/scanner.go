// Package xmlscan reads UTF-8 XML in place and says where each token lies.
//
// It exists beside encoding/xml because splicing needs the position of every
// run of text and every reference, because it runs on each message and so must
// not allocate, and because .NET writes references such as &#x0; that
// encoding/xml rejects. Like WCF, it refuses document type declarations.
package xmlscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// Limits on a document.
const (
	MaxDepth      = 1024
	MaxAttributes = 1024
)

// The reasons why a scan fails.
var (
	ErrTruncated = errors.New("the XML is cut short")
	ErrMalformed = errors.New("the XML is malformed")
	ErrLimit     = errors.New("the XML is nested too deeply or has too many attributes")
)

// Kind is the kind of a token.
type Kind uint8

// An empty-element tag gives a StartTag and an EndTag. The XML declaration,
// processing instructions and white space outside the root give no token.
const (
	Done Kind = iota // the end of the document, or a failure: see Scanner.Err
	StartTag
	EndTag
	Literal   // text without markup or references
	Reference // one entity or character reference
	CDATA
	Comment
)

// Attribute is an attribute whose Value still holds its references.
type Attribute struct {
	Name, Value []byte
	Start       int // of Value, in the document
}

// Scanner yields the tokens of one document. Its fields describe the latest
// token and are valid until the next one.
type Scanner struct {
	Name       []byte // of a tag, with its prefix
	Attributes []Attribute
	Text       []byte // what a Literal, Reference, CDATA or Comment stands for
	Start, End int    // the token's place in the document, markup included
	Err        error

	doc       []byte
	open      [][]byte
	markup    int // where the current run of text ends
	emptyTag  bool
	rootSeen  bool
	reference [4]byte
	// stops and nameEnds mark the document from the first Skip on, and are empty before.
	stops, nameEnds bytemask.Mask
}

// Reset starts on a document, which may begin with a byte-order mark.
func (s *Scanner) Reset(doc []byte) {
	*s = Scanner{doc: doc, open: s.open[:0], Attributes: s.Attributes[:0], stops: s.stops[:0], nameEnds: s.nameEnds[:0]}
	s.End = len(doc) - len(bytes.TrimPrefix(doc, []byte("\uFEFF")))
}

// Depth returns the number of open elements.
func (s *Scanner) Depth() int { return len(s.open) }

// Next reads a token.
func (s *Scanner) Next() Kind {
	if s.emptyTag {
		s.emptyTag = false
		s.open = s.open[:len(s.open)-1]
		return EndTag
	}
	for s.Err == nil {
		if len(s.open) == 0 {
			s.End = s.skipSpace(s.End)
		}
		s.Start = s.End
		rest := s.doc[s.Start:]
		switch {
		case len(rest) == 0 && s.rootSeen && len(s.open) == 0:
			return Done
		case len(rest) > 0 && rest[0] != '<':
			return s.text()
		case len(rest) < 2:
			return s.fail(ErrTruncated)
		case rest[1] == '/':
			return s.endTag()
		case rest[1] == '!':
			return s.section()
		case rest[1] != '?':
			return s.startTag()
		}
		s.delimited(Done, "<?", "?>")
	}
	return Done
}

// textLength returns the place of the first < or & in text. It looks at eight bytes at a time, and gives up
// with an earlier place after 128 bytes or near the end of text, so the caller must check what stands there.
func textLength(text []byte) (length int) {
	const ones, highs, far = 0x0101010101010101, 0x8080808080808080, 128
	for ; length+8 <= min(len(text), far); length += 8 {
		word := binary.LittleEndian.Uint64(text[length:])
		angle, ampersand := word^ones*'<', word^ones*'&'
		if found := ((angle-ones)&^angle | (ampersand-ones)&^ampersand) & highs; found != 0 {
			return length + bits.TrailingZeros64(found)/8
		}
	}
	return length
}

// closes returns the end of the end tag at start if that holds name and nothing else, and otherwise 0.
func closes(doc []byte, start int, name []byte) int {
	if end := start + len("</") + len(name); end < len(doc) && doc[end] == '>' && bytes.Equal(doc[start+len("</"):end], name) {
		return end + 1
	}
	return 0
}

func (s *Scanner) fail(err error) Kind {
	s.Err = err
	return Done
}

// failAt reports an unexpected byte, or the lack of one.
func (s *Scanner) failAt(at int) Kind {
	if at >= len(s.doc) {
		return s.fail(ErrTruncated)
	}
	return s.fail(ErrMalformed)
}

func (s *Scanner) text() Kind {
	if len(s.open) == 0 {
		return s.fail(ErrMalformed)
	}
	if rest := s.doc[s.Start:]; s.markup <= s.Start {
		if length := textLength(rest); length < len(rest) && rest[length] == '<' {
			s.Text, s.End = rest[:length], s.Start+length
			return Literal
		}
	}
	// Remembering the end of the run keeps text with many references linear.
	if s.markup <= s.Start {
		length := bytes.IndexByte(s.doc[s.Start:], '<')
		if length < 0 {
			return s.fail(ErrTruncated)
		}
		s.markup = s.Start + length
	}
	run := s.doc[s.Start:s.markup]
	if run[0] == '&' {
		text, length := appendReference(s.reference[:0], run)
		if length == 0 {
			return s.fail(ErrMalformed)
		}
		s.Text, s.End = text, s.Start+length
		return Reference
	}
	if length := bytes.IndexByte(run, '&'); length >= 0 {
		run = run[:length]
	}
	s.Text, s.End = run, s.Start+len(run)
	return Literal
}

func (s *Scanner) section() Kind {
	rest := s.doc[s.Start:]
	switch {
	case bytes.HasPrefix(rest, []byte("<!--")):
		return s.delimited(Comment, "<!--", "-->")
	case bytes.HasPrefix(rest, []byte(cdataOpen)) && len(s.open) > 0:
		return s.delimited(CDATA, cdataOpen, cdataClose)
	}
	return s.failAt(s.Start + len(cdataOpen))
}

func (s *Scanner) delimited(kind Kind, opening, closing string) Kind {
	text, rest, found := bytes.Cut(s.doc[s.Start+len(opening):], []byte(closing))
	if !found {
		return s.fail(ErrTruncated)
	}
	s.Text, s.End = text, len(s.doc)-len(rest)
	return kind
}

func (s *Scanner) startTag() Kind {
	at := s.nameEnd(s.Start + 1)
	s.Name, s.Attributes = s.doc[s.Start+1:at], s.Attributes[:0]
	if len(s.Name) == 0 || s.rootSeen && len(s.open) == 0 {
		return s.fail(ErrMalformed)
	}
	for at = s.skipSpace(at); !s.is(at, '>') && !s.is(at, '/'); at = s.skipSpace(at) {
		at = s.attribute(at)
		if s.Err != nil {
			return Done
		}
	}
	empty := s.is(at, '/')
	if empty {
		at++
	}
	if !s.is(at, '>') {
		return s.failAt(at)
	}
	if len(s.open) == MaxDepth {
		return s.fail(ErrLimit)
	}
	s.open, s.End, s.emptyTag, s.rootSeen = append(s.open, s.Name), at+1, empty, true
	return StartTag
}

// attribute reads the attribute that begins at start and returns its end.
func (s *Scanner) attribute(start int) int {
	name := s.doc[start:s.nameEnd(start)]
	at := s.skipSpace(start + len(name))
	if len(name) == 0 || !s.is(at, '=') {
		s.failAt(at)
		return at
	}
	if at = s.skipSpace(at + 1); !s.is(at, '"') && !s.is(at, '\'') {
		s.failAt(at)
		return at
	}
	value, rest, found := bytes.Cut(s.doc[at+1:], s.doc[at:at+1])
	switch {
	case !found:
		s.fail(ErrTruncated)
	case !validValue(value):
		s.fail(ErrMalformed)
	case len(s.Attributes) == MaxAttributes:
		s.fail(ErrLimit)
	default:
		s.Attributes = append(s.Attributes, Attribute{name, value, at + 1})
	}
	return len(s.doc) - len(rest)
}

func (s *Scanner) endTag() Kind {
	if last := len(s.open) - 1; last >= 0 {
		if end := closes(s.doc, s.Start, s.open[last]); end > 0 {
			s.Name, s.open, s.End = s.doc[s.Start+len("</"):end-1], s.open[:last], end
			return EndTag
		}
	}
	at := s.nameEnd(s.Start + 2)
	s.Name = s.doc[s.Start+2 : at]
	at = s.skipSpace(at)
	if !s.is(at, '>') || len(s.open) == 0 || !bytes.Equal(s.Name, s.open[len(s.open)-1]) {
		return s.failAt(at)
	}
	s.open, s.End = s.open[:len(s.open)-1], at+1
	return EndTag
}

func (s *Scanner) is(at int, c byte) bool { return at < len(s.doc) && s.doc[at] == c }

func (s *Scanner) skipSpace(at int) int {
	for at < len(s.doc) && IsSpace(s.doc[at]) {
		at++
	}
	return at
}

func (s *Scanner) nameEnd(at int) int {
	for i, c := range s.doc[at:] {
		if !inName[c] {
			return at + i
		}
	}
	return len(s.doc)
}

var inName = func() (table [256]bool) {
	for c := range table {
		letter, digitOrColon := byte(c|0x20)-'a' < 26, byte(c)-'0' <= ':'-'0'
		table[c] = letter || digitOrColon || c == '.' || c == '-' || c == '_' || c >= 0x80
	}
	return table
}()
