package busheader

func isEnvelopeAddress(name []byte) bool {
	return isAnyOf(name, "sourceAddress", "destinationAddress", "responseAddress", "faultAddress")
}

func isEnvelopeContent(name []byte) bool { return isAnyOf(name, "message", "messageType") }

// isMsmqURI leaves out the URIs of MassTransit's other transports.
func isMsmqURI(text []byte) bool {
	const scheme = "msmq://"
	return len(text) > len(scheme) && isAnyOf(text[:len(scheme)], scheme)
}

// readBody reads a MassTransit envelope. Unless the extension announced one, a
// body counts as one only if it has both a message and a msmq:// address at its
// top level; anything else is a payload and is left alone.
func (f *Finder) readBody(body []byte, announced bool) error {
	var hasContent, failed bool
	switch firstCharacter(body) {
	case '{':
		hasContent, failed = f.readJSONEnvelope(body)
	case '<':
		hasContent, failed = f.readXMLEnvelope(body)
	default:
		if announced && len(body) > 0 {
			return errOpaque
		}
	}
	if !announced && (!hasContent || len(f.places) == 0) {
		f.reset()
		return nil
	}
	if failed || f.overflowed {
		return errMassTransit
	}
	return nil
}

func (f *Finder) readJSONEnvelope(body []byte) (hasContent, failed bool) {
	o := newJSONObject(body)
	for o.next() {
		if isEnvelopeAddress(o.key) {
			f.keep(f.readJSONValue(&o), 0, isMsmqURI)
		}
		hasContent = hasContent || isEnvelopeContent(o.key)
	}
	// A body that is cut short inside its message has still shown the key.
	return hasContent || isEnvelopeContent(o.key), o.failed
}

func (f *Finder) readXMLEnvelope(body []byte) (hasContent, failed bool) {
	s := &f.xml
	s.Reset(body)
	if !isAnyOf(nextChild(s), "envelope") {
		return false, true
	}
	for name := nextChild(s); name != nil; name = nextChild(s) {
		if isEnvelopeAddress(name) {
			f.keep(f.readXMLValue(s), 0, isMsmqURI)
			continue
		}
		hasContent = hasContent || isEnvelopeContent(name)
		s.Skip()
	}
	return hasContent, s.Err != nil
}
