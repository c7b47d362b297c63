package mapfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

const (
	maxTitleRows = 100 // above the header
	maxOffers    = 6   // of columns, in one error
)

// layout says where a table keeps its rules.
type layout struct {
	header  row // without cells if there is none
	columns [2]column
	first   int // in table.rows
}

func (l layout) cell(r row, s side) string { return r.cell(l.columns[s].index) }

func (l layout) String() string {
	title := func(s side) string {
		if name := l.cell(l.header, s); name != "" {
			return address.Quote(name)
		}
		return strconv.Itoa(l.columns[s].index + 1)
	}
	return "old in column " + title(oldSide) + ", new in column " + title(newSide)
}

func (t *table) layout(o Options) (layout, error) {
	top := t.rows[:min(len(t.rows), maxTitleRows)]
	if at := slices.IndexFunc(top, func(r row) bool { return r.index(o.Columns[oldSide]) >= 0 && r.index(o.Columns[newSide]) >= 0 }); at >= 0 {
		return t.layoutUnder(at, o)
	}
	for _, fits := range []func(row) bool{isClearHeader, isPlainHeader, isHeader} {
		for i, r := range top {
			// The only row, or one that follows rules, is a rule even if its hosts are called old-server and new-server.
			if fits(r) && !slices.ContainsFunc(r.cells, func(cell string) bool { return hasDigit(cell) && looksLikeAddress(cell) }) &&
				(!isRule(r) || i+1 < len(t.rows) && (i == 0 || !isRule(top[i-1]) || r.cells[0] != strings.ToLower(r.cells[0]))) {
				return t.layoutUnder(i, o)
			}
		}
	}
	return t.layoutWithoutHeader(o)
}

func (t *table) layoutUnder(at int, o Options) (layout, error) {
	l := layout{header: t.rows[at], first: at + 1}
	below := t.rows[l.first:]
	if next := slices.IndexFunc(below, func(r row) bool { return slices.Equal(r.cells, l.header.cells) }); next > 0 {
		below = below[:next] // Sheets were joined.
	}
	all := columnsOf(l.header, below)
	if o.Columns != [2]string{} {
		return t.withGivenColumns(l, all, o)
	}
	sides := candidates(all)
	if len(sides[oldSide]) == 1 && len(sides[newSide]) == 1 {
		l.columns = [2]column{sides[oldSide][0], sides[newSide][0]}
		return l, nil
	}
	reason := "no two headers are a pair such as Old IP and New IP"
	for s, name := range slices.Backward([]string{"old", "new"}) {
		if rivals := sides[s]; len(rivals) > 1 {
			reason = fmt.Sprintf("the columns %s and %s could each hold the %s address", address.Quote(l.name(rivals[0])), address.Quote(l.name(rivals[1])), name)
		} else if len(rivals) == 0 {
			sides[s] = prefer(where(all, column.couldHoldAddresses), func(c column) bool { return c.addresses > 0 && c.side != side(1-s) })
		}
	}
	return l, l.askWhich(t.place(l.header), reason, sides)
}

// name returns what to type for a column: its header if that is simple and its own, or else its letter.
func (l layout) name(c column) string {
	if name := l.header.cell(c.index); l.header.index(name) == c.index && !strings.ContainsAny(name, ",\"'\n") {
		return name
	}
	letter, _ := excelize.ColumnNumberToName(c.index + 1) // It is within maxColumns.
	return letter
}

// askWhich returns an error that offers each way to choose among the columns.
func (l layout) askWhich(place, reason string, sides [2][]column) error {
	var offers []string
	for _, old := range sides[oldSide] {
		for _, c := range prefer(sides[newSide], func(c column) bool { return c.index != old.index && len(sides[oldSide]) > 1 && c.pairsWith(old) }) {
			if c.index != old.index && len(offers) < maxOffers {
				offers = append(offers, safetext.Command([]string{l.name(old) + "," + l.name(c)}))
			}
		}
	}
	return option.Errorf("%s: the sheet is ambiguous, since %s; name the old and the new column, as in %v %s",
		place, reason, option.Name("Columns"), cmp.Or(strings.Join(offers, " or "), "A,B"))
}

// withGivenColumns takes the columns that the user named by header, number or letter.
func (t *table) withGivenColumns(l layout, all []column, o Options) (layout, error) {
	for s, name := range o.Columns {
		number, err := strconv.Atoi(name)
		if at := l.header.index(name); at >= 0 {
			number = at + 1
		} else if err != nil && len(name) <= 2 {
			number, _ = excelize.ColumnNameToNumber(name) // What is no letter gives no column.
		}
		if number < 1 || number > len(all) {
			return l, fmt.Errorf("%s has no column %s; give two headers, or two column numbers or letters", t.name, address.Quote(name))
		}
		l.columns[s] = all[number-1]
	}
	return l, nil
}

func (t *table) layoutWithoutHeader(o Options) (layout, error) {
	l := layout{first: slices.IndexFunc(t.rows, func(r row) bool { return !isTitle(r) })}
	if l.first < 0 {
		return l, fmt.Errorf("%s %w", t.name, errNoRules)
	}
	rows := t.rows[l.first:]
	all, place := columnsOf(row{}, rows), t.place(rows[0])
	if o.Columns != [2]string{} {
		l, err := t.withGivenColumns(l, all, o)
		if err == nil && l.startsWithWords(rows) {
			return t.layoutUnder(l.first, o)
		}
		return l, err
	}
	found := where(all, func(c column) bool { return c.addresses+c.words+c.others > 0 })
	if len(found) != 2 {
		found = where(all, func(c column) bool { return c.addresses > 0 || 2*c.words > len(rows) })
	}
	// Plain words after two columns of real addresses are remarks.
	for len(found) > 2 && found[0].addresses > 0 && found[1].addresses > 0 && found[len(found)-1].addresses == 0 {
		found = found[:len(found)-1]
	}
	switch {
	case len(found) < 2:
		return l, fmt.Errorf("%s: no header or two columns of addresses were found; head two columns Old and New", place)
	case len(found) > 2:
		return l, l.askWhich(place, fmt.Sprintf("%d columns could hold addresses and no header says which is old and which is new", len(found)), [2][]column{found, found})
	}
	l.columns = [2]column(found)
	if l.startsWithWords(rows) {
		return l, l.askWhich(place, fmt.Sprintf("%s and %s read like a header, but do not say which column is old",
			address.Quote(l.cell(rows[0], oldSide)), address.Quote(l.cell(rows[0], newSide))), [2][]column{found, found})
	}
	return l, nil
}

// startsWithWords reports whether the first row is more likely an unknown header than two hosts.
func (l layout) startsWithWords(rows []row) bool {
	isWords := func(r row) bool {
		return !strings.ContainsAny(l.cell(r, oldSide)+l.cell(r, newSide), `0123456789.:\/@`)
	}
	isHeading := func(c column) bool {
		cell := rows[0].cell(c.index)
		lower := strings.ToLower(cell)
		// Hosts are mostly written in one case.
		return isIn(sideWords, lower) || isAddressWord(lower) || cell != "" && !isValid(cell) ||
			(c.ips > 0 || cell != lower && cell != strings.ToUpper(cell)) && !slices.ContainsFunc(rows[1:], isWords)
	}
	return len(rows) > 1 && isWords(rows[0]) && slices.ContainsFunc(l.columns[:], isHeading)
}
