package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/move"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/reports"
)

type moveOptions struct {
	from, dir string
	// signposts is the folder in which unfinished moves say where their files are.
	signposts string
	exclusive bool
	where     whereOptions
	maps      mapOptions
	replay    replayOptions
	report    reportOptions
}

func newMoveCommand(a *app) *cobra.Command {
	var o moveOptions
	cmd := &cobra.Command{
		Use:   "move --from NAME --to NAME [--execute]",
		Short: "Move a live queue's messages to another destination, in one command",
		Long: `Pause an outgoing queue, dump it, rewrite host and path, replay, remove the
originals whose copies are confirmed, and restore the queue's state. A local
queue can be moved too; stop the program that reads it first.

The archives and journal are kept in a folder. After a crash or Ctrl-C, run the
same command in the same place: it settles what was sent, sends nothing twice,
and moves the rest. Without --execute it only reports what it would do.`,
		Example: `  mqrescue move --from 'DIRECT=TCP:192.0.2.1\private$\orders' --to 'DIRECT=TCP:198.51.100.1\private$\orders'
  mqrescue move --from '192.0.2.1\private$\orders' --to 'app2\private$\orders' --execute`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := loadService("run mqrescue.exe on the machine that holds the queue, or use dump, rewrite and replay on a capture or an archive")
			if err != nil {
				return err
			}
			if o.from == "" || o.replay.To == "" {
				return usageError(cmd, "name both queues, with --from and --to")
			}
			o.replay.SettleOnly = cmd.Flags().Changed("limit") && o.replay.Limit == 0
			if cache, err := os.UserCacheDir(); err == nil {
				o.signposts = filepath.Join(cache, "mqrescue")
			}
			return runMove(cmd.Context(), a, service, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "the queue that holds the messages: for an outgoing queue, its destination's `name`")
	flags.StringVar(&o.replay.To, "to", "", "the `name` of the queue that they should go to")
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
	if err := o.check(); err != nil {
		return err
	}
	job, err := o.job(service)
	if err != nil {
		return err
	}
	steps := &moveSteps{app: a, options: o, job: job}
	if steps.filter, err = o.where.compile(); err != nil {
		return err
	}
	// The rules are checked now, before the queue is paused.
	if _, err := steps.rewriter(nil); err != nil {
		return err
	}
	job.Steps = steps
	if !o.replay.Execute {
		if err := move.Rehearse(ctx, job); err != nil {
			return err
		}
		return a.report(steps.report(move.Result{}), o.report)
	}
	result, err := move.Run(ctx, job)
	if errors.Is(err, move.ErrOtherFolder) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w\nThe move is not finished; this run removed %d confirmed originals. Keep %s: the next run carries on from it", err, result.Removed, job.Dir)
	}
	if result.Kept() > steps.deferred || len(result.Vanished) > 0 {
		a.incomplete()
	}
	return a.report(steps.report(result), o.report)
}

// check refuses what it can before the queue is touched.
func (o *moveOptions) check() error {
	if err := o.replay.readWords(); err != nil {
		return err
	}
	switch r := o.replay; {
	case r.Journal != "":
		return errors.New("move names its own journals; choose their folder with --dir")
	case r.Resend.Confirmed || r.Resend.Repeated:
		return errors.New("move removes what is confirmed, so --resend takes only in-doubt here")
	}
	return o.replay.chooseTransport()
}

func (o *moveOptions) job(service mqrt.Service) (job move.Job, err error) {
	job = move.Job{Service: service, Exclusive: o.exclusive, ResendDoubtful: o.replay.Resend.InDoubt || o.replay.Resend.Accepted}
	if job.To, err = live.SendName(o.replay.To); err != nil {
		return job, fmt.Errorf("--to: %w", err)
	}
	job.From, err = live.Find(service, o.from, false)
	folder := moveFolder(o.from, err == nil && !job.From.Outgoing)
	if job.Dir = cmp.Or(o.dir, folder); o.signposts != "" {
		job.Signpost = filepath.Join(o.signposts, folder+".txt")
	}
	if earlier, found := move.Source(job.Dir); found && errors.Is(err, live.ErrNotHere) && address.KeyOf(earlier.Name) == address.KeyOf(o.from) {
		job.From, err = earlier, nil
	}
	if err != nil {
		return job, fmt.Errorf("--from: %w", err)
	}
	if to, err := live.Find(service, job.To, false); err == nil && to == job.From {
		return job, errors.New("--from and --to name the same queue; to make a paused queue send again, use 'mqrescue queues resume'")
	}
	return job, nil
}

