package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

type rewriteOptions struct {
	input  inputOptions
	maps   mapOptions
	output outputOptions
	report reportOptions
	dryRun bool
}

func newRewriteCommand(a *app) *cobra.Command {
	var o rewriteOptions
	cmd := &cobra.Command{
		Use:   "rewrite INPUT... (--map OLD=NEW | --map-file FILE | --set PATH=VALUE | ...) -o B.mqa",
		Short: "Change the addresses in messages and repair their values, offline",
		Long: `Write the messages to a new archive with their addresses mapped. A rule maps a
host, a CIDR block or a whole queue. Each address is mapped once, by its most
specific rule, wherever it routes: destination, Via and To, reply addresses and
bus headers. No other byte of a body changes but the lengths around it.

A body that cannot be changed safely (XML-signed, encrypted, undecodable, or about
to outgrow WCF's default limit) is kept as it is and counted as refused. Its
destination is still mapped. Exit code 3 says that something was refused or
damaged. MSMQ's transport signature is no obstacle: a changed message loses it,
and the report counts those.

--return-to-source addresses the messages of an NServiceBus or Rebus error queue
to the queues in which they failed, and then applies any rules. A message that
names no such queue is listed, and left out of the new archive.

--set, --replace and --rename-type repair what messages say. PATH is as in
--extract, and 'mqrescue paths' lists the paths. Only existing values change, and
a number, date, GUID or truth value keeps its type. In a value, \= is an equals
sign. A message that cannot be repaired as asked is listed, and left out too.`,
		Example: `  mqrescue rewrite stuck.mqa --map 192.0.2.1=198.51.100.1 -o fixed.mqa
  mqrescue rewrite stuck.mqa --map 'app1\private$\orders=app2\private$\orders2' -o fixed.mqa
  mqrescue rewrite archives --map-file moves.xlsx --dry-run
  mqrescue rewrite errors.mqa --return-to-source -o retry.mqa
  mqrescue rewrite stuck.mqa --where "Currency = 'EUO'" --extract Currency=Currency --set Currency=EUR --dry-run
  mqrescue rewrite stuck.mqa --replace CallbackUrl=old.example=new.example -o fixed.mqa
  mqrescue rewrite errors.mqa --rename-type Shop.Order=Sales.Order --return-to-source -o retry.mqa`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runRewrite(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.maps.register(cmd)
	o.maps.registerRepairs(cmd)
	o.output.register(cmd)
	o.report.register(cmd)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "report what would change, and write nothing")
	return cmd
}

func runRewrite(ctx context.Context, a *app, o rewriteOptions, args []string) error {
	if slices.Contains(args, "-") && slices.Contains(o.maps.mapFiles, "-") {
		return errors.New("standard input cannot be both the messages and the map; put one of them in a file")
	}
	rewriter, err := o.maps.rewriter(a)
	if err != nil {
		return err
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	in.progressLabel = "Rewriting"

	summary, err := rewriteArchive(a, o, in, rewriter)
	if err != nil {
		return err
	}
	if summary.Refused > 0 {
		a.incomplete()
	}
	return a.report(rewriteReport(a, o, rewriter, summary), o.report)
}

func rewriteArchive(a *app, o rewriteOptions, in *inputs, rewriter *rewrite.Rewriter) (*rewrite.Summary, error) {
	if err := o.output.check(); err != nil && !o.dryRun {
		return nil, err
	}
	return rewriter.Archive(o.output.path, in, rewrite.ArchiveOptions{
		WriterOptions: a.writerOptions(o.output, in.HasStream()),
		DryRun:        o.dryRun, Damaged: func(err error) { _ = a.noteDamage(err) }, // It fails only for an error that is not damage.
	})
}

func rewriteReport(a *app, o rewriteOptions, rewriter *rewrite.Rewriter, s *rewrite.Summary) *reports.Document {
	facts := reports.Facts{
		{Key: "messages", Label: "Messages", Value: reports.Count(s.Messages)},
		{Key: "rewritten", Label: "Rewritten", Value: reports.Count(s.Rewritten)},
		{Key: "unchanged", Label: "Unchanged", Value: reports.Count(s.Unchanged)},
		{Key: "refused", Label: "Refused", Value: reports.Count(s.Refused)},
		{Key: "still_old", Value: reports.Count(s.StillOld)},
		{Key: "signatures_dropped", Value: reports.Count(s.SignaturesDropped)},
		{Key: "fields", Label: "Fields", Value: reports.List(rewriter.Fields())},
		{Key: "dry_run", Value: reports.Bool(o.dryRun)},
	}
	if !o.dryRun {
		facts = append(facts, reports.Fact{Key: "archive", Label: "Archive", Value: reports.Text(o.output.path)})
	}
	changes := s.Changes()
	if o.report.format == reports.FormatText && terminalWidth(a.stdout) > 0 {
		for i, c := range changes {
			changes[i].New = withoutSamePath(c.Old, c.New)
		}
	}
	doc := &reports.Document{Title: "Rewrite"}
	addresses, edits := changesTable(changes), editsTable(s.Edits())
	if len(rewriter.Repairs()) > 0 {
		addresses.Empty, edits.Empty = "", "No value changes."
	}
	doc.Add(append(facts, a.damageFacts()...), mapFilesTable(o.maps.sheets), addresses, edits, refusalsTable(s.Refusals()),
		leftOutTable("not_repaired", "Not repaired", s.NotRepaired), leftOutTable("not_returned", "Not returned", s.NotReturned),
		talliesTable("left", "Old addresses in other fields", s.Left()),
		talliesTable("unmapped", "Addresses that no rule maps", s.Unmapped()),
		unusedRulesTable(s.UnusedRules()), findingsPart(s.Findings()))
	if o.dryRun {
		doc.Add(reports.Note("This was a dry run: nothing was written."))
	}
	return doc
}

// withoutSamePath shortens a new address whose host alone changed, so that its row fits a terminal.
func withoutSamePath(old, replacement string) string {
	host := address.HostOf(replacement)
	start, path, found := strings.Cut(replacement, host+`\`)
	if !found {
		start, path, found = strings.Cut(replacement, host+"/")
	}
	if !found || host == "" || address.QueueOf(old) != address.QueueOf(replacement) || !strings.HasSuffix(old, path) {
		return replacement
	}
	return replacement[:len(start)+len(host)+1] + "..."
}

func mapFilesTable(sheets []rewrite.Sheet) reports.Table {
	t := reports.Table{Key: "map_files", Title: "Map files", Columns: []reports.Column{
		{Key: "file", Title: "File"}, {Key: "rules", Title: "Rules"}, {Key: "layout", Title: "Read as"}, {Key: "sha256"},
	}}
	for _, s := range sheets {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(s.File.Name), reports.Count(len(s.Rules)), reports.Text(s.Layout), reports.Text(s.File.SHA256)})
	}
	return t
}

func changesTable(changes []rewrite.Tally) reports.Table {
	t := reports.Table{Key: "changes", Title: "Changes", Empty: "No address changes.", Columns: []reports.Column{
		{Key: "field", Title: "Field", Group: true}, {Key: "old", Title: "Old"}, {Key: "new", Title: "New"}, {Key: "messages", Title: "Messages"},
	}}
	for _, c := range changes {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(c.Field), reports.Text(c.Old), reports.Text(c.New), reports.Count(c.Messages)})
	}
	return t
}

func editsTable(edits []rewrite.Tally) reports.Table {
	t := changesTable(edits)
	t.Key, t.Title, t.Empty, t.Columns[0].Key, t.Columns[0].Title = "edits", "Repairs", "", "path", "Path"
	return t
}

func refusalsTable(refusals []rewrite.Refusal) reports.Table {
	t := reports.Table{Key: "refusals", Title: "Refused", Columns: []reports.Column{{Key: "reason", Title: "Reason"}, {Key: "messages", Title: "Messages"}}}
	for _, r := range refusals {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(r.Reason), reports.Count(r.Messages)})
	}
	return t
}

func leftOutTable(key, title string, messages []rewrite.Omission) reports.Table {
	t := reports.Table{Key: key, Title: title, Columns: []reports.Column{
		{Key: "id", Title: "Id"}, {Key: "label", Title: "Label"}, {Key: "reason", Title: "Reason"},
	}}
	for _, m := range messages {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(m.ID), reports.Text(m.Label), reports.Text(m.Reason)})
	}
	return t
}

func talliesTable(key, title string, tallies []rewrite.Tally) reports.Table {
	t := reports.Table{Key: key, Title: title, Columns: []reports.Column{
		{Key: "field", Title: "Field", Group: true}, {Key: "address", Title: "Address"}, {Key: "messages", Title: "Messages"},
	}}
	for _, tally := range tallies {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(tally.Field), reports.Text(tally.Old), reports.Count(tally.Messages)})
	}
	return t
}

func unusedRulesTable(rules []rewrite.Rule) reports.Table {
	t := reports.Table{Key: "unused_rules", Title: "Unused rules", Columns: []reports.Column{
		{Key: "old", Title: "Old"}, {Key: "new", Title: "New"}, {Key: "place", Title: "Place", Optional: true},
	}}
	for _, rule := range rules {
		t.Rows = append(t.Rows, []reports.Cell{reports.Text(rule.Old), reports.Text(rule.New), reports.Text(rule.Place)})
	}
	return t
}
