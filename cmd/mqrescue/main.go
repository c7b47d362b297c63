// Command mqrescue exports, analyzes, rewrites and replays stuck MSMQ and
// WebLogic JMS messages. Run "mqrescue demo" to see the whole job.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

const (
	exitDone       = 0
	exitNoMatch    = 1
	exitFailed     = 2
	exitIncomplete = 3
)

var (
	// errNoMatch is an answer, not a failure: search found nothing, or diff found differences.
	errNoMatch     = errors.New("no match")
	errInterrupted = errors.New("interrupted")
)

func main() {
	tuneCollector()
	restore := prepareConsole()
	code := run(interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	restore()
	os.Exit(code)
}

// interruptible returns a context that ends on the first Ctrl-C. A second one ends the process.
func interruptible() context.Context {
	// A closed pipe must come back as an error, so that queues are resumed and files finished.
	signal.Ignore(syscall.SIGPIPE)
	wanted := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		wanted = append(wanted, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, wanted...)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		<-signals
		signal.Stop(signals)
		cancel(errInterrupted)
	}()
	return ctx
}

// run runs one command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{args: args, stdin: stdin, stdout: stdout, stderr: stderr}
	root := newRootCommand(a)
	root.SetArgs(withResendKind(args))
	err := root.ExecuteContext(ctx)
	if failure := a.reportFile.settle(err != nil && !errors.Is(err, errNoMatch)); failure != nil && errors.Is(err, errNoMatch) {
		err = failure
	} else if failure != nil {
		err = errors.Join(err, failure)
	}
	a.summarizeDamage()
	failed := err != nil && !errors.Is(err, errNoMatch) && !isClosedPipe(err)
	a.concludeSelections(failed)
	switch {
	case failed:
		_, _ = fmt.Fprintln(stderr, "mqrescue: "+safetext.Lines(withFlags(err).Error()))
		return exitFailed
	case a.unfinished.Load():
		return exitIncomplete
	case errors.Is(err, errNoMatch):
		return exitNoMatch
	}
	return exitDone
}
