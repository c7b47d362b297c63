package show

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/text/decimal"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// maxSorted bounds the bytes of the rows that are held for sorting.
const maxSorted = 80 << 20

type sortName struct {
	place      int
	descending bool
}

// SortNames returns the names in the value of [Options.Sort].
func SortNames(sort []string) (names []string) {
	for _, typed := range sort {
		names = append(names, strings.TrimLeft(strings.TrimSpace(typed), "+-"))
	}
	return names
}

func (l *Listing) chooseOrder() error {
	for i, typed := range SortNames(l.options.Sort) {
		name, err := l.extractions.Known(typed)
		if err != nil {
			return err
		}
		l.order = append(l.order, sortName{l.ask(name), strings.HasPrefix(strings.TrimSpace(l.options.Sort[i]), "-")})
	}
	return nil
}

// The kinds of value, in the order in which they are listed whichever way the sort goes.
const (
	numberKey = iota
	textKey
	unknownKey
	noKey
)

type sortKey struct {
	kind int
	// number is near enough to order most, and text settles the rest.
	number float64
	text   string
}

// keyOf takes, of several values, the one that comes first.
func (s sortName) keyOf(v selector.Value) sortKey {
	key := sortKey{kind: noKey}
	switch {
	case v.Kind() == selector.Time:
		return sortKey{number: float64(v.Time().UnixMilli())}
	case v.Unknown() != nil:
		key.kind = unknownKey
	}
	var exact decimal.Number
	for _, text := range v.Texts() {
		next := sortKey{kind: textKey, text: text}
		if exact.Parse(text) {
			next.kind = numberKey
			next.number, _ = strconv.ParseFloat(strings.TrimSpace(text), 64) // Out of range it is infinite, which orders too.
		}
		if s.compare(next, key) < 0 {
			key = next
		}
	}
	return key
}

func (s sortName) compare(a, b sortKey) int {
	order := cmp.Compare(a.number, b.number)
	if order == 0 && a.text != b.text {
		order = compareTexts(a.text, b.text)
	}
	if s.descending {
		order = -order
	}
	return cmp.Or(cmp.Compare(a.kind, b.kind), order)
}

func compareTexts(a, b string) int {
	var x, y decimal.Number
	if x.Parse(a) && y.Parse(b) {
		return x.Compare(&y)
	}
	return strings.Compare(a, b)
}

type sortedRow struct {
	row
	keys []sortKey
}

// sorter keeps the first rows of all that it is given. Equal ones stay in the order of the input.
type sorter struct {
	order []sortName
	limit int64
	rows  []sortedRow
	size  int
	// last holds the keys of the last row that is wanted, once there are that many.
	last []sortKey
}

func (s *sorter) compare(a, b []sortKey) int {
	for i, name := range s.order {
		if order := name.compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

func (s *sorter) keysOf(keys []sortKey, values []selector.Value) []sortKey {
	for _, name := range s.order {
		keys = append(keys, name.keyOf(values[name.place]))
	}
	return keys
}

// add returns false if the rows that are wanted take too much memory.
func (s *sorter) add(r sortedRow) bool {
	const overhead, keySize, batch = 96, 32, 1024
	r.size += overhead + keySize*len(r.keys)
	s.rows, s.size = append(s.rows, r), s.size+r.size
	if spare := int64(len(s.rows)) - s.limit; spare > max(s.limit/4, batch) || spare > 0 && s.size > maxSorted {
		s.trim()
	}
	return s.size <= maxSorted
}

func (s *sorter) trim() {
	slices.SortStableFunc(s.rows, func(a, b sortedRow) int { return s.compare(a.keys, b.keys) })
	if int64(len(s.rows)) < s.limit {
		return
	}
	for _, dropped := range s.rows[s.limit:] {
		s.size -= dropped.size
	}
	s.rows = slices.Delete(s.rows, int(s.limit), len(s.rows))
	s.last = s.rows[s.limit-1].keys
}

func (l *Listing) sorted(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		rows, err := l.sort(blocks)
		if err != nil {
			yield(row{}, err)
			return
		}
		for _, r := range rows[min(l.options.Skip, int64(len(rows))):] {
			if !yield(r.row, nil) {
				return
			}
		}
	}
}

func (l *Listing) sort(blocks iter.Seq2[*dump.Block, error]) ([]sortedRow, error) {
	s := sorter{order: l.order, limit: math.MaxInt64}
	if wanted := l.options.Skip + l.options.Limit; l.options.Limit > 0 && wanted > 0 {
		s.limit = wanted
	}
	var keys []sortKey
	for e, err := range l.entries(blocks) {
		if err != nil {
			return nil, err
		}
		// A message whose place is unknown may belong among the first, so it counts even if it is not shown.
		unplaced := l.unplaced(e)
		l.Unknown.Add(unplaced)
		keys = s.keysOf(keys[:0], e.values)
		if s.last != nil && s.compare(keys, s.last) >= 0 {
			continue
		}
		for i, v := range e.values {
			e.values[i] = v.Clone()
		}
		r := sortedRow{l.render(e), s.keysOf(nil, e.values)}
		if unplaced != nil {
			r.unknown = nil
		}
		if !s.add(r) {
			return nil, option.Errorf("sorting holds at most %d MiB of rows, and the first %s take that; ask for fewer with %s or %s, or for shorter ones with %s",
				maxSorted>>20, phrase.Number(len(s.rows)), option.Name("Limit"), option.Name("Where"), option.Name("Columns"))
		}
	}
	s.trim()
	return s.rows, nil
}

func (l *Listing) unplaced(e entry) error {
	for _, name := range l.order {
		if reason := e.values[name.place].Unknown(); reason != nil {
			return reason
		}
	}
	return nil
}
