package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/carve"
	"github.com/mqrescue/mqrescue/reports"
)

// maxCarvedQueues bounds the destinations that are told apart, since a disk image can hold any number.
const maxCarvedQueues = 10_000

// carvedQueue is a destination, with its name from the LQS files if it has one.
type carvedQueue struct{ destination, name string }

// carvedMessages sums up the messages that go into the archive.
type carvedMessages struct {
	total, suspect int
	queues         map[carvedQueue]int
	suspicions     []suspicion
}

// suspicion counts the messages that are suspect for the same reason as the first.
type suspicion struct {
	first    dump.Origin
	messages int
}

func (c *carvedMessages) add(b *dump.Block) {
	if c.queues == nil {
		c.queues = map[carvedQueue]int{}
	}
	messages, _ := b.Headers() // a block in memory cannot fail
	for i := range messages {
		m := &messages[i]
		queue := carvedQueue{destination: m.Destination}
		if m.MSMQ != nil && m.MSMQ.Stored != nil {
			queue.name = m.MSMQ.Stored.QueueName
		}
		if c.queues[queue] == 0 && len(c.queues) >= maxCarvedQueues {
			queue = carvedQueue{destination: "others"}
		}
		c.queues[queue]++
		c.total++
		if m.Origin.Suspect == "" {
			continue
		}
		c.suspect++
		if at := slices.IndexFunc(c.suspicions, func(s suspicion) bool { return s.first.Suspect == m.Origin.Suspect }); at >= 0 {
			c.suspicions[at].messages++
		} else {
			c.suspicions = append(c.suspicions, suspicion{m.Origin, 1})
		}
	}
}

// namedManagers counts the queue managers whose private queues got a name.
func (c *carvedMessages) namedManagers() int {
	managers := map[string]bool{}
	for queue := range c.queues {
		if manager, _, _ := strings.Cut(queue.destination, `\`); queue.name != "" {
			managers[manager] = true
		}
	}
	return len(managers)
}

func (c *carvedMessages) findings(t carve.Tally) (findings []dump.Finding) {
	add := func(applies bool, code string, messages int, text string) {
		if applies {
			findings = append(findings, dump.Finding{Code: code, Messages: messages, Text: text})
		}
	}
	add(t.Messages+t.Excepted == 0, "nothing-recognised", 0,
		"No archive was written: nothing recognised. There may still be messages in these bytes: carving is unproven on real storage, "+
			"and cannot see into compressed or encrypted files. Expand those first, and keep the originals.")
	add(c.total > 0, "carved", c.total,
		"Any of these messages may already have been consumed, purged or rolled back, and others may have been missed: carving is unproven on real storage. "+
			"Subtract what was processed and what came back in the queue, and only then replay with --include-carved.")
	add(c.suspect > 0, "carved-suspect", c.suspect,
		"These may be partly overwritten. Read their bodies before you send any: 'mqrescue export' gives each one's reason as origin.suspect.")
	add(t.Remains > 0, "carved-remains", t.Remains,
		"Only the damaged start of these was found, and they are not in the archive. Reused space leaves such remains of old messages, but so does damage to waiting ones.")
	add(t.Nested > 0, "carved-nested", t.Nested,
		"These lie wholly inside another message, and count as its content. To get them too, write the bodies out with 'mqrescue export --as bodies' and carve those.")
	add(c.namedManagers() > 1, "carved-names", 0,
		"The named queues belong to more than one queue manager, and the LQS files describe only one. The names are wrong for messages that were on their way to another machine.")
	return findings
}

func carveReport(a *app, archive string, c *carve.Carver, found *carvedMessages, findings []dump.Finding) *reports.Document {
	t := c.Tally()
	read, _ := c.Progress()
	facts := reports.Facts{{Key: "archive"}, {Key: "messages", Label: "Messages", Value: reports.Count(0)}}
	if archive != "" {
		facts = archiveFacts(archive, int64(found.total))
	}
	facts = append(facts, reports.Fact{Key: "files", Label: "Files searched", Value: reports.Count(len(c.Files()))},
		reports.Fact{Key: "bytes", Label: "Bytes searched", Value: reports.Bytes(read)})
	for _, count := range []struct {
		key, label string
		n          int
	}{
		{"suspect", "May be overwritten", found.suspect}, {"folded", "Equal copies folded", t.Folded}, {"excepted", "Left out by --except", t.Excepted},
		{"nested", "Inside another packet", t.Nested}, {"remains", "Damaged packets", t.Remains},
	} {
		fact := reports.Fact{Key: count.key, Value: reports.Count(count.n)}
		if count.n > 0 {
			fact.Label = count.label
		}
		facts = append(facts, fact)
	}
	doc := &reports.Document{Title: "Carving"}
	doc.Add(append(facts, a.damageFacts()...), found.queueTable(), found.suspectTable(), findingsPart(findings))
	return doc
}

func (c *carvedMessages) queueTable() reports.Table {
	table := reports.Table{Key: "queues", Title: "Destinations", Main: true, Columns: []reports.Column{
		{Key: "destination", Title: "Destination"}, {Key: "name"}, {Key: "messages", Title: "Messages"},
	}}
	if c.namedManagers() > 0 {
		table.Columns[1].Title = "Name in LQS"
	}
	for _, queue := range slices.SortedFunc(maps.Keys(c.queues), func(a, b carvedQueue) int {
		return cmp.Or(c.queues[b]-c.queues[a], cmp.Compare(a.destination, b.destination), cmp.Compare(a.name, b.name))
	}) {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(queue.destination), reports.Text(queue.name), reports.Count(c.queues[queue])})
	}
	return table
}

func (c *carvedMessages) suspectTable() reports.Table {
	table := reports.Table{Key: "suspicions", Title: "Messages that may be overwritten", Columns: []reports.Column{
		{Key: "reason", Title: "Why"}, {Key: "messages", Title: "Messages"}, {Key: "file", Title: "First in"}, {Key: "offset", Title: "Offset"},
	}}
	for _, s := range c.suspicions {
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(s.first.Suspect), reports.Count(s.messages), reports.Text(s.first.File), reports.Number(s.first.Offset),
		})
	}
	return table
}
