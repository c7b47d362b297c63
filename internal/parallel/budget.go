package parallel

import (
	"context"
	"iter"

	"golang.org/x/sync/semaphore"
)

// MapWithin is [Map] for items of very different sizes. It starts an item only
// when the sizes of those not yet yielded leave room for it in the budget. One
// that is larger than the budget runs alone.
func MapWithin[I, O any](in iter.Seq2[I, error], budget int64, sizeOf func(I) int64, f func(I) (O, error)) iter.Seq2[O, error] {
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
		for result, err := range Map(admitted, func(item sized[I]) (sized[O], error) {
			value, err := f(item.value)
			return sized[O]{value, item.size}, err
		}) {
			room.Release(result.size)
			if !yield(result.value, err) {
				stop() // Map waits for admitted, which may be waiting for room.
				return
			}
		}
	}
}

type sized[T any] struct {
	value T
	size  int64
}
