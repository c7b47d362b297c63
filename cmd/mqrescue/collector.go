package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// usualMemoryLimit keeps the whole process within 256 MB.
	usualMemoryLimit = 170 << 20
	// runtimeMemory is about what counts against the limit beside the heap.
	runtimeMemory = 12 << 20
)

// tuneCollector suits a small live heap that blocks stream through: by default
// it would be collected every few blocks. The user's own settings win.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(usualMemoryLimit)
		afterEachCollection(func(live int64) { debug.SetMemoryLimit(memoryLimit(live)) })
	}
}

// memoryLimit gives way to a ledger of millions of messages. Under a fixed
// limit it would leave no room for garbage, and the collector would never rest.
func memoryLimit(live int64) int64 { return max(usualMemoryLimit, live+live/12+runtimeMemory) }

func afterEachCollection(visit func(live int64)) {
	// With a pointer in it, it shares its allocation with nothing that could keep it alive.
	garbage := new(*byte)
	runtime.AddCleanup(garbage, func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		visit(int64(sample[0].Value.Uint64()))
		afterEachCollection(visit)
	}, struct{}{})
}
