package busheader

import (
	"bytes"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

func isQueueAtHost(text []byte) bool {
	at := bytes.LastIndexByte(text, '@')
	return at > 0 && at < len(text)-1
}

func isNServiceBusRoute(key []byte) bool {
	return isAnyOf(bytes.TrimSpace(key),
		"NServiceBus.ReplyToAddress", "NServiceBus.FailedQ", "NServiceBus.Timeout.RouteExpiredTimeoutTo",
		"ServiceControl.TargetEndpointAddress", "ServiceControl.RetryTo", "ServiceControl.Retry.AcknowledgementQueue")
}

// readNServiceBus reads ArrayOfHeaderInfo/HeaderInfo/{Key,Value}. It stops at
// the end tag, since NServiceBus may leave other bytes after it.
func (f *Finder) readNServiceBus(extension []byte) (bus, error) {
	s := &f.xml
	s.Reset(extension)
	if string(nextChild(s)) != "ArrayOfHeaderInfo" {
		return noBus, nil
	}
	for nextChild(s) != nil {
		f.readHeaderInfo()
	}
	if s.Err != nil || f.overflowed {
		return nServiceBus, errNServiceBus
	}
	return nServiceBus, nil
}

func (f *Finder) readHeaderInfo() {
	s, v := &f.xml, f.begin()
	f.key = f.key[:0]
	for name := nextChild(s); name != nil; name = nextChild(s) {
		switch {
		case string(name) == "Key":
			f.readKey()
		case string(name) == "Value" && (len(f.key) == 0 || isNServiceBusRoute(f.key)):
			v = f.readXMLValue(s)
		default:
			s.Skip()
		}
	}
	if isNServiceBusRoute(f.key) {
		f.keep(v, 0, isQueueAtHost)
	}
}

func (f *Finder) readKey() {
	s := &f.xml
	for depth := s.Depth(); s.Depth() >= depth; {
		switch s.Next() {
		case xmlscan.Literal, xmlscan.Reference, xmlscan.CDATA:
			f.key = append(f.key, s.Text...)
		case xmlscan.Done:
			return
		}
	}
}

// readJSONHeaders reads Rebus's headers, or MassTransit's, which only name the body's content type.
func (f *Finder) readJSONHeaders(extension []byte) (bus, error) {
	named, o := noBus, newJSONObject(extension)
	for o.next() {
		switch {
		case isAnyOf(o.key, "rbs2-return-address", "rbs2-sender-address", "rbs2-source-queue", "rbs2-defer-recipient"):
			f.keep(f.readJSONValue(&o), 0, isQueueAtHost)
			named = rebus
		case isAnyOf(o.key, "rbs2-itinerary"):
			f.keep(f.readJSONValue(&o), ';', isQueueAtHost)
			named = rebus
		case bytes.HasPrefix(o.key, []byte("rbs2-")):
			named = rebus
		case named == noBus && o.isString && isAnyOf(o.key, "Content-Type") && bytes.Contains(extension[o.start:o.end], []byte("vnd.masstransit")):
			named = massTransit
		}
	}
	// The key of a member that is cut short has not been looked at yet.
	if (named == rebus || bytes.HasPrefix(o.key, []byte("rbs2-"))) && (o.failed || f.overflowed) {
		return rebus, errRebus
	}
	return named, nil
}
