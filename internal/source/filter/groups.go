package filter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// What reports write for a message that has no value, and for one whose value could not be read.
const (
	None    = "(none)"
	Unknown = "(unknown)"
)

// Target is where a message was going: its destination, or else what its body says.
func Target(t *dump.Traits) dump.Address {
	return dump.Address{Value: cmp.Or(t.Destination, t.Via, t.To)}
}

// AddressPart returns the group of one of a message's addresses, or nil unless the name stands for a part of an address.
func AddressPart(name string) func(t *dump.Traits, at dump.Address) string {
	var part func(t *dump.Traits, at dump.Address) string
	switch name {
	case "field":
		part = func(_ *dump.Traits, at dump.Address) string { return at.Field }
	case "address":
		part = func(_ *dump.Traits, at dump.Address) string { return at.Value }
	case "host":
		part = func(_ *dump.Traits, at dump.Address) string { return address.HostKey(address.HostOf(at.Value)) }
	case "queue":
		part = queueOf
	default:
		return nil
	}
	return func(t *dump.Traits, at dump.Address) string {
		if at.Value == "" && envelopeFault(t) != nil {
			return Unknown
		}
		return cmp.Or(part(t, at), None)
	}
}

func queueOf(t *dump.Traits, at dump.Address) string {
	if t.JMS {
		return at.Value
	}
	return strings.ToLower(address.QueueOf(at.Value))
}

var (
	className      = traitsText(func(t *dump.Traits) string { return fmt.Sprintf("%s (0x%04X)", msmq.Class(t.Class), t.Class) })
	stateOrUnknown = traitsText(func(t *dump.Traits) string { return cmp.Or(t.State, "unknown") })
)

func sourceOrFile(s *subject) selector.Value { return text(cmp.Or(s.row.Traits.Source, s.file)) }

// sizeRanges have bounds at 64 KiB and 4 MiB, the limits of WCF by default and of MSMQ.
var sizeRanges = []string{"up to 256 B", "256 B to 1 KiB", "1 to 4 KiB", "4 to 16 KiB", "16 to 64 KiB",
	"64 to 256 KiB", "256 KiB to 1 MiB", "1 to 4 MiB", "over 4 MiB"}

func sizeRange(s *subject) selector.Value {
	i := 0
	for bound := int64(256); int64(s.row.Size) > bound && i < len(sizeRanges)-1; bound *= 4 {
		i++
	}
	return selector.StringValue(sizeRanges[i : i+1]...)
}

// GroupOrder returns the order of a built-in name's groups, or nil if they have none of their own.
func GroupOrder(name string) func(a, b string) int {
	listed := func(order []string) func(a, b string) int {
		return func(a, b string) int {
			return cmp.Compare(uint(slices.Index(order, a)), uint(slices.Index(order, b))) // Strangers go last.
		}
	}
	switch {
	case name == "size":
		return listed(sizeRanges)
	case name == "field":
		return listed(addrfield.All())
	case IsTime(name):
		return func(a, b string) int { return strings.Compare(timeOrder(a), timeOrder(b)) }
	}
	return nil
}

// timeOrder puts a whole second before its fractions, and (none) last.
func timeOrder(group string) string {
	return strings.Replace(strings.TrimSuffix(group, "Z"), "(", "~", 1)
}
