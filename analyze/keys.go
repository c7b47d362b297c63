package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

const (
	keyAddress     = "address"
	keyHost        = "host"
	keyQueue       = "queue"
	keyField       = "field"
	keyAction      = "action"
	keyHour        = "hour"
	keySize        = "size"
	keyClass       = "class"
	keySource      = "source"
	keyInput       = "input"
	keyState       = "state"
	keyUnitOfOrder = "unit-of-order"
)

func knownKeys() []string {
	return []string{keyHost, keyQueue, keyAddress, keyField, keyAction, keyHour, keySize, keyClass, keySource, keyInput, keyState, keyUnitOfOrder}
}

// key is what a grouping counts by: one of the keys above, or a name that selectors know.
type key struct {
	name string
	// column is the place of such a name among those that are read, or builtIn.
	column int
}

const builtIn = -1

// parseKey adds to a's names if it has to.
func (a *Analyzer) parseKey(text string, e filter.Extractions) (key, error) {
	name, lower := e.Resolve(strings.TrimSpace(text)), strings.ToLower(strings.TrimSpace(text))
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(lower) {
	case "unitoforder", "uoo", "unit", "order":
		lower = keyUnitOfOrder
	}
	switch {
	case slices.Contains(knownKeys(), lower) && !e.Has(name):
		return key{lower, builtIn}, nil
	case name == "":
		advice := ""
		if near := e.Suggest(text, knownKeys()...); near != "" {
			advice = " did you mean " + near + "? If not,"
		}
		return key{}, fmt.Errorf("cannot group by %q;%s use %s, a name that selectors know, or an extracted one", text, advice, strings.Join(knownKeys(), ", "))
	case !slices.Contains(a.names, name):
		a.names = append(a.names, name)
	}
	return key{name, slices.Index(a.names, name)}, nil
}

// cell is the finest class of messages that any grouping tells apart.
type cell struct {
	traits *dump.Traits
	hour   int64
	size   int
}

// Values that stand in where a message has none.
const (
	none    = "(none)"
	unknown = "unknown"
)

// value returns what a message of class c has for key, when it is counted under the address at.
func (c cell) value(key, file string, at dump.Address) string {
	t := c.traits
	switch key {
	case keyField:
		return cmp.Or(at.Field, none)
	case keyAddress:
		return cmp.Or(at.Value, none)
	case keyHost:
		return cmp.Or(address.HostKey(address.HostOf(at.Value)), none)
	case keyQueue:
		if t.JMS {
			return cmp.Or(at.Value, none)
		}
		return cmp.Or(strings.ToLower(address.QueueOf(at.Value)), none)
	case keyAction:
		return cmp.Or(t.Action, none)
	case keyHour:
		if c.hour == dump.NoTime {
			return unknown
		}
		return time.UnixMilli(c.hour).UTC().Format(time.RFC3339)
	case keySize:
		return sizeNames()[c.size]
	case keyClass:
		return fmt.Sprintf("%s (0x%04X)", msmq.Class(t.Class), t.Class)
	case keySource:
		return cmp.Or(t.Source, file)
	case keyInput:
		return file
	case keyState:
		return cmp.Or(t.State, unknown)
	}
	return cmp.Or(t.UnitOfOrder, none)
}

// target is where a message was going: its destination, or else what its body says.
func target(t *dump.Traits) dump.Address {
	return dump.Address{Value: cmp.Or(t.Destination, t.Via, t.To)}
}

const sizeClasses = 9

// sizeClass has bounds at 64 KiB and 4 MiB, the limits of WCF by default and of MSMQ.
func sizeClass(size int32) int {
	class := 0
	for bound := int64(256); int64(size) > bound && class < sizeClasses-1; bound *= 4 {
		class++
	}
	return class
}

func sizeNames() [sizeClasses]string {
	return [...]string{"up to 256 B", "256 B to 1 KiB", "1 to 4 KiB", "4 to 16 KiB", "16 to 64 KiB",
		"64 to 256 KiB", "256 KiB to 1 MiB", "1 to 4 MiB", "over 4 MiB"}
}

// compareValues orders the values of a key that has an order of its own, and ties for any other.
func compareValues(k key, a, b string) int {
	if k.column != builtIn {
		return 0
	}
	rank := func(order []string) int {
		return cmp.Compare(uint(slices.Index(order, a)), uint(slices.Index(order, b))) // Strangers go last.
	}
	switch k.name {
	case keyHour:
		return strings.Compare(a, b)
	case keySize:
		names := sizeNames()
		return rank(names[:])
	case keyField:
		return rank(addrfield.All())
	}
	return 0
}
