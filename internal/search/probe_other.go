//go:build purego || !(amd64 || arm64)

package search

func haveKernel() bool { return false }

func probeLanes(*probeFilter, *byte, int, int) (at int, mask uint32) {
	panic("search: this build has no vector kernel")
}
