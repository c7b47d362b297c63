package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/totals"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// terminalRows is how many addresses of each field a terminal shows unasked.
const terminalRows = 10

type analyzeOptions struct {
	input      inputOptions
	by, sum    []string
	duplicates bool
	report     reportOptions
}

func newAnalyzeCommand(a *app) *cobra.Command {
	var o analyzeOptions
	cmd := &cobra.Command{
		Use:   "analyze INPUT...",
		Short: "Show where messages were going, and what needs attention",
		Long: `Count the messages for each address, and list what would make them fail again.

--by adds a table for each name: any that --where knows, a JMS property, a bus
header, or a name from --extract. The usual ones are host, queue, sender, field,
action, size, state, delivery and failed_method. day, hour, minute, 15m or any
such length count by the time of sending in UTC. Join names with + for one table
by several. Host and queue are the destination's, unless field is among them.
A terminal shows the ten busiest addresses of each field; --top 0 shows all.

--sum adds up a value exactly, in all and in each row. The exit code is 3 if
a value is no number, or could not be read.

Messages that NServiceBus or Rebus gave up on are counted by message type,
exception and the queue in which they failed. WebLogic's units of order are
listed with the message that each waits for. An HTML report adds the backlog
over time, which is what was not acknowledged, and tables by sender and queue.

An archive is answered from its columns. Its bodies are read only for --extract,
--duplicates and body_kind, so only 'verify' is sure to show damage to them.`,
		Example: `  mqrescue analyze stuck.mqa
  mqrescue analyze archives --by host,field+host --top 10
  mqrescue analyze error.mqa --extract customer=Customer/Name --by customer --duplicates
  mqrescue analyze incident.pcap --where 'NOT acknowledged' --extract total=Total --sum total --by sender,15m
  mqrescue analyze incident.pcap --report-file incident.html`,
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
	cmd.Flags().StringSliceVar(&o.by, "by", nil, "also count by these `names`, separated by commas")
	cmd.Flags().StringSliceVar(&o.sum, "sum", nil, "add up the values of these `names`, separated by commas")
	cmd.Flags().BoolVar(&o.duplicates, "duplicates", false, "count the messages whose content equals an earlier one's, whatever their ids")
	return cmd
}

func runAnalyze(ctx context.Context, a *app, o analyzeOptions, args []string) error {
	report := analysis{asked: len(o.by), whole: o.report.format == reports.FormatHTML, duplicates: o.duplicates}
	if report.whole {
		o.by = append(o.by, "sender", "queue", "acknowledged")
	}
	o.input.where.Columns = slices.Clone(o.sum)
	for _, by := range o.by {
		o.input.where.Columns = append(o.input.where.Columns, strings.Split(by, "+")...)
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	counter, err := totals.NewCounter(in.filter.Scope(), totals.Options{By: o.by, Sum: o.sum, Duplicates: o.duplicates, OverTime: report.whole})
	if err != nil {
		return err
	}
	// The quick reading of captures tells no acknowledgments, and overwrites a block that may still be in use.
	in.CountsOnly = !in.filter.NeedsWholeMessages() && !counter.NeedsWholeMessages()
	in.progressLabel = "Reading"
	for err := range counter.AddBlocks(in.Blocks()) {
		if err := a.noteDamage(err); err != nil {
			return err
		}
	}
	report.Result = counter.Result()
	if report.NotNumbers+report.Unknown > 0 {
		a.incomplete()
	}

	doc := &reports.Document{Title: "Queue analysis"}
	doc.Add(slices.Concat(in.scopeFacts(o.input.where, report.whole), report.facts(), a.damageFacts()))
	findings := findingsPart(slices.Concat(in.wholeInputFindings(in.Findings()), report.Findings))
	if report.whole {
		doc.Add(report.backlogParts()...)
		doc.Add(findings, reports.Heading("Where the messages came from and were going"))
		doc.Add(report.charts()...)
		doc.Add(report.tables()...)
	} else {
		// On a terminal, what comes last is what stays in view.
		doc.Add(append(report.tables(), findings)...)
	}
	return a.report(doc, o.report)
}

// scopeFacts tell someone who is handed the report what it covers.
func (in *inputs) scopeFacts(where whereOptions, wanted bool) reports.Facts {
	const most = 5
	if !wanted {
		return nil
	}
	var names []string
	for _, f := range in.Files()[:min(len(in.Files()), most)] {
		names = append(names, f.Name)
	}
	if more := len(in.Files()) - most; more > 0 {
		names = append(names, phrase.Number(more)+" more")
	}
	facts := reports.Facts{{Label: "Input", Value: reports.List(names)}}
	if args := where.arguments(); len(args) > 0 {
		facts = append(facts, reports.Fact{Label: "Asked with", Value: reports.Text(safetext.Command(args))})
	}
	return facts
}

// wholeInputFindings marks findings that come from connections and files, and so cannot follow a selection of messages.
func (in *inputs) wholeInputFindings(findings []dump.Finding) []dump.Finding {
	for i := 0; i < len(findings) && in.filter.Selects(); i++ {
		findings[i].Text = "In the whole input, not only the selection: " + findings[i].Text
	}
	return findings
}
