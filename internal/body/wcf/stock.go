package wcf

import "unicode/utf8"

// The bytes that a default NetMsmqBinding writes around its headers and payload.
const (
	stockFraming  = "\x00\x01\x00\x01\x04\x02" // version 1.0, singleton sized, Via
	stockEncoding = "\x03\x07"                 // application/soap+msbin1

	stockEnvelope  = "\x56\x02\x0b\x01s\x04\x0b\x01a\x06\x56\x08" // <s:Envelope xmlns:s xmlns:a><s:Header>
	stockAction    = "\x44\x0a\x1e\x00\x82\x99"                   // <a:Action s:mustUnderstand="1">, Chars8
	stockMessageID = "\x44\x1a\xad"                               // <a:MessageID>, UniqueId
	stockAnonymous = "\x44\x2c\x44\x2a\xab\x14\x01"               // <a:ReplyTo><a:Address>anonymous
	stockTo        = "\x44\x0c\x1e\x00\x82\x99"                   // <a:To s:mustUnderstand="1">, Chars8
	stockBody      = "\x01\x56\x0e\x40"                           // </s:Header><s:Body>, ShortElement
	stockEnd       = "\x01\x01"                                   // </s:Body></s:Envelope>
)

// parseStock is parseAny for the layout that most bodies have, with the header
// matched as bytes. It reports false for every other body, damaged ones included.
func (p *Parser) parseStock(body []byte) bool {
	c := cursor{data: body}
	if !c.accept(stockFraming) {
		return false
	}
	p.preamble = preamble{syntax: syntaxBinary}
	p.via = c.sized()
	p.viaPlace = span{len(stockFraming), c.at}
	start := c.at + len(stockEncoding)
	if !c.accept(stockEncoding + stockEnvelope + stockAction) {
		return false
	}
	action := c.take(int(c.byte()))
	if c.accept(stockMessageID) {
		c.take(uniqueIDText.valueSize())
	}
	c.accept(stockAnonymous)
	if !c.accept(stockTo) {
		return false
	}
	toRecord := c.at - 1
	to := c.take(int(c.byte()))
	toPiece := piece{place: span{toRecord - start, c.at - start}, entry: noEntry, record: chars8Text | withEndElement}
	if len(p.via) > maxViaLength || !isBare(to) || !isBare(action) || string(p.via) != string(to) && !isBare(p.via) ||
		!namesEndpoint(to) || !c.accept(stockBody) || !p.intact && !p.skipStockPayload(body, c.at-1) {
		return false
	}

	p.start(body)
	p.summary.Action = action
	p.summary.Addresses = append(p.summary.Addresses, Address{FieldVia, p.via}, Address{FieldTo, to})
	p.values = append(p.values, headerValue{text: to, address: span{0, len(to)}, pieces: span{0, 1}})
	p.pieces, p.pieceEnds = append(p.pieces, toPiece), append(p.pieceEnds, len(to))
	p.envelopes = append(p.envelopes[:0], envelope{place: span{start, len(body)}, plain: body[start:], xml: body[start:]})
	p.allFound, p.headersRead = true, 1
	return true
}

// isBare reports whether text is UTF-8 with nothing to trim.
func isBare(text []byte) bool {
	return len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' && utf8.Valid(text)
}

// skipStockPayload reports whether the SOAP body is one well-formed, unencrypted
// element that starts at the given offset.
func (p *Parser) skipStockPayload(body []byte, at int) bool {
	const bodyDepth = 2
	name := cursor{data: body, at: at + 1}
	if string(name.sized()) == "EncryptedData" {
		return false
	}
	r := &p.binary
	p.dictionary.reset()
	r.reset(body, &p.dictionary, &p.node)
	r.at, r.depth = name.at, bodyDepth+1
	if record(name.peek()).isAttribute() {
		r.at = skipCommonAttributes(body, name.at)
	}
	if name.err != nil || !isShortName(body[at+1]) || r.at >= len(body) {
		return false
	}
	r.skip()
	return r.err == nil && string(body[r.at:]) == stockEnd
}
