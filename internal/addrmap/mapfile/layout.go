package mapfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// maxTitleRows may stand above the header.
const maxTitleRows = 100

const columnsAdvice = "head the two columns Old and New, or name them with --map-columns OLD,NEW"

var errNoRules = errors.New("holds no rules; it needs a column of old addresses and a column of new ones")

// layout says where a table keeps its rules.
type layout struct {
	header  row // without cells if there is none
	columns [2]int
	first   int // in table.rows
}

func (l layout) String() string {
	var names [2]string
	for s, column := range l.columns {
		if names[s] = address.Quote(l.header.cell(column)); l.header.cell(column) == "" {
			names[s] = strconv.Itoa(column + 1)
		}
	}
	return fmt.Sprintf("old in column %s, new in column %s", names[oldSide], names[newSide])
}

func (t *table) sheet(o Options) (Sheet, error) {
	l, err := t.layout(o)
	if err != nil {
		return Sheet{}, err
	}
	for _, r := range t.rows[:l.first] {
		if looksLikeAddress(r.cell(l.columns[oldSide])) && looksLikeAddress(r.cell(l.columns[newSide])) {
			return Sheet{}, fmt.Errorf("%s: this looks like a rule, but stands above the header in %s %d; move it below, or delete it", t.place(r), t.unit, l.header.number)
		}
	}
	sheet := Sheet{Layout: l.String()}
	var faults []error
	for _, r := range t.rows[l.first:] {
		rule := addrmap.Rule{Old: withoutComment(r.cell(l.columns[oldSide])), New: withoutComment(r.cell(l.columns[newSide])), Place: t.place(r)}
		switch {
		case l.isRepeatedHeader(r):
			// Sheets were joined, or a title read like a header. The later one may have another order.
			if l, err = t.layoutUnder(r, o); err != nil {
				return Sheet{}, err
			}
			if len(sheet.Rules) == 0 {
				sheet.Layout = l.String()
			}
		case l.isShifted(r):
			faults = append(faults, fmt.Errorf("%s: its addresses do not line up with the header; look for a missing cell, or a delimiter in a cell that is not quoted", rule.Place))
		case isAside(r, rule):
		case rule.Old != "" && isPlaceholder(rule.New):
			faults = append(faults, fmt.Errorf("%s: the new address is %s, which reads as a placeholder; fill it in or drop the row, or give a host of that name with --map", rule.Place, address.Quote(rule.New)))
		default:
			sheet.Rules = append(sheet.Rules, rule)
		}
	}
	if len(faults) > 0 {
		return Sheet{}, addrmap.JoinFaults(faults)
	}
	if len(sheet.Rules) == 0 {
		return Sheet{}, fmt.Errorf("%s %w", t.name, errNoRules)
	}
	return sheet, nil
}

func (l layout) isRepeatedHeader(r row) bool {
	has := func(column int) bool {
		name := l.header.cell(column)
		return name != "" && slices.ContainsFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, name) })
	}
	if has(l.columns[oldSide]) && has(l.columns[newSide]) {
		return true
	}
	// Hosts may be called source and target, but hardly Source and Target or from and to, and they have no space.
	isSideWord := func(column int) bool {
		word := strings.ToLower(r.cell(column))
		s, _ := sideOf(word)
		return s != neither && (word != r.cell(column) || word == "from" || word == "to")
	}
	isNoRule := !isValid(r.cell(l.columns[oldSide])) || isSideWord(l.columns[oldSide]) && isSideWord(l.columns[newSide])
	return isNoRule && !slices.ContainsFunc(r.cells, looksLikeAddress) && headerRank(r) > rankUnknownSubject
}

func (t *table) layout(o Options) (layout, error) {
	at, best := -1, rankNone
	for i, r := range t.rows[:min(len(t.rows), maxTitleRows)] {
		rank := headerRank(r)
		if o.Columns != [2]string{} {
			if rank = rankNone; headed(r, o.Columns[oldSide]) >= 0 && headed(r, o.Columns[newSide]) >= 0 {
				rank = rankSure
			}
		}
		// The only row, or one that follows rules, is a rule even if its hosts are called old-server and new-server.
		if rank > best && (!t.isRule(r) || i+1 < len(t.rows) && (i == 0 || !t.isRule(t.rows[i-1]) || r.cells[0] != strings.ToLower(r.cells[0]))) {
			at, best = i, rank
		}
	}
	if at < 0 {
		return t.layoutWithoutHeader(o)
	}
	l, err := t.layoutUnder(t.rows[at], o)
	l.first = at + 1
	return l, err
}

// isRule reports whether r is two valid addresses and more than the bare words Old and New.
func (t *table) isRule(r row) bool {
	if len(r.cells) != 2 || !isValid(r.cells[0]) || !isValid(r.cells[1]) {
		return false
	}
	h := parseHeader(r.cells[0])
	return h.side == neither || h.subject != "" && r.cells[0] == strings.ToLower(r.cells[0]) && !strings.Contains(r.cells[0], "_")
}

func headed(r row, name string) int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, name) })
}

