package totals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// Grouping is a table of totals. Its rows come in the keys' own order where
// they have one, as hours and sizes do, and otherwise the largest first.
type Grouping struct {
	Keys   []string
	Groups []Group
	// Overlaps is set if a message is in several rows, whose sum then means nothing.
	Overlaps bool
}

// IsBlank reports whether no message has a value to be grouped by.
func (g Grouping) IsBlank() bool {
	return !slices.ContainsFunc(g.Groups, func(group Group) bool { return !slices.Equal(group.Values, none) })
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
	// maxCombinations bounds the rows that one message counts in.
	maxCombinations = 10_000
)

// overflow stands for every value that came after the table was full.
const overflow = "(other)"

type table struct {
	keys []key
	// rows is keyed by the values, each behind its length.
	rows               map[string]*tableRow
	rowsLeft, textLeft int
	// overflowed counts the messages under overflow, and overlapping those in several rows.
	overflowed, overlapping int64
	// skipEmpty leaves out a message that has no address at all.
	skipEmpty bool

	// turn numbers the calls of add.
	turn    int64
	key     []byte
	choices [][]string
}

type tableRow struct {
	tally
	turn int64 // the latest in which it was added to
}

func newTable(keys []key, sharers int) *table {
	return &table{keys: keys, rows: map[string]*tableRow{}, choices: make([][]string, len(keys)),
		rowsLeft: maxTableRows / sharers, textLeft: maxTableText / sharers}
}

// byTraits says that the table needs no value that differs among messages with the same traits.
func (t *table) byTraits() bool {
	for i := range t.keys {
		if t.keys[i].ofAddress == nil {
			return false
		}
	}
	return true
}

// add counts sum once under each combination of its messages' values, which are indexed by a key's column.
func (t *table) add(traits *dump.Traits, values []selector.Value, sum *tally) {
	addresses, combinations, spilled := []dump.Address{filter.Target(traits)}, 1, false
	for i := range t.keys {
		k := &t.keys[i]
		if k.isField() && (len(traits.Addresses) > 0 || t.skipEmpty) {
			addresses = traits.Addresses
		}
		if k.ofAddress != nil {
			continue
		}
		t.choices[i] = k.groups(values[k.column])
		if combinations*len(t.choices[i]) > maxCombinations {
			t.choices[i], spilled = []string{overflow}, true
		}
		combinations *= len(t.choices[i])
	}
	t.turn++
	rows := 0
	for _, at := range addresses {
		for combination := range combinations {
			row, full := t.row(traits, at, combination)
			spilled = spilled || full
			if row.turn != t.turn {
				row.turn, rows = t.turn, rows+1
				row.add(sum)
			}
		}
	}
	if spilled {
		t.overflowed += sum.messages
	}
	if rows > 1 {
		t.overlapping += sum.messages
	}
}

func (t *table) row(traits *dump.Traits, at dump.Address, combination int) (row *tableRow, full bool) {
	t.key = t.key[:0]
	for i, groups := range t.choices {
		if k := &t.keys[i]; k.ofAddress != nil {
			t.key = archive.AppendBytes(t.key, k.ofAddress(traits, at))
		} else {
			t.key, combination = archive.AppendBytes(t.key, groups[combination%len(groups)]), combination/len(groups)
		}
	}
	if row := t.rows[string(t.key)]; row != nil {
		return row, false
	}
	full = t.rowsLeft <= 0 || t.textLeft <= 0
	if full {
		t.key = t.key[:0]
		for _, k := range t.keys {
			value := overflow
			if k.isField() {
				value = at.Field
			}
			t.key = archive.AppendBytes(t.key, value)
		}
		row = t.rows[string(t.key)]
	}
	if row == nil {
		row = new(tableRow)
		t.rows[string(t.key)] = row
		t.rowsLeft, t.textLeft = t.rowsLeft-1, t.textLeft-len(t.key)
	}
	return row, full
}

func (t *table) names() (names []string) {
	for _, k := range t.keys {
		names = append(names, k.name)
	}
	return names
}

func (t *table) export(sums int) Grouping {
	g := Grouping{Keys: t.names(), Groups: make([]Group, 0, len(t.rows)), Overlaps: t.overlapping > 0}
	for key, row := range t.rows {
		c := archive.Cursor{Rest: []byte(key)}
		values := make([]string, len(t.keys))
		for i := range values {
			size := len(c.Bytes())
			values[i] = key[len(key)-len(c.Rest)-size:][:size]
		}
		g.Groups = append(g.Groups, Group{values, row.export(sums)})
	}
	slices.SortFunc(g.Groups, func(a, b Group) int {
		for i := range t.keys {
			if order := t.keys[i].order; order != nil && a.Values[i] != b.Values[i] {
				return cmp.Or(order(a.Values[i], b.Values[i]), strings.Compare(a.Values[i], b.Values[i]))
			}
		}
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), slices.Compare(a.Values, b.Values))
	})
	return g
}

func (t *table) findings(sums int) (findings []dump.Finding) {
	by := strings.Join(t.names(), " and ")
	if t.overflowed > 0 {
		findings = append(findings, dump.Finding{Code: "table-bounded", Messages: int(t.overflowed), Text: fmt.Sprintf(
			"The table by %s is bounded, to limit memory, and holds the first %d distinct values. Their counts are exact; "+
				"later values, which may be more frequent, are added up as %s. Narrow the input with --where, or group with --by host.",
			by, len(t.rows), overflow)})
	}
	if t.overlapping > 0 && sums > 0 {
		findings = append(findings, dump.Finding{Code: "sums-overlap", Messages: int(t.overlapping), Text: fmt.Sprintf(
			"These messages are in several rows of the table by %s, and each row has the sum of the whole message. "+
				"For sums of single items, query the output of 'export --as decoded'.", by)})
	}
	return findings
}
