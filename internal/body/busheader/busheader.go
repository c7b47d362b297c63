// Package busheader reads the headers that service buses keep beside MSMQ's own,
// and changes the addresses in those that route: NServiceBus's and Rebus's in a
// message's extension or label, and MassTransit's envelope in its body.
//
// History (the originating machine, stack traces, Rebus's travelogue) is listed
// but never changed. The layouts come from those projects' source and
// documentation, not from captured messages.
package busheader

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Field is the name under which these addresses are reported.
const Field = addrfield.Header

// A fault says why headers cannot be read or changed. Reports group by its text.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errNServiceBus   fault = "the NServiceBus headers are malformed"
	errRebus         fault = "the Rebus headers are malformed"
	errMassTransit   fault = "the MassTransit envelope is malformed"
	errOpaque        fault = "the MassTransit envelope is encrypted or binary"
	errLabelTooLong  fault = "the label would grow past MSMQ's limit of 249 characters"
	errNotReproduced fault = "the changed headers did not read back as intended"
)

// Bus is the name of a service bus.
type Bus string

// The buses whose headers can be read.
const (
	NServiceBus Bus = "NServiceBus"
	Rebus       Bus = "Rebus"
	MassTransit Bus = "MassTransit"
)

// Finder finds the addresses or the headers of one message at a time. The zero value is
// ready, and it reuses its memory.
type Finder struct {
	// One bus made the message, so its addresses lie in one place: the body
	// if inBody is set, and otherwise the extension.
	document
	inBody bool

	addresses [][]byte
	headers   []Header
	xml       xmlscan.Scanner
	walker    wcf.Walker
	key       []byte
	// decoded is an extension in UTF-7, as UTF-8.
	decoded []byte
}

// Find returns the addresses in order, repeats included: queue@host for
// NServiceBus and Rebus, a msmq:// URI for MassTransit. A queue without a host
// is left out. They are valid until the next call. If a bus's headers cannot be
// read to their end, Find returns those before the fault, and the reason.
func (f *Finder) Find(body, extension []byte) ([][]byte, error) {
	_, err := f.read(body, extension, false)
	f.addresses = f.addresses[:0]
	for _, a := range f.places {
		f.addresses = append(f.addresses, f.text(a))
	}
	return f.addresses, err
}

// read keeps the routing addresses or, if listing is set, lists every header.
func (f *Finder) read(body, extension []byte, listing bool) (named Bus, err error) {
	f.reset()
	f.listing, f.inBody = listing, false
	before := len(f.headers)
	switch first := firstCharacter(extension); {
	case first == '<':
		named, err = f.readNServiceBus(extension)
	case first == '{':
		named, err = f.readJSONHeaders(extension)
	case isUTF7Object(extension):
		named, err = f.readUTF7Headers(extension)
	}
	if f.inBody = named == "" || named == MassTransit; !f.inBody {
		return named, err
	}
	if named == "" {
		f.headers = f.headers[:before]
	}
	return f.readBody(body, named == MassTransit)
}

func isQueueAtHost(text []byte) bool {
	at := bytes.LastIndexByte(text, '@')
	return at > 0 && at < len(text)-1
}

// firstCharacter passes over a byte-order mark and white space.
func firstCharacter(data []byte) byte {
	if rest := trimStart(data); len(rest) > 0 {
		return rest[0]
	}
	return 0
}

func trimStart(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	for len(data) > 0 && xmlscan.IsSpace(data[0]) {
		data = data[1:]
	}
	return data
}

func isAnyOf(name []byte, names ...string) bool {
	return slices.ContainsFunc(names, func(candidate string) bool {
		return len(name) == len(candidate) && bytes.EqualFold(name, []byte(candidate))
	})
}
