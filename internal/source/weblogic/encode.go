package weblogic

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/listing"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
)

// encoder appends one message. It remembers the first fault and goes on, since
// the output is dropped in that case.
type encoder struct {
	out []byte
	m   dump.Message
	// added holds properties to write beside the message's own. exact holds those that
	// keep the bytes of a value in which legible replaced characters.
	added, exact []dump.JMSValue
	remarks      [remarks]bool
	err          error
}

func (e *encoder) message() error {
	if e.m.JMS == nil {
		if err := e.adopt(); err != nil {
			return err
		}
	} else {
		// JSON Lines can give a JMS message these too.
		e.added = msmqProperties(&dump.Message{Label: e.m.Label, Extension: e.m.Extension})
	}
	e.remarks[stateDropped] = e.m.State != "" && e.m.State != jms.Visible
	e.remarks[maybeProcessed] = slices.ContainsFunc(strings.Fields(e.m.State), func(word string) bool {
		return word == jms.Send || word == jms.Receive || word == jms.Transaction
	})
	e.open(messageElement, ` xmlns:`+prefix+`="`+namespace+`"`)
	e.unknown(messageElement, "")
	e.raw("\n")
	e.header()
	e.unknown(messageElement, headerElement)
	e.body()
	e.unknown(messageElement, bodyElement)
	e.close(messageElement, "\n")
	return e.err
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) raw(text string) { e.out = append(e.out, text...) }

// open writes a start tag with the attributes given and any that were kept.
func (e *encoder) open(name, attributes string) {
	for _, u := range e.m.JMS.Unknown {
		if u.In == name && u.Attributes != "" {
			attributes += u.Attributes
			e.check("<x" + attributes + "/>")
		}
	}
	e.tag(name, attributes)
}

func (e *encoder) tag(name, attributes string) {
	e.raw("<" + prefix + ":")
	e.raw(name)
	e.raw(attributes)
	e.raw(">")
}

func (e *encoder) close(name, space string) {
	e.raw("</" + prefix + ":")
	e.raw(name)
	e.raw(">")
	e.raw(space)
}

// check makes sure that kept markup, which JSON Lines lets anyone edit, is
// one well-formed element and so cannot break out of its place.
func (e *encoder) check(markup string) {
	if element, err := xmltree.Parse(markup, jms.XML); err != nil {
		e.fail(fmt.Errorf("its XML is not well formed: %w", err))
	} else if len(element.Raw) != len(markup) {
		e.fail(fmt.Errorf("its XML goes on after the end of <%.60s>", element.Name))
	}
}

func (e *encoder) markup(content string) {
	e.check("<" + jms.XML + ">" + content + "</" + jms.XML + ">")
	e.raw(content)
}

func (e *encoder) unknown(in, after string) {
	for _, u := range e.m.JMS.Unknown {
		if u.In == in && u.After == after && u.XML != "" {
			e.markup(u.XML)
		}
	}
}

