package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay keeps a quick command from flashing a bar.
const progressDelay = 500 * time.Millisecond

// progress is a bar on standard error. It is nil unless that is a terminal,
// and its methods work on nil.
type progress struct {
	app     *app
	started time.Time
	create  func() *progressbar.ProgressBar
	bar     *progressbar.ProgressBar
}

// newProgress counts messages. A total of 0 means that it is unknown.
func (a *app) newProgress(total int64, label string) *progress {
	return a.startProgress(total, label, progressbar.OptionShowIts(), progressbar.OptionSetItsString("msg"))
}

func (a *app) newByteProgress(total int64, label string) *progress {
	return a.startProgress(total, label, progressbar.OptionShowBytes(true))
}

func (a *app) startProgress(total int64, label string, options ...progressbar.Option) *progress {
	if !isTerminal(a.stderr) {
		return nil
	}
	if total <= 0 {
		total = -1
	}
	options = append(options, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	return &progress{app: a, started: time.Now(), create: func() *progressbar.ProgressBar {
		return progressbar.NewOptions64(total, options...)
	}}
}

func (p *progress) set(done int64) {
	if p == nil || time.Since(p.started) < progressDelay {
		return
	}
	p.app.mutex.Lock()
	defer p.app.mutex.Unlock()
	if p.bar == nil {
		p.bar, p.app.bar = p.create(), p
	}
	_ = p.bar.Set64(done) // A bar that cannot be drawn must not stop the work.
}

// clear wipes the bar's line. The caller holds the app's mutex.
func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) finish() {
	if p == nil {
		return
	}
	p.app.mutex.Lock()
	defer p.app.mutex.Unlock()
	p.clear()
	p.bar, p.app.bar = nil, nil
}
