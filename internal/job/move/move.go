// Package move runs a whole rescue on a live queue: pause, dump, rewrite,
// replay, remove and restore. It can be stopped at any point and run again.
//
// A run first settles what earlier runs sent, and then reads the queue afresh
// for everything else. So a message is never sent from a stale archive after its
// original has gone elsewhere, and later arrivals are picked up.
package move

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Job is one move.
type Job struct {
	Service mqrt.Service
	From    live.Target
	// FromAsTyped is the user's spelling of From, which bodies may share.
	FromAsTyped string
	// To is the format name of the queue that every message goes to. It is empty with
	// Rewrite.ReturnToSource: each then goes to its source, provided that Replay.Allow has the host.
	To string
	// Dir keeps the archives, journals and state. One folder serves one source queue.
	Dir       string
	Exclusive bool

	// Select, which may be nil, narrows the blocks to the messages that are to move.
	Select func(iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error]
	// Rules are applied beside those that map From to To.
	Rules   []rewrite.Rule
	Rewrite rewrite.Options
	// Replay says how to send. The move sets its destination, journal and Execute.
	Replay replay.Options
	// Archive says who writes the archives.
	Archive dump.WriterOptions
	// Watch, which may be nil, is called as a long step begins.
	Watch func(step string) (progress func(messages int64), done func())
}

// resendsDoubtful reports whether to give up on what earlier runs left in doubt, and move those originals again.
func (j *Job) resendsDoubtful() bool { return j.Replay.Resend.InDoubt || j.Replay.Resend.Accepted }

// Result is what one run did. It is valid beside an error too.
type Result struct {
	// Resumed says that the run took up the work of an earlier one.
	Resumed bool
	// Counts and Removal leave out an earlier round's unsent messages, as the queue is read again for those.
	replay.Counts
	Removal live.Removal
	// Doubtful originals stay in the queue, and are not sent again.
	Doubtful int
	// LeftPaused is set if the queue was not resumed, as it holds originals whose copies may have arrived.
	// FoundPaused is set if that was because somebody else had paused it.
	LeftPaused, FoundPaused bool
	// Vanished lists the rounds, of any run, whose archives may hold the only copy of some messages.
	Vanished []Round

	// Findings are about the reading of the queue. PartlyRead means that it may hold messages that were not seen.
	Findings   []dump.Finding
	PartlyRead bool
	// Rewritten and Replayed describe this run's own round. They are nil if it had no message to move.
	Rewritten *rewrite.Summary
	Replayed  *replay.Report
}

// Complete reports whether every message has moved, other than those that a limit left for a later run.
func (r *Result) Complete() bool {
	deferred := 0
	if r.Replayed != nil {
		deferred = r.Replayed.Deferred
		if !r.Replayed.Complete() {
			return false
		}
	}
	return r.Removal.Kept() <= deferred && len(r.Vanished) == 0 && !r.PartlyRead && (r.Rewritten == nil || r.Rewritten.Refused == 0)
}

type run struct {
	Job
	Result
	state state
	// doubtful holds the originals whose copies may have arrived.
	doubtful live.IDSet
	// oldPaths holds the queue paths that this run's messages named before they were rewritten.
	oldPaths map[string]bool
}

// check refuses what it can before the queue is touched.
func (j *Job) check() error {
	_, err := j.rewriter(nil)
	return err
}

// Run carries the job out. However it ends, it puts the queue back in its earlier state, unless that could double a message.
func Run(ctx context.Context, job Job) (Result, error) {
	job.Replay.Execute = true
	if err := job.check(); err != nil {
		return Result{}, err
	}
	held, err := lock(job.Dir)
	if err != nil {
		return Result{}, err
	}
	defer held.Close()
	r := run{Job: job, doubtful: live.IDSet{}}
	if err := r.loadState(); err != nil {
		return Result{}, err
	}
	err = r.work(ctx)
	err = errors.Join(err, r.restore())
	r.Vanished = slices.DeleteFunc(r.state.Rounds, func(round Round) bool { return round.Vanished == 0 })
	if err != nil {
		err = fmt.Errorf("%w\nThe move is not finished; this run removed %d confirmed originals. Keep %s: the next run carries on from it", err, r.Removal.Removed, r.Dir)
		if r.LeftPaused {
			err = fmt.Errorf("%w. Until then the queue stays paused", err)
		}
	}
	return r.Result, err
}

