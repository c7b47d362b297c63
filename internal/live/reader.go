package live

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// Reader is [Peek] as an iterator, with the queue paused meanwhile if asked.
type Reader struct {
	Service mqrt.Service
	Target  Target
	Pause   bool

	// Export is set when the sequence has ended without an error.
	Export Export
	// Unrestored is the failure to resume the queue after the caller stopped early, when it could not be yielded.
	Unrestored error
}

// FindArgument is [Find] for an argument that may be a mistyped file name.
func FindArgument(service mqrt.Service, argument string, remote bool) (Target, error) {
	target, err := Find(service, argument, remote)
	if errors.Is(err, ErrNotHere) && !strings.ContainsAny(argument, "$=/") {
		err = fmt.Errorf("there is no file %s; read as the name of a queue, %w", argument, err)
	}
	return target, err
}

// Messages restores the queue's state before it ends, however it ends.
func (r *Reader) Messages(ctx context.Context) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		restore := func() error { return nil }
		if r.Pause {
			var err error
			if restore, err = Pause(r.Service, r.Target); err != nil {
				yield(dump.Message{}, err)
				return
			}
		}
		stopped := false
		export, err := Peek(ctx, r.Service, r.Target, func(m dump.Message) error {
			if stopped = !yield(m, nil); stopped {
				return context.Canceled
			}
			return nil
		})
		if stopped {
			r.Unrestored = restore()
		} else if err = errors.Join(err, restore()); err != nil {
			yield(dump.Message{}, err)
		} else {
			r.Export = export
		}
	}
}
