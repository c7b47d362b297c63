package jms

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// The types of values and the kinds of bodies, named as their XML elements.
const (
	String  = "String"
	Boolean = "Boolean"
	Byte    = "Byte"
	Short   = "Short"
	Int     = "Int"
	Long    = "Long"
	Float   = "Float"
	Double  = "Double"
	Char    = "Char"
	Bytes   = "Bytes"

	Text   = "Text"
	Object = "Object"
	Map    = "Map"
	Stream = "Stream"
	XML    = "XML"

	// Unknown is a value or a body that is kept as markup.
	Unknown = "Unknown"
)

// IsType reports whether name is the type of a value.
func IsType(name string) bool {
	switch name {
	case String, Boolean, Byte, Short, Int, Long, Float, Double, Char, Bytes:
		return true
	}
	return false
}

// Parse checks a value's text against its type. A selector has no way to
// compare Bytes or Unknown, so they are null, as is a value in error.
func Parse(v dump.JMSValue) (selector.Value, error) {
	parsed, err := parse(v.Type, v.Value)
	if err != nil {
		return selector.Value{}, fmt.Errorf("%.40q is not a valid %.40s", v.Value, v.Type)
	}
	return parsed, nil
}

func parse(valueType, text string) (selector.Value, error) {
	integer := func(bits int) (selector.Value, error) {
		n, err := strconv.ParseInt(text, 10, bits)
		return selector.IntegerValue(n), err
	}
	switch valueType {
	case "", Unknown:
		return selector.Value{}, nil
	case String, Char:
		return selector.StringValue(text), nil
	case Boolean:
		b, err := strconv.ParseBool(text)
		return selector.BooleanValue(b), err
	case Byte:
		return integer(8)
	case Short:
		return integer(16)
	case Int:
		return integer(32)
	case Long:
		return integer(64)
	case Float:
		f, err := strconv.ParseFloat(text, 32)
		return selector.FloatValue(float32(f)), err
	case Double:
		f, err := strconv.ParseFloat(text, 64)
		return selector.DoubleValue(f), err
	case Bytes:
		_, err := DecodeBase64(text)
		return selector.Value{}, err
	}
	return selector.Value{}, errors.ErrUnsupported
}

// DecodeBase64 decodes XML Schema's base64Binary, which may be wrapped and indented.
func DecodeBase64(text string) ([]byte, error) {
	if strings.Contains(text, " ") || strings.Contains(text, "\t") {
		text = strings.NewReplacer(" ", "", "\t", "").Replace(text)
	}
	return base64.StdEncoding.DecodeString(text)
}

// Integer returns a whole-number property.
func Integer(m *dump.Message, name string) (n int64, ok bool) {
	property, _ := m.JMS.Property(name)
	v, _ := Parse(property)
	return v.Int(), v.Kind() == selector.Integer
}
