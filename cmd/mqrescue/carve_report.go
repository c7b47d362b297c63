package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/carve"
	"github.com/mqrescue/mqrescue/reports"
)

func carveReport(a *app, archive string, c *carve.Carver, found *carve.Found, findings []dump.Finding) *reports.Document {
	t := c.Tally()
	read, _ := c.Progress()
	facts := reports.Facts{{Key: "archive"}, {Key: "messages", Label: "Messages", Value: reports.Count(0)}}
	if archive != "" {
		facts = archiveFacts(archive, int64(found.Messages))
	}
	facts = append(facts, reports.Fact{Key: "files", Label: "Files searched", Value: reports.Count(len(c.Files()))},
		reports.Fact{Key: "bytes", Label: "Bytes searched", Value: reports.Bytes(read)})
	for _, count := range []struct {
		key, label string
		n          int
	}{
		{"suspect", "May be overwritten", found.Suspect}, {"folded", "Equal copies folded", t.Folded}, {"excepted", "Left out by --except", t.Excepted},
		{"nested", "Inside another packet", t.Nested}, {"remains", "Damaged packets", t.Remains},
	} {
		fact := reports.Fact{Key: count.key, Value: reports.Count(count.n)}
		if count.n > 0 {
			fact.Label = count.label
		}
		facts = append(facts, fact)
	}
	doc := &reports.Document{Title: "Carving"}
	doc.Add(append(facts, a.damageFacts()...), carvedQueueTable(found), suspectTable(found), findingsPart(findings))
	return doc
}

func carvedQueueTable(c *carve.Found) reports.Table {
	table := reports.Table{Key: "queues", Title: "Destinations", Main: true, Columns: []reports.Column{
		{Key: "destination", Title: "Destination"}, {Key: "name"}, {Key: "messages", Title: "Messages"},
	}}
	if c.NamedManagers() > 0 {
		table.Columns[1].Title = "Name in LQS"
	}
	for _, queue := range slices.SortedFunc(maps.Keys(c.Queues), func(a, b carve.Queue) int {
		return cmp.Or(c.Queues[b]-c.Queues[a], cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Name, b.Name))
	}) {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(queue.Destination), reports.Text(queue.Name), reports.Count(c.Queues[queue])})
	}
	return table
}

func suspectTable(c *carve.Found) reports.Table {
	table := reports.Table{Key: "suspicions", Title: "Messages that may be overwritten", Columns: []reports.Column{
		{Key: "reason", Title: "Why"}, {Key: "messages", Title: "Messages"}, {Key: "file", Title: "First in"}, {Key: "offset", Title: "Offset"},
	}}
	for _, s := range c.Suspicions {
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(s.First.Suspect), reports.Count(s.Messages), reports.Text(s.First.File), reports.Number(s.First.Offset),
		})
	}
	return table
}
