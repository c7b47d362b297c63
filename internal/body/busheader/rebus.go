package busheader

import (
	"bytes"

	"github.com/mqrescue/mqrescue/internal/text/utf7"
)

// isRebusRoute knows the headers by which Rebus 0.24 to 8.9 decides where to send something.
func isRebusRoute(key []byte) bool {
	return isAnyOf(key, "rbs2-return-address", "rbs2-sender-address", "rbs2-source-queue", "rbs2-defer-recipient",
		"rebus-return-address", "rebus-original-return-address", "rebus-source-queue")
}

// isRebusItinerary tells the header that lists the next steps of a routing slip.
func isRebusItinerary(key []byte) bool { return isAnyOf(key, "rbs2-itinerary") }

func isRebusKey(key []byte) bool {
	return bytes.HasPrefix(key, []byte("rbs2-")) || bytes.HasPrefix(key, []byte("rebus-"))
}

// SaysEncrypted reports whether an extension has the header by which Rebus marks a body that it has encrypted.
func SaysEncrypted(extension []byte) bool {
	return bytes.Contains(extension, []byte(`"rbs2-content-encryption"`)) || bytes.Contains(extension, []byte("rebus-encrypted"))
}

// isUTF7Object tells the headers of Rebus 0.x by their opening brace.
func isUTF7Object(extension []byte) bool { return bytes.HasPrefix(extension, []byte("+AHs")) }

func (f *Finder) readUTF7Headers(extension []byte) (Bus, error) {
	f.decoded = utf7.AppendDecoded(f.decoded[:0], extension)
	return f.readJSONHeaders(f.decoded)
}

// readJSONHeaders reads Rebus's headers, or MassTransit's, which only name the body's content type.
func (f *Finder) readJSONHeaders(extension []byte) (Bus, error) {
	var named Bus
	o := newJSONObject(extension)
	for o.Next() {
		switch {
		case f.listing:
			f.listJSON(&o)
		case isRebusRoute(o.Key):
			f.keep(f.readJSONValue(&o), 0, isQueueAtHost)
		case isRebusItinerary(o.Key):
			f.keep(f.readJSONValue(&o), ';', isQueueAtHost)
		}
		switch {
		case isRebusKey(o.Key) || len(f.places) > 0:
			named = Rebus
		case named == "" && isAnyOf(o.Key, "Content-Type") && bytes.Contains(o.Value(), []byte("vnd.masstransit")):
			named = MassTransit
		}
	}
	// The key of a member that is cut short has not been looked at yet.
	if (named == Rebus || isRebusKey(o.Key)) && (o.Failed() || f.overflowed) {
		return Rebus, errRebus
	}
	return named, nil
}
