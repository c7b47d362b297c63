package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/source/totals"
	"github.com/mqrescue/mqrescue/reports"
)

// analysis lays out what analyze found.
type analysis struct {
	totals.Result
	// asked counts the groupings of --by. Those that follow are an HTML report's own.
	asked int
	// whole is set for HTML, which shows every table.
	whole, duplicates bool
}

func (r analysis) facts() reports.Facts {
	facts := reports.Facts{
		{Key: "messages", Label: "Messages", Value: reports.Count(r.Messages)},
		{Key: "bytes", Label: "Bodies", Value: reports.Bytes(r.Bytes)},
		{Key: "oldest", Label: "Oldest", Value: reports.Time(r.Oldest)},
		{Key: "newest", Label: "Newest", Value: reports.Time(r.Newest)},
	}
	for i, name := range r.Summed {
		facts = append(facts, reports.Fact{Key: "sum_" + name, Label: "Sum of " + name, Value: reports.Sum(r.Sums[i])})
	}
	return append(facts, reports.Fact{Key: "not_numbers", Value: reports.Count(r.NotNumbers)}, reports.Fact{Key: "unknown", Value: reports.Count(r.Unknown)})
}

func (r analysis) tables() (parts []reports.Part) {
	// Those who ask for a grouping want to see that, not the tables that they know.
	unasked := r.asked > 0 && !r.whole
	var keys []string
	for i, grouping := range r.Groupings {
		table := r.table(grouping)
		table.Main = len(r.Groupings) == 1 && !r.duplicates
		table.Total = !grouping.Overlaps && !slices.Contains(grouping.Keys, "field")
		// The backlog's own figures say all that a table by acknowledged would, unless some fate is unknown.
		tells := !grouping.IsBlank() && (grouping.Keys[0] != "acknowledged" || i >= r.asked && r.fateUnknown() > 0)
		if !slices.Contains(keys, table.Key) && (i < r.asked || tells) {
			keys, parts = append(keys, table.Key), append(parts, table)
		}
	}
	addresses := r.table(r.Addresses)
	addresses.Key, addresses.Title, addresses.Empty = "addresses", "Addresses", "No message names an address."
	addresses.JSONOnly, addresses.Main = unasked, r.asked == 0 && !r.duplicates
	failures := r.table(r.Failures)
	failures.Key, failures.Title, failures.Total = "failures", "Failed messages", len(failures.Rows) > 1
	failures.JSONOnly = unasked || len(failures.Rows) == 0
	units := unitsTable(r.Units)
	units.JSONOnly = unasked || len(r.Units) == 0
	parts = append(parts, addresses, failures, units)
	if r.duplicates {
		parts = append(parts, r.duplicatesParts()...)
	}
	return parts
}

// totalKeys are the columns of every table, which a grouping's own cannot share.
var totalKeys = []string{"messages", "share", "bytes", "oldest", "newest"}

func (r analysis) table(g totals.Grouping) reports.Table {
	table := reports.Table{
		Key:   "by_" + strings.ReplaceAll(strings.Join(g.Keys, "_"), "-", "_"),
		Title: "By " + strings.ReplaceAll(strings.Join(g.Keys, " and "), "_", " "),
	}
	for _, key := range g.Keys {
		column := reports.Column{Key: strings.ReplaceAll(key, "-", "_"), Title: columnTitle(key), Group: key == "field" && len(g.Keys) > 1}
		if slices.Contains(totalKeys, key) {
			column.Key, column.Title = key+"_each", column.Title+" each"
		}
		table.Columns = append(table.Columns, column)
	}
	table.Columns = append(table.Columns, reports.Column{Key: "messages", Title: "Messages"}, reports.Column{Key: "share", Title: "Share"})
	for _, name := range r.Summed {
		table.Columns = append(table.Columns, reports.Column{Key: "sum_" + name, Title: "Sum of " + name})
	}
	withBacklog := r.whole && r.Acknowledged > 0
	if withBacklog {
		table.Columns = append(table.Columns, reports.Column{Title: "In backlog"})
		for _, name := range r.Summed {
			table.Columns = append(table.Columns, reports.Column{Title: "Backlog's " + name})
		}
	}
	table.Columns = append(table.Columns, reports.Column{Key: "bytes", Title: "Bytes"},
		reports.Column{Key: "oldest", Title: "Oldest", Optional: true}, reports.Column{Key: "newest", Title: "Newest", Optional: true})
	for _, group := range g.Groups {
		row := make([]reports.Cell, 0, len(table.Columns))
		for _, value := range group.Values {
			row = append(row, reports.Value(value))
		}
		row = append(row, reports.Count(group.Messages), reports.Share(group.Messages, r.Messages))
		row = appendSums(row, group.Sums[:len(r.Summed)])
		if withBacklog {
			row = appendSums(append(row, reports.Count(group.Messages-group.Acknowledged)), group.Sums[len(r.Summed):])
		}
		table.Rows = append(table.Rows, append(row, reports.Bytes(group.Bytes), reports.Oldest(group.Oldest), reports.Newest(group.Newest)))
	}
	return table
}

func appendSums(row []reports.Cell, sums []string) []reports.Cell {
	for _, sum := range sums {
		row = append(row, reports.Sum(sum))
	}
	return row
}

// columnTitle words one of our own keys, and leaves any other name as it was typed.
func columnTitle(key string) string {
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_-") != "" {
		return key
	}
	return strings.ToUpper(key[:1]) + strings.NewReplacer("-", " ", "_", " ").Replace(key[1:])
}

func unitsTable(units []totals.Unit) reports.Table {
	table := reports.Table{Key: "units_of_order", Title: "Units of order, blocked ones first", Columns: []reports.Column{
		{Key: "unit", Title: "Unit"}, {Key: "messages", Title: "Messages"}, {Key: "first", Title: "First message"}, {Key: "state", Title: "Its state"},
		{Key: "delivery_count", Title: "Deliveries"}, {Key: "blocked", Title: "Blocked", Optional: true}, {Key: "destination", Title: "Destination", Optional: true},
	}}
	table.Stream = func(yield func([]reports.Cell, error) bool) {
		for _, u := range units {
			var state, deliveries reports.Cell
			if u.State != "" {
				state = reports.Text(u.State)
			}
			if u.DeliveryCount >= 0 {
				deliveries = reports.Number(u.DeliveryCount)
			}
			if !yield([]reports.Cell{reports.Text(u.Name), reports.Count(u.Messages), reports.Text(u.First), state, deliveries, reports.Bool(u.Blocked), reports.Text(u.Destination)}, nil) {
				return
			}
		}
	}
	return table
}

func (r analysis) duplicatesParts() []reports.Part {
	table := reports.Table{Key: "repeats", Title: "Equal content", Columns: []reports.Column{
		{Key: "first", Title: "First"}, {Key: "again", Title: "Again"}, {Key: "messages", Title: "Messages"},
	}}
	var listed int64
	for _, group := range r.Repeats.Groups {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(group.Values[0]), reports.Text(group.Values[1]), reports.Count(group.Messages)})
		listed += group.Messages - 1
	}
	if listed < r.Duplicates {
		table.Title += fmt.Sprintf(", the %d largest groups", len(table.Rows))
	}
	return []reports.Part{table, reports.Facts{{Key: "duplicates", Label: "Duplicates (extra copies)", Value: reports.Count(r.Duplicates)}}}
}
