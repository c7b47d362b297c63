package wcf

import (
	"bytes"
	"errors"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

const (
	uriAddressing10   = "http://www.w3.org/2005/08/addressing"
	uriAddressing2004 = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
)

type namespace uint8

const (
	namespaceOther namespace = iota
	namespaceSOAP11
	namespaceSOAP12
	namespaceAddressing
	namespaceSecurity
	namespaceSignature
	namespaceEncryption
)

func namespaceOf(uri []byte) namespace {
	switch string(uri) {
	case "http://schemas.xmlsoap.org/soap/envelope/":
		return namespaceSOAP11
	case "http://www.w3.org/2003/05/soap-envelope":
		return namespaceSOAP12
	case uriAddressing10, uriAddressing2004, "http://schemas.microsoft.com/ws/2005/05/addressing/none":
		return namespaceAddressing
	case "http://www.w3.org/2000/09/xmldsig#":
		return namespaceSignature
	case "http://www.w3.org/2001/04/xmlenc#":
		return namespaceEncryption
	}
	// WS-Security 1.0, 1.1 and their drafts.
	if bytes.Contains(uri, []byte("secext")) {
		return namespaceSecurity
	}
	return namespaceOther
}

// binding is a namespace declaration that is in scope.
type binding struct {
	prefix    []byte
	namespace namespace
}

// bind brings the declarations of the element just read into scope, in place
// of all after the first outer, and returns the element's namespace.
func (p *Parser) bind(outer int) (namespace, error) {
	p.bindings = p.bindings[:outer]
	for i := range p.node.attributes {
		a := &p.node.attributes[i]
		prefix := a.local
		if len(a.prefix) == 0 && string(a.local) == "xmlns" {
			prefix = nil
		} else if string(a.prefix) != "xmlns" {
			continue
		}
		if len(p.bindings) == maxBindings {
			return namespaceOther, errTooMany
		}
		uri := a.value.data
		if a.value.token == xmlscan.StartTag && bytes.IndexByte(uri, '&') >= 0 {
			uri = xmlscan.AppendValue(nil, uri)
		}
		p.bindings = append(p.bindings, binding{prefix, namespaceOf(uri[:min(len(uri), maxTypeLength)])})
	}
	for i := len(p.bindings) - 1; i >= 0; i-- {
		if bytes.Equal(p.bindings[i].prefix, p.node.prefix) {
			return p.bindings[i].namespace, nil
		}
	}
	return namespaceOther, nil
}

// eachChild calls read for each child element of the open element, with the
// child's namespaces in scope. read consumes the child.
func (p *Parser) eachChild(read func(namespace) error) error {
	for outer := len(p.bindings); ; {
		switch p.reader.next() {
		case nodeStart:
			space, err := p.bind(outer)
			if err == nil {
				err = read(space)
			}
			if err != nil {
				return err
			}
		case nodeEnd, nodeNone:
			return p.reader.failure()
		}
	}
}

func (p *Parser) named(local string) bool { return string(p.node.local) == local }

func (p *Parser) skip() error {
	p.reader.skip()
	return p.reader.failure()
}

// nextOutsideRoot passes over comments and white space.
func (p *Parser) nextOutsideRoot() nodeKind {
	for {
		kind := p.reader.next()
		t := &p.node.text
		blank := kind == nodeText && t.record == chars8Text && len(bytes.TrimSpace(t.data)) == 0
		if kind != nodeComment && !blank {
			return kind
		}
	}
}

// errPayloadReached ends the reading of an intact body early. It is no fault.
var errPayloadReached = errors.New("the payload was reached")

func (p *Parser) readEnvelope(reader nodeReader) error {
	p.reader = reader
	switch kind := p.nextOutsideRoot(); {
	case kind == nodeNone:
		return firstError(reader.failure(), errTruncated)
	case kind != nodeStart || !p.named("Envelope"):
		return errNotSOAP
	}
	soap, err := p.bind(0)
	if err != nil || soap != namespaceSOAP11 && soap != namespaceSOAP12 {
		return firstError(err, errNotSOAP)
	}
	if err := p.readEnvelopeChildren(soap); errors.Is(err, errPayloadReached) {
		return nil
	} else if err != nil {
		return err
	}
	if p.nextOutsideRoot() != nodeNone || reader.failure() != nil {
		return errTrailing
	}
	return nil
}

func (p *Parser) readEnvelopeChildren(soap namespace) error {
	var headerSeen, bodySeen bool
	err := p.eachChild(func(space namespace) (err error) {
		switch {
		case space == soap && p.named("Header") && !headerSeen && !bodySeen:
			headerSeen = true
			if err = p.readHeaders(); err == nil {
				p.headersRead = len(p.envelopes)
			}
			return err
		case space == soap && p.named("Body") && !bodySeen:
			bodySeen, p.headersRead = true, len(p.envelopes)
			// A sessiongram's payload may use the string that holds To, so it is always read.
			if p.intact && !p.session {
				return errPayloadReached
			}
			return p.readBody()
		case space == soap && p.named("Header"):
			// A header out of place may hold addresses that were not offered for change.
			p.headersRead = 0
			return errNotSOAP
		}
		return p.skip()
	})
	if err == nil && !bodySeen {
		return errNotSOAP
	}
	return err
}

// addressingHeaders are the local names that matter, with their fields.
var addressingHeaders = [...]struct{ local, field string }{
	{"Action", fieldAction}, {"To", FieldTo}, {"ReplyTo", FieldReplyTo}, {"FaultTo", FieldFaultTo}, {"From", FieldFrom},
}

func (p *Parser) readHeaders() error {
	var seen [len(addressingHeaders)]bool
	var secured, identified bool
	err := p.eachChild(func(space namespace) error {
		if space == namespaceSecurity && p.named("Security") {
			secured = true
			return p.eachChild(p.noteSecurity)
		}
		for i, header := range addressingHeaders {
			if space != namespaceAddressing || !p.named(header.local) {
				continue
			}
			if seen[i] {
				return errRepeated
			}
			seen[i], identified = true, identified || p.hasID()
			return p.readAddressingHeader(header.field)
		}
		return p.noteSecurity(space)
	})
	// WCF may encrypt the signature itself. The ids that it refers to stay visible.
	if secured && identified {
		p.summary.Signed = true
	}
	return err
}

func (p *Parser) hasID() bool {
	for i := range p.node.attributes {
		if a := &p.node.attributes[i]; string(a.local) == "Id" && string(a.prefix) != "xmlns" {
			return true
		}
	}
	return false
}

func (p *Parser) readAddressingHeader(field string) error {
	if field == fieldAction || field == FieldTo {
		return p.readValue(field)
	}
	return p.eachChild(func(space namespace) error {
		if space == namespaceAddressing && p.named("Address") {
			return p.readValue(field)
		}
		return p.skip()
	})
}

// noteSecurity skips a header, or a child of the Security header, and notes what it proves.
func (p *Parser) noteSecurity(space namespace) error {
	switch {
	case space == namespaceSignature && p.named("Signature"):
		p.summary.Signed = true
	case space == namespaceEncryption && (p.named("EncryptedData") || p.named("ReferenceList")),
		space == namespaceSecurity && p.named("EncryptedHeader"):
		p.summary.Encrypted = true
	}
	return p.skip()
}

// readBody looks only for encryption. A signature inside the payload is the
// application's, and does not cover the addresses.
func (p *Parser) readBody() error {
	for outer := len(p.bindings); ; {
		switch p.reader.next() {
		case nodeStart:
			if p.named("EncryptedData") {
				space, err := p.bind(outer)
				if err != nil {
					return err
				}
				p.summary.Encrypted = p.summary.Encrypted || space == namespaceEncryption
			}
			p.reader.skip()
		case nodeEnd, nodeNone:
			return p.reader.failure()
		}
	}
}