func (t *table) layoutUnder(r row, o Options) (layout, error) {
	l := layout{header: r}
	for _, s := range []side{oldSide, newSide} {
		if l.columns[s] = headed(r, o.Columns[s]); o.Columns[s] != "" && l.columns[s] >= 0 {
			continue
		}
		columns := t.likeliest(r, candidates(r, s))
		if len(columns) != 1 {
			var names []string
			for _, column := range columns {
				names = append(names, address.Quote(r.cells[column]))
			}
			return l, fmt.Errorf("%s: the header is ambiguous, since the columns %s could each hold the %s address; choose with --map-columns OLD,NEW", t.place(r), strings.Join(names, " and "), s)
		}
		l.columns[s] = columns[0]
	}
	return l, nil
}

// likeliest drops the columns that are empty, and those with a vaguer header and no address in them.
func (t *table) likeliest(r row, columns []int) []int {
	if len(columns) < 2 {
		return columns
	}
	best := rankNone
	for _, column := range columns {
		best = max(best, parseHeader(r.cells[column]).rank)
	}
	kept := slices.DeleteFunc(slices.Clone(columns), func(column int) bool {
		counts := looksLikeAddress
		if parseHeader(r.cells[column]).rank == best {
			counts = func(cell string) bool { return isValid(cell) || looksLikeAddress(cell) }
		}
		return !slices.ContainsFunc(t.rows, func(below row) bool { return below.number > r.number && counts(below.cell(column)) })
	})
	if len(kept) == 0 {
		return columns
	}
	return kept
}

func (t *table) layoutWithoutHeader(o Options) (layout, error) {
	var l layout
	for l.first < len(t.rows) && isTitle(t.rows[l.first]) {
		l.first++
	}
	rows := t.rows[l.first:]
	if len(rows) == 0 {
		return l, fmt.Errorf("%s %w", t.name, errNoRules)
	}
	if o.Columns != [2]string{} {
		return t.numberedLayout(l, o)
	}
	columns := addressColumns(rows)
	if len(columns) < 2 {
		return l, fmt.Errorf("%s: no header or two columns of addresses were found; %s", t.place(rows[0]), columnsAdvice)
	}
	if len(columns) > 2 {
		return l, fmt.Errorf("%s: the sheet is ambiguous, since %d columns could hold addresses and no header says which is old and which is new; %s", t.place(rows[0]), len(columns), columnsAdvice)
	}
	l.columns = [2]int(columns)
	if l.startsWithWords(rows) {
		return l, fmt.Errorf("%s: the sheet is ambiguous, since %s and %s read like a header, but do not say which column is old; %s",
			t.place(rows[0]), address.Quote(rows[0].cell(columns[0])), address.Quote(rows[0].cell(columns[1])), columnsAdvice)
	}
	return l, nil
}

// startsWithWords reports whether the first row is more likely an unknown header than two hosts.
func (l layout) startsWithWords(rows []row) bool {
	isWords := func(r row) bool {
		return !strings.ContainsAny(r.cell(l.columns[oldSide])+r.cell(l.columns[newSide]), `0123456789.:\/@`)
	}
	// Hosts are mostly written in one case.
	isHeading := func(column int) bool {
		cell := rows[0].cell(column)
		lower := strings.ToLower(cell)
		s, _ := sideOf(lower)
		return s != neither || isSubject(lower) || cell != "" && !isValid(cell) ||
			cell != lower && cell != strings.ToUpper(cell) && !slices.ContainsFunc(rows[1:], isWords)
	}
	return len(rows) > 1 && isWords(rows[0]) && slices.ContainsFunc(l.columns[:], isHeading)
}

// addressColumns returns the columns that could be the old or the new one.
func addressColumns(rows []row) []int {
	var filled, valid, sure [maxColumns]int
	for _, r := range rows {
		for i, cell := range r.cells {
			switch {
			case looksLikeAddress(cell):
				sure[i]++
				valid[i]++
			case isValid(cell):
				valid[i]++
			}
			if cell != "" {
				filled[i]++
			}
		}
	}
	var used, columns []int
	for i := range maxColumns {
		if filled[i] > 0 {
			used = append(used, i)
		}
		if sure[i] > 0 || 2*valid[i] > len(rows) {
			columns = append(columns, i)
		}
	}
	if len(used) == 2 {
		return used
	}
	// Plain words after two columns of real addresses are remarks.
	for len(columns) > 2 && sure[columns[0]] > 0 && sure[columns[1]] > 0 && sure[columns[len(columns)-1]] == 0 {
		columns = columns[:len(columns)-1]
	}
	return columns
}

// numberedLayout takes the columns that the user gave by number or letter, from the first row that holds a rule.
func (t *table) numberedLayout(l layout, o Options) (layout, error) {
	for s, name := range o.Columns {
		number, err := strconv.Atoi(name)
		if err != nil && len(name) <= 2 {
			number, err = excelize.ColumnNameToNumber(name)
		}
		if err != nil || number < 1 || number > maxColumns {
			return l, fmt.Errorf("%s has no row with the headers %s and %s; give two headers, or two column numbers or letters", t.name, address.Quote(o.Columns[oldSide]), address.Quote(o.Columns[newSide]))
		}
		l.columns[s] = number - 1
	}
	if rows := t.rows[l.first:]; headerRank(rows[0]) > rankNone && !t.isRule(rows[0]) || l.startsWithWords(rows) {
		l.header = rows[0]
		l.first++
	}
	return l, nil
}
