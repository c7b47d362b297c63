package main

import (
	"fmt"
	"os"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// scenario is a backlog that tests how time and memory grow.
type scenario struct {
	name, title string
	messages    int
	shape       shape
}

func scenarios(n int) []scenario {
	return []scenario{
		{"tenth", "standard", max(n/10, 1), shape{}},
		{"whole", "standard", n, shape{}},
		// A packet's headers count towards MSMQ's limit of 4 MiB.
		{"large", "4 MB each", max(n/10_000, 1), shape{size: 4_000_000}},
		{"distinct", "each to its own address", max(n*2/5, 1), shape{size: 400, distinct: true}},
	}
}

// scale prints the table of CPU time and peak memory for each scenario.
func (b *bench) scale() error {
	table := [][]string{{"Messages", "`dump`", "`analyze`", "`search`", "`rewrite`", "`replay`", "`listen`"}}
	for _, s := range scenarios(b.messages) {
		if !b.wants(s.name) {
			continue
		}
		measurements, err := b.scaleOne(s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		row := []string{phrase.Number(s.messages) + ", " + s.title}
		for _, m := range measurements {
			row = append(row, rounded(m.cpu)+" s, "+b.memory(s.name+" "+table[0][len(row)], m.peak))
		}
		table = append(table, row)
	}
	printTable(table)
	return nil
}

func (b *bench) scaleOne(s scenario) ([]measurement, error) {
	defer os.Remove(b.path("scale.mqa"))
	defer os.Remove(b.path("moved.mqa"))
	progressf("%s: dump of %s messages", s.name, phrase.Number(s.messages))
	m, err := b.dumpStream("scale.mqa", s.messages, b.standard(s.shape))
	if err != nil {
		return nil, err
	}
	all := []measurement{m}
	for _, step := range []struct {
		args  []string
		count func(report) int
	}{
		{[]string{"analyze", "--top", "20"}, counted},
		// Every body holds this, but no address does, so each block is decompressed.
		{[]string{"search", "--count", "XMLSchema-instance"}, func(r report) int { return r.Matches }},
		{[]string{"rewrite", "--top", "20", "--map", newGenerator(b.seed).endpoints[0].host + "=" + newHost, "-o", "moved.mqa", "--force"}, counted},
	} {
		progressf("%s: %s", s.name, step.args[0])
		m, r, err := measureReport(b.ours(append(step.args, "scale.mqa", "--format", "json")...))
		if err != nil {
			return nil, err
		}
		if err := agree("messages in "+step.args[0], step.count(r), s.messages); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	progressf("%s: replay", s.name)
	sender, receiver, err := b.replay("moved.mqa", s.messages, toOneQueue()...)
	return append(all, sender, receiver), err
}
