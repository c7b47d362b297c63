package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

func peakMemory(state *os.ProcessState) int64 {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		return int64(usage.Maxrss) << 10 //nolint:unconvert // It has 32 bits on some processors.
	}
	return 0
}

// forgetOwnPeak keeps our memory out of a child's figure: Linux starts a child's
// peak at its parent's. If it fails, the figure can only be too high.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}
