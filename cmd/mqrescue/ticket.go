package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/job/ticket"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

type ticketOptions struct {
	input   inputOptions
	maps    mapOptions
	output  outputOptions
	report  reportOptions
	ticket  ticket.Options
	replay  replayOptions
	details bool
	// plans is set if some flag says what to do with the messages.
	plans bool
}

func newTicketCommand(a *app) *cobra.Command {
	var o ticketOptions
	cmd := &cobra.Command{
		Use:   "ticket (INPUT... [--map-file FILE] -o CHANGE.mqa | CHANGE.mqa)",
		Short: "Plan a change and write its ticket, or say where it stands",
		Long: `Write the ticket for a change board: the verdict, what needs a decision, the
hosts, the commands, and the test and backout plans. Its approval code stands for
exactly these messages, hosts and decisions, and replay refuses anything else.
It holds no label or body unless asked to.

With -o it also saves the change: the rewritten messages with their plan. From
then on, replay needs only that file and the code.

Given a saved change, it says where each wave, host and sender stands, and what
to type next. Exit code 3 says that the change has begun and is not closed. It
closes when all that the plan sends is confirmed, and those originals are removed.
For a replay that was not saved as a change, give its inputs and --journal.`,
		Example: `  mqrescue ticket exports --map-file moves.xlsx --id CHG1 -o CHG1.mqa --report-file ticket.html
  mqrescue ticket CHG1.mqa
  mqrescue ticket CHG1.mqa --wave 2 --map 198.51.100.2=198.51.100.9 -o CHG1-backout.mqa`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.plans = o.maps.given() || slices.ContainsFunc(append(decidingFlags(), "output", "to", "include-pending"), cmd.Flags().Changed)
			return runTicket(cmd.Context(), a, o, args)
		},
	}
	o.input.register(cmd)
	o.maps.register(cmd)
	o.maps.registerRepairs(cmd)
	o.output.register(cmd)
	o.report.register(cmd)
	flags, t := cmd.Flags(), &o.ticket
	flags.Lookup("output").Usage = "save the change in this `file`"
	flags.StringVar(&t.ID, "id", "", "the ticket's `number`")
	flags.StringVar(&t.Wave, "wave", "", "only the messages of the wave with this `name`")
	flags.StringVar(&t.WaveColumn, "wave-column", "", "the `header` of the sheet's column that names the waves (default Wave)")
	flags.StringSliceVar(&t.SheetColumns, "sheet-columns", nil, "repeat the sheet's columns with these `headers` beside the hosts")
	flags.StringArrayVar(&t.Journals, "journal", nil, "write the record from this journal, or `folder` of journals, and the ledger (repeatable)")
	flags.StringArrayVar(&t.Receipts, "receipt", nil, "count this receipt of remove, or `folder` of them, beside those that lie with the exports and journals (repeatable)")
	flags.StringVar(&o.replay.To, "to", "", "every message goes to the queue with this format `name`")
	flags.StringVar(&o.replay.Approved, "approved", "", "with --journal, check that the replay ran under this `code`")
	ofReplay := &cobra.Command{}
	o.replay.registerDelivery(ofReplay)
	for _, name := range decidingFlags() {
		flags.AddFlag(ofReplay.Flags().Lookup(name))
	}
	flags.BoolVar(&t.IncludePending, "include-pending", false, "also import JMS messages that are expired, held by a consumer or not committed")
	flags.StringVar(&t.Command.Archive, "archive", "", "without -o, the `file` that the ticket's commands write and replay (default NUMBER.mqa)")
	flags.BoolVar(&o.details, "details", false, "list each address, and the exceptions of each source")
	flags.BoolVar(&t.Labels, "labels", false, "list up to 1000 messages with their labels, exceptions first")
	flags.BoolVar(&t.Bodies, "bodies", false, "list up to 1000 messages with the start of their bodies, exceptions first")
	return cmd
}

// decidingFlags are replay's flags that an approval code covers.
func decidingFlags() []string {
	names := []string{"keep-sender", "transport", "sign", "transactional", "confirm", "resend"}
	for _, flag := range hold.Flags() {
		names = append(names, flag.Name)
	}
	return names
}

