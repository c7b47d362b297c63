// Package readable is the one decoded view of a message body. A [Decoder] tells
// what a body is, walks its values with their paths, and prints it for people.
package readable

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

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
	Bytes           Kind = "bytes"
)

// Kinds lists them.
func Kinds() []Kind {
	return []Kind{WCF, BinaryXML, XML, JSON, BinaryFormatter, Scalar, PlainText, JMSMap, JMSStream, Bytes, Empty}
}

// The texts of faults hold nothing from the message, so that reports can group by them.
var (
	// ErrUnknownFormat is the fault of a body of the kind Bytes.
	ErrUnknownFormat = errors.New("the body is in no known format")

	errGzipDamaged  = errors.New("the gzip stream is damaged or cut short")
	errGzipTooLarge = errors.New("the body decompresses to more than 16 MiB")
	errListing      = errors.New("the items of the JMS message are malformed")
)

// Content is a body whose kind is known.
type Content struct {
	Kind Kind
	// Data is decompressed. Text and scalars are in UTF-8, without a byte-order
	// mark or padding, except for text in an unknown code page.
	Data []byte
	Gzip bool
	// Charset names the encoding that Data was converted from, if any.
	Charset string
	// Fault says why Data is only the start of a compressed body.
	Fault error

	bodyType uint32
	padding  int
}

// Decoder reads one body at a time, and its results are valid until the next
// Open. The zero value is ready. It reuses its memory, so keep one for each goroutine.
type Decoder struct {
	gzip     gzip.Reader
	inflated bytes.Buffer
	text     []byte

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
	if bytes.HasPrefix(b.Data, []byte(gzipSignature)) {
		if plain, err := d.gunzip(b.Data); len(plain) > 0 || err == nil {
			c.Data, c.Gzip, c.Fault = plain, true, err
		} else {
			c.Kind, c.Fault = Bytes, err
			return c
		}
	}
	switch {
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
		d.openText(&c)
	}
	return c
}

// Unpack is [wcf.Walker.Unpack]. It returns nothing for another kind of body.
func (d *Decoder) Unpack(c Content) (envelopes, attachments [][]byte) {
	if c.Kind != WCF {
		return nil, nil
	}
	return d.documents[0].xml.Unpack(c.Data)
}

const (
	gzipSignature = "\x1f\x8b\x08"
	maxGzipSize   = 16 << 20
)

// gunzip returns what it could decompress, also when it fails. NULs may pad the stream.
func (d *Decoder) gunzip(data []byte) ([]byte, error) {
	d.inflated.Reset()
	for source := bytes.NewReader(data); len(bytes.TrimLeft(data[len(data)-source.Len():], "\x00")) > 0; {
		err := d.gzip.Reset(source)
		if err == nil {
			d.gzip.Multistream(false)
			_, err = d.inflated.ReadFrom(io.LimitReader(&d.gzip, int64(maxGzipSize+1-d.inflated.Len())))
		}
		if err != nil {
			return d.inflated.Bytes(), errGzipDamaged
		}
		if d.inflated.Len() > maxGzipSize {
			return d.inflated.Bytes()[:maxGzipSize], errGzipTooLarge
		}
	}
	return d.inflated.Bytes(), nil
}
