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
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/mqrt"
)

// Steps are the parts of a move that other packages carry out.
type Steps interface {
	// Dump writes r.Original from the queue, without the messages in leaveOut.
	// It returns their number, and writes no file if that is zero.
	Dump(ctx context.Context, r Round, leaveOut live.IDSet) (int, error)
	// Rewrite writes r.Rewritten, with the same messages.
	Rewrite(ctx context.Context, r Round) error
	// Replay sends r.Rewritten to r.To. With settleOnly it learns the fate of
	// what r.Journal shows as sent, and sends nothing else.
	Replay(ctx context.Context, r Round, settleOnly bool) error
	// Copies gives what r.Journal says of each message.
	Copies(r Round) iter.Seq2[live.Copy, error]
}

// Job is one move.
type Job struct {
	Service mqrt.Service
	From    live.Target
	To      string
	// Dir keeps the archives, journals and state. One folder serves one source queue.
	Dir       string
	Exclusive bool
	Steps     Steps
}

// Result is what one run did. It is valid beside an error too.
type Result struct {
	// Settled lists the earlier rounds that this run took up. New is its own, if it had messages to send.
	Settled []Round
	New     *Round
	// Removal leaves out an earlier round's unsent messages, as the queue is read again for those.
	live.Removal
	// Doubtful originals stay in the queue, and are not sent again.
	Doubtful int
}

type run struct {
	Job
	Result
	state    state
	doubtful live.IDSet
}

// Run carries the job out. It puts the queue back in its earlier state however it ends.
func Run(ctx context.Context, job Job) (Result, error) {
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
	return r.Result, err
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
	if !present {
		return nil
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
	if err = r.Service.Pause(r.From.Name); errors.Is(err, mqrt.ErrAccessDenied) {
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
	// Nothing is sent before its journal exists.
	if _, err := os.Stat(round.Journal()); errors.Is(err, fs.ErrNotExist) {
		round.Closed = true
		return r.state.save(r.Dir)
	}
	r.Settled = append(r.Settled, *round)
	if err := r.Steps.Replay(ctx, *round, true); err != nil {
		return err
	}
	return r.remove(ctx, round, false)
}

func (r *run) newRound(ctx context.Context) error {
	// The number is taken first, so that no file of a crashed run is ever replaced.
	r.state.Rounds = append(r.state.Rounds, Round{Number: len(r.state.Rounds) + 1, To: r.To, dir: r.Dir})
	round := &r.state.Rounds[len(r.state.Rounds)-1]
	if err := r.state.save(r.Dir); err != nil {
		return err
	}
	switch count, err := r.Steps.Dump(ctx, *round, r.doubtful); {
	case err != nil:
		return err
	case count == 0:
		r.state.Rounds = r.state.Rounds[:len(r.state.Rounds)-1]
		return r.state.save(r.Dir)
	}
	r.New = round
	if err := r.Steps.Rewrite(ctx, *round); err != nil {
		return err
	}
	if err := r.Steps.Replay(ctx, *round, false); err != nil {
		return err
	}
	return r.remove(ctx, round, true)
}

// remove takes out the originals of a round's confirmed copies, and notes which are in doubt.
func (r *run) remove(ctx context.Context, round *Round, countUnsent bool) error {
	before := r.Doubtful
	copies := func(yield func(live.Copy, error) bool) {
		for c, err := range r.Steps.Copies(*round) {
			if c.Doubtful {
				r.Doubtful++
				r.doubtful.Add(c.Origin.LookupID)
			}
			if (err != nil || c.Confirmed || c.Doubtful || countUnsent) && !yield(c, err) {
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
	if err != nil {
		return err
	}
	round.Closed = r.Doubtful == before
	return r.state.save(r.Dir)
}

// heldOpen lends out one handle for the source queue, so that exclusive access lasts for the whole move.
type heldOpen struct {
	mqrt.Service
	name  string
	queue mqrt.Queue
}

func (h heldOpen) Open(name string, mode mqrt.Mode) (mqrt.Queue, error) {
	if !strings.EqualFold(name, h.name) || mode.Access == mqrt.Send {
		return h.Service.Open(name, mode)
	}
	return lent{h.queue}, nil
}

type lent struct{ mqrt.Queue }

func (lent) Close() error { return nil }
