package main

import (
	"runtime"
	"sync/atomic"
	"testing"
)

func TestTheMemoryLimitFollowsALargeLiveHeap(t *testing.T) {
	if limit := memoryLimit(100 << 20); limit != usualMemoryLimit {
		t.Errorf("a small heap has a limit of %d", limit)
	}
	var limit atomic.Int64
	afterEachCollection(func(live int64) { limit.Store(memoryLimit(live)) })
	runtime.GC()
	ledger := make([]byte, 200<<20)
	for tries := 0; limit.Load() < int64(len(ledger))*9/8; tries++ {
		if tries == 1000 {
			t.Fatalf("a live heap of %d bytes has a limit of %d", len(ledger), limit.Load())
		}
		runtime.GC()
		runtime.Gosched()
	}
	runtime.KeepAlive(ledger)
}
