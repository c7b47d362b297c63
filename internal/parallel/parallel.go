// Package parallel spreads the items of an iterator over the processors.
package parallel

import (
	"iter"
	"runtime"
)

// maxWorkers bounds memory: every worker holds a block and its buffers.
const maxWorkers = 6

// Workers returns how many blocks are worth working on at once.
func Workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

type result[O any] struct {
	value O
	err   error
}

// Map calls f on several items at once and yields the results in the order of
// in. Errors from in pass through in their place, and no error ends the
// iteration. in runs on another goroutine; it and every call of f have
// returned when the loop ends.
func Map[I, O any](in iter.Seq2[I, error], f func(I) (O, error)) iter.Seq2[O, error] {
	return func(yield func(O, error) bool) {
		ordered := make(chan chan result[O], Workers())
		stop := make(chan struct{})
		go func() {
			defer close(ordered)
			for item, err := range in {
				done := make(chan result[O], 1)
				select {
				case ordered <- done:
				case <-stop:
					return
				}
				if err != nil {
					done <- result[O]{err: err}
					continue
				}
				go func() {
					value, err := f(item)
					done <- result[O]{value, err}
				}()
			}
		}()
		defer func() {
			close(stop)
			for done := range ordered {
				<-done
			}
		}()
		for done := range ordered {
			if r := <-done; !yield(r.value, r.err) {
				return
			}
		}
	}
}
