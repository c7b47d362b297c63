package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/reports"
)

type removeOptions struct {
	live.RemoveOptions
	journal string
	where   whereOptions
	report  reportOptions
}

const exclusiveUsage = "lock other receivers out of the source queue meanwhile (deny-receive-share)"

func newRemoveCommand(a *app) *cobra.Command {
	var o removeOptions
	cmd := &cobra.Command{
		Use:   "remove A.mqa [--journal J] [--execute]",
		Short: "Remove the originals of confirmed messages from their live queue",
		Long: `Remove from their source queue the messages that a replay's journal shows as
confirmed. Give the archive that was replayed, whether rewritten or not.

Each original is found by its lookup id, and removed only if its id and body are
still those that were dumped. No queue is ever purged, and the command can be
run again. Without --execute it only checks. Exit code 3 says that some stay.`,
		Example: `  mqrescue remove fixed.mqa
  mqrescue remove fixed.mqa --execute`,
		Args: needOneArchive,
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := loadService("copy the archive and its journal to the Windows machine that holds the queue, and run remove there")
			if err != nil {
				return err
			}
			return runRemove(cmd.Context(), a, service, o, args[0])
		},
	}
	cmd.Flags().StringVar(&o.journal, "journal", "", "the replay's journal `file` (default: the archive's name with .journal added)")
	cmd.Flags().BoolVar(&o.Execute, "execute", false, "remove them; without this, only check")
	cmd.Flags().BoolVar(&o.Exclusive, "exclusive", false, exclusiveUsage)
	cmd.Flags().BoolVar(&o.Remote, "remote", false, "allow removing from another machine's queue, as dumped with --remote")
	o.where.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runRemove(ctx context.Context, a *app, service mqrt.Service, o removeOptions, archive string) error {
	filter, err := o.where.compile()
	if err != nil {
		return err
	}
	copies := live.Copies(archive, cmp.Or(o.journal, journal.PathFor(archive)), filter.narrow)
	r, err := live.Remove(ctx, service, withProgress(a, "Removing", copies), o.RemoveOptions)
	total := r.Removed + r.Gone + r.Kept()
	switch {
	case err != nil && o.Execute && r.Removed > 0:
		return fmt.Errorf("%w\n%d originals were removed before that. The same command carries on", err, r.Removed)
	case err != nil:
		return err
	case total > 0 && r.NoOrigin == total:
		return fmt.Errorf("%s was not dumped from a live MSMQ queue, so its messages name no originals to remove", archive)
	case total > 0 && r.NoOrigin+r.Elsewhere == total:
		return fmt.Errorf("no message of %s was dumped from this machine's queues; run remove where it was dumped, or add --remote if it was dumped with that", archive)
	case r.Kept() > 0:
		a.incomplete()
	}
	doc := &reports.Document{Title: "Remove"}
	facts := reports.Facts{{Key: "total", Label: "Messages", Value: reports.Count(total)}, {Key: "dry_run", Value: reports.Bool(!o.Execute)}}
	doc.Add(append(facts, removalFacts(r, o.Execute)...), findingsPart(removalFindings(r)))
	if !o.Execute {
		doc.Add(reports.Note("This was a dry run: nothing was removed. Add --execute to remove."))
	}
	return a.report(doc, o.report)
}

func withProgress[T any](a *app, label string, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		bar, done := a.newProgress(0, label), int64(0)
		defer bar.finish()
		for item, err := range items {
			if !yield(item, err) {
				return
			}
			done++
			bar.set(done)
		}
	}
}

func removalFacts(r live.Removal, executed bool) reports.Facts {
	facts := reports.Facts{{Key: "removed", Label: "Originals removed", Value: reports.Count(r.Removed)}}
	if !executed {
		facts = reports.Facts{{Key: "removed", Value: reports.Count(0)}, {Key: "would_remove", Label: "Would be removed", Value: reports.Count(r.Removed)}}
	}
	return append(facts,
		reports.Fact{Key: "already_gone", Label: "Already gone", Value: reports.Count(r.Gone)},
		reports.Fact{Key: "kept", Label: "Kept", Value: reports.Count(r.Kept())})
}

func removalFindings(r live.Removal) []dump.Finding {
	var findings []dump.Finding
	for _, f := range []dump.Finding{
		{Code: "not-confirmed", Messages: r.Unconfirmed, Text: "These originals were kept, as the journal does not show that their copies arrived."},
		{Code: "original-differs", Messages: r.Different, Text: "These lookup ids now name messages with another id or body, which were kept. The queue may have been made anew: dump it again."},
		{Code: "other-machine", Messages: r.Elsewhere, Text: "These were dumped from the queues of other machines. Run the same command on each of those."},
		{Code: "no-original", Messages: r.NoOrigin, Text: "These messages were not dumped from a live MSMQ queue, so they name no original."},
	} {
		if f.Messages > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}
