package weblogic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/listing"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
)

// decoder turns a WLJMSMessage into a message that shares no memory with it.
// A shape that it does not know is kept as markup. A value that contradicts
// its type is an error.
type decoder struct {
	m    dump.Message
	seen []string
}

func decode(e *xmltree.Element) (dump.Message, error) {
	if inheritedSize(e, declaredSize(e.Parent)) > maxInherited {
		return dump.Message{}, fmt.Errorf("its namespace declarations, repeated for each element, exceed the limit of %d MiB", maxInherited>>20)
	}
	d := decoder{m: jms.New(), seen: make([]string, 0, 16)}
	err := d.children(e, func(child *xmltree.Element) (bool, error) {
		switch child.Local() {
		case headerElement:
			return true, d.children(child, d.header)
		case bodyElement:
			return true, d.body(child)
		}
		return false, nil
	})
	for _, name := range jms.Headers() {
		if !slices.Contains(d.seen, name) {
			jms.OmitHeader(&d.m, name)
		}
	}
	for _, name := range [...]string{propertiesElement, bodyElement} {
		if !slices.Contains(d.seen, name) {
			d.m.JMS.Absent = append(d.m.JMS.Absent, name)
		}
	}
	if err == nil {
		err = d.m.CheckSize()
	}
	return d.m, err
}

// children calls understand for the first child of each name. Repeated children,
// and those that it does not understand, are kept as markup.
func (d *decoder) children(e *xmltree.Element, understand func(*xmltree.Element) (bool, error)) error {
	if err := d.container(e); err != nil {
		return err
	}
	previous := ""
	for _, child := range e.Children {
		if name := child.Local(); !slices.Contains(d.seen, name) {
			understood, err := understand(child)
			if err != nil {
				return err
			}
			if understood {
				d.seen, previous = append(d.seen, name), name
				continue
			}
		}
		markup := dump.JMSMarkup{In: strings.Clone(e.Local()), XML: standalone(child), After: strings.Clone(previous)}
		d.m.JMS.Unknown = append(d.m.JMS.Unknown, markup)
	}
	return nil
}

func (d *decoder) container(e *xmltree.Element) error {
	if e.HasText {
		return fmt.Errorf("<%s> holds stray text between its elements", e.Local())
	}
	d.keepAttributes(e)
	return nil
}

func (d *decoder) keepAttributes(e *xmltree.Element) {
	if plainAttributes(e) == 0 {
		return
	}
	var text strings.Builder
	for _, a := range e.Attributes {
		if _, declares := a.DeclaredPrefix(); !declares {
			text.WriteString(a.String())
		}
	}
	for _, a := range e.Declarations(text.String()) {
		if a.Name != "xmlns" && a.Name != "xmlns:"+prefix {
			text.WriteString(a.String())
		}
	}
	d.m.JMS.Unknown = append(d.m.JMS.Unknown, dump.JMSMarkup{In: strings.Clone(e.Local()), Attributes: text.String()})
}

// plainAttributes counts the attributes that are not namespace declarations.
func plainAttributes(e *xmltree.Element) (n int) {
	for _, a := range e.Attributes {
		if _, declares := a.DeclaredPrefix(); !declares {
			n++
		}
	}
	return n
}

func (d *decoder) header(e *xmltree.Element) (understood bool, err error) {
	headers := jms.Headers()
	switch i := slices.Index(headers, e.Local()); {
	case e.Local() == propertiesElement:
		return true, d.properties(e)
	case i < 0:
		return false, nil
	case headers[i] == jms.Destination:
		return d.destination(e, jms.Destination, &d.m.JMS.Destination)
	case headers[i] == jms.ReplyTo:
		return d.destination(e, jms.ReplyTo, &d.m.JMS.ReplyTo)
	case len(e.Children) > 0:
		return false, nil
	default:
		d.keepAttributes(e)
		return true, jms.SetHeader(&d.m, headers[i], string(e.Text()))
	}
}

