package wcf

import (
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// envelope says how one XML document is wrapped inside a body.
type envelope struct {
	place    span   // in the body, with its size if it has one
	plain    []byte // after decompression
	table    span   // of the strings of its string table, in plain
	start    int    // of the XML, in plain
	encoding charset.Encoding
	xml      []byte // binary XML, or text XML as UTF-8

	attachments [][]byte
	checked     bool // a MIME header gives the XML's length or digest
}

// unwrapper takes a body apart as far as the XML of its envelopes.
type unwrapper struct {
	preamble
	envelopes  []envelope
	dictionary dictionary
	node       node
	// allFound is set once no envelope can remain unseen.
	allFound bool
	// intact is set for a body that is known to be well formed and not encrypted.
	// The payload of a singleton is then left unread.
	intact bool

	inflater inflater
	decoded  []byte
	binary   binaryReader
	text     textReader
}

// unwrap calls visit with a reader for each envelope, until one fails. What can
// be read of a damaged envelope is still visited.
func (u *unwrapper) unwrap(body []byte, visit func(nodeReader) error) error {
	u.envelopes, u.decoded, u.allFound = u.envelopes[:0], u.decoded[:0], false
	u.dictionary.reset()
	u.inflater.reset()
	c := cursor{data: body}
	u.read(&c)
	if c.err != nil {
		return c.err
	}
	if u.session {
		return u.unwrapSession(&c, visit)
	}
	u.allFound = true
	return u.unwrapEnvelope(span{c.at, len(body)}, body[c.at:], visit)
}

func (u *unwrapper) unwrapSession(c *cursor, visit func(nodeReader) error) error {
	for c.peek() == recordSizedEnvelope {
		if len(u.envelopes) == maxEnvelopes {
			return errTooMany
		}
		c.byte()
		start := c.at
		size := c.size()
		stored := c.take(min(size, c.left()))
		err := u.unwrapEnvelope(span{start, c.at}, stored, visit)
		if len(stored) < size {
			c.fail(errTruncated)
		}
		if err = firstError(c.err, err); err != nil {
			return err
		}
	}
	if c.byte() != recordEnd || len(u.envelopes) == 0 {
		return firstError(c.err, errFraming)
	}
	u.allFound = true
	if c.left() > 0 {
		return errTrailing
	}
	return nil
}

func (u *unwrapper) unwrapEnvelope(place span, stored []byte, visit func(nodeReader) error) error {
	u.envelopes = append(u.envelopes, envelope{place: place, plain: stored})
	e := &u.envelopes[len(u.envelopes)-1]
	var inflateErr error
	if u.compression != compressionNone {
		e.plain, inflateErr = u.inflater.inflate(u.compression, stored)
	}
	reader, err := u.open(e)
	if reader != nil {
		err = firstError(err, visit(reader))
	}
	return firstError(inflateErr, err)
}

// open returns a reader if there is any XML to read, even along with an error.
func (u *unwrapper) open(e *envelope) (reader nodeReader, err error) {
	switch u.syntax {
	case syntaxText:
		return u.openText(e, e.plain)
	case syntaxMTOM:
		parts, mimeErr := readMTOM(e.plain, u.contentType)
		e.start, e.attachments = parts.root.Start, parts.attachments
		e.checked = parts.root.Get("Content-Length") != "" || parts.root.Get("Content-MD5") != ""
		reader, err = u.openText(e, e.plain[parts.root.Start:parts.root.End])
		return reader, firstError(mimeErr, err)
	case syntaxBinarySession:
		if e.table, err = u.dictionary.readTable(e.plain, len(u.envelopes)-1); err != nil {
			return nil, err
		}
	}
	e.start, e.xml = e.table.end, e.plain[e.table.end:]
	u.binary.reset(e.xml, &u.dictionary, &u.node)
	return &u.binary, nil
}

func (u *unwrapper) openText(e *envelope, doc []byte) (reader nodeReader, err error) {
	e.xml, e.encoding = doc, charset.Detect(doc)
	if e.encoding != charset.UTF8 {
		start := len(u.decoded)
		u.decoded = e.encoding.AppendDecoded(u.decoded, doc)
		e.xml = u.decoded[start:]
		if len(doc)%2 != 0 {
			err = errTruncated
		}
	} else if !u.intact && !utf8.Valid(doc) {
		err = errTextXML
	}
	u.text.reset(e.xml, &u.node)
	return &u.text, err
}

// firstError prefers the failure of an outer layer, which explains that of an inner one.
func firstError(outer, inner error) error {
	if outer != nil {
		return outer
	}
	return inner
}