// DryRun finds out what Run would send, in a temporary folder that it deletes. It changes nothing.
func DryRun(ctx context.Context, job Job) (Result, error) {
	job.Replay.Execute = false
	if err := job.check(); err != nil {
		return Result{}, err
	}
	dir, err := os.MkdirTemp("", "mqrescue-move-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	r, round := run{Job: job}, Round{Number: 1, To: job.To, Allow: job.Replay.Allow, dir: dir}
	count, err := r.dump(ctx, round)
	if err != nil || count == 0 {
		return r.Result, err
	}
	if err = r.readdress(ctx, round); err == nil {
		err = r.send(ctx, round)
	}
	return r.Result, err
}

func (r *run) loadState() (err error) {
	if r.state, err = load(r.Dir); err != nil {
		return err
	}
	s := &r.state
	if s.Queue != "" && (!strings.EqualFold(s.Queue, r.From.Name) || !strings.EqualFold(s.Machine, r.From.Machine)) {
		return option.Errorf("%s holds the move of %s on %s; give that name as %s, or choose another folder with %s",
			r.Dir, s.Queue, s.Machine, option.Name("From"), option.Name("Dir"))
	}
	s.Queue, s.Machine, s.Outgoing = r.From.Name, r.From.Machine, r.From.Outgoing
	return nil
}

func (r *run) work(ctx context.Context) error {
	present, err := r.pause()
	if err != nil {
		return err
	}
	if present {
		// Find out now, not after sending, whether the originals can be removed.
		queue, err := r.Service.Open(r.From.Name, mqrt.Mode{Access: mqrt.Receive, Outgoing: r.From.Outgoing, Exclusive: r.Exclusive})
		if err != nil {
			return err
		}
		defer queue.Close()
		r.Service = heldOpen{Service: r.Service, name: r.From.Name, queue: queue}
	}
	for i := range r.state.Rounds {
		if err := r.settle(ctx, &r.state.Rounds[i]); err != nil {
			return err
		}
	}
	if err := r.audit(ctx); err != nil || !present {
		return err
	}
	return r.newRound(ctx)
}

// pause reports whether the queue exists. An outgoing one vanishes when it is empty.
func (r *run) pause() (present bool, err error) {
	if !r.From.Outgoing {
		return true, nil
	}
	switch paused, err := live.IsPaused(r.Service, r.From); {
	case errors.Is(err, mqrt.ErrQueueNotActive):
		return false, nil
	case err != nil || paused:
		r.FoundPaused = paused && !r.state.MustResume
		return true, err
	}
	r.state.MustResume = true
	if err := r.state.save(r.Dir); err != nil {
		r.state.MustResume = false
		return true, err
	}
	if err = r.Service.Pause(r.From.Name); live.NotPaused(err) {
		r.state.MustResume = false
		err = errors.Join(err, r.state.save(r.Dir))
	}
	return true, err
}

func (r *run) restore() error {
	r.LeftPaused = r.state.MustResume && slices.ContainsFunc(r.state.Rounds, Round.mayDouble)
	if !r.state.MustResume || r.LeftPaused {
		return nil
	}
	if err := live.Resume(r.Service, r.From.Name); err != nil {
		return err
	}
	r.state.MustResume = false
	return r.state.save(r.Dir)
}

func (r *run) settle(ctx context.Context, round *Round) error {
	if round.Closed {
		return nil
	}
	if !round.Replayed() {
		round.Closed = true
		return r.state.save(r.Dir)
	}
	r.Resumed = true
	return r.deliver(ctx, round, true)
}

// deliver replays a round and removes what is confirmed. It does that after a
// failure or Ctrl-C too, as a resumed queue could deliver those originals again.
func (r *run) deliver(ctx context.Context, round *Round, earlier bool) error {
	step := r.send
	if earlier {
		step = r.collectAcknowledgments
	}
	err := step(ctx, *round)
	if err != nil && !round.Replayed() {
		return err
	}
	doubtful, removeErr := r.remove(context.WithoutCancel(ctx), *round, earlier)
	if removeErr != nil {
		removeErr = fmt.Errorf("%w\nOriginals whose copies have arrived may still be queued, and could be delivered or read a second time; "+
			"run the same command again to remove them", removeErr)
	}
	if err != nil || removeErr != nil {
		return errors.Join(err, removeErr)
	}
	r.Doubtful += doubtful
	round.Closed = doubtful == 0
	return r.state.save(r.Dir)
}

// audit looks for the unsent messages of the latest reading of the queue. Those that have
// gone since, perhaps by expiring, would be missing from the next reading without a word.
func (r *run) audit(ctx context.Context) error {
	for i, round := range slices.Backward(r.state.Rounds) {
		if _, err := os.Stat(round.Original()); err != nil {
			continue
		}
		found, err := r.lookForUnsent(ctx, round)
		if err != nil {
			return err
		}
		r.state.Rounds[i].Vanished = found.Gone + found.Different
		return r.state.save(r.Dir)
	}
	return nil
}

// lookForUnsent finds out which originals of a round's unsent messages are still queued. Those count as Removed.
func (j *Job) lookForUnsent(ctx context.Context, round Round) (live.Removal, error) {
	chosen := func(yield func(live.Copy, error) bool) {
		for c, err := range j.copies(ctx, round) {
			if (err != nil || !c.Confirmed && !c.Doubtful) && !yield(live.Copy{ID: c.ID, Origin: c.Origin, Confirmed: true}, err) {
				return
			}
		}
	}
	// Without the option Execute, Remove only looks.
	return live.Remove(ctx, j.Service, chosen, live.RemoveOptions{})
}

func (r *run) newRound(ctx context.Context) error {
	// The number is taken first, so that no file of a crashed run is ever replaced.
	r.state.Rounds = append(r.state.Rounds, Round{Number: len(r.state.Rounds) + 1, To: r.To, Allow: r.Replay.Allow, dir: r.Dir})
	round := &r.state.Rounds[len(r.state.Rounds)-1]
	if err := r.state.save(r.Dir); err != nil {
		return err
	}
	switch count, err := r.dump(ctx, *round); {
	case err != nil:
		return err
	case count == 0:
		r.state.Rounds = r.state.Rounds[:len(r.state.Rounds)-1]
		return r.state.save(r.Dir)
	}
	if err := r.readdress(ctx, *round); err != nil {
		return err
	}
	if r.Rewritten != nil {
		r.Removal.Unconfirmed += int(r.Rewritten.LeftOut)
	}
	return r.deliver(ctx, round, false)
}

// remove takes out the originals of a round's confirmed copies, and notes which are in doubt.
func (r *run) remove(ctx context.Context, round Round, earlier bool) (doubtful int, err error) {
	copies := func(yield func(live.Copy, error) bool) {
		for c, err := range r.copies(ctx, round) {
			if c.Doubtful && (!earlier || !r.resendsDoubtful()) {
				doubtful++
				r.doubtful.Add(c.Origin.LookupID)
			} else if earlier && err == nil && !c.Confirmed {
				continue
			}
			if !yield(c, err) {
				return
			}
		}
	}
	removal, err := live.Remove(ctx, r.Service, copies, live.RemoveOptions{Execute: true, Exclusive: r.Exclusive})
	r.Removal.Add(removal)
	return doubtful, err
}
