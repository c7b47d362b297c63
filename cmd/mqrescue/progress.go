package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressDelay keeps a quick command from flashing a bar.
const progressDelay = 500 * time.Millisecond

// progress is a bar on standard error. It is nil unless that is a terminal,
// and its methods work on nil.
type progress struct {
	app *app
	bar *progressbar.ProgressBar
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
	options = append(options, progressbar.OptionSetWriter(lateWriter{a.stderr, time.Now().Add(progressDelay)}), progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	return &progress{app: a, bar: progressbar.NewOptions64(total, options...)}
}

// lateWriter drops what comes before a time.
type lateWriter struct {
	io.Writer
	from time.Time
}

func (w lateWriter) Write(p []byte) (int, error) {
	if time.Now().Before(w.from) {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

func (p *progress) set(done int64) {
	if p == nil {
		return
	}
	p.app.mutex.Lock()
	defer p.app.mutex.Unlock()
	p.app.bar = p
	_ = p.bar.Set64(done) // A bar that cannot be drawn must not stop the work.
}

// clear wipes the bar's line. The caller holds the app's mutex.
func (p *progress) clear() {
	if p != nil {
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
	p.app.bar = nil
}
