package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/ticket"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/reports"
)

type ticketOptions struct {
	input    inputOptions
	maps     mapOptions
	report   reportOptions
	ticket   ticket.Options
	journals []string
}

func newTicketCommand(a *app) *cobra.Command {
	var o ticketOptions
	cmd := &cobra.Command{
		Use:   "ticket INPUT... [--map-file FILE] [--journal JOURNAL]...",
		Short: "Write the change ticket before a replay, or the closing record after it",
		Long: `Write the ticket for a change board: old and new addresses by source and field,
exceptions, the SHA-256 of each input and map, the commands, and the test and
backout plans. It holds no label or body unless asked to.

With --journal it is the closing record: a ledger that gives each exported
message the state that replay's journals show for it. The inputs may be the
original exports or the rewritten archives. Exit code 3 then says that some
message is neither confirmed nor accepted.`,
		Example: `  mqrescue ticket exports --map-file moves.xlsx --id CHG0031337 --format jira
  mqrescue ticket exports --map-file moves.xlsx --id CHG0031337 --journal CHG0031337.mqa.journal`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runTicket(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.maps.register(cmd)
	o.report.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.ticket.ID, "id", "", "the ticket's `number`")
	flags.StringArrayVar(&o.journals, "journal", nil, "write the closing record from this journal, or `folder` of journals (repeatable)")
	flags.StringVar(&o.ticket.Command.Archive, "archive", "", "the `file` that the ticket's commands write and replay (default NUMBER.mqa)")
	flags.BoolVar(&o.ticket.Labels, "labels", false, "list up to 1000 messages with their labels, exceptions first")
	flags.BoolVar(&o.ticket.Bodies, "bodies", false, "list up to 1000 messages with the start of their bodies, exceptions first")
	return cmd
}

func runTicket(ctx context.Context, a *app, o ticketOptions, args []string) error {
	if err := o.complete(a, args); err != nil {
		return err
	}
	var journals []ticket.Journal
	if o.ticket.Closing {
		var err error
		if journals, err = ticket.ReadJournals(o.journals); err != nil {
			return err
		}
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	t, err := readTicket(a, in, o.ticket)
	if err != nil {
		return err
	}
	if o.ticket.Closing {
		if err := t.Close(ctx, journals); err != nil {
			return err
		}
		if !t.Settled() {
			a.incomplete()
		}
	}
	return a.report(t.Document(ticket.Layout{
		Top:      o.report.top > 0,
		Limited:  o.report.format == reports.FormatJira,
		Damaged:  a.damagedPlaces.Load() > 0,
		Facts:    a.damageFacts(),
		Findings: in.Findings(),
	}), o.report)
}

// complete reads the maps, and notes the flags that the ticket's commands must repeat.
func (o *ticketOptions) complete(a *app, args []string) (err error) {
	if slices.Contains(args, "-") && slices.Contains(o.maps.mapFiles, "-") {
		return errors.New("standard input cannot be both the messages and the map; put one of them in a file")
	}
	t := &o.ticket
	t.Now, t.Closing = time.Now(), len(o.journals) > 0
	t.Command.Inputs, t.Command.MapFlags = args, o.maps.args()
	if o.input.raw {
		t.Command.InputFlags = []string{"--raw"}
	}
	for _, selector := range o.input.where.selectors {
		t.Command.InputFlags = append(t.Command.InputFlags, "--where", selector)
	}
	for _, flag := range [][]string{{"--since", o.input.where.since}, {"--until", o.input.where.until}} {
		// An age such as 2h would pick other messages by the time that the commands are run.
		if instant, err := parseTimeFlag(flag[0], flag[1], t.Now); err == nil && flag[1] != "" {
			t.Command.InputFlags = append(t.Command.InputFlags, flag[0], instant.UTC().Format(time.RFC3339Nano))
		}
	}
	if len(t.Command.MapFlags) == 0 {
		return nil
	}
	t.Rewriter, err = o.maps.rewriter(a)
	for _, m := range o.maps.digests {
		t.Maps = append(t.Maps, ticket.Map{Input: dump.Input{Name: m.Name, Size: m.Size, SHA256: m.SHA256}, Rules: m.Rules})
	}
	return err
}

func readTicket(a *app, in *inputs, o ticket.Options) (*ticket.Ticket, error) {
	files := make([]ticket.Input, len(in.Files()))
	for i, f := range in.Files() {
		files[i].Name, files[i].Body = f.Name, f.Kind == input.Body
		if f.Kind == input.Archive {
			files[i].Manifest = new(f.Archive().Manifest())
		}
	}
	// Hashes tell beforehand which inputs repeat others. A pipe's is known only afterwards.
	if len(files) > 1 && !in.HasStream() {
		digests, err := in.Digests()
		if err != nil {
			return nil, err
		}
		for i := range files {
			files[i].Input = digests[i]
		}
	}
	t, err := ticket.New(files, o)
	if err != nil {
		return nil, err
	}
	in.progressLabel = "Reading"
	if err := t.Read(in.Blocks(), a.noteDamage); err != nil {
		return nil, err
	}
	digests, err := in.Digests()
	if err != nil {
		return nil, err
	}
	t.Identify(digests)
	return t, nil
}
