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

// mapInOrder is [Map] without a budget.
func mapInOrder[I, O any](in iter.Seq2[I, error], f func(I) (O, error)) iter.Seq2[O, error] {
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
