// Package inspect derives from a message's body, extension and label the facts that
// archives store in columns, so that reports need not read bodies.
package inspect

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/nrbf"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// Version is stored with derived columns. Raise it whenever Inspect would give
// another result for some message, so that readers derive those columns again.
const Version = 3

// Address is a field (via, to, reply-to, fault-to, from or header) and its
// address in the message's own spelling.
type Address = wcf.Address

// Result is what a message's content says about it.
type Result struct {
	WCF, Signed, Encrypted bool
	// Undecodable is one of a few fixed reasons why a body or a
	// service bus's headers cannot be read to the end. The other fields then
	// hold what came before the fault.
	Undecodable string
	Action      []byte
	// Addresses are distinct: Via first, then the others as they appear.
	Addresses []Address
}

// Inspector inspects one message at a time. The zero value is ready. It reuses
// its memory, so keep one for each goroutine.
type Inspector struct {
	parser  wcf.Parser
	finder  busheader.Finder
	decoder readable.Decoder
	result  Result
	seen    map[addressKey]bool
}

type addressKey struct{ field, value string }

// maxLinearSearch is how many addresses are compared one by one before a map takes over.
const maxLinearSearch = 16

// Inspect returns a result that shares memory with the arguments and the
// Inspector, and is valid until the next call.
func (in *Inspector) Inspect(label string, body, extension []byte) *Result {
	summary := in.parser.Parse(body)
	in.result = Result{
		WCF: summary.WCF, Signed: summary.Signed, Encrypted: summary.Encrypted,
		Undecodable: summary.Undecodable, Action: summary.Action, Addresses: in.result.Addresses[:0],
	}
	in.seen = nil
	for _, address := range summary.Addresses {
		in.Add(address)
	}
	if len(extension) > 0 || !summary.WCF {
		in.addBusHeaders(body, extension)
	}
	if !summary.WCF {
		for _, value := range busheader.FindInLabel(label) {
			in.Add(Address{Field: addrfield.Header, Value: value})
		}
	}
	return &in.result
}

func (in *Inspector) addBusHeaders(body, extension []byte) {
	addresses, err := in.finder.Find(body, extension)
	for _, value := range addresses {
		in.Add(Address{Field: addrfield.Header, Value: value})
	}
	switch {
	case in.result.WCF:
	case err != nil:
		in.result.Undecodable = err.Error()
	case busheader.SaysEncrypted(extension):
		in.result.Undecodable = "Rebus has encrypted the body"
	}
}

// CheckBody puts into the latest result the damage of a body that is not WCF.
// A fault of the headers comes first, unless the body is poison.
func (in *Inspector) CheckBody(body readable.Body) {
	if in.result.WCF {
		return
	}
	if err := in.decoder.Damage(in.decoder.Open(body)); err != nil && (in.result.Undecodable == "" || nrbf.IsPoison(err.Error())) {
		in.result.Undecodable = err.Error()
	}
}

// IsPoison reports whether a body that is undecodable for this reason makes its receiver's own decoder fail.
func IsPoison(isWCF bool, reason string) bool {
	return isWCF && wcf.IsPoison(reason) || nrbf.IsPoison(reason)
}

// MayHideAddresses reports whether a message that is undecodable for this reason may have addresses that were not found.
func MayHideAddresses(isWCF bool, reason string) bool {
	return reason != "" && (isWCF || reason == TooManyAddresses || busheader.IsFault(reason))
}

// TooManyAddresses is the reason for a result that an archive has no room for.
const TooManyAddresses = "its addresses and action are too long to list"

// Add puts an address into the latest result, unless that holds it.
func (in *Inspector) Add(address Address) {
	first := in.result.Addresses[:min(len(in.result.Addresses), maxLinearSearch)]
	if slices.ContainsFunc(first, func(a Address) bool { return a.Field == address.Field && bytes.Equal(a.Value, address.Value) }) {
		return
	}
	if len(first) == maxLinearSearch {
		key := addressKey{address.Field, string(address.Value)}
		if in.seen[key] {
			return
		}
		if in.seen == nil {
			in.seen = map[addressKey]bool{}
		}
		in.seen[key] = true
	}
	in.result.Addresses = append(in.result.Addresses, address)
}
