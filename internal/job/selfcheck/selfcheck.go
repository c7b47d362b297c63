// Package selfcheck tries dump, both transports, remove and doctor against this
// machine's MSMQ service, and settles by experiment what Microsoft's documents
// leave open. It uses queues of its own, and deletes them afterwards.
package selfcheck

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// Options say how the service is tried.
type Options struct {
	// Port is where the service listens on 127.0.0.1.
	Port int
	// Timeout bounds each wait for a message.
	Timeout time.Duration
	// Outgoing also tries an outgoing queue, which makes the service look up a name under .invalid.
	Outgoing bool
	// Storage, unless empty, is the service's storage folder, on a copy of which carve is tried too.
	Storage string
}

// Result says how a check ended.
type Result string

// A check passes or fails, and a question is answered or stays open.
// Either is skipped when one that it builds on has failed.
const (
	Passed   Result = "passed"
	Failed   Result = "FAILED"
	Answered Result = "answered"
	Open     Result = "open"
	Skipped  Result = "skipped"
)

// Check is one line of the report. It holds nothing from the user's own queues.
type Check struct {
	Name   string
	Result Result
	// Detail is the error, or else what was observed.
	Detail string
}

type test struct {
	Options
	service mqrt.Service
	dir     string
	prefix  string
	// created maps the path of each queue to delete to its format name.
	created map[string]string
	// sid is what the service gives as this account's SID, once it has been asked.
	sid    []byte
	checks []Check
}

// Run makes every check, and cleans up even if ctx ends. An error means that it could not start.
func Run(ctx context.Context, service mqrt.Service, o Options) ([]Check, error) {
	machine, err := service.Machine()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mqrescue-selftest-")
	if err != nil {
		return nil, err
	}
	t := &test{Options: o, service: service, dir: dir, created: map[string]string{}, prefix: "mqrescue-selftest-" + strings.ToLower(rand.Text()[:8])}
	t.checks = []Check{{Name: "reach the service", Result: Passed, Detail: machine.Version}}
	t.rescue(ctx, "plain", false)
	t.rescue(ctx, "transactional", true)
	t.check(ctx, true, "doctor", t.doctor)
	if o.Outgoing {
		t.check(ctx, true, "outgoing queue: pause, dump, remove, resume", t.outgoing)
	}
	t.questions(ctx)
	if o.Storage != "" {
		t.storage(ctx)
	}
	t.check(context.WithoutCancel(ctx), true, "clean up", t.cleanUp)
	return t.checks, nil
}

// check runs try, unless something that it builds on has failed, and reports whether it succeeded.
func (t *test) check(ctx context.Context, possible bool, name string, try func(context.Context) (string, error)) bool {
	return t.record(ctx, possible, Check{Name: name, Result: Passed}, try)
}

// ask is check for a question.
func (t *test) ask(ctx context.Context, possible bool, question string, try func(context.Context) (string, error)) bool {
	return t.record(ctx, possible, Check{Name: question, Result: Answered}, try)
}

// openError says why an experiment did not settle its question.
type openError struct{ error }

func (t *test) record(ctx context.Context, possible bool, c Check, try func(context.Context) (string, error)) bool {
	var err error
	if !possible || ctx.Err() != nil {
		c.Result = Skipped
	} else if c.Detail, err = try(ctx); err != nil {
		c.Result, c.Detail = Failed, strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	if _, open := errors.AsType[openError](err); open {
		c.Result = Open
	}
	t.checks = append(t.checks, c)
	return c.Result == Passed || c.Result == Answered
}

func (t *test) cleanUp(context.Context) (string, error) {
	var errs []error
	for _, name := range t.created {
		if err := t.service.Delete(name); !errors.Is(err, mqrt.ErrQueueNotFound) {
			errs = append(errs, err)
		}
	}
	// Wine lacks the call behind os.RemoveAll.
	var paths []string
	errs = append(errs, filepath.WalkDir(t.dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	for _, path := range slices.Backward(paths) {
		errs = append(errs, os.Remove(path))
	}
	return fmt.Sprintf("queues named %s-* deleted", t.prefix), errors.Join(errs...)
}
