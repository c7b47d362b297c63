package parallel

import (
	"errors"
	"sync/atomic"
	"testing"
)

func TestMapKeepsToItsBudgetAndStopsEarly(t *testing.T) {
	endless := func(yield func(int, error) bool) {
		for i := 0; yield(i, nil); i++ {
			if !yield(0, errors.New("passed on")) {
				return
			}
		}
	}
	var running atomic.Int32
	next := 0
	for got, err := range Map(endless, 10, func(i int) int64 { return int64(6 + i) }, func(i int) (int, error) {
		defer running.Add(-1)
		if running.Add(1) > 1 {
			t.Error("two items ran that do not fit together")
		}
		return i, nil
	}) {
		if err != nil {
			continue
		}
		if got != next {
			t.Fatalf("got %d, want %d", got, next)
		}
		next++
		if next == 200 {
			break
		}
	}
}