// legible replaces what XML cannot hold. If the text is the value of something
// with a name, its exact bytes go into one more property.
func (e *encoder) legible(text, name string) string {
	if xmltree.IsText(text) {
		return text
	}
	e.remarks[charactersReplaced] = true
	if name != "" {
		e.exact = append(e.exact, dump.JMSValue{Name: name + "_base64", Type: jms.String, Value: base64.StdEncoding.EncodeToString([]byte(text))})
	}
	return strings.Map(func(r rune) rune {
		if !xmltree.IsChar(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

func (e *encoder) header() {
	e.open(headerElement, "")
	e.unknown(headerElement, "")
	for _, name := range jms.Headers() {
		switch v := jms.Header(&e.m, name); {
		case v.Type == "":
		case name == jms.Destination && slices.Contains(e.m.JMS.Absent, name):
			// The message had no such header: the name came from the queue that was browsed.
		case name == jms.Destination:
			e.destination(v, e.m.JMS.Destination)
		case name == jms.ReplyTo:
			e.destination(v, e.m.JMS.ReplyTo)
		default:
			e.open(name, "")
			e.out = xmltree.AppendEscaped(e.out, e.legible(v.Value, "Original_"+name), false)
			e.close(name, "")
		}
		e.unknown(headerElement, name)
	}
	e.properties()
	e.unknown(headerElement, propertiesElement)
	e.close(headerElement, "\n")
}

func (e *encoder) destination(header dump.JMSValue, attributes []dump.JMSValue) {
	tag := "<" + prefix + ":" + destinationElement + xmltree.Attribute{Name: "name", Value: e.legible(header.Value, "Original_"+header.Name)}.String()
	for _, a := range attributes {
		tag += xmltree.Attribute{Name: a.Name, Value: e.legible(a.Value, "")}.String()
	}
	e.open(header.Name, "")
	e.check(tag + "/>")
	e.raw(tag + "/>")
	e.close(header.Name, "")
}

func (e *encoder) properties() {
	if len(e.m.JMS.Properties)+len(e.added)+len(e.exact) == 0 && slices.Contains(e.m.JMS.Absent, propertiesElement) {
		return
	}
	e.open(propertiesElement, "")
	for _, v := range slices.Concat(e.m.JMS.Properties, e.added) {
		if v.Type == jms.String || v.Type == jms.Char {
			v.Value = e.legible(v.Value, v.Name)
		}
		e.namedValue(propertyElement, v)
	}
	for _, v := range e.exact {
		e.namedValue(propertyElement, v)
	}
	e.close(propertiesElement, "")
}

func (e *encoder) namedValue(element string, v dump.JMSValue) {
	if v.Type == jms.Unknown {
		e.markup(v.Value)
		return
	}
	e.tag(element, xmltree.Attribute{Name: "name", Value: e.legible(v.Name, "")}.String())
	e.typedValue(v)
	e.close(element, "")
}

func (e *encoder) typedValue(v dump.JMSValue) {
	switch _, err := jms.Parse(v); {
	case err != nil:
		e.fail(fmt.Errorf("%.60q: %w", v.Name, err))
	case v.Type == "" && v.Value != "":
		e.fail(fmt.Errorf("%.60q has a value but no type, such as String", v.Name))
	case v.Type == "":
	case v.Type == jms.Unknown:
		e.markup(v.Value)
	case !xmltree.IsText(v.Value):
		e.remarks[textAsBytes] = true
		e.typedValue(dump.JMSValue{Type: jms.Bytes, Value: base64.StdEncoding.EncodeToString([]byte(v.Value))})
	default:
		e.tag(v.Type, "")
		e.out = xmltree.AppendEscaped(e.out, v.Value, false)
		e.close(v.Type, "")
	}
}

func (e *encoder) body() {
	kind := e.m.JMS.BodyKind
	if kind == "" && len(e.m.Body) > 0 {
		kind = jms.Text
	}
	if kind == "" && slices.Contains(e.m.JMS.Absent, bodyElement) {
		return
	}
	e.open(bodyElement, "")
	if kind == jms.Unknown {
		e.markup(string(e.m.Body))
	} else if kind != "" {
		e.content(kind)
	}
	e.close(bodyElement, "\n")
}

func (e *encoder) content(kind string) {
	var text string
	if kind != jms.Bytes && kind != jms.Object {
		text = string(e.m.Body)
	}
	if kind == jms.Text && !xmltree.IsText(text) {
		kind, e.remarks[textAsBytes] = jms.Bytes, true
	}
	e.open(kind, "")
	switch kind {
	case jms.Text:
		e.out = xmltree.AppendEscaped(e.out, text, false)
	case jms.Bytes, jms.Object:
		e.out = base64.StdEncoding.AppendEncode(e.out, e.m.Body)
	case jms.XML:
		e.markup(text)
	case jms.Map, jms.Stream:
		e.items(kind, text)
	default:
		e.fail(fmt.Errorf("its body kind %.40q is none of Text, Bytes, Object, Map, Stream and XML", kind))
	}
	e.close(kind, "")
}

func (e *encoder) items(kind, body string) {
	items, err := listing.Parse(body, kind == jms.Map)
	if err != nil {
		e.fail(fmt.Errorf("its %s body: %w", kind, err))
	}
	for i, item := range items {
		switch v := dump.JMSValue(item); {
		case v.Type != "" && v.Type != jms.Unknown && !jms.IsType(v.Type):
			e.fail(fmt.Errorf("its %s body: item %d has the type %.40q, which JMS does not know", kind, i+1, v.Type))
		case kind == jms.Map:
			e.namedValue(entryElement, v)
		default:
			e.typedValue(v)
		}
	}
}
