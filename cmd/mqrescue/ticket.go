package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/ticket"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/reports"
)

type ticketOptions struct {
	input  inputOptions
	maps   mapOptions
	report reportOptions
	ticket ticket.Options
	replay replayOptions

	journals, receipts []string
}

func newTicketCommand(a *app) *cobra.Command {
	var o ticketOptions
	cmd := &cobra.Command{
		Use:   "ticket INPUT... [--map-file FILE] [--journal JOURNAL]...",
		Short: "Write the change ticket before a replay, or the closing record after it",
		Long: `Write the ticket for a change board: the verdict, what needs a decision, the
hosts, the commands, and the test and backout plans. Its approval code stands for
exactly these messages going to these queues, and replay refuses anything else.
It holds no label or body unless asked to.

With --journal it is the closing record: a ledger that gives each exported
message the state that replay's journals show for it, and counts the originals
that receipts show as removed. The inputs may be the original exports or the
rewritten archives. Exit code 3 then says that some message is neither confirmed
nor accepted in the queue that it was meant for.`,
		Example: `  mqrescue ticket exports --map-file moves.xlsx --id CHG0031337 --format jira
  mqrescue ticket exports --map-file moves.xlsx --id CHG0031337 --journal CHG0031337.mqa.journal`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.ticket.Command.ReplayFlags = givenFlags(cmd, decidingFlags())
			return runTicket(cmd.Context(), a, o, args)
		},
	}
	o.input.register(cmd)
	o.maps.register(cmd)
	o.report.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.ticket.ID, "id", "", "the ticket's `number`")
	flags.StringArrayVar(&o.journals, "journal", nil, "write the closing record from this journal, or `folder` of journals (repeatable)")
	flags.StringArrayVar(&o.receipts, "receipt", nil, "count this receipt of remove, or `folder` of them, beside those that lie with the inputs and journals (repeatable)")
	flags.StringVar(&o.replay.To, "to", "", "every message goes to the queue with this format `name`")
	flags.StringVar(&o.replay.Approved, "approved", "", "have the closing record check that the replay ran under this `code`")
	ofReplay := &cobra.Command{}
	o.replay.registerDelivery(ofReplay)
	for _, name := range decidingFlags() {
		flags.AddFlag(ofReplay.Flags().Lookup(name))
	}
	flags.StringVar(&o.ticket.Command.Archive, "archive", "", "the `file` that the ticket's commands write and replay (default NUMBER.mqa)")
	flags.BoolVar(&o.ticket.Labels, "labels", false, "list up to 1000 messages with their labels, exceptions first")
	flags.BoolVar(&o.ticket.Bodies, "bodies", false, "list up to 1000 messages with the start of their bodies, exceptions first")
	return cmd
}

// decidingFlags are replay's flags that settle what a ticket leaves to decide. The ticket takes them, and its commands repeat them.
func decidingFlags() []string {
	return []string{"renew", "include-acknowledged", "include-carved", "allow-mismatch", "allow-harmful", "keep-sender", "transport", "sign"}
}

// givenFlags returns those of some flags that were given, as they would be typed again.
func givenFlags(cmd *cobra.Command, names []string) (args []string) {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			args = append(args, strings.TrimSuffix("--"+name+"="+flag.Value.String(), "=true"))
		}
	}
	return args
}

func runTicket(ctx context.Context, a *app, o ticketOptions, args []string) error {
	if err := o.complete(a, args); err != nil {
		return err
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	if len(o.journals) > 0 {
		if o.ticket.Journals, err = ticket.OpenJournals(o.journals); err != nil {
			return err
		}
		if o.ticket.Receipts, err = ticket.ReadReceipts(o.receipts, append(in.Paths(), o.ticket.Journals.Paths()...)); err != nil {
			return err
		}
	}
	t, err := readTicket(ctx, a, in, o.ticket)
	if err != nil {
		return err
	}
	if len(o.journals) > 0 && !t.Settled() {
		a.incomplete()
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
	if err := o.readReplayFlags(); err != nil {
		return err
	}
	t := &o.ticket
	t.Now, t.Replay = time.Now(), o.replay.Options
	t.Command.Inputs, t.Command.MapFlags = args, o.maps.args()
	t.Command.SheetFlags = (&mapOptions{columns: o.maps.columns, worksheet: o.maps.worksheet}).args()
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
	t.Sheets = o.maps.sheets
	return err
}

func (o *ticketOptions) readReplayFlags() (err error) {
	r := &o.replay
	if len(o.journals) == 0 && (r.Approved != "" || len(o.receipts) > 0) {
		return errors.New("--approved and --receipt are for the closing record; name the replay's journal with --journal")
	}
	if r.Approved != "" {
		code, ok := proof.ReadCode(r.Approved)
		if !ok {
			return fmt.Errorf("--approved %q is not an approval code; copy it from the ticket, as in 7K3M-Q9XD-2TPA", r.Approved)
		}
		r.Approved = code
	}
	if r.To != "" {
		if r.To, err = live.SendName(r.To); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	switch {
	case r.transport == "local" || r.transport == "" && r.Sign:
		r.Local = &localsend.Transport{} // A forecast never calls it, so the ticket can be written on any system.
	case r.Sign:
		return errors.New("only the local MSMQ service can sign; give --transport local, or leave --sign out")
	case r.transport != "" && r.transport != "wire":
		return fmt.Errorf("--transport %q is not known; use wire or local", r.transport)
	}
	return r.readWords()
}

func readTicket(ctx context.Context, a *app, in *inputs, o ticket.Options) (*ticket.Ticket, error) {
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
	return t, t.Finish(ctx, digests)
}
