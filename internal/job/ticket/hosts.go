package ticket

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/reports"
)

// hostsTable has each old and new host, with what the sheet's other columns say of it.
func (t *Ticket) hostsTable() reports.Table {
	table := reports.Table{Key: "hosts", Title: "Destination hosts", Columns: []reports.Column{{Key: "old", Title: "Old host"}, {Key: "new", Title: "New host"}}}
	if t.outlook != nil && t.outlook.to != "" {
		table.Title, table.Empty = "Hosts that the messages name", "All messages go to "+t.outlook.to+"."
	}
	var headers []string
	if t.rules != nil {
		headers = t.rules.headers
	}
	for _, header := range headers {
		table.Columns = append(table.Columns, reports.Column{Key: sheetKey(header, table.Columns), Title: header})
	}
	table.Columns = append(table.Columns, figureColumns()...)
	for _, e := range t.plan.moves.entries() {
		others := make([]string, len(headers))
		copy(others, strings.Split(e.field, cellSeparator))
		table.Rows = append(table.Rows, slices.Concat(texts(e.old, e.new), texts(others...), e.cells()))
	}
	table.Total = len(table.Rows) > 1
	return table
}

// sheetKey makes a JSON key, such as sheet_owner, that no earlier column has.
func sheetKey(header string, earlier []reports.Column) string {
	words := strings.FieldsFunc(strings.ToLower(header), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	key := "sheet_" + strings.Join(words, "_")
	for slices.ContainsFunc(earlier, func(c reports.Column) bool { return c.Key == key }) {
		key += "_" + strconv.Itoa(len(earlier))
	}
	return key
}

// uncovered returns the hosts that the commands leave out, with the most messages first.
func (t *Ticket) uncovered() []entry {
	if t.outlook.to != "" {
		return nil
	}
	return slices.DeleteFunc(t.plan.stays.entries(), func(e entry) bool {
		_, allowed := slices.BinarySearchFunc(t.outlook.allowed, e.old, compareHosts)
		return allowed || e.old == ""
	})
}

func (t *Ticket) uncoveredTable() reports.Table {
	table := reports.Table{Key: "uncovered_hosts", Title: "Hosts that the map leaves out", Columns: append([]reports.Column{{Key: "host", Title: "Host"}}, figureColumns()...)}
	for _, e := range t.uncovered() {
		table.Rows = append(table.Rows, append(texts(e.old), e.cells()...))
	}
	table.Total = len(table.Rows) > 1
	return table
}
