package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/move"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

type moveOptions struct {
	from, dir string
	exclusive bool
	where     whereOptions
	maps      mapOptions
	replay    replayOptions
	report    reportOptions
}

func newMoveCommand(a *app) *cobra.Command {
	var o moveOptions
	cmd := &cobra.Command{
		Use:   "move --from NAME (--to NAME | --return-to-source) [--execute]",
		Short: "Move a live queue's messages to another destination, in one command",
		Long: `Pause an outgoing queue, dump it, rewrite host and path, replay, remove the
originals whose copies are confirmed, and resume the queue once none is in doubt.
A local queue can be moved too; stop the program that reads it first. A message
that replay would hold back is neither sent nor removed.

The archives and journal are kept in a folder. After a crash or Ctrl-C, run the
same command in the same place: it settles what was sent, sends nothing twice,
and moves the rest. Without --execute it only reports what it would do.`,
		Example: `  mqrescue move --from 'DIRECT=TCP:192.0.2.1\private$\orders' --to 'DIRECT=TCP:198.51.100.1\private$\orders'
  mqrescue move --from '192.0.2.1\private$\orders' --to 'app2\private$\orders' --execute
  mqrescue move --from '.\private$\error' --return-to-source --allow app2 --execute`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := loadService("run mqrescue.exe on the machine that holds the queue, or use dump, rewrite and replay on a capture or an archive")
			if err != nil {
				return err
			}
			if o.from == "" || o.replay.To == "" && !o.maps.returnToSource {
				return usageError(cmd, "name both queues, with --from and --to, or give --from with --return-to-source")
			}
			o.replay.SettleOnly = cmd.Flags().Changed("limit") && o.replay.Limit == 0
			return runMove(cmd.Context(), a, service, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "the queue that holds the messages: for an outgoing queue, its destination's `name`")
	flags.StringVar(&o.replay.To, "to", "", "the `name` of the queue that they should go to")
	flags.StringSliceVar(&o.replay.Allow, "allow", nil, "with --return-to-source, send to this `host` or CIDR range as well as to this machine; may be repeated")
	flags.StringVar(&o.dir, "dir", "", "keep the archives and journal in this `folder` (default: mqrescue-move-QUEUE, here)")
	flags.BoolVar(&o.replay.Execute, "execute", false, "move them; without this, change nothing")
	flags.BoolVar(&o.exclusive, "exclusive", false, exclusiveUsage)
	o.where.register(cmd)
	o.maps.register(cmd)
	o.replay.registerDelivery(cmd)
	_ = flags.MarkHidden("journal")
	flags.Lookup("resend").Usage = "with `in-doubt`, move again what earlier runs left in doubt, at the risk of doubling"
	o.report.register(cmd)
	return cmd
}

func runMove(ctx context.Context, a *app, service mqrt.Service, o moveOptions) error {
	job, err := o.job(a, service)
	if err != nil {
		return err
	}
	var done func()
	if job.Replay, done, err = a.readyOptions(o.replay); err != nil {
		return err
	}
	if o.maps.returnToSource {
		job.Replay.Allow = slices.Concat(job.Replay.Allow, ownNames(job.From))
	}
	carryOut := move.DryRun
	if o.replay.Execute {
		carryOut = move.Run
	}
	result, err := carryOut(ctx, job)
	done()
	if err != nil {
		return err
	}
	if !result.Complete() {
		a.incomplete()
	}
	return a.report(moveReport(job, result), o.report)
}

// ownNames returns the names of the machine that holds a queue. Its name is unknown to a user who may not list queues.
func ownNames(queue live.Target) []string {
	return []string{"localhost", cmp.Or(queue.Machine, "localhost")}
}

// check refuses what it can before the queue is touched.
func (o *moveOptions) check() error {
	if err := o.replay.readWords(); err != nil {
		return err
	}
	switch r := o.replay; {
	case r.To != "" && o.maps.returnToSource:
		return errors.New("--to and --return-to-source exclude each other; give one of them")
	case len(r.Allow) > 0 && !o.maps.returnToSource:
		return errors.New("--allow is for --return-to-source; with --to, every message goes to that queue")
	case r.Journal != "":
		return errors.New("move names its own journals; choose their folder with --dir")
	case r.Resend.Confirmed || r.Resend.Repeated:
		return errors.New("move removes what is confirmed, so --resend takes only in-doubt here")
	}
	return nil
}

func (o *moveOptions) job(a *app, service mqrt.Service) (move.Job, error) {
	job := move.Job{
		Service: service, FromAsTyped: o.from, Exclusive: o.exclusive,
		Rewrite: rewrite.Options{Fields: o.maps.fields, ReturnToSource: o.maps.returnToSource},
		Archive: dump.WriterOptions{Tool: "mqrescue " + versionText(), Command: append([]string{"mqrescue"}, a.args...)},
		Watch: func(step string) (func(int64), func()) {
			bar := a.newProgress(0, step)
			return bar.set, bar.finish
		},
	}
	if err := o.check(); err != nil {
		return job, err
	}
	filter, err := a.newFilter(o.where)
	if err != nil {
		return job, err
	}
	job.Select = filter.Select
	if o.maps.given() {
		given, err := o.maps.rewriter(a)
		if err != nil {
			return job, err
		}
		job.Rules, job.Rewrite.Sheets = given.Rules(), o.maps.sheets
	}
	err = o.findQueues(&job)
	return job, err
}

// findQueues sets the job's source, its destination, and the folder that is named after the source.
func (o *moveOptions) findQueues(job *move.Job) (err error) {
	service := job.Service
	if o.replay.To != "" {
		if job.To, err = live.SendName(o.replay.To); err != nil {
			return fmt.Errorf("--to: %w", err)
		}
	}
	job.From, err = live.Find(service, o.from, false)
	job.Dir = cmp.Or(o.dir, move.Folder(o.from, err == nil && !job.From.Outgoing))
	if earlier, found := move.Source(job.Dir); found && errors.Is(err, live.ErrNotHere) && address.KeyOf(earlier.Name) == address.KeyOf(o.from) {
		job.From, err = earlier, nil
	}
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if to, err := live.Find(service, job.To, false); err == nil && to == job.From {
		return errors.New("--from and --to name the same queue; to make a paused queue send again, use 'mqrescue queues resume'")
	}
	return nil
}
