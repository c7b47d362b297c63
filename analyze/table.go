package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// Grouping is a table of totals. Its rows come in the keys' own order where
// they have one, as hours and sizes do, and otherwise the largest first.
type Grouping struct {
	Keys   []string
	Groups []Group
}

// Group is the total of the messages that have Values, one for each key.
type Group struct {
	Values []string
	Total
}

// A table takes no new row past these bounds. The groupings share one allowance.
const (
	maxTableRows = 150_000
	maxTableText = 24 << 20
)

// overflow stands for every value that came after the table was full.
const overflow = "(other)"

type table struct {
	keys []key
	// rows is keyed by the values, each behind its length.
	rows               map[string]*tally
	rowsLeft, textLeft int
	overflowed         int64
	// skipEmpty leaves out a message that has no address at all.
	skipEmpty bool

	key []byte
	// seen holds the rows that the current messages have been counted in, and spilled says that one is the overflow.
	seen    map[*tally]bool
	spilled bool
}

func newAddressTable() *table {
	t := newTable([]key{{keyField, builtIn}, {keyAddress, builtIn}}, 1)
	t.skipEmpty = true
	return t
}

func (a *Analyzer) newGroupingTable(by string, e filter.Extractions, sharers int) (*table, error) {
	var keys []key
	for text := range strings.SplitSeq(by, "+") {
		key, err := a.parseKey(text, e)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return newTable(keys, 2*sharers), nil
}

func newTable(keys []key, sharers int) *table {
	return &table{keys: keys, rows: map[string]*tally{}, seen: map[*tally]bool{}, rowsLeft: maxTableRows / sharers, textLeft: maxTableText / sharers}
}

func (t *table) has(name string) bool { return slices.Contains(t.keys, key{name, builtIn}) }

// isNamed says that the table needs values that differ from message to message.
func (t *table) isNamed() bool {
	return slices.ContainsFunc(t.keys, func(k key) bool { return k.column != builtIn })
}

func (t *table) names() (names []string) {
	for _, k := range t.keys {
		names = append(names, k.name)
	}
	return names
}

// add counts sum once in each row that its messages belong to. named is indexed by a key's column.
func (t *table) add(c cell, named []string, file string, sum *tally) {
	t.begin()
	t.addRows(c, named, file, sum)
}

func (t *table) begin() {
	clear(t.seen)
	t.spilled = false
}

func (t *table) addRows(c cell, named []string, file string, sum *tally) {
	addresses := c.traits.Addresses
	if !t.has(keyField) || len(addresses) == 0 && !t.skipEmpty {
		addresses = []dump.Address{target(c.traits)}
	}
	for _, at := range addresses {
		row, full := t.row(c, named, file, at)
		if !t.seen[row] {
			t.seen[row] = true
			row.add(sum)
		}
		if full && !t.spilled {
			t.spilled = true
			t.overflowed += sum.messages
		}
	}
}

func (t *table) row(c cell, named []string, file string, at dump.Address) (row *tally, full bool) {
	t.key = t.key[:0]
	for _, k := range t.keys {
		if k.column == builtIn {
			t.key = archive.AppendBytes(t.key, c.value(k.name, file, at))
		} else {
			t.key = archive.AppendBytes(t.key, named[k.column])
		}
	}
	if row = t.rows[string(t.key)]; row != nil {
		return row, false
	}
	if full = t.rowsLeft <= 0 || t.textLeft <= 0; full {
		t.key = t.key[:0]
		for _, k := range t.keys {
			value := overflow
			if k == (key{keyField, builtIn}) {
				value = at.Field
			}
			t.key = archive.AppendBytes(t.key, value)
		}
		row = t.rows[string(t.key)]
	}
	if row == nil {
		row = new(emptyTally())
		t.rows[string(t.key)] = row
		t.rowsLeft, t.textLeft = t.rowsLeft-1, t.textLeft-len(t.key)
	}
	return row, full
}

func (t *table) export() Grouping {
	g := Grouping{Keys: t.names(), Groups: make([]Group, 0, len(t.rows))}
	for key, sum := range t.rows {
		c := archive.Cursor{Rest: []byte(key)}
		values := make([]string, len(t.keys))
		for i := range values {
			size := len(c.Bytes())
			values[i] = key[len(key)-len(c.Rest)-size:][:size]
		}
		g.Groups = append(g.Groups, Group{values, sum.export()})
	}
	slices.SortFunc(g.Groups, func(a, b Group) int {
		for i, key := range t.keys {
			if a.Values[i] == b.Values[i] {
				continue
			}
			if order := compareValues(key, a.Values[i], b.Values[i]); order != 0 {
				return order
			}
		}
		if a.Messages != b.Messages {
			return cmp.Compare(b.Messages, a.Messages)
		}
		return slices.Compare(a.Values, b.Values)
	})
	return g
}

func (t *table) overflowFinding() []dump.Finding {
	if t.overflowed == 0 {
		return nil
	}
	return []dump.Finding{{Code: "table-bounded", Messages: int(t.overflowed), Text: fmt.Sprintf(
		"The table by %s is bounded, to limit memory, and holds the first %d distinct values. Their counts are exact; "+
			"later values, which may be more frequent, are added up as %s. Narrow the input with --where, or group with --by host.",
		strings.Join(t.names(), " and "), len(t.rows), overflow)}}
}
