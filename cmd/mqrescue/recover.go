package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/reports"
)

type recoverOptions struct {
	output outputOptions
	report reportOptions
}

func newRecoverCommand(a *app) *cobra.Command {
	var o recoverOptions
	cmd := &cobra.Command{
		Use:   "recover A.mqa -o B.mqa",
		Short: "Save what a damaged or unfinished archive still holds",
		Long: `Copy every intact block of a cut, damaged or unfinished archive into a new one,
and say what was lost. The damaged file is left as it is. The exit code is 3
when there was any damage.`,
		Example: "  mqrescue recover stuck.mqa.partial -o saved.mqa",
		Args:    needOneArchive,
		RunE:    func(cmd *cobra.Command, args []string) error { return runRecover(cmd.Context(), a, o, args[0]) },
	}
	o.output.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runRecover(ctx context.Context, a *app, o recoverOptions, path string) error {
	in, err := a.openArchiveInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.Close()
	w, err := a.createArchive(o.output, in.Paths(), false)
	if err != nil {
		return err
	}
	defer w.Abort()
	damage, mayHaveLost, err := checkArchive(ctx, a, in, w.WriteBlock)
	if err != nil {
		return err
	}
	if mayHaveLost {
		w.AddFinding(dump.Finding{Code: "recovered", Messages: int(a.lostMessages.Load()), Text: fmt.Sprintf(
			"These messages were recovered from the damaged or unfinished %s, and may not be all that it held. Compare their number with the source's.", path)})
	}
	if err := in.Finish(w); err != nil {
		return err
	}
	doc := &reports.Document{Title: "Recovery"}
	doc.Add(append(archiveFacts(o.output.path, w.Count()), a.damageFacts()...), damage)
	doc.Add(manifestParts(in.Files()[0].Archive().Manifest())...)
	return a.report(doc, o.report)
}
