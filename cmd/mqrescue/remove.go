package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/remove"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

type removeOptions struct {
	remove.Job
	where  whereOptions
	report reportOptions
}

const exclusiveUsage = "lock other receivers out of the source queue meanwhile (deny-receive-share)"

func newRemoveCommand(a *app) *cobra.Command {
	var o removeOptions
	cmd := &cobra.Command{
		Use:   "remove A.mqa [--journal J]... [--execute]",
		Short: "Remove the originals of confirmed messages from their live queue",
		Long: `Remove from their source queue the messages that a real receiver has confirmed,
as a replay's journal shows. Give this machine's own export, or any archive that
was made from it. A rehearsal with 'mqrescue listen' permits nothing.

Each original is found by its lookup id, and removed only if its id and body are
still those that were dumped. No queue is ever purged, and the command can be
run again. Without --execute it only checks, and shows where the copies went.
With it, it writes a receipt for the closing record.

Exit code 3 says that some of this machine's originals stay.`,
		Example: `  mqrescue remove stuck.mqa --journal fixed.mqa.journal
  mqrescue remove stuck.mqa --journal fixed.mqa.journal --execute
  mqrescue remove stuck.mqa --discard --where "label = 'poison'" --execute`,
		Args: needOneArchive,
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := loadService("copy the archive and its journal to the Windows machine that holds the queue, or only the journal if its export is there, and run remove")
			if err != nil {
				return err
			}
			return runRemove(cmd.Context(), a, service, o, args[0])
		},
	}
	o.register(cmd)
	return cmd
}

func (o *removeOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.Journals, "journal", nil, "the replay's journal `file`, or a folder of journals (repeatable; default: those beside the archive)")
	cmd.Flags().StringVar(&o.Receipt, "receipt", "", "write the receipt to this `file` (default: the archive's name with .receipt added)")
	cmd.Flags().BoolVar(&o.Discard, "discard", false, "remove originals although no copy was delivered; the archive is then their only copy")
	cmd.Flags().BoolVar(&o.Execute, "execute", false, "remove them; without this, only check")
	cmd.Flags().BoolVar(&o.Exclusive, "exclusive", false, exclusiveUsage)
	cmd.Flags().BoolVar(&o.Remote, "remote", false, "allow removing from another machine's queue, as dumped with --remote")
	o.where.register(cmd)
	o.report.register(cmd)
}

func runRemove(ctx context.Context, a *app, service mqrt.Service, o removeOptions, archive string) error {
	narrow, err := a.selectIn(ctx, o.where, archive)
	if err != nil {
		return err
	}
	bar := a.newProgress(0, "Removing")
	o.Service, o.Archive, o.Select, o.Progress = service, archive, narrow, bar.set
	result, err := remove.Run(ctx, o.Job)
	bar.finish()
	if err != nil {
		return err
	}
	// The originals of other machines are not this one's share.
	if result.Kept() > result.Elsewhere {
		a.incomplete()
	}
	return a.report(removeReport(o.Job, result), o.report)
}
