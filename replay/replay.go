// Package replay sends the messages of an archive to MSMQ queues, and accounts
// for every one of them through broken links and crashes.
//
// [Run] writes each message to the user's ledger and to a journal before it sends
// it, and each acknowledgment before it acknowledges that. Calling it again with the
// same options resumes, and what went to any real queue goes to no other. The
// ledger is in the folder that MQRESCUE_STATE names, by default under
// [os.UserConfigDir]. A message is confirmed only on the receiver's word that it
// reached its queue. A [Forecast] says beforehand what a run would skip.
package replay

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// run is one call of Run.
type run struct {
	Options Options
	source  *source
	targets *targets
	pace    *rate.Limiter
	ledger  *ledger.Ledger
	// saved is the plan of a saved change that the run keeps to. earlierCode is set if an earlier release gave its code.
	saved       *change.Plan
	earlierCode bool
	// originals marks the messages that HasOriginal picks, if there are any.
	originals []bool
	// intents is kept from the triage only if the journal has earlier runs.
	intents      []intent
	notes        notes
	renameAdvice string

	// links are in the order of the archive. copies has the ids that earlier runs gave the messages which they name.
	links  []link
	copies map[uint32]msmq.MessageID
	// continued marks the messages that another follows in their transaction. It is nil if there are none.
	continued []bool

	// earlierLanes counts the lanes that earlier runs made. They take no new messages but those in finishing,
	// which are the rest of a transaction.
	earlierLanes ledger.LaneID
	finishing    map[uint32]*route
	// planned and deferred count the messages to send, and those that Limit leaves for later.
	planned, deferred int

	// mu guards the journal, the routes' state and the callbacks.
	mu      sync.Mutex
	journal *ledger.Journal
	routes  []*route
	// done counts the planned messages whose turn has come, and sent those of them that had not expired by then.
	done, sent int
	failure    error
	abort      context.CancelFunc
}

// Run replays the archive at path. Destinations that fail are in the report.
// An error means that the run could not start or had to break off; in the
// second case the report comes with it. When ctx ends, Run stops sending, waits
// a moment for acknowledgments, and reports.
func Run(ctx context.Context, path string, o Options) (*Report, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.Journal = cmp.Or(o.Journal, ledger.PathFor(path))
	r := &run{Options: o, pace: newPace(o.Rate), notes: notes{copies: map[skip]*ledger.Delivery{}, repeated: map[int]bool{}}}
	var err error
	if r.targets, err = newTargets(&o); err != nil {
		return nil, err
	}
	if r.source, err = openSource(path); err != nil {
		return nil, err
	}
	defer r.source.close()
	if err := r.approve(ctx); err != nil {
		return nil, err
	}
	if err := r.openLedger(ctx); err != nil {
		return nil, err
	}
	defer r.ledger.Unlock()
	defer r.journal.Close()

	if err := r.takeKeptAcks(); err != nil {
		return nil, err
	}
	s, err := r.triage(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.schedule(s); err != nil {
		return nil, err
	}
	if !o.Execute {
		return r.report(), nil
	}
	r.ledger.Unlock()
	return r.execute(ctx)
}

func (r *run) execute(ctx context.Context) (*Report, error) {
	sending, abort := context.WithCancel(ctx)
	defer abort()
	r.abort = abort
	started := time.Now()
	stopProgress := r.showProgress()
	r.Options.transport().deliver(sending, r)
	stopProgress()

	// While a resend of arrived messages is open, running it again resumes it and doubles no more.
	through := ctx.Err() == nil && r.done == r.planned && r.deferred == 0
	if r.resumesResend() && through && (r.settled() || r.Options.Resend == Resend{InDoubt: true}) {
		r.journal.SetResending(0)
	}
	for _, rt := range r.routes {
		if rt.stopped != nil {
			r.journal.Stop(rt.id, rt.stopped.Error())
		}
	}
	err := r.journal.Seal()
	report := r.report()
	report.Interrupted, report.Elapsed = ctx.Err() != nil, time.Since(started)
	return report, cmp.Or(r.failure, err)
}

// resumesResend reports whether the journal has this run's resend open.
func (r *run) resumesResend() bool {
	return r.journal.Resending != 0 && r.journal.Resending == r.Options.Resend.bits()
}

// settled reports whether nothing that this run's routes have sent awaits an answer.
func (r *run) settled() bool {
	for _, rt := range r.routes {
		if rt.open > 0 {
			return false
		}
	}
	return true
}

// fail breaks the whole run off, for a fault of the archive or the journal. It returns err.
func (r *run) fail(err error) error {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failure = cmp.Or(r.failure, err)
		r.abort()
	}
	return err
}

// commit returns when everything recorded so far is on disk.
func (r *run) commit() error { return r.fail(r.journal.Commit()) }

// warnf is called with mu held, or before anything runs side by side.
func (r *run) warnf(format string, args ...any) {
	if r.Options.Warn != nil {
		r.Options.Warn(fmt.Sprintf(format, args...))
	}
}

func (r *run) showProgress() (stop func()) {
	if r.Options.Progress == nil || r.planned == 0 {
		return func() {}
	}
	show := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Options.Progress(r.done, r.planned)
	}
	ticker, stopped := time.NewTicker(100*time.Millisecond), make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			show()
			select {
			case <-ticker.C:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		ticking.Wait()
		show()
	}
}

// newPace spreads sends evenly over time, across all destinations, in bursts of a fiftieth of a second.
func newPace(perSecond float64) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 2*mqqb.MaxWindow)
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(perSecond/50, 1), mqqb.MaxWindow)))
}

// awaitTurn waits until some of n messages may go, and returns how many. That is 0 if ctx ends first.
func (r *run) awaitTurn(ctx context.Context, n int) int {
	n = min(n, max(r.pace.Burst()/2, 1))
	if !sleep(ctx, r.pace.ReserveN(time.Now(), n).Delay()) {
		return 0
	}
	return n
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
