package busheader

import (
	"bytes"
	"sync"

	"github.com/mqrescue/mqrescue/internal/search"
)

// addressWord is in every name of isEnvelopeAddress. Looking for it is many times quicker than reading a payload.
var addressWord = sync.OnceValue(func() *search.Matcher {
	m, _ := search.Compile([]string{"Address"}, true) // The pattern is valid.
	return m
})

func isEnvelopeAddress(name []byte) bool {
	return isAnyOf(name, "sourceAddress", "destinationAddress", "responseAddress", "faultAddress")
}

func isEnvelopeContent(name []byte) bool { return isAnyOf(name, "message", "messageType") }

// IsMassTransitURI reports whether an address that [Finder.Find] returned is from a MassTransit envelope.
func IsMassTransitURI(address string) bool { return isMsmqURI([]byte(address)) }

// isMsmqURI leaves out the URIs of MassTransit's other transports.
func isMsmqURI(text []byte) bool {
	const scheme = "msmq://"
	return len(text) > len(scheme) && isAnyOf(text[:len(scheme)], scheme)
}

// readBody reads a MassTransit envelope. Unless the extension announced one, a
// body counts as one only if it has both a message and a msmq:// address at its
// top level; anything else is a payload and is left alone.
func (f *Finder) readBody(body []byte, announced bool) (Bus, error) {
	var e envelope
	switch firstCharacter(body) {
	case '{':
		if _, named := addressWord().FindUTF8(body); named || announced {
			e = f.readJSONEnvelope(body)
		}
	case '<':
		e = f.readXMLEnvelope(body)
	default:
		if announced && len(body) > 0 {
			return MassTransit, errOpaque
		}
	}
	if !announced && (!e.hasContent || !e.hasAddress) {
		f.reset()
		return "", nil
	}
	if e.failed || f.overflowed {
		return MassTransit, errMassTransit
	}
	return MassTransit, nil
}

// envelope is what the top level of a body showed.
type envelope struct{ hasContent, hasAddress, failed bool }

func (f *Finder) holdsMsmqURI(v value) bool {
	return isMsmqURI(bytes.TrimSpace(f.characters[v.start:v.end]))
}

func (f *Finder) readJSONEnvelope(body []byte) (e envelope) {
	o := newJSONObject(body)
	for o.Next() {
		e.hasContent = e.hasContent || isEnvelopeContent(o.Key)
		if isEnvelopeAddress(o.Key) {
			v := f.readJSONValue(&o)
			e.hasAddress = e.hasAddress || f.holdsMsmqURI(v)
			f.keep(v, 0, isMsmqURI)
		}
		switch {
		case !f.listing || isAnyOf(o.Key, "message"):
		case isAnyOf(o.Key, "headers"):
			inner := newJSONObject(o.Value())
			inner.offset += o.offset + o.Start
			for inner.Next() {
				f.listJSON(&inner)
			}
		default:
			f.listJSON(&o)
		}
	}
	// A body that is cut short inside its message has still shown the key.
	e.hasContent, e.failed = e.hasContent || isEnvelopeContent(o.Key), o.Failed()
	return e
}

func (f *Finder) readXMLEnvelope(body []byte) (e envelope) {
	s := &f.xml
	s.Reset(body)
	if !isAnyOf(nextChild(s), "envelope") {
		return envelope{failed: true}
	}
	for name := nextChild(s); name != nil; name = nextChild(s) {
		e.hasContent = e.hasContent || isEnvelopeContent(name)
		switch {
		case isEnvelopeAddress(name):
			v := f.readXMLValue(s)
			e.hasAddress = e.hasAddress || f.holdsMsmqURI(v)
			if f.listing {
				f.list(name, v, 0, 0)
			} else {
				f.keep(v, 0, isMsmqURI)
			}
		case !f.listing || isAnyOf(name, "message"):
			s.Skip()
		case isAnyOf(name, "headers"):
			for inner := nextChild(s); inner != nil; inner = nextChild(s) {
				f.list(inner, f.readXMLValue(s), 0, 0)
			}
		default:
			f.list(name, f.readXMLValue(s), 0, 0)
		}
	}
	e.failed = s.Err != nil
	return e
}
