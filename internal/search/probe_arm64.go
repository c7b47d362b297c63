//go:build !purego

package search

// Every arm64 processor has NEON.
func haveKernel() bool { return true }

// probeLanes is described in probe_amd64.go.
//
//go:noescape
func probeLanes(f *probeFilter, text *byte, from, last int) (at int, mask uint32)
