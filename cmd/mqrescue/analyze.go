package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

// terminalRows is how many addresses of each field a terminal shows unasked.
const terminalRows = 10

type analyzeOptions struct {
	input      inputOptions
	by         []string
	duplicates bool
	report     reportOptions
}

func newAnalyzeCommand(a *app) *cobra.Command {
	var o analyzeOptions
	cmd := &cobra.Command{
		Use:   "analyze INPUT...",
		Short: "Show where messages were going, and what needs attention",
		Long: `Count the messages for each address, and list what would make them fail again.

--by adds a table for each key: host, queue, field, action, hour, size, class,
source, input, state, unit-of-order, any name that --where knows, a JMS property,
or a name from --extract. Join keys with + for one table by several. Host and
queue are the destination's, unless field is among the keys.
A terminal shows the ten busiest addresses of each field; --top 0 shows all.

Messages that NServiceBus or Rebus gave up on are counted by message type,
exception and the queue in which they failed.

An archive is answered from its columns. Its bodies are read only for --extract,
--duplicates and body_kind, so only 'verify' is sure to show damage to them.`,
		Example: `  mqrescue analyze stuck.mqa
  mqrescue analyze archives --by host,field+host --top 10
  mqrescue analyze error.mqa --extract customer=Customer/Name --by customer --duplicates
  mqrescue analyze incident.pcap --format html`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("top") && o.report.format == reports.FormatText && isTerminal(a.stdout) && len(o.by) == 0 {
				o.report.top = terminalRows
			}
			return runAnalyze(cmd.Context(), a, o, args)
		},
	}
	o.input.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringSliceVar(&o.by, "by", nil, "also count by these `keys`, separated by commas")
	cmd.Flags().BoolVar(&o.duplicates, "duplicates", false, "count the messages whose content equals an earlier one's, whatever their ids")
	return cmd
}

func runAnalyze(ctx context.Context, a *app, o analyzeOptions, args []string) error {
	withCharts := o.report.format == reports.FormatHTML
	options := analyze.Options{By: o.by, Extract: o.input.where.extractions, Duplicates: o.duplicates, Backlog: withCharts}
	doubtful, err := assumeProperties(&options)
	if err != nil {
		return err
	}
	analyzer, err := analyze.NewAnalyzer(options)
	if err != nil {
		return err
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	// The quick reading of captures tells no acknowledgments, and overwrites a block that may still be in use.
	in.CountsOnly = !in.filter.readsAcknowledgments() && !in.filter.looksInside() && !o.duplicates &&
		len(options.Extract) == 0 && !slices.ContainsFunc(eachKey(o.by), filter.NeedsWholeMessages)
	in.progressLabel = "Reading"
	for err := range analyzer.AddBlocks(in.Blocks()) {
		if err := a.noteDamage(err); err != nil {
			return err
		}
	}
	result := analyzer.Result()
	if err := doubtful.check(result); err != nil {
		return err
	}
	in.filter.hintBeyond(a, result.Hints)

	doc := &reports.Document{Title: "Queue analysis"}
	doc.Add(append(reports.Facts{
		{Key: "messages", Label: "Messages", Value: reports.Count(result.Messages)},
		{Key: "bytes", Label: "Bodies", Value: reports.Bytes(result.Bytes)},
		{Key: "oldest", Label: "Oldest", Value: reports.Time(result.Oldest)},
		{Key: "newest", Label: "Newest", Value: reports.Time(result.Newest)},
	}, a.damageFacts()...))
	findings := findingsPart(slices.Concat(in.Findings(), result.Findings))
	if withCharts {
		doc.Add(findings)
		doc.Add(analysisCharts(result)...)
	}
	doc.Add(analysisTables(result, o)...)
	doc.Add(failuresTable(result, o.report.format))
	if o.duplicates {
		doc.Add(duplicatesParts(result)...)
	}
	if !withCharts {
		// On a terminal, what comes last is what stays in view.
		doc.Add(findings)
	}
	return a.report(doc, o.report)
}

func analysisTables(result analyze.Result, o analyzeOptions) []reports.Part {
	addresses := groupingTable(result.Addresses, result.Messages)
	addresses.Key, addresses.Title, addresses.Empty = "addresses", "Addresses", "No message names an address."
	// Those who ask for a grouping want to see that, not the table that they know.
	addresses.JSONOnly = len(result.Groupings) > 0 && o.report.format != reports.FormatHTML
	addresses.Main = len(result.Groupings) == 0 && !o.duplicates
	parts := []reports.Part{addresses}
	var keys []string
	for _, grouping := range result.Groupings {
		table := groupingTable(grouping, result.Messages)
		table.Main = len(result.Groupings) == 1 && !o.duplicates
		// A message with several values is in several rows, whose sum means nothing.
		table.Total = !slices.Contains(grouping.Keys, "field") && groupedMessages(grouping) == result.Messages
		if !slices.Contains(keys, table.Key) {
			keys, parts = append(keys, table.Key), append(parts, table)
		}
	}
	return parts
}

func groupingTable(g analyze.Grouping, messages int64) reports.Table {
	table := reports.Table{
		Key:   "by_" + strings.ReplaceAll(strings.Join(g.Keys, "_"), "-", "_"),
		Title: "By " + strings.ReplaceAll(strings.Join(g.Keys, " and "), "-", " "),
	}
	for _, key := range g.Keys {
		table.Columns = append(table.Columns, reports.Column{
			Key: strings.ReplaceAll(key, "-", "_"), Title: columnTitle(key),
			Group: key == "field" && len(g.Keys) > 1,
		})
	}
	table.Columns = append(table.Columns,
		reports.Column{Key: "messages", Title: "Messages"}, reports.Column{Key: "share", Title: "Share"},
		reports.Column{Key: "bytes", Title: "Bytes"},
		reports.Column{Key: "oldest", Title: "Oldest", Optional: true}, reports.Column{Key: "newest", Title: "Newest", Optional: true})
	for _, group := range g.Groups {
		row := make([]reports.Cell, 0, len(table.Columns))
		for _, value := range group.Values {
			row = append(row, reports.Value(value))
		}
		table.Rows = append(table.Rows, append(row, reports.Count(group.Messages), reports.Share(group.Messages, messages),
			reports.Bytes(group.Bytes), reports.Oldest(group.Oldest), reports.Newest(group.Newest)))
	}
	return table
}

// analysisCharts draws the first field that any message has, which is the destination if there is one.
func analysisCharts(result analyze.Result) []reports.Part {
	distribution, field := reports.Chart{}, ""
	for _, group := range result.Addresses.Groups {
		if field = cmp.Or(field, group.Values[0]); field == group.Values[0] {
			distribution.Bars = append(distribution.Bars, reports.Bar{Label: group.Values[1], Messages: group.Messages})
		}
	}
	distribution.Title = "Address distribution: " + field
	backlog := reports.Chart{Title: "Backlog over time"}
	for _, period := range result.Backlog {
		backlog.Points = append(backlog.Points, reports.Point{Time: period.Start, Messages: period.Messages})
	}
	return []reports.Part{distribution, backlog}
}
