package wcf

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// The records and modes of MC-NMF 2.2.
const (
	recordVersion            = 0x00
	recordMode               = 0x01
	recordVia                = 0x02
	recordKnownEncoding      = 0x03
	recordExtensibleEncoding = 0x04
	recordSizedEnvelope      = 0x06
	recordEnd                = 0x07
	recordPreambleEnd        = 0x0C

	majorVersion = 1

	modeSingletonUnsized = 1
	modeSimplex          = 3
	modeSingletonSized   = 4

	modeOffset = 4
)

type syntax uint8

const (
	syntaxText syntax = iota
	syntaxMTOM
	syntaxBinary
	syntaxBinarySession
)

// knownEncodings is indexed by the value of a known-encoding record (MC-NMF 2.2.3.4.1).
// The specification and WCF disagree on the byte order of UTF-16, so it is told from the envelope.
var knownEncodings = [...]struct {
	contentType string
	syntax      syntax
}{
	{"text/xml; charset=utf-8", syntaxText},
	{"text/xml; charset=utf-16", syntaxText},
	{"text/xml; charset=utf-16", syntaxText},
	{"application/soap+xml; charset=utf-8", syntaxText},
	{"application/soap+xml; charset=utf-16", syntaxText},
	{"application/soap+xml; charset=utf-16", syntaxText},
	{"multipart/related", syntaxMTOM},
	{"application/soap+msbin1", syntaxBinary},
	{"application/soap+msbinsession1", syntaxBinarySession},
}

// preamble is the framing that comes before the envelopes.
type preamble struct {
	session     bool
	via         []byte
	viaPlace    span // of its size and text
	contentType string
	syntax      syntax
	compression compression
}

// IsFramed reports whether a body begins as WCF's do, even if it is damaged further on.
// A BinaryFormatter body also starts 00 01 00, and differs in the fourth byte.
func IsFramed(body []byte) bool {
	if len(body) < modeOffset || body[0] != recordVersion || body[1] != majorVersion || body[3] != recordMode {
		return false
	}
	// Four such bytes can start any binary data, so two of the next three signs must agree.
	usualMinor := body[2] == 0
	if len(body) < modeOffset+2 {
		return usualMinor
	}
	validMode := body[modeOffset] >= modeSingletonUnsized && body[modeOffset] <= modeSingletonSized
	viaFollows := body[modeOffset+1] == recordVia
	return validMode && viaFollows || usualMinor && (validMode || viaFollows)
}

// read leaves c at the first envelope or envelope record. It keeps the Via even if it then fails.
func (p *preamble) read(c *cursor) {
	*p = preamble{}
	c.take(modeOffset)
	mode := c.byte()
	p.session = mode == modeSimplex
	p.readVia(c)
	if !p.session && mode != modeSingletonSized {
		c.fail(errMode)
	}
	p.readEncoding(c)
	if p.session && c.byte() != recordPreambleEnd {
		c.fail(errFraming)
	}
}

func (p *preamble) readVia(c *cursor) {
	if c.byte() != recordVia {
		c.fail(errFraming)
	}
	start := c.at
	via := c.sized()
	if len(via) == 0 || len(via) > maxViaLength || !utf8.Valid(via) {
		c.fail(errFraming)
		return
	}
	p.via, p.viaPlace = via, span{start, c.at}
}

func (p *preamble) readEncoding(c *cursor) {
	switch c.byte() {
	case recordKnownEncoding:
		if number := int(c.byte()); number >= len(knownEncodings) {
			c.fail(errEncoding)
		} else if c.err == nil {
			p.contentType, p.syntax = knownEncodings[number].contentType, knownEncodings[number].syntax
		}
	case recordExtensibleEncoding:
		if contentType := c.sized(); len(contentType) == 0 || len(contentType) > maxTypeLength {
			c.fail(errFraming)
		} else if !p.setContentType(contentType) {
			c.fail(errEncoding)
		}
	default:
		c.fail(errFraming)
	}
}

func (p *preamble) setContentType(contentType []byte) (known bool) {
	p.contentType = string(bytes.TrimSpace(contentType))
	mediaType, parameters, _ := strings.Cut(strings.ToLower(p.contentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	for _, method := range [...]compression{compressionGzip, compressionDeflate} {
		if plain, ok := strings.CutSuffix(mediaType, string(method)); ok || strings.HasSuffix(parameters, string(method)) {
			mediaType, p.compression = plain, method
		}
	}
	for _, encoding := range knownEncodings {
		if name, _, _ := strings.Cut(encoding.contentType, ";"); name == mediaType {
			p.syntax = encoding.syntax
			return true
		}
	}
	return false
}
