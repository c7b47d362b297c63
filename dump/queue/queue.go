// Package queue reads the messages of a live MSMQ queue on 64-bit Windows,
// without removing any. It has been tested against a stand-in for mqrt.dll, and
// not against a real MSMQ service.
package queue

import (
	"context"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/mqrt"
)

// Options say how a queue is read. The zero value changes nothing and dials nothing.
type Options struct {
	// Remote reads a queue on the machine that its name gives, in place of
	// this machine's outgoing queue for it.
	Remote bool
	// Pause holds an outgoing queue while it is read, then restores its state.
	Pause bool
	// Finding, if set, is told of any gap between the queue's count and what was read.
	Finding func(dump.Finding)
}

// Messages peeks at every message of the queue with the given format name or
// path. The name of another machine's queue means the outgoing queue for it.
// The caller owns the messages. An error ends the sequence.
func Messages(ctx context.Context, name string, o Options) iter.Seq2[dump.Message, error] {
	return messages(ctx, mqrt.Load, name, o)
}

func messages(ctx context.Context, load func() (mqrt.Service, error), name string, o Options) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		stopped := false
		service, err := load()
		if err == nil {
			err = read(ctx, service, name, o, func(m dump.Message) error {
				if stopped = !yield(m, nil); stopped {
					return context.Canceled
				}
				return nil
			})
		}
		if err != nil && !stopped {
			yield(dump.Message{}, err)
		}
	}
}

func read(ctx context.Context, service mqrt.Service, name string, o Options, each func(dump.Message) error) (err error) {
	target, err := live.Find(service, name, o.Remote)
	if err != nil {
		return err
	}
	if o.Pause {
		restore, holdErr := live.Hold(service, target)
		if holdErr != nil {
			return holdErr
		}
		defer func() { err = errors.Join(err, restore()) }()
	}
	export, err := live.Peek(ctx, service, target, each)
	if err == nil && o.Finding != nil {
		for _, finding := range export.Findings() {
			o.Finding(finding)
		}
	}
	return err
}
