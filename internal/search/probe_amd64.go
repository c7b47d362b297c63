//go:build !purego

package search

import "golang.org/x/sys/cpu"

func haveKernel() bool { return cpu.X86.HasAVX2 }

// probeLanes tests the lanes at from, from+lane and so on, ending with the one
// at last, and returns the first that holds a candidate, or else the last.
//
//go:noescape
func probeLanes(f *probeFilter, text *byte, from, last int) (at int, mask uint32)
