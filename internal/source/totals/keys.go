package totals

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// key is a name that a grouping counts by.
type key struct {
	name string
	// ofAddress is set for a part of an address. Any other name has a column among the grouped ones.
	ofAddress func(*dump.Traits, dump.Address) string
	column    int
	// order is nil unless the groups have one of their own.
	order func(a, b string) int

	// Messages in a row mostly share their bucket of time, so its spelling is kept.
	latestTime  int64
	latestGroup []string
}

func builtInKey(name string) key {
	return key{name: name, ofAddress: filter.AddressPart(name), order: filter.GroupOrder(name)}
}

// parseKeys adds to c's grouped names if it has to.
func (c *Counter) parseKeys(by string, e filter.Extractions) (keys []key, err error) {
	for typed := range strings.SplitSeq(by, "+") {
		name, err := e.Known(typed)
		if err != nil {
			return nil, err
		}
		k := key{name: name}
		if !e.Has(name) {
			k = builtInKey(name)
		}
		if k.ofAddress == nil && !slices.Contains(c.grouped, name) {
			c.grouped = append(c.grouped, name)
		}
		k.column = slices.Index(c.grouped, name)
		if !slices.ContainsFunc(keys, func(other key) bool { return other.name == name }) {
			keys = append(keys, k)
		}
	}
	return keys, nil
}

func (k *key) isField() bool { return k.name == "field" && k.ofAddress != nil }

var none = []string{filter.None}

// groups returns each distinct group of a message's value.
func (k *key) groups(v selector.Value) []string {
	if v.Kind() == selector.Time {
		if ms := v.Time().UnixMilli(); ms != k.latestTime || k.latestGroup == nil {
			k.latestTime, k.latestGroup = ms, v.Texts()
		}
		return k.latestGroup
	}
	texts := v.Texts()
	if len(texts) > 1 {
		texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	}
	switch {
	case v.Unknown() != nil:
		return append(slices.Clip(texts), filter.Unknown)
	case len(texts) == 0, k.name == "finding" && texts[0] == "":
		return none
	}
	return texts
}

func newAddressTable() *table {
	t := newTable([]key{builtInKey("field"), builtInKey("address")}, 1)
	t.skipEmpty = true
	return t
}

func newFailureTable() *table {
	return newTable([]key{{name: "message_type"}, {name: "exception", column: 1}, {name: "failed_queue", column: 2}}, 2)
}

func failureValues(f content.Failure) (values []selector.Value) {
	for _, text := range [...]string{f.MessageType, f.Exception, f.FailedQueue} {
		values = append(values, selector.StringValue(cmp.Or(text, "unknown")))
	}
	return values
}
