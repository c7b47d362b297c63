package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/ticket"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/reports"
)

// replayOptions are replay.Options with the flags that are words still to be read.
type replayOptions struct {
	replay.Options
	confirm, transactional, transport string
	resend                            []string
	keepSender                        bool
	// typed says which flags were given. It is nil unless the options come from a command line.
	typed func(flag string) bool

	where  whereOptions
	report reportOptions
	list   bool
}

func newReplayCommand(a *app) *cobra.Command {
	var o replayOptions
	var sheets allowMapOptions
	cmd := &cobra.Command{
		Use:   "replay A.mqa (--approved CODE | --to FORMATNAME | --allow HOST|CIDR...) [--execute]",
		Short: "Send an archive's messages to MSMQ queues, and account for each",
		Long: `Send the messages of an archive over MSMQ's own protocol. Without --execute it
only reports what it would send, skip and change.

The first message to each destination goes alone, and the rest follow once the
receiver confirms that it reached the queue. A journal beside the archive records
every step, so the same command resumes after Ctrl-C, a crash or a power loss.

With --approved it does what the ticket's plan says, and refuses any flag that
would widen or alter that. --wave, --pilot, --where, --limit and --allow narrow it.

A message that would harm its service, vanish unread or arrive twice is held back,
and its finding names the flag that releases it. Copies keep their remaining life
and, on the wire, their sender SID. The dry run counts what they lose.

Exit code 3 says that something was rejected, in doubt, skipped or not sent.`,
		Example: `  mqrescue replay CHG1.mqa --approved 7K3M-Q9XD-2TPA --wave 1 --pilot --execute
  mqrescue replay fixed.mqa --to 'DIRECT=TCP:198.51.100.1\private$\orders'
  mqrescue replay fixed.mqa --to 'DIRECT=TCP:198.51.100.1\private$\orders' --execute
  mqrescue replay fixed.mqa --allow 198.51.100.0/24 --rate 50 --execute
  mqrescue replay fixed.mqa --allow 198.51.100.0/24 --list --format csv`,
		Args: needOneArchive,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Zero stands for the default in replay.Options, which is not what typing it means.
			o.SettleOnly = cmd.Flags().Changed("limit") && o.Limit == 0
			if cmd.Flags().Changed("port") && o.Port == 0 {
				return usageError(cmd, "--port 0 cannot be dialled; give the port that the receiver listens on")
			}
			if cmd.Flags().Changed("approved") && strings.TrimSpace(o.Approved) == "" {
				return usageError(cmd, "--approved is empty; give the code that the ticket prints")
			}
			if cmd.Flags().Changed("wave") && strings.TrimSpace(o.Wave) == "" {
				return usageError(cmd, "--wave is empty; name a wave of the ticket, or leave it out to send them all")
			}
			o.Fixed = slices.DeleteFunc(decidingFlags(), func(name string) bool { return !cmd.Flags().Changed(name) })
			if o.Timeout == 0 {
				return usageError(cmd, "--timeout must be more than 0, as in --timeout 30s")
			}
			var err error
			if o.Allow, err = sheets.addTo(a, o.Allow); err != nil {
				return err
			}
			return runReplay(cmd.Context(), a, o, args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.To, "to", "", "send every message to the queue with this format `name`")
	flags.StringSliceVar(&o.Allow, "allow", nil, "send each message to its own destination, if that is on this `host` or in this CIDR range; may be repeated")
	flags.BoolVar(&o.Execute, "execute", false, "send; without it nothing is dialled or written")
	flags.BoolVar(&o.list, "list", false, "list every message with its old id, new id and outcome")
	flags.StringVar(&o.Approved, "approved", "", "do what the ticket with this `code` says, and nothing else")
	flags.StringVar(&o.Wave, "wave", "", "send only the wave of a saved change with this `name`")
	flags.BoolVar(&o.Pilot, "pilot", false, "send one message to each queue that has had none, then stop")
	sheets.register(cmd)
	o.registerDelivery(cmd)
	o.where.register(cmd)
	o.report.register(cmd)
	return cmd
}

// registerDelivery adds the flags that say how to send.
func (o *replayOptions) registerDelivery(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.typed = flags.Changed
	flags.StringVar(&o.Journal, "journal", "", "keep the journal in this `file` (default: the archive's name with .journal added)")
	flags.IntVar(&o.Limit, "limit", 0, "send at most `N` new messages in this run; 0 only collects late acknowledgments")
	flags.Float64Var(&o.Rate, "rate", 0, "send at most `N` messages a second")
	flags.DurationVar(&o.Timeout, "timeout", replay.DefaultTimeout, "give a destination up after this long without progress; unless it is given, a call-back with acknowledgments is awaited for 75s")
	flags.IntVar(&o.Retries, "retries", replay.DefaultRetries, "reconnect at most `N` times in a row without progress")
	flags.IntVar(&o.Port, "port", 0, "dial this `port` in place of 1801")
	flags.StringVar(&o.AckListen, "ack-listen", "", "take acknowledgments on this `ADDR:PORT` (default: the source address, port 1801)")
	flags.StringVar(&o.AckAddress, "ack-address", "", "tell receivers to send acknowledgments to this `IP`, such as the outer address behind NAT")
	flags.StringSliceVar(&o.AckFrom, "ack-from", nil, "take acknowledgments from this `host` or CIDR range too; may be repeated")
	flags.IntVar(&o.Window, "window", 0, "keep at most `N` messages in flight (default: as many as the receiver allows)")
	flags.DurationVar(&o.DuplicateHistory, "duplicate-history", 0, "repeat a plain message that an earlier run left in doubt, within this time of sending it, such as 25m; a busy receiver may double it")
	flags.StringVar(&o.confirm, "confirm", "queue", "wait for this `proof`: queue, or session where acknowledgments cannot come back")
	flags.StringVar(&o.transactional, "transactional", "keep", "send messages as transactional: `yes|no|keep`")
	flags.StringVar(&o.transport, "transport", "", "send by `wire|local` (default: local where an MSMQ service runs)")
	flags.StringSliceVar(&o.resend, "resend", nil, "send what is skipped because it went before, or these `kinds`: in-doubt, accepted, confirmed or all; this can double messages")
	flags.BoolVar(&o.Merge, "merge", false, "let --to take messages that were meant for differently named queues")
	registerDecisions(cmd, &o.Release)
	flags.BoolVar(&o.keepSender, "keep-sender", true, "give each copy its original's sender SID; --keep-sender=false leaves it out")
	flags.BoolVar(&o.Sign, "sign", false, "have the local MSMQ service sign each copy, for queues that demand authentication")
}

// withResendKind gives a bare --resend its value. pflag could do that only if "--resend all" needed an equals sign.
func withResendKind(args []string) []string {
	args = append([]string{}, args...)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if arg == "--resend" && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			args[i] = "--resend=repeated"
		}
	}
	return args
}

