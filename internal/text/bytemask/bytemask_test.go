package bytemask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMarkAgreesWithAPlainLoop(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var mask Mask
	for _, members := range []string{"", "\x00", "\x7f&\\!H", "0123456789abcdefABCDEF"} {
		set := Of(members)
		for size := range 300 {
			text := make([]byte, size)
			_, _ = random.Read(text)
			want, portable := make(Mask, size/64+2), make(Mask, size/64)
			for i, c := range text {
				if strings.IndexByte(members, c) >= 0 {
					want[i/64] |= 1 << (i % 64)
				}
			}
			set.markPortable(portable, text)
			if mask = set.Mark(mask, text); !slices.Equal(mask, want) || !slices.Equal(portable, want[:size/64]) {
				t.Fatalf("%q in %x: got %x and %x, want %x", members, text, mask, portable, want)
			}
		}
	}
}
