package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// maxDamageWarnings keeps a wrecked input from burying the result.
const maxDamageWarnings = 25

// app is what every command shares: its streams, and what decides the exit code.
// Its methods are safe for concurrent use.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	// reportFile is stdout under --report-file, and otherwise nil.
	reportFile *reportFile
	// peeksAtQueues is set for a command whose inputs may be live queues.
	peeksAtQueues bool
	// filters are those that the command has made, all before it starts any goroutine.
	filters []*filter.Filter

	unfinished atomic.Bool
	// damagedPlaces and lostMessages count what noteDamage has seen.
	damagedPlaces, lostMessages atomic.Int64

	mutex sync.Mutex
	// bar is the progress bar on display, if any.
	bar *progress
}

// incomplete makes the command end with exit code 3, unless it fails.
func (a *app) incomplete() { a.unfinished.Store(true) }

// warnf writes a diagnostic. Its arguments may hold any text.
func (a *app) warnf(format string, args ...any) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.bar.clear()
	_, _ = fmt.Fprintln(a.stderr, "mqrescue: "+safetext.WithoutPasswords(safetext.Lines(fmt.Sprintf(format, args...))))
}

// noteDamage reports and counts damage, and returns any other error.
func (a *app) noteDamage(err error) error {
	damage, ok := errors.AsType[*dump.DamageError](err)
	if !ok {
		return err
	}
	a.incomplete()
	if errors.Is(err, filter.ErrUnjudged) {
		return nil // No place is damaged, and concludeSelections says why.
	}
	a.lostMessages.Add(int64(damage.Lost))
	if a.damagedPlaces.Add(1) <= maxDamageWarnings {
		a.warnf("%s", safetext.Terminal(withFlags(err).Error()))
	}
	return nil
}

func (a *app) summarizeDamage() {
	if places := a.damagedPlaces.Load(); places > maxDamageWarnings {
		a.warnf("%d more damaged places are not listed; at least %d messages could not be read in all",
			places-maxDamageWarnings, a.lostMessages.Load())
	}
}

// skipDamage passes items on and notes damage, so that any error left is fatal.
func skipDamage[T any](a *app, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if err != nil && a.noteDamage(err) == nil {
				continue
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// isClosedPipe tells a reader of our output that has left, as head does, from a broken connection.
func isClosedPipe(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || failure.Path != os.Stdout.Name() {
		return false
	}
	const brokenPipe, pipeClosing = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, pipeClosing))
}
