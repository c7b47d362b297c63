package search

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func candidates(next func([]byte, int, int) (int, uint32), text []byte, from, starts int) (list []int) {
	for from < starts {
		at, mask := next(text, from, starts)
		for ; mask != 0; mask &= mask - 1 {
			list = append(list, at+bits.TrailingZeros32(mask))
		}
		from = at + lane
	}
	return list
}

func TestKernelAgreesWithPortableCode(t *testing.T) {
	if !haveKernel() {
		t.Skip("this processor or build has no vector kernel")
	}
	rng := rand.New(rand.NewPCG(3, 4))
	total := 0
	for range 5000 {
		letters := make([]byte, 2+rng.IntN(6))
		for i := range letters {
			letters[i] = byte(rng.Uint32())
		}
		random := func(n int) []byte {
			b := make([]byte, n)
			for i := range b {
				b[i] = letters[rng.IntN(len(letters))]
			}
			return b
		}
		needles, shortest := make([]string, 1+rng.IntN(10)), 1+rng.IntN(50)
		for i := range needles {
			needles[i] = string(random(shortest))
		}
		f := newProbeFilter(needles, caseBit*byte(rng.IntN(2)))
		starts := 1 + rng.IntN(300)
		text, from := random(starts+shortest-1), rng.IntN(starts)
		want := candidates(f.nextPortable, text, from, starts)
		if got := candidates(f.next, text, from, starts); !slices.Equal(got, want) {
			t.Fatalf("filter %+v from %d in %x:\n got %v\nwant %v", f, from, text, got, want)
		}
		total += len(want)
	}
	if total < 10_000 {
		t.Errorf("only %d candidates were compared", total)
	}
}
