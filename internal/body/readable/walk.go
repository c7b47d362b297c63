package readable

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/listing"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// maxNesting is how many documents may lie in each other's strings.
const maxNesting = 3

var errNesting = errors.New("documents lie in each other's strings more than three deep")

// Walk visits each value in order until visit returns false. An error says why
// some of the body could not be read; the values before that were visited.
//
// A string that is itself XML or JSON is visited, and then its values are. A fault
// among those is in the string's [bodypath.Value], and the walk goes on after it.
func (d *Decoder) Walk(c Content, visit func(bodypath.Value) bool) error {
	return d.WalkFor(nil, c, visit)
}

// WalkFor is Walk for a caller that wants only the values that the focus is on.
// It may leave out others, and a fault that lies after the last wanted one.
func (d *Decoder) WalkFor(focus *bodypath.Focus, c Content, visit func(bodypath.Value) bool) error {
	if d.trail.Visit == nil {
		d.trail.Visit = d.visitValue
	}
	d.trail, d.visit = bodypath.Trail{Path: d.trail.Path[:0], Visit: d.trail.Visit, Focus: focus}, visit
	var err error
	switch c.Kind {
	case Empty:
	case WCF:
		err = d.documents[0].xml.WalkFramed(c.Data, &d.trail)
	case BinaryXML:
		err = d.documents[0].xml.WalkBinary(c.Data, &d.trail)
	case XML, JSON:
		err = d.documents[0].explain(c.Kind, c.Data, d.documents[0].walk(c.Kind, c.Data, &d.trail))
	case BinaryFormatter:
		err = d.objects.Walk(c.Data, &d.trail)
	case JMSMap, JMSStream:
		err = walkListing(c, &d.trail)
	case Scalar:
		d.trail.EmitAs(scalarStorage(c.bodyType), c.Data)
	case PlainText:
		d.trail.Emit(c.Data)
	case Zip:
		for i := 0; i < len(c.Files) && !d.trail.Stopped; i++ {
			inner, file := d.openFile(c.Files[i])
			err = cmp.Or(err, inner.WalkFor(focus, file, visit))
			d.trail.Stopped = inner.trail.Stopped
		}
	case Bytes:
	}
	if c.IsUnknown() {
		err = ErrUnknownFormat
	} else if err == nil && isBase64Document(c) {
		err = errBase64
	}
	return cmp.Or(c.Fault, err)
}

// Damage says why a body in a known format cannot be read to its end, and is
// quicker than a walk. A body that is merely not ours to read has none.
func (d *Decoder) Damage(c Content) error {
	var err error
	switch {
	case c.Fault != nil:
		err = c.Fault
	case c.Kind == XML, c.Kind == JSON:
		err = d.documents[0].check(c.Kind, c.Data)
	case c.Kind == BinaryFormatter:
		err = d.objects.Check(c.Data)
	case c.Kind != PlainText && c.Kind != Bytes:
		err = d.WalkFor(new(bodypath.Focus), c, func(bodypath.Value) bool { return true })
	}
	if errors.Is(err, ErrClosed) || errors.Is(err, ErrUnknownFormat) || errors.Is(err, errBase64) {
		return nil
	}
	if err == nil && isOneString(c) {
		_ = d.Walk(c, func(v bodypath.Value) bool { // The body itself has been checked.
			err = v.Fault
			return false
		})
	}
	return err
}

// isOneString tells how .NET's serializers write a string. A document in that string is all that the body says.
func isOneString(c Content) bool {
	const nrbfHeaderSize, stringRecord = 17, 6
	switch c.Kind {
	case XML:
		return bytes.HasSuffix(bytes.TrimSpace(c.Data), []byte("</string>"))
	case JSON:
		return hasPrefix(c.Data, `"`)
	case BinaryFormatter:
		return len(c.Data) > nrbfHeaderSize && c.Data[nrbfHeaderSize] == stringRecord
	default:
		return false
	}
}

// errBase64 leaves the text itself a sound value, and makes every other unknown.
var errBase64 error = &bodypath.GapError{Err: errors.New("the body is a document in base64, which only search looks into")}

// isBase64Document tells a body that says nothing but that: bare, or as XmlMessageFormatter writes a string or bytes.
func isBase64Document(c Content) bool {
	text := c.Data
	if c.Kind == XML && (isOneString(c) || bytes.HasSuffix(text, []byte("</base64Binary>"))) {
		text = text[:bytes.LastIndexByte(text, '<')]
		text = text[bytes.LastIndexByte(text, '>')+1:]
	} else if c.Kind != PlainText {
		return false
	}
	var start [24]byte
	n, err := base64.StdEncoding.Decode(start[:], text[:min(len(text), len(start)/3*4)])
	return err == nil && n == len(start) &&
		(HasSignature(start[:]) || seemsZlib(start[:]) || isNarrowOrWideText(start[:]) && markupKind(trimMark(charset.Detect(start[:]).AppendDecoded(nil, start[:]))) != PlainText)
}

