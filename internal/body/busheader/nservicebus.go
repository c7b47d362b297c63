package busheader

import (
	"bytes"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// isNServiceBusRoute knows the headers by which NServiceBus 2.0 to 10.2, its MSMQ
// transport up to 4.0 and ServiceControl up to 6.19 decide where to send something.
func isNServiceBusRoute(key []byte) bool {
	return isAnyOf(key,
		"NServiceBus.ReplyToAddress", "NServiceBus.FailedQ", "NServiceBus.SubscriberAddress",
		"NServiceBus.Timeout.RouteExpiredTimeoutTo", "NServiceBus.Timeout.ReplyToAddress", "NServiceBus.Timeout.Destination",
		"NServiceBus.Timeouts.Properties.NServiceBus.Timeout.Destination",
		"NServiceBus.Header.RouteTo", "RouteTo", "ReplyToAddress", "ReturnAddress", // the gateway's
		"ServiceControl.TargetEndpointAddress", "ServiceControl.RetryTo", "ServiceControl.Retry.AcknowledgementQueue")
}

// readNServiceBus reads ArrayOfHeaderInfo/HeaderInfo/{Key,Value}. It stops at
// the end tag, since NServiceBus may leave other bytes after it.
func (f *Finder) readNServiceBus(extension []byte) (Bus, error) {
	s := &f.xml
	s.Reset(extension)
	if string(nextChild(s)) != "ArrayOfHeaderInfo" {
		return "", nil
	}
	for nextChild(s) != nil {
		f.readHeaderInfo()
	}
	if s.Err != nil || f.overflowed {
		return NServiceBus, errNServiceBus
	}
	return NServiceBus, nil
}

func (f *Finder) readHeaderInfo() {
	s, v, start := &f.xml, f.begin(), f.xml.Start
	f.key = f.key[:0]
	for name := nextChild(s); name != nil; name = nextChild(s) {
		switch {
		case string(name) == "Key":
			f.readKey()
		case string(name) == "Value" && (f.listing || len(f.key) == 0 || isNServiceBusRoute(f.key)):
			v = f.readXMLValue(s)
		default:
			s.Skip()
		}
	}
	if f.listing {
		f.list(f.key, v, start, s.End)
	} else if isNServiceBusRoute(f.key) {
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
	f.key = append(f.key[:0], bytes.TrimSpace(f.key)...)
}
