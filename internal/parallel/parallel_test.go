package parallel

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestMapKeepsOrderAndWaitsWhenLeft(t *testing.T) {
	errSeventh := errors.New("seventh")
	var running atomic.Int32
	numbers := func(yield func(int, error) bool) {
		running.Add(1)
		defer running.Add(-1)
		for i := 0; yield(i, map[bool]error{true: errSeventh}[i%7 == 6]); i++ { //nolint:revive // The condition does the work.
		}
	}
	next := 0
	for got, err := range Map(numbers, Budget, func(int) int64 { return 1 }, func(i int) (int, error) {
		running.Add(1)
		defer running.Add(-1)
		for range i % 5 {
			runtime.Gosched()
		}
		return i * i, nil
	}) {
		if errors.Is(err, errSeventh) != (next%7 == 6) || err == nil && got != next*next {
			t.Fatalf("item %d: %d, %v", next, got, err)
		}
		next++
		if next == 500 {
			break
		}
	}
	if running.Load() != 0 {
		t.Error("work went on after the loop")
	}
}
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
