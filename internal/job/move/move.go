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

	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// Steps are the parts of a move that other packages carry out.
type Steps interface {
	// Dump writes r.Original from the queue, leaving out the lookup ids given.
	// It returns the number written, and leaves no file if that is zero.
	Dump(ctx context.Context, service mqrt.Service, r Round, leaveOut live.IDSet) (int, error)
	// Rewrite writes r.Rewritten, with the same messages.
	Rewrite(ctx context.Context, r Round) error
	// Replay sends r.Rewritten to r.To. With settleOnly it learns the fate of
	// what r.Journal shows as sent, and sends nothing else.
	Replay(ctx context.Context, r Round, settleOnly bool) error
	// Copies gives each message of the round, with what r.Journal says of it if the round was replayed.
	Copies(r Round) iter.Seq2[live.Copy, error]
}

// Job is one move.
type Job struct {
	Service mqrt.Service
	From    live.Target
	To      string
	// Dir keeps the archives, journals and state. One folder serves one source queue.
	Dir string
	// Signpost, if set, is a file at a fixed place that names Dir while the move is unfinished.
	Signpost  string
	Exclusive bool
	// ResendDoubtful gives up on what earlier runs left in doubt, and moves those originals again.
	ResendDoubtful bool
	Steps          Steps
}

// Result is what one run did. It is valid beside an error too.
type Result struct {
	// Resumed says that the run took up the work of an earlier one.
	Resumed bool
	// Removal leaves out an earlier round's unsent messages, as the queue is read again for those.
	live.Removal
	// Doubtful originals stay in the queue, and are not sent again.
	Doubtful int
	// Vanished lists the rounds, of any run, whose archives may hold the only copy of some messages.
	Vanished []Round
}

type run struct {
	Job
	Result
	state    state
	doubtful live.IDSet
}

// Run carries the job out. It puts the queue back in its earlier state however it ends.
func Run(ctx context.Context, job Job) (Result, error) {
	if err := job.checkOtherFolder(ctx); err != nil {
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
	job.postSign()
	err = r.work(ctx)
	err = errors.Join(err, r.restore())
	if job.Signpost != "" && r.state.finished() {
		_ = os.Remove(job.Signpost) // One that stays points at a finished move, and stops nothing.
	}
	r.Vanished = slices.DeleteFunc(r.state.Rounds, func(round Round) bool { return round.Vanished == 0 })
	return r.Result, err
}

// Rehearse takes the steps up to replay in a temporary folder, which it deletes.
// It changes nothing, so the caller's Replay must be a dry run.
func Rehearse(ctx context.Context, job Job) error {
	if err := job.checkOtherFolder(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mqrescue-move-")
	if err != nil {
		return err
	}
	round := Round{Number: 1, To: job.To, dir: dir}
	defer func() {
		for _, path := range []string{round.Original(), round.Original() + safefile.PartialSuffix, round.Rewritten(), dir} {
			_ = os.Remove(path)
		}
	}()
	if count, err := job.Steps.Dump(ctx, job.Service, round, nil); err != nil || count == 0 {
		return err
	}
	if err := job.Steps.Rewrite(ctx, round); err != nil {
		return err
	}
	return job.Steps.Replay(ctx, round, false)
}

func (r *run) loadState() (err error) {
	if r.state, err = load(r.Dir); err != nil {
		return err
	}
	s := &r.state
	if s.Queue != "" && (!strings.EqualFold(s.Queue, r.From.Name) || !strings.EqualFold(s.Machine, r.From.Machine)) {
		return fmt.Errorf("%s holds the move of %s on %s; give that name as --from, or choose another folder with --dir", r.Dir, s.Queue, s.Machine)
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
	if !r.state.MustResume {
		return nil
	}
	if err := live.Release(r.Service, r.From.Name); err != nil {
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
	err := r.Steps.Replay(ctx, *round, earlier)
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
		found, err := r.lookFor(ctx, round, false)
		if err != nil {
			return err
		}
		r.state.Rounds[i].Vanished = found.Gone + found.Different
		return r.state.save(r.Dir)
	}
	return nil
}

// lookFor finds out which originals of a round's sent messages, or of its unsent ones, are still queued. Those count as Removed.
func (j *Job) lookFor(ctx context.Context, round Round, sent bool) (live.Removal, error) {
	chosen := func(yield func(live.Copy, error) bool) {
		for c, err := range j.Steps.Copies(round) {
			if (err != nil || sent == (c.Confirmed || c.Doubtful)) && !yield(live.Copy{ID: c.ID, Origin: c.Origin, Confirmed: true}, err) {
				return
			}
		}
	}
	// Without Execute this only looks.
	return live.Remove(ctx, j.Service, chosen, live.RemoveOptions{})
}

func (r *run) newRound(ctx context.Context) error {
	// The number is taken first, so that no file of a crashed run is ever replaced.
	r.state.Rounds = append(r.state.Rounds, Round{Number: len(r.state.Rounds) + 1, To: r.To, dir: r.Dir})
	round := &r.state.Rounds[len(r.state.Rounds)-1]
	if err := r.state.save(r.Dir); err != nil {
		return err
	}
	switch count, err := r.Steps.Dump(ctx, r.Service, *round, r.doubtful); {
	case err != nil:
		return err
	case count == 0:
		r.state.Rounds = r.state.Rounds[:len(r.state.Rounds)-1]
		return r.state.save(r.Dir)
	}
	if err := r.Steps.Rewrite(ctx, *round); err != nil {
		return err
	}
	return r.deliver(ctx, round, false)
}

// remove takes out the originals of a round's confirmed copies, and notes which are in doubt.
func (r *run) remove(ctx context.Context, round Round, earlier bool) (doubtful int, err error) {
	copies := func(yield func(live.Copy, error) bool) {
		for c, err := range r.Steps.Copies(round) {
			if c.Doubtful && (!earlier || !r.ResendDoubtful) {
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
	r.Removed += removal.Removed
	r.Gone += removal.Gone
	r.Unconfirmed += removal.Unconfirmed
	r.Different += removal.Different
	r.NoOrigin += removal.NoOrigin
	r.Elsewhere += removal.Elsewhere
	return doubtful, err
}