func (d *Decoder) visitValue(v bodypath.Value) bool {
	// The items of an array in a string have no name of their own, and would be taken for the string's value.
	if d.nesting > 0 && len(v.Path) == d.documents[d.nesting].outside {
		d.trail.Same = v.Same
		return true
	}
	v.Nesting = d.nesting
	kind := PlainText
	if len(v.Text) > 1 && mayBeginDocument[v.Text[0]] && v.Storage == bodypath.AsText {
		kind = nestedKind(v.Text)
	}
	if kind == PlainText {
		return d.visit(v)
	}
	if d.nesting == maxNesting {
		v.Fault = errNesting
		return d.visit(v)
	}
	inner := &d.documents[d.nesting+1]
	v.Document, v.Fault = true, inner.explain(kind, v.Text, inner.check(kind, v.Text))
	if !d.visit(v) {
		return false
	}
	d.nesting++
	inner.outside = len(v.Path)
	_ = inner.walk(kind, v.Text, &d.trail) // The value has reported the fault.
	d.nesting--
	return !d.trail.Stopped
}

var mayBeginDocument = [256]bool{'<': true, '{': true, '[': true, '/': true, ' ': true, '\t': true, '\r': true, '\n': true, 0xEF: true}

func walkListing(c Content, trail *bodypath.Trail) error {
	items, err := listing.Parse(string(c.Data), c.Kind == JMSMap)
	for _, item := range items {
		trail.Path = trail.Path[:0]
		if c.Kind == JMSMap {
			trail.Enter([]byte(item.Name))
		}
		if item.Type != "" {
			trail.Emit([]byte(item.Value))
		} else {
			trail.EmitNull()
		}
	}
	if err != nil {
		return errListing
	}
	return nil
}

// documentWalker walks XML and JSON.
type documentWalker struct {
	xml  wcf.Walker
	json jsonscan.Scanner
	text []byte
	// outer holds, for each open member of JSON, the length of the path before it.
	outer []int
	// outside is the length of the path to the string that holds the document.
	outside int
}

func (w *documentWalker) check(kind Kind, doc []byte) error {
	if kind == JSON {
		return w.json.Check(doc)
	}
	return w.walk(kind, doc, &bodypath.Trail{Visit: func(bodypath.Value) bool { return true }})
}

func (w *documentWalker) walk(kind Kind, doc []byte, trail *bodypath.Trail) error {
	if kind == JSON {
		return w.walkJSON(doc, trail)
	}
	return w.xml.WalkText(withoutDoctype(doc), trail)
}

var doctype = regexp.MustCompile(`(?s)^\s*(?:(?:<\?.*?\?>|<!--.*?-->)\s*)*<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>`)

// withoutDoctype passes over a document type declaration. Its entities are
// never expanded, so a document that uses one counts as malformed.
func withoutDoctype(doc []byte) []byte {
	const maxPrologue = 4 << 10
	if start := doc[:min(len(doc), maxPrologue)]; bytes.Contains(start, []byte("!DOCTYPE")) {
		return doc[len(doctype.Find(start)):]
	}
	return doc
}

// listWrapper is the member in which Json.NET puts the items of a list when it records types or references.
const listWrapper = "$values"

func (w *documentWalker) walkJSON(doc []byte, trail *bodypath.Trail) error {
	s, outside, horizon := &w.json, len(trail.Path), trail.Focus.Horizon(doc)
	defer func() { trail.Path = trail.Path[:outside] }()
	w.outer = w.outer[:0]
	s.Reset(doc)
	for kind, link := jsonscan.Done, bodypath.Link(0); !trail.Stopped; {
		before, linkBefore := kind, link
		link = 0
		switch kind = s.Next(); kind {
		case jsonscan.Done:
			return s.Err
		case jsonscan.Open:
			if len(trail.Path) > outside {
				trail.NextItem()
			}
			continue
		case jsonscan.Key:
			w.outer = append(w.outer, len(trail.Path))
			switch string(s.Text) {
			case listWrapper:
				if trail.Focus == nil || !trail.Focus.Wrappers {
					continue
				}
			case "$id":
				link = bodypath.Defines
			case "$ref":
				link = bodypath.Refers
			}
			trail.Enter(w.key())
			continue
		case jsonscan.Null:
			trail.EmitNull()
		case jsonscan.Close:
			if before == jsonscan.Open {
				trail.EmitNull()
			}
		case jsonscan.String:
			trail.Place, trail.Link = bodypath.Place{Start: s.Start - 1, End: s.End}, linkBefore
			trail.Emit(w.unescaped())
		case jsonscan.Bare:
			trail.Place = bodypath.Place{Start: s.Start, End: s.End}
			trail.Emit(s.Text)
		}
		if !s.InObject() {
			continue
		}
		last := len(w.outer) - 1
		if trail.Path, w.outer = trail.Path[:w.outer[last]], w.outer[:last]; s.End > horizon && !trail.Focus.Within(trail.Path[outside:]) {
			return nil
		}
	}
	return nil
}

func (w *documentWalker) unescaped() []byte {
	if bytes.IndexByte(w.json.Text, '\\') < 0 {
		return w.json.Text
	}
	w.text = jsonscan.AppendUnescaped(w.text[:0], w.json.Text)
	return w.text
}

// key returns a name that outlasts the next token.
func (w *documentWalker) key() []byte {
	name := w.unescaped()
	if len(name) == len(w.json.Text) {
		return w.json.Text
	}
	return slices.Clone(name)
}
