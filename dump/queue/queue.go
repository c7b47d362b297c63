// Package queue reads the messages of a live MSMQ queue on 64-bit Windows,
// without removing any. It has been tested against a stand-in for mqrt.dll, and
// not against a real MSMQ service.
package queue

import (
	"context"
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
	// Finding, if set, is told of any gap between the queue's count and what was
	// read, and of a failure to resume the queue after the caller stopped early.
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
		r := live.Reader{Pause: o.Pause}
		var err error
		if r.Service, err = load(); err == nil {
			r.Target, err = live.Find(r.Service, name, o.Remote)
		}
		if err != nil {
			yield(dump.Message{}, err)
			return
		}
		r.Messages(ctx)(yield)
		if o.Finding == nil {
			return
		}
		for _, finding := range r.Export.Findings() {
			o.Finding(finding)
		}
		if r.Unrestored != nil {
			o.Finding(dump.Finding{Code: "still-paused", Text: r.Unrestored.Error()})
		}
	}
}
