// Package replay sends the messages of an archive to MSMQ queues, and accounts
// for every one of them through broken links and crashes.
//
// [Run] writes each message to a journal before it sends it, and each
// acknowledgment before it acknowledges that. Calling it again with the same
// options resumes. A message is confirmed only on the receiver's word that it
// reached its queue. A [Forecast] says beforehand what a run would skip, and
// gives the code that binds the run to what was approved.
package replay

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// run is one call of Run.
type run struct {
	Options Options
	source  *source
	targets *targets
	pace    pacer
	// fingerprints has one for each message that may be sent.
	fingerprints []journal.Fingerprint
	// intents is kept from the survey only if the run wants some message that was sent before.
	intents      []intent
	notes        notes
	renameAdvice string

	// ledgerFile is where the ledger was read from: the journal, or in a dry run its spare if that holds more.
	ledgerFile string
	// mayBeOldCopy is set if nothing shows that the journal holds all that was ever sent under it.
	mayBeOldCopy bool
	// planned and deferred count the messages to send, and those that Limit leaves for later.
	planned, deferred int

	// mu guards the journal's ledger, the routes' state and the callbacks.
	mu      sync.Mutex
	journal *journal.Journal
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
	if o.Approved != "" {
		code, ok := proof.ReadCode(o.Approved)
		if !ok {
			return nil, option.Errorf("%s %q is not an approval code; copy it from the ticket, where it has 12 letters and digits", option.Name("Approved"), o.Approved)
		}
		o.Approved = code
	}
	o.Journal = cmp.Or(o.Journal, journal.PathFor(path))
	r := &run{Options: o, pace: pacer{rate: o.Rate}}
	var err error
	if r.targets, err = newTargets(&o); err != nil {
		return nil, err
	}
	if r.source, err = openSource(path); err != nil {
		return nil, err
	}
	defer r.source.close()
	if err := r.openJournal(); err != nil {
		return nil, err
	}
	defer r.journal.Close()

	if err := r.takeKeptAcks(); err != nil {
		return nil, err
	}
	s, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.createJournal(); err != nil {
		return nil, err
	}
	if err := r.schedule(s); err != nil {
		return nil, err
	}
	if !o.Execute {
		return r.report(), nil
	}
	s.recordWants()
	return r.execute(ctx)
}

func (r *run) execute(ctx context.Context) (*Report, error) {
	sending, abort := context.WithCancel(ctx)
	defer abort()
	r.abort = abort
	started := time.Now()
	stopProgress := r.showProgress()
	if r.Options.Local != nil {
		r.sendLocally(sending)
	} else {
		r.finishEarlierLanes(sending)
		r.sendOnWire(sending)
	}
	stopProgress()

	// While a resend of arrived messages is open, running it again resumes it and doubles no more.
	through := ctx.Err() == nil && r.done == r.planned && r.deferred == 0
	if r.resumesResend() && through && (r.settled() || r.Options.Resend == Resend{InDoubt: true}) {
		r.journal.SetResending(0)
	}
	err := r.journal.EndRun()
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

// pacer spreads sends evenly over time, across all destinations.
type pacer struct {
	rate float64
	mu   sync.Mutex
	next time.Time
}

// take grants up to n messages, and says when they may go.
func (p *pacer) take(n int) (granted int, at time.Time) {
	now := time.Now()
	if p.rate == 0 {
		return n, now
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A little slack lets the sender make up for a late timer, but not for a long wait.
	if earliest := now.Add(-20 * time.Millisecond); p.next.Before(earliest) {
		p.next = now
	}
	granted, at = int(min(float64(n), max(p.rate/100, 1))), p.next
	p.next = at.Add(time.Duration(min(float64(granted)/p.rate, 1e9) * float64(time.Second)))
	return granted, at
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
