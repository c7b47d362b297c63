// Package parallel spreads the items of an iterator over the processors.
package parallel

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// Budget keeps every worker busy with blocks of the usual size, or of MSMQ's largest messages.
const Budget = 32 << 20

// maxWorkers bounds memory: every worker holds a block and its buffers.
const maxWorkers = 6

// Workers returns how many blocks are worth working on at once.
func Workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

type result[O any] struct {
	value O
	err   error
	size  int64
}

// Map calls f on several items at once and yields the results in the order of
// in. Errors from in pass through in their place, and no error ends the
// iteration. in runs on another goroutine; it and every call of f have returned
// when the loop ends.
//
// An item starts only when the sizes of those not yet yielded leave room for it
// in the budget. One that is larger than the budget runs alone.
func Map[I, O any](in iter.Seq2[I, error], budget int64, sizeOf func(I) int64, f func(I) (O, error)) iter.Seq2[O, error] {
	return func(yield func(O, error) bool) {
		ordered, room := make(chan chan result[O], Workers()), semaphore.NewWeighted(budget)
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			defer close(ordered)
			for item, err := range in {
				var size int64
				if err == nil {
					size = min(sizeOf(item), budget)
				}
				if room.Acquire(ctx, size) != nil {
					return
				}
				done := make(chan result[O], 1)
				ordered <- done
				if err != nil {
					done <- result[O]{err: err}
					continue
				}
				go func() {
					value, err := f(item)
					done <- result[O]{value, err, size}
				}()
			}
		}()
		defer func() {
			stop()
			for done := range ordered {
				<-done
			}
		}()
		for done := range ordered {
			r := <-done
			room.Release(r.size)
			if !yield(r.value, r.err) {
				return
			}
		}
	}
}