// readWords sets the options that flags give as words.
func (o *replayOptions) readWords() error {
	switch o.confirm {
	case "", "queue":
	case "session":
		o.ConfirmBySession = true
	default:
		return fmt.Errorf("--confirm %q is not known; use queue or session", o.confirm)
	}
	switch o.transactional {
	case "", "keep":
	case "yes", "no":
		o.Transactional = new(o.transactional == "yes")
	default:
		return fmt.Errorf("--transactional %q is not known; use yes, no or keep", o.transactional)
	}
	for _, kind := range o.resend {
		switch kind {
		case "in-doubt":
			o.Resend.InDoubt = true
		case "accepted":
			o.Resend.Accepted = true
		case "confirmed":
			o.Resend.Confirmed = true
		case "repeated":
			o.Resend.Repeated = true
		case "all":
			o.Resend = replay.Resend{InDoubt: true, Accepted: true, Confirmed: true, Repeated: true}
		default:
			return fmt.Errorf("--resend %q is not known; use in-doubt, accepted, confirmed, repeated or all", kind)
		}
	}
	if o.typed != nil {
		o.readZeros()
	}
	return nil
}

// readZeros bridges flags, where a typed zero means none, and replay.Options, where zero is the default.
func (o *replayOptions) readZeros() {
	o.DropSender = !o.keepSender
	if o.Retries == 0 {
		o.Retries = -1
	}
	if o.DuplicateHistory == 0 && o.typed("duplicate-history") {
		o.DuplicateHistory = time.Nanosecond
	}
	if !o.typed("timeout") {
		o.Timeout = 0
	}
}

func (o *replayOptions) chooseTransport() (err error) {
	wireFlags := o.Port != 0 || o.AckListen != ""
	switch {
	case o.transport != "" && o.transport != "wire" && o.transport != "local":
		return fmt.Errorf("--transport %q is not known; use wire or local", o.transport)
	case o.transport == "local" && o.Port != 0:
		return fmt.Errorf("--port %d does not apply to --transport local; leave it out", o.Port)
	case o.Local == nil && (o.transport == "local" || o.transport == "" && !wireFlags && localServiceRuns()):
		o.Local, err = localTransportAt(o.AckListen, o.AckAddress)
	}
	return err
}

// readyOptions returns the options for replay.Run, with transport, progress and warnings. Call done after the run.
func (a *app) readyOptions(o replayOptions) (ready replay.Options, done func(), err error) {
	if err := o.readWords(); err != nil {
		return ready, nil, err
	}
	if err := o.chooseTransport(); err != nil {
		return ready, nil, err
	}
	var bar *progress
	if isTerminal(a.stderr) {
		o.Progress = func(done, total int) {
			if bar == nil {
				bar = a.newProgress(int64(total), "Sending")
			}
			bar.set(int64(done))
		}
	}
	o.Warn = func(text string) { a.warnf("%s", safetext.Terminal(text)) }
	return o.Options, func() { bar.finish() }, nil
}

// replay runs a replay. A report may come with an error.
func (a *app) replay(ctx context.Context, archive string, o replayOptions) (*replay.Report, error) {
	ready, done, err := a.readyOptions(o)
	if err != nil {
		return nil, err
	}
	defer done()
	report, err := replay.Run(ctx, archive, ready)
	return report, withFlags(err)
}

func runReplay(ctx context.Context, a *app, o replayOptions, archive string) error {
	narrow, err := a.selectIn(ctx, o.where, archive)
	if err != nil {
		return err
	}
	o.Select, o.HasOriginal = narrow, ticket.HasOriginal(archive)
	report, err := a.replay(ctx, archive, o)
	if report == nil {
		return err
	}
	if !report.Complete() {
		a.incomplete()
	}
	doc := &reports.Document{Title: "Replay of " + archive}
	doc.Add(replayParts(report)...)
	doc.Add(removalParts(report)...)
	if o.list {
		doc.Add(outcomesTable(report))
	}
	if reportErr := a.report(doc, o.report); err == nil {
		return reportErr
	}
	return err
}
