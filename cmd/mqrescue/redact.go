package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/job/redact"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/reports"
)

type redactOptions struct {
	input  inputOptions
	output outputOptions
	report reportOptions
	keep   []string
}

func newRedactCommand(a *app) *cobra.Command {
	var o redactOptions
	cmd := &cobra.Command{
		Use:   "redact INPUT... -o B.mqa",
		Short: "Write an archive without the messages' content, for a vendor or a bug report",
		Long: "Write an archive that may leave the company, and that can never be replayed.\n\nIt keeps " + redact.Kept +
			".\n\nIt withholds everything else: " + redact.Withheld + ".",
		Example: `  mqrescue redact stuck.mqa -o vendor.mqa
  mqrescue redact stuck.mqa --keep OrderId --keep header:NServiceBus.ExceptionInfo.ExceptionType -o vendor.mqa`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runRedact(cmd, a, o, args) },
	}
	o.input.register(cmd)
	o.output.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringArrayVar(&o.keep, "keep", nil, "also keep the values at and beneath this `path`, as 'mqrescue paths' lists them; repeat it for more")
	return cmd
}

func runRedact(cmd *cobra.Command, a *app, o redactOptions, args []string) error {
	keep := make([]bodypath.Pattern, len(o.keep))
	for i, text := range o.keep {
		var err error
		if keep[i], err = bodypath.Parse(text); err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
	}
	if err := o.output.check(); err != nil {
		return err
	}
	in, err := a.openInputs(cmd.Context(), args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	in.progressLabel = "Redacting"
	// The command line and the inputs' names may themselves tell too much, so the manifest has neither.
	w, err := dump.Create(o.output.path, dump.WriterOptions{
		Force: o.output.force, Protect: in.Paths(), Tool: "mqrescue " + versionText(), Redacted: true,
	})
	if err != nil {
		return err
	}
	defer w.Abort()
	total := redact.Result{Holders: make([]int64, len(keep)), Null: make([]bool, len(keep))}
	for result, err := range skipDamage(a, parallel.Map(in.Blocks(), parallel.Budget/2, (*dump.Block).Size, redact.New(keep).Block)) {
		for i := 0; err == nil && i < len(result.Messages); i++ {
			err = w.Write(result.Messages[i])
		}
		if err != nil {
			return err
		}
		total.Unread += result.Unread
		for i, holders := range result.Holders {
			total.Holders[i] += holders
			total.Null[i] = total.Null[i] || result.Null[i]
		}
	}
	for i, path := range o.keep {
		if total.Holders[i] == 0 && !total.Null[i] && total.Unread == 0 && w.Count() > 0 {
			return fmt.Errorf("--keep: no message holds %s; 'mqrescue paths' lists what they hold", path)
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return a.report(redactReport(a, o, w.Count(), total), o.report)
}

func redactReport(a *app, o redactOptions, messages int64, total redact.Result) *reports.Document {
	paths := reports.Table{Key: "kept_paths", Title: "Also kept", Whole: true,
		Columns: []reports.Column{{Key: "path", Title: "Path"}, {Key: "messages", Title: "Messages"}}}
	var findings reports.Findings
	for i, path := range o.keep {
		paths.Rows = append(paths.Rows, []reports.Cell{reports.Text(path), reports.Count(total.Holders[i])})
		if total.Holders[i] == 0 && !total.Null[i] {
			findings = append(findings, reports.Finding{Code: "path-not-found",
				Text: fmt.Sprintf("No message that could be read holds %s, so nothing was kept for it. 'mqrescue paths' lists what they hold.", path)})
		}
	}
	if total.Unread > 0 {
		a.incomplete()
		findings = append(findings, reports.Finding{Code: "not-looked-into", Messages: int(total.Unread),
			Text: "These bodies, or documents inside them, could not be read to their end. Nothing is kept from such a document, since a kept path may seem to hold more than it does."})
	}
	doc := &reports.Document{Title: "Redaction"}
	doc.Add(append(archiveFacts(o.output.path, messages), a.damageFacts()...), reports.Facts{
		{Key: "kept", Label: "Kept", Value: reports.Text(redact.Kept)},
		{Key: "withheld", Label: "Withheld", Value: reports.Text(redact.Withheld)},
	}, paths, findings, reports.Note("Before you send it, read what it holds with 'mqrescue show --body' and 'mqrescue analyze'. It can never be replayed."))
	return doc
}