// moveFolder is the same for every spelling of a queue, so that a second run finds the first one's journal.
func moveFolder(name string, local bool) string {
	key := address.KeyOf(name)
	if local {
		key = strings.ToLower(address.QueueOf(name)) // This machine has many names.
	}
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	readable := strings.Join(words, "-")
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("mqrescue-move-%.60s-%x", readable, sum[:3])
}

func (s *moveSteps) report(result move.Result) *reports.Document {
	execute, c := s.options.replay.Execute, s.counts
	facts := reports.Facts{
		{Key: "from", Label: "From", Value: reports.Text(s.job.From.Name)},
		{Key: "to", Label: "To", Value: reports.Text(s.job.To)},
		{Key: "dry_run", Value: reports.Bool(!execute)},
		{Key: "total", Label: "Messages", Value: reports.Count(c.Total)},
		unlessZero("rewritten", "Rewritten", int(s.rewritten)),
		unlessZero("refused", "Rewrite refused", int(s.refused)),
		{Key: "confirmed", Label: "Confirmed", Value: reports.Count(c.Confirmed)},
		unlessZero("accepted", "Accepted", c.Accepted),
		unlessZero("rejected", "Rejected", c.Rejected),
		unlessZero("in_doubt", "In doubt", c.InDoubt),
		unlessZero("skipped", "Skipped", c.Skipped),
		unlessZero("not_sent", "Not sent", c.NotSent),
	}
	if execute {
		facts = append(append(facts, removalFacts(result.Removal, true)...), reports.Fact{Key: "dir", Label: "Files", Value: reports.Text(s.job.Dir)})
	} else {
		facts = append(facts, reports.Fact{Key: "planned", Label: "Would move", Value: reports.Count(s.planned)})
	}
	doc := &reports.Document{Title: "Move"}
	doc.Add(facts)
	doc.Add(s.tables...)
	doc.Add(findingsPart(append(append(s.findings, removalFindings(result.Removal)...), s.advice(result)...)))
	if !execute {
		doc.Add(reports.Note("This was a dry run: nothing was paused, sent or removed. Add --execute to move the messages."))
	} else if c.Total == 0 {
		doc.Add(reports.Note("There was nothing to move."))
	}
	return doc
}

// unlessZero is a count that people see only if there is something to count.
func unlessZero(key, label string, n int) reports.Fact {
	if n == 0 {
		label = ""
	}
	return reports.Fact{Key: key, Label: label, Value: reports.Count(n)}
}

func (s *moveSteps) advice(result move.Result) (findings []dump.Finding) {
	if _, err := os.Stat(s.job.Dir); err == nil && !s.options.replay.Execute {
		findings = append(findings, dump.Finding{Code: "earlier-move", Text: s.job.Dir +
			" holds an earlier move. With --execute, what that one sent is settled first and not sent again; this dry run does not allow for it."})
	}
	if result.Doubtful > 0 {
		findings = append(findings, dump.Finding{Code: "in-doubt", Messages: result.Doubtful, Text: "These were sent and may have arrived, so they are " +
			"neither removed nor sent again. Run the same command later to collect late acknowledgments. If they are in neither the " +
			"destination nor its outgoing queue, add --resend in-doubt."})
	}
	for _, round := range result.Vanished {
		findings = append(findings, dump.Finding{Code: "left-before-moved", Messages: round.Vanished, Text: "These left the queue between two runs, " +
			"before they were moved: they were delivered, read or expired. " + round.Original() + " may hold their only copy; 'mqrescue diff' " +
			"with the next archive in that folder lists them."})
	}
	if result.Gone > 0 && !result.Resumed {
		findings = append(findings, dump.Finding{Code: "original-gone", Messages: result.Gone, Text: "These originals left the queue while their " +
			"copies were being sent. If they were delivered or read, and did not just expire, they now exist twice."})
	}
	return findings
}