func (d *decoder) destination(e *xmltree.Element, header string, into *[]dump.JMSValue) (understood bool, err error) {
	if len(e.Children) != 1 || e.HasText {
		return false, nil
	}
	target := e.Children[0]
	name, named := target.Attribute("name")
	if !named || target.Local() != destinationElement || len(target.Children) > 0 || target.HasText {
		return false, nil
	}
	var attributes []dump.JMSValue
	for _, a := range target.Attributes {
		switch _, declares := a.DeclaredPrefix(); {
		case declares, a.Name == "name":
		case strings.Contains(a.Name, ":"):
			return false, nil
		default:
			attributes = append(attributes, dump.JMSValue{Name: strings.Clone(a.Name), Value: a.Value})
		}
	}
	*into = attributes
	d.keepAttributes(e)
	return true, jms.SetHeader(&d.m, header, name)
}

func (d *decoder) properties(e *xmltree.Element) error {
	if err := d.container(e); err != nil {
		return err
	}
	d.m.JMS.Properties = slices.Grow(d.m.JMS.Properties, len(e.Children))
	for _, child := range e.Children {
		v, err := namedValue(child, propertyElement)
		if err != nil {
			return fmt.Errorf("property %.60q: %w", v.Name, err)
		}
		d.m.JMS.Properties = append(d.m.JMS.Properties, v)
	}
	return nil
}

// namedValue reads a property, or an entry of a Map.
func namedValue(e *xmltree.Element, element string) (v dump.JMSValue, err error) {
	name, named := e.Attribute("name")
	switch {
	case !named || e.Local() != element || plainAttributes(e) > 1 || e.HasText || len(e.Children) > 1:
		v.Type = jms.Unknown
	case len(e.Children) == 1:
		v, err = typedValue(e.Children[0])
	}
	v.Name = name
	if v.Type == jms.Unknown {
		v.Value = standalone(e)
	}
	return v, err
}

// typedValue reads an element such as <Int>. For any other it returns the type Unknown, and the caller fills in its markup.
func typedValue(e *xmltree.Element) (dump.JMSValue, error) {
	if !jms.IsType(e.Local()) || len(e.Children) > 0 || plainAttributes(e) > 0 {
		return dump.JMSValue{Type: jms.Unknown}, nil
	}
	v := dump.JMSValue{Type: strings.Clone(e.Local()), Value: string(e.Text())}
	if v.Type != jms.String && v.Type != jms.Char {
		v.Value = strings.Trim(v.Value, xmltree.Space)
	}
	_, err := jms.Parse(v)
	return v, err
}

func (d *decoder) body(e *xmltree.Element) (err error) {
	d.keepAttributes(e)
	if len(e.Children) == 0 && !e.HasText {
		return nil
	}
	if len(e.Children) == 1 && !e.HasText {
		content := e.Children[0]
		var understood bool
		if d.m.Body, understood, err = bodyContent(content); understood {
			d.m.JMS.BodyKind = strings.Clone(content.Local())
			d.keepAttributes(content)
			return err
		}
	}
	d.m.JMS.BodyKind, d.m.Body = jms.Unknown, standaloneContent(e)
	return nil
}

func bodyContent(e *xmltree.Element) (body []byte, understood bool, err error) {
	switch kind, leaf := e.Local(), len(e.Children) == 0; {
	case kind == jms.Text && leaf:
		return e.Text(), true, nil
	case (kind == jms.Bytes || kind == jms.Object) && leaf:
		text := e.Inner
		if strings.ContainsAny(text, "&<") {
			text = string(e.Text())
		}
		if body, err = jms.DecodeBase64(text); err != nil {
			err = fmt.Errorf("its %s body: %w", kind, err)
		}
		return body, true, err
	case kind == jms.XML:
		return standaloneContent(e), true, nil
	case (kind == jms.Map || kind == jms.Stream) && !e.HasText:
		body, err = listItems(e)
		return body, true, err
	}
	return nil, false, nil
}

func listItems(e *xmltree.Element) (body []byte, err error) {
	isMap := e.Local() == jms.Map
	for i, child := range e.Children {
		var v dump.JMSValue
		if isMap {
			v, err = namedValue(child, entryElement)
		} else if v, err = typedValue(child); v.Type == jms.Unknown {
			v.Value = standalone(child)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d of its %s body: %w", i+1, e.Local(), err)
		}
		body = listing.Append(body, listing.Item(v), isMap)
	}
	return body, nil
}