func runTicket(ctx context.Context, a *app, o ticketOptions, args []string) error {
	if err := o.complete(a, args); err != nil {
		return err
	}
	opened, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer opened.Close()
	opened.progressLabel, o.ticket.Writer.OnlyCopy = "Reading", opened.HasStream()
	in, write := ticketInputs{opened, o.input.where}, ticket.Draft
	switch t := &o.ticket; {
	case ticket.IsSaved(in) && !o.plans:
		if len(t.Command.InputFlags) > 0 || t.WaveColumn != "" || len(t.SheetColumns) > 0 {
			return errors.New("a saved change keeps its plan, and only --wave narrows its record; to plan a part of it anew, add -o with another file's name")
		}
		write = ticket.Open
	case len(t.Journals) == 0 && (t.Replay.Approved != "" || len(t.Receipts) > 0):
		return errors.New("--approved and --receipt are for the closing record; give a saved change alone, or name the replay's journal with --journal")
	}
	t, err := write(ctx, in, o.ticket)
	if err != nil {
		return withFlags(err)
	}
	if t.Stage() == ticket.Opened {
		a.incomplete()
	}
	return a.report(t.Document(ticket.Layout{
		Top:     o.report.top > 0,
		Limited: o.report.format == reports.FormatJira,
		Details: o.details || o.report.format == reports.FormatXLSX || o.report.format == reports.FormatCSV,
		Facts:   a.damageFacts(),
	}), o.report)
}

// complete reads the maps, and notes the flags that the ticket's commands must repeat.
func (o *ticketOptions) complete(a *app, args []string) (err error) {
	t := &o.ticket
	switch {
	case slices.Contains(args, "-") && slices.Contains(o.maps.mapFiles, "-"):
		return errors.New("standard input cannot be both the messages and the map; put one of them in a file")
	case o.output.path == "":
	case len(t.Journals) > 0 || t.Command.Archive != "":
		return errors.New("-o saves a change that is still to be made, so --journal and --archive do not go with it; leave one side out")
	default:
		err = o.output.check()
	}
	if err == nil {
		err = o.readReplayFlags()
	}
	if err != nil {
		return err
	}
	t.Now, t.Replay, t.Output = time.Now(), o.replay.Options, o.output.path
	t.Writer = a.writerOptions(o.output, false)
	t.Command.Inputs, t.Command.MapFlags = args, o.maps.args()
	if o.input.raw {
		t.Command.InputFlags = []string{"--raw"}
	}
	// An age such as 2h would pick other messages by the time that the commands are run.
	where := &o.input.where
	for _, age := range []*string{&where.Since, &where.Until} {
		if instant, err := filter.ParseTime(*age, t.Now); err == nil && *age != "" {
			*age = instant.UTC().Format(time.RFC3339Nano)
		}
	}
	t.Command.InputFlags = append(t.Command.InputFlags, where.arguments()...)
	if len(t.Command.MapFlags) == 0 {
		return nil
	}
	t.Rewriter, err = o.maps.rewriter(a)
	t.Sheets, t.ReturnToSource = o.maps.sheets, o.maps.returnToSource
	return err
}

func (o *ticketOptions) readReplayFlags() (err error) {
	r := &o.replay
	if r.Approved != "" {
		if r.Approved, err = change.ReadCode(r.Approved); err != nil {
			return withFlags(err)
		}
	}
	if r.To != "" {
		if r.To, err = live.SendName(r.To); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	switch {
	case r.transport == "local" || r.transport == "" && (r.Sign || localServiceRuns()):
		// A forecast never sends through it, so the ticket can be written on any system.
		r.Local = &localsend.Transport{LocalAccount: localsend.RunsUnderLocalAccount()}
	case r.Sign:
		return errors.New("only the local MSMQ service can sign; give --transport local, or leave --sign out")
	case r.transport != "" && r.transport != "wire":
		return fmt.Errorf("--transport %q is not known; use wire or local", r.transport)
	}
	return r.readWords()
}

// ticketInputs are inputs as a ticket reads them.
type ticketInputs struct {
	*inputs
	where whereOptions
}

func (in ticketInputs) Damaged(err error) error { return in.app.noteDamage(err) }
func (in ticketInputs) IsDamaged() bool         { return in.app.damagedPlaces.Load() > 0 }

func (in ticketInputs) Again() iter.Seq2[*dump.Block, error] {
	f, _ := filter.New(in.where.Options) // The first reading has checked them.
	return f.Select(in.Set.Blocks())
}
