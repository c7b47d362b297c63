package wcf

import (
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// The places in a body that hold an address.
const (
	FieldVia     = addrfield.Via
	FieldTo      = addrfield.To
	FieldReplyTo = addrfield.ReplyTo
	FieldFaultTo = addrfield.FaultTo
	FieldFrom    = addrfield.From
)

// fieldAction is read like an address but is never reported or changed as one.
const fieldAction = "action"

// Address is an address, decoded and without the white space around it.
type Address struct {
	Field string
	Value []byte
}

// Summary is what a Parser found in a body.
type Summary struct {
	WCF, Signed, Encrypted bool
	// Undecodable says why a WCF body could not be read to its end. The other
	// fields then hold what came before the fault.
	Undecodable string
	// Action is that of the first envelope that has one.
	Action []byte
	// Addresses holds Via and then each envelope's headers in order, repeats
	// included. WS-Addressing's "anonymous" and "none" name no endpoint and are left out.
	Addresses []Address
}

// Parser finds the addresses of a body. The zero value is ready, and once it
// has seen a few bodies it does not allocate for the binary encodings.
type Parser struct {
	unwrapper
	summary Summary

	values     []headerValue // parallel to summary.Addresses[1:]
	pieces     []piece
	pieceEnds  []int // parallel to pieces: where each ends in its value's text
	characters []byte

	reader      nodeReader
	bindings    []binding
	headersRead int // the number of envelopes whose whole SOAP header was read
}

// headerValue is the text of an addressing header and the pieces that spell it.
type headerValue struct {
	text     []byte
	address  span // in text
	envelope int
	pieces   span
}

// piece is one text record or token of a headerValue.
type piece struct {
	place  span
	entry  int32
	record record
	token  xmlscan.Kind
}

// Parse reads a body. The result shares memory with it and with the Parser,
// and is valid until the next call.
func (p *Parser) Parse(body []byte) *Summary {
	if err := p.parse(body); err != nil {
		p.summary.Undecodable = err.Error()
	}
	return &p.summary
}

// CheckEditable reads a whole body, and says why no part of it may be changed.
func (p *Parser) CheckEditable(body []byte) error {
	if err := p.parse(body); err != nil {
		return err
	}
	return p.summary.protection()
}

func (s *Summary) protection() error {
	switch {
	case s.Signed:
		return errSigned
	case s.Encrypted:
		return errEncrypted
	}
	return nil
}

func (p *Parser) parse(body []byte) error {
	p.summary = Summary{WCF: IsFramed(body), Addresses: p.summary.Addresses[:0]}
	p.values, p.pieces, p.pieceEnds, p.characters = p.values[:0], p.pieces[:0], p.pieceEnds[:0], p.characters[:0]
	p.headersRead = 0
	if !p.summary.WCF {
		return nil
	}
	p.summary.Addresses = append(p.summary.Addresses, Address{Field: FieldVia})
	err := p.unwrap(body, p.readEnvelope)
	p.summary.Addresses[0].Value = p.via
	if p.via == nil {
		p.summary.Addresses = p.summary.Addresses[:0]
	}
	return err
}

// sawEveryAddress reports whether a fault, if there was one, came after the last place for an address.
func (p *Parser) sawEveryAddress() bool { return p.allFound && p.headersRead == len(p.envelopes) }

// readValue reads the text of the open element, up to its end.
func (p *Parser) readValue(field string) error {
	start, firstPiece := len(p.characters), len(p.pieces)
	for {
		switch p.reader.next() {
		case nodeText:
			if err := p.addPiece(&p.node.text, start); err != nil {
				return err
			}
		case nodeEnd:
			return p.addValue(field, p.characters[start:], firstPiece)
		case nodeComment:
		default:
			return firstError(p.reader.failure(), errHeaderValue)
		}
	}
}

func (p *Parser) addPiece(t *text, valueStart int) error {
	p.characters = p.dictionary.appendText(p.characters, t, valueStart+maxValueLength)
	length := len(p.characters) - valueStart
	if length > maxValueLength || len(p.characters) > maxDecodedSize || len(p.pieces) == maxPieces {
		return errValueTooLong
	}
	p.pieces = append(p.pieces, piece{t.place, int32(t.entry), t.record, t.token})
	p.pieceEnds = append(p.pieceEnds, length)
	return nil
}

func (p *Parser) addValue(field string, text []byte, firstPiece int) error {
	if !utf8.Valid(text) {
		return errHeaderValue
	}
	start, end := xmlscan.Trim(text)
	value := text[start:end:end]
	if field != fieldAction && namesEndpoint(value) {
		p.summary.Addresses = append(p.summary.Addresses, Address{field, value})
		p.values = append(p.values, headerValue{text, span{start, end}, len(p.envelopes) - 1, span{firstPiece, len(p.pieces)}})
		return nil
	}
	if field == fieldAction && len(p.summary.Action) == 0 {
		p.summary.Action = value
	}
	p.pieces, p.pieceEnds = p.pieces[:firstPiece], p.pieceEnds[:firstPiece]
	return nil
}

func namesEndpoint(address []byte) bool {
	switch string(address) {
	case "", uriAddressing10 + "/anonymous", uriAddressing10 + "/none", uriAddressing2004 + "/role/anonymous":
		return false
	}
	return true
}
