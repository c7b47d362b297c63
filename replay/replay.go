// Package replay sends the messages of an archive to MSMQ queues, and accounts
// for every one of them through broken links and crashes.
//
// [Run] writes each message to a journal before it sends it, and each
// acknowledgment before it acknowledges that. Calling it again with the same
// options resumes. A message is confirmed only on the receiver's word that it
// reached its queue.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// run is one call of Run.
type run struct {
	Options
	source *source
	pace   pacer
	// changes counts what this run alters in the messages that it sends.
	changes changeCounts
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
	targets, err := newTargets(&o)
	if err != nil {
		return nil, err
	}
	r := &run{Options: o, pace: pacer{rate: o.Rate}}
	r.Journal = cmp.Or(o.Journal, journal.PathFor(path))
	if r.source, err = openSource(path); err != nil {
		return nil, err
	}
	defer r.source.close()
	if err := r.openJournal(); err != nil {
		return nil, err
	}
	defer r.journal.Close()

	p, err := r.survey(ctx, targets)
	if err != nil {
		return nil, err
	}
	if err := r.createJournal(); err != nil {
		return nil, err
	}
	if err := r.adopt(p); err != nil {
		return nil, err
	}
	if !r.Execute {
		return r.report(), nil
	}
	return r.execute(ctx)
}

// openJournal loads the journal if there is one. A run that executes holds its lock from here on.
func (r *run) openJournal() error {
	var file *journal.Locked
	var ledger *journal.Ledger
	var err error
	if r.Execute {
		file, ledger, err = journal.Open(r.Journal, false)
	} else {
		ledger, err = journal.Read(r.Journal)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrEmpty) {
		return err
	}
	r.journal = &journal.Journal{Ledger: ledger}
	if ledger == nil {
		r.journal = journal.New(r.source.header())
	}
	r.attach(file)
	if r.journal.ArchiveSHA256 != r.source.sha256 || r.journal.Len() != r.source.messages {
		_ = r.journal.Close()
		return fmt.Errorf("the journal %s belongs to another archive (%s as it was, with SHA-256 %x), not to %s; keep it, and name a new "+
			"journal in the same folder with --journal, so that messages already sent are recognised by their ids",
			r.Journal, r.journal.ArchiveName, r.journal.ArchiveSHA256, r.source.path)
	}
	return nil
}

// createJournal comes after every refusal, so that a refused run leaves no file.
func (r *run) createJournal() error {
	if !r.Execute || r.journal.File != nil {
		return nil
	}
	file, _, err := journal.Open(r.Journal, true)
	r.attach(file)
	return err
}

func (r *run) attach(file *journal.Locked) {
	if file == nil {
		return
	}
	if r.journal.File = file; r.wrapFile != nil {
		r.journal.File = r.wrapFile(file)
	}
}

func (r *run) execute(ctx context.Context) (*Report, error) {
	sending, abort := context.WithCancel(ctx)
	defer abort()
	r.abort = abort
	started := time.Now()
	stopProgress := r.showProgress()
	if r.Local != nil {
		r.sendLocally(sending)
	} else {
		r.sendOnWire(sending)
	}
	stopProgress()

	// While a resend of arrived messages is open, running it again resumes it and doubles no more.
	through := ctx.Err() == nil && r.done == r.planned && r.deferred == 0
	if r.resumesResend() && through && (r.settled() || r.Resend == Resend{InDoubt: true}) {
		r.journal.SetResending(0)
	}
	err := r.journal.EndRun()
	report := r.report()
	report.Interrupted, report.Elapsed = ctx.Err() != nil, time.Since(started)
	return report, cmp.Or(r.failure, err)
}

// resumesResend reports whether the journal has this run's resend open.
func (r *run) resumesResend() bool {
	return r.journal.Resending != 0 && r.journal.Resending == r.Resend.bits()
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
	if r.Warn != nil {
		r.Warn(fmt.Sprintf(format, args...))
	}
}

func (r *run) showProgress() (stop func()) {
	if r.Progress == nil || r.planned == 0 {
		return func() {}
	}
	show := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Progress(r.done, r.planned)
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
