// Package readable is the one decoded view of a message body. A [Decoder] tells
// what a body is, walks its values with their paths, and prints it for people.
package readable

import (
	"errors"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/nrbf"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// Body is a body with what its message says about it.
type Body struct {
	Data []byte
	// Type is MSMQ's body type. It tells ActiveX scalars, and UTF-16 that holds no ASCII.
	Type uint32
	// JMSKind tells the listing of a JMS Map or Stream message.
	JMSKind string
}

// Kind is the format of a body once it is decompressed. Selectors compare with these texts.
type Kind string

// The kinds.
const (
	Empty           Kind = "empty"
	WCF             Kind = "wcf"
	BinaryXML       Kind = "binary-xml"
	XML             Kind = "xml"
	JSON            Kind = "json"
	BinaryFormatter Kind = "binary-formatter"
	Scalar          Kind = "scalar"
	PlainText       Kind = "text"
	JMSMap          Kind = "jms-map"
	JMSStream       Kind = "jms-stream"
	Zip             Kind = "zip" // of several files; one file is a body like any other
	Bytes           Kind = "bytes"
)

// Kinds lists them.
func Kinds() []Kind {
	return []Kind{WCF, BinaryXML, XML, JSON, BinaryFormatter, Scalar, PlainText, JMSMap, JMSStream, Zip, Bytes, Empty}
}

// The texts of faults hold nothing from the message, so that reports can group by them.
var (
	// ErrUnknownFormat is the fault of a body of the kind Bytes, and of one that only passes for text.
	ErrUnknownFormat = errors.New("the body is in no known format")

	errListing = errors.New("the items of the JMS message are malformed")
)

// Content is a body whose kind is known.
type Content struct {
	Kind Kind
	// Data is decompressed. Text and scalars are in UTF-8, without a byte-order
	// mark or padding, except for text in an unknown code page.
	Data []byte
	// Files are those of a Zip, whose Data is the archive.
	Files []File
	// Charset names the encoding that Data was converted from, if any.
	Charset string
	// Fault says why a packed body could not be opened, or only in part.
	Fault error

	bodyType uint32
	// layers begin with the outermost, and unpacked is what the innermost held.
	layers   []layer
	unpacked []byte
	// mark and padding count the bytes of unpacked before and after the text.
	mark, padding int
	// encode undoes the conversion from Charset.
	encode func(text []byte) ([]byte, error)
}

// Packed reports whether the body was compressed, or seems to be.
func (c Content) Packed() bool { return len(c.layers) > 0 || c.Kind == Zip || c.Fault != nil }

// Decoder reads one body at a time, and its results are valid until the next
// Open. The zero value is ready. It reuses its memory, so keep one for each goroutine.
type Decoder struct {
	unpackers [maxLayers]unpacker
	layers    [maxLayers]layer
	text      []byte
	// files reads the files of a Zip. It leaves packed ones closed, which bounds the work.
	files    *Decoder
	isInside bool

	objects nrbf.Reader
	// documents[0] reads the body, and each next one a document inside a string of the one before.
	documents [maxNesting + 1]documentWalker
	nesting   int
	trail     bodypath.Trail
	visit     func(bodypath.Value) bool
}

// Open decompresses a body and tells its kind, mostly from its first bytes.
func (d *Decoder) Open(b Body) Content {
	c := Content{Data: b.Data, bodyType: b.Type}
	if text, ok := appendScalar(d.text[:0], b.Type, b.Data); ok {
		c.Kind, c.Data, d.text = Scalar, text, text
		return c
	}
	d.unpack(&c)
	c.unpacked = c.Data
	switch {
	case c.Kind != "":
	case len(c.Data) == 0:
		c.Kind = Empty
	case b.JMSKind == "Map":
		c.Kind = JMSMap
	case b.JMSKind == "Stream":
		c.Kind = JMSStream
	case nrbf.IsStream(c.Data):
		c.Kind = BinaryFormatter
	case wcf.IsFramed(c.Data):
		c.Kind = WCF
	case d.documents[0].xml.IsBinaryXML(c.Data):
		c.Kind = BinaryXML
	default:
		d.openText(&c, b.JMSKind == "Text")
		if c.Fault == nil && holdsCipherText(c) {
			c.Fault = ErrClosed
		}
	}
	return c
}

// unpack sets the kind only of a body that has nothing more to be opened.
func (d *Decoder) unpack(c *Content) {
	c.layers = d.layers[:0]
	for i := 0; i < maxLayers && !d.isInside; i++ {
		if !d.unpackers[i].unpack(c) || c.Kind != "" {
			return
		}
	}
	if HasSignature(c.Data) && !nrbf.IsStream(c.Data) && !wcf.IsFramed(c.Data) || seemsZlib(c.Data) {
		c.Kind, c.Fault = Bytes, ErrClosed
	}
}

// openFile returns a file of a Zip, and the Decoder that reads it.
func (d *Decoder) openFile(f File) (*Decoder, Content) {
	if d.files == nil {
		d.files = &Decoder{isInside: true}
	}
	return d.files, d.files.Open(Body{Data: f.Data})
}

// Unpack is [wcf.Walker.Unpack]. It returns nothing for another kind of body.
func (d *Decoder) Unpack(c Content) (envelopes, attachments [][]byte) {
	if c.Kind != WCF {
		return nil, nil
	}
	return d.documents[0].xml.Unpack(c.Data)
}
