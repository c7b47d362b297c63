package move

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/replay"
)

// dump writes the round's original archive from the queue, leaving out the messages in doubt.
// It returns the number written, and leaves no file if that is zero.
func (r *run) dump(ctx context.Context, round Round) (int64, error) {
	options := r.Archive
	options.OnlyCopy = true
	w, err := dump.Create(round.Original(), options)
	if err != nil {
		return 0, err
	}
	defer w.Abort()
	reader := &live.Reader{Service: r.Service, Target: r.From}
	blocks := dump.Blocks(r.From.Name, func(yield func(dump.Message, error) bool) {
		for m, err := range reader.Messages(ctx) {
			if (err != nil || !r.doubtful.Has(m.Origin.LookupID)) && !yield(m, err) {
				return
			}
		}
	})
	if r.Select != nil {
		blocks = r.Select(blocks)
	}
	progress, done := r.watch("Reading")
	defer done()
	for b, err := range blocks {
		if err == nil {
			err = w.WriteBlock(b)
		}
		if err != nil {
			return 0, errors.Join(err, w.Suspend())
		}
		progress(w.Count())
	}
	findings := reader.Export.Findings()
	for _, finding := range findings {
		w.AddFinding(finding)
	}
	r.Findings, r.PartlyRead = append(r.Findings, findings...), !reader.Export.Complete()
	if err := w.Close(); err != nil || w.Count() > 0 {
		return w.Count(), err
	}
	return 0, os.Remove(round.Original())
}

// replayOptions are those of the job, for one round.
func (r *run) replayOptions(round Round) replay.Options {
	o := r.Replay
	// Whether the messages may go to one queue was decided when they were rewritten.
	o.To, o.Allow, o.Journal, o.Merge, o.Resend = round.To, round.Allow, round.Journal(), true, replay.Resend{}
	return o
}

// send replays a new round.
func (r *run) send(ctx context.Context, round Round) (err error) {
	o := r.replayOptions(round)
	o.Resend.InDoubt, o.Resend.Accepted = r.resendsDoubtful(), r.resendsDoubtful()
	if r.Replayed, err = replay.Run(ctx, round.Rewritten(), o); r.Replayed != nil {
		r.count(r.Replayed.Counts)
	}
	return err
}

// collectAcknowledgments learns the fate of what an earlier round sent, and sends nothing new.
// It looks for them where that round asked for them, whichever transport this run has.
func (r *run) collectAcknowledgments(ctx context.Context, round Round) error {
	journal, err := ledger.ReadJournal(round.Journal(), round.Rewritten())
	if err != nil || journal.Lanes() == 0 {
		return err
	}
	o := r.replayOptions(round)
	o.SettleOnly, o.Local = true, nil
	if journal.Lane(1).Local {
		o.Port, o.Local = 0, &localsend.Transport{Service: r.Service}
	} else {
		o.Sign = false // Only the local service signs.
	}
	report, err := replay.Run(ctx, round.Rewritten(), o)
	if report == nil {
		return err
	}
	// What the round did not send is read from the queue again, and counted then.
	sent := replay.Counts{Confirmed: report.Confirmed}
	if !r.resendsDoubtful() {
		sent.Accepted, sent.InDoubt = report.Accepted, report.InDoubt
	}
	sent.Total = sent.Confirmed + sent.Accepted + sent.InDoubt
	r.count(sent)
	return err
}

func (r *Result) count(c replay.Counts) {
	r.Total += c.Total
	r.Confirmed += c.Confirmed
	r.Accepted += c.Accepted
	r.Rejected += c.Rejected
	r.InDoubt += c.InDoubt
	r.Skipped += c.Skipped
	r.NotSent += c.NotSent
}

// copies gives each message of a round, with what the ledger says of it if the round was replayed.
func (j *Job) copies(ctx context.Context, round Round) iter.Seq2[live.Copy, error] {
	if !round.Replayed() {
		return live.Delivered(round.Original(), nil, nil)
	}
	return func(yield func(live.Copy, error) bool) {
		progress, done := j.watch("Checking originals")
		defer done()
		query, err := round.ask(ctx)
		if err != nil {
			yield(live.Copy{}, err)
			return
		}
		var checked int64
		for c, err := range live.Delivered(round.Rewritten(), query, nil) {
			if !yield(c, err) {
				return
			}
			checked++
			progress(checked)
		}
	}
}

func (r Round) ask(ctx context.Context) (*ledger.Query, error) {
	l, err := ledger.Open(ledger.Options{Beside: []string{r.Journal()}})
	if err = cmp.Or(err, l.Unread); err != nil {
		return nil, err
	}
	return l.OfArchive(ctx, r.Rewritten())
}

func (j *Job) watch(step string) (progress func(messages int64), done func()) {
	if j.Watch == nil {
		return func(int64) {}, func() {}
	}
	return j.Watch(step)
}
