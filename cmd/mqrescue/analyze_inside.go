package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

func eachKey(by []string) (keys []string) {
	for _, grouping := range by {
		for key := range strings.SplitSeq(grouping, "+") {
			keys = append(keys, strings.TrimSpace(key))
		}
	}
	return keys
}

// doubtfulKeys holds why each key that is taken for a JMS property would otherwise be refused.
type doubtfulKeys map[string]error

// assumeProperties takes each unknown key for a JMS property or a bus header. Only the messages can tell.
func assumeProperties(o *analyze.Options) (doubtfulKeys, error) {
	if _, err := filter.ParseExtractions(o.Extract); err != nil {
		return nil, err
	}
	doubtful := doubtfulKeys{}
	for _, key := range eachKey(o.By) {
		if slices.Contains([]string{"messages", "share", "bytes", "oldest", "newest"}, key) {
			return nil, fmt.Errorf("cannot group by %q, which every table has as a column; give the value another name with --extract NAME=PATH", key)
		}
		_, err := analyze.NewAnalyzer(analyze.Options{By: []string{key}, Extract: o.Extract})
		if err != nil && (key == "" || strings.Contains(key, "=")) {
			return nil, err
		}
		if err != nil {
			doubtful[key], o.Extract = err, append(slices.Clip(o.Extract), filter.PropertyExtraction(key))
		}
	}
	return doubtful, nil
}

// check refuses a key that no message turned out to have.
func (d doubtfulKeys) check(result analyze.Result) error {
	for _, g := range result.Groupings {
		for i, key := range g.Keys {
			if d[key] != nil && result.Messages > 0 && !filter.IsBrokerProperty(key) && !slices.ContainsFunc(g.Groups, func(group analyze.Group) bool { return group.Values[i] != "(none)" }) {
				return fmt.Errorf("%w\nhint: no message read has a JMS property or a header of that name; for a value in the body, add --extract NAME=PATH", d[key])
			}
		}
	}
	return nil
}

func groupedMessages(g analyze.Grouping) (messages int64) {
	for _, group := range g.Groups {
		messages += group.Messages
	}
	return messages
}

// columnTitle words one of our own keys, and leaves any other name as it was typed.
func columnTitle(key string) string {
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_-") != "" {
		return key
	}
	return strings.ToUpper(key[:1]) + strings.NewReplacer("-", " ", "_", " ").Replace(key[1:])
}

func failuresTable(result analyze.Result, format reports.Format) reports.Table {
	table := groupingTable(result.Failures, result.Messages)
	table.Key, table.Title, table.Total = "failures", "Failed messages", len(table.Rows) > 1
	table.JSONOnly = len(result.Groupings) > 0 && format != reports.FormatHTML || len(table.Rows) == 0
	return table
}

func duplicatesParts(result analyze.Result) []reports.Part {
	table := reports.Table{Key: "repeats", Title: "Equal content", Columns: []reports.Column{
		{Key: "first", Title: "First"}, {Key: "again", Title: "Again"}, {Key: "messages", Title: "Messages"},
	}}
	for _, group := range result.Repeats.Groups {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(group.Values[0]), reports.Text(group.Values[1]), reports.Count(group.Messages)})
	}
	if listed := groupedMessages(result.Repeats) - int64(len(table.Rows)); listed < result.Duplicates {
		table.Title += fmt.Sprintf(", the %d largest groups", len(table.Rows))
	}
	return []reports.Part{table, reports.Facts{{Key: "duplicates", Label: "Duplicates (extra copies)", Value: reports.Count(result.Duplicates)}}}
}
