// Package collect makes inputs of the live MSMQ queues that a command names.
package collect

import (
	"context"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/source/input"
)

// Queues says how live MSMQ queues are read.
type Queues struct {
	// AllOutgoing adds every outgoing queue to those that are named.
	AllOutgoing bool
	// Pause pauses each queue while it is read. Remote reads a named queue on its own machine.
	Pause, Remote bool

	// Unrestored is told why a queue has stayed paused, and Incomplete that one was not read whole.
	Unrestored func(error)
	Incomplete func()
}

// Split tells the names of queues from those of files.
func Split(arguments []string) (queues, paths []string) {
	for _, argument := range arguments {
		if live.IsQueue(argument) {
			queues = append(queues, argument)
		} else {
			paths = append(paths, argument)
		}
	}
	return queues, paths
}

// Open returns an input for each queue, once it has found them all.
func (q Queues) Open(ctx context.Context, service mqrt.Service, names []string) (inputs []input.Queue, err error) {
	var targets []live.Target
	if q.AllOutgoing {
		if targets, err = live.Outgoing(service); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		target, err := live.FindArgument(service, name, q.Remote)
		if err == nil && q.Pause {
			_, err = live.IsPaused(service, target)
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	for _, target := range targets {
		inputs = append(inputs, q.read(ctx, &live.Reader{Service: service, Target: target, Pause: q.Pause}))
	}
	return inputs, nil
}

// read reads one queue. With AllOutgoing, a queue that MSMQ will not open does not keep the others from being saved.
func (q Queues) read(ctx context.Context, r *live.Reader) input.Queue {
	return input.Queue{
		Name: r.Target.Name,
		Messages: func(yield func(dump.Message, error) bool) {
			for m, err := range r.Messages(ctx) {
				if q.AllOutgoing && mqrt.IsAboutOneQueue(err) {
					err = &dump.DamageError{File: "skipped", Offset: -1, Err: err}
				}
				if !yield(m, err) {
					break
				}
			}
			if r.Unrestored != nil {
				q.Unrestored(r.Unrestored)
			}
		},
		Findings: func() []dump.Finding {
			if !r.Export.Complete() {
				q.Incomplete()
			}
			return r.Export.Findings()
		},
	}
}
