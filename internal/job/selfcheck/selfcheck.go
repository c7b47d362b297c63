// Package selfcheck tries dump, both transports and remove against this
// machine's MSMQ service, on queues of its own that it deletes afterwards.
package selfcheck

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
}

// Result says how a check ended.
type Result string

// A check is skipped when one that it builds on has failed.
const (
	Passed  Result = "passed"
	Failed  Result = "FAILED"
	Skipped Result = "skipped"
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
	// created holds the format names of the queues to delete.
	created []string
	checks  []Check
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
	t := &test{Options: o, service: service, dir: dir, prefix: "mqrescue-selftest-" + strings.ToLower(rand.Text()[:8])}
	t.checks = []Check{{Name: "reach the service", Result: Passed, Detail: machine.Version}}
	t.rescue(ctx, "plain", false)
	t.rescue(ctx, "transactional", true)
	if o.Outgoing {
		t.check(ctx, true, "outgoing queue: pause, dump, remove, resume", t.outgoing)
	}
	t.check(context.WithoutCancel(ctx), true, "clean up", t.cleanUp)
	return t.checks, nil
}

func (t *test) check(ctx context.Context, possible bool, name string, try func(context.Context) (string, error)) bool {
	c := Check{Name: name, Result: Skipped}
	if possible && ctx.Err() == nil {
		var err error
		c.Result = Passed
		if c.Detail, err = try(ctx); err != nil {
			c.Result, c.Detail = Failed, err.Error()
		}
	}
	t.checks = append(t.checks, c)
	return c.Result == Passed
}

// create makes a private queue and returns its path.
func (t *test) create(role string, transactional bool) (string, error) {
	path := `.\private$\` + t.prefix + "-" + role
	name, err := t.service.Create(path, "mqrescue selftest; safe to delete", transactional)
	if err == nil {
		t.created = append(t.created, name)
	}
	return path, err
}

func (t *test) cleanUp(context.Context) (string, error) {
	var errs []error
	for _, name := range t.created {
		if err := t.service.Delete(name); !errors.Is(err, mqrt.ErrQueueNotFound) {
			errs = append(errs, err)
		}
	}
	files, err := os.ReadDir(t.dir)
	for _, file := range files {
		errs = append(errs, os.Remove(filepath.Join(t.dir, file.Name())))
	}
	return fmt.Sprintf("queues named %s-* deleted", t.prefix), errors.Join(append(errs, err, os.Remove(t.dir))...)
}
