// Package busheader finds and changes the addresses that service buses keep
// beside MSMQ's own: NServiceBus and Rebus routing headers in a message's
// extension, and MassTransit's envelope addresses in its body.
//
// History (the originating machine, stack traces, Rebus's travelogue) and
// payloads are neither reported nor changed. The layouts come from those
// projects' source and documentation, not from captured messages.
package busheader

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Field is the name under which these addresses are reported.
const Field = "header"

// A fault says why headers cannot be read or changed. Reports group by its text.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errNServiceBus   fault = "the NServiceBus headers are malformed"
	errRebus         fault = "the Rebus headers are malformed"
	errMassTransit   fault = "the MassTransit envelope is malformed"
	errOpaque        fault = "the MassTransit envelope is encrypted or binary"
	errNotReproduced fault = "the changed headers did not read back as intended"
)

type bus uint8

const (
	noBus bus = iota
	nServiceBus
	rebus
	massTransit
)

// Finder finds the addresses of one message at a time. The zero value is
// ready, and it reuses its memory.
type Finder struct {
	// One bus made the message, so its addresses lie in one place: the body
	// if inBody is set, and otherwise the extension.
	document
	inBody bool

	addresses [][]byte
	xml       xmlscan.Scanner
	key       []byte
}

// Find returns the addresses in order, repeats included: queue@host for
// NServiceBus and Rebus, a msmq:// URI for MassTransit. A queue without a host
// is left out. They are valid until the next call. If a bus's headers cannot be
// read to their end, Find returns those before the fault, and the reason.
func (f *Finder) Find(body, extension []byte) ([][]byte, error) {
	f.reset()
	f.inBody, f.addresses = false, f.addresses[:0]
	named, err := f.readExtension(extension)
	if named == noBus || named == massTransit {
		f.inBody = true
		err = f.readBody(body, named == massTransit)
	}
	for _, a := range f.places {
		f.addresses = append(f.addresses, f.text(a))
	}
	return f.addresses, err
}

func (f *Finder) readExtension(extension []byte) (bus, error) {
	switch firstCharacter(extension) {
	case '<':
		return f.readNServiceBus(extension)
	case '{':
		return f.readJSONHeaders(extension)
	}
	return noBus, nil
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
