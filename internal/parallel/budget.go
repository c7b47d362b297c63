package parallel

import (
	"context"
	"iter"

	"golang.org/x/sync/semaphore"
)

// Budget keeps every worker busy with blocks of the usual size, or of MSMQ's largest messages.
const Budget = 32 << 20

// Map calls f on several items at once and yields the results in the order of
// in. Errors from in pass through in their place, and no error ends the
// iteration. in runs on another goroutine; it and every call of f have returned
// when the loop ends.
//
// An item starts only when the sizes of those not yet yielded leave room for it
// in the budget. One that is larger than the budget runs alone.
func Map[I, O any](in iter.Seq2[I, error], budget int64, sizeOf func(I) int64, f func(I) (O, error)) iter.Seq2[O, error] {
	return func(yield func(O, error) bool) {
		room := semaphore.NewWeighted(budget)
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		admitted := func(yield func(sized[I], error) bool) {
			for item, err := range in {
				var size int64
				if err == nil {
					size = min(sizeOf(item), budget)
				}
				if room.Acquire(ctx, size) != nil || !yield(sized[I]{item, size}, err) {
					return
				}
			}
		}
		for result, err := range mapInOrder(admitted, func(item sized[I]) (sized[O], error) {
			value, err := f(item.value)
			return sized[O]{value, item.size}, err
		}) {
			room.Release(result.size)
			if !yield(result.value, err) {
				stop() // mapInOrder waits for admitted, which may be waiting for room.
				return
			}
		}
	}
}

type sized[T any] struct {
	value T
	size  int64
}
