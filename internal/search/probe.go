package search

import "math/bits"

const (
	lane    = 32 // positions that a kernel tests at once
	buckets = 8  // the bits of a table entry
)

// probeFilter tests four bytes of every possible start against a few needles.
//
// Needles are dealt into buckets, one bit each. A byte is looked up by its
// two halves, because a 16-entry table is one vector instruction (the idea of
// Hyperscan's Teddy). A start is a candidate when some bucket accepts all four
// bytes. The kernels rely on this layout.
type probeFilter struct {
	low, high [4][16]byte
	offsets   [4]int // zero first, then the largest
}

// newProbeFilter takes the needles' starts, sorted and all of one length.
func newProbeFilter(prefixes []string, fold byte) *probeFilter {
	// Neighbouring bytes come together in text, so spread ones reject more. One
	// odd and one even offset keep UTF-16 from being probed at its zeros alone.
	last := len(prefixes[0]) - 1
	f := &probeFilter{offsets: [4]int{0, last, min(last/3|1, last), 2 * last / 3}}
	for i, prefix := range prefixes {
		bucket := byte(1) << (i * buckets / len(prefixes))
		for probe, offset := range f.offsets {
			b := prefix[offset]
			f.low[probe][b&15] |= bucket
			f.high[probe][b>>4] |= bucket
			f.high[probe][b&^fold>>4] |= bucket
		}
	}
	return f
}

// search tries the candidates among the first starts positions, in order.
func (f *probeFilter) search(s *scan, t *tree, starts int) {
	for from := 0; from < starts; {
		at, mask := f.next(s.text, from, starts)
		for ; mask != 0; mask &= mask - 1 {
			if t.try(s, at+bits.TrailingZeros32(mask)) {
				return
			}
		}
		from = at + lane
	}
}

// next finds the first candidate in [from, starts). Bit i of mask says whether
// at+i is a candidate, and there is none in [from, at). When none is left,
// mask is zero and at+lane reaches starts.
func (f *probeFilter) next(text []byte, from, starts int) (at int, mask uint32) {
	if starts < lane || !haveKernel() {
		return f.nextPortable(text, from, starts)
	}
	_ = text[starts-1+f.offsets[1]] // The kernels check no bounds.
	// The last lane overlaps the one before, so that nothing is read past the text.
	last := starts - lane
	at, mask = probeLanes(f, &text[0], min(from, last), last)
	if at < from {
		mask &= ^uint32(0) << (from - at)
	}
	return at, mask
}

func (f *probeFilter) nextPortable(text []byte, from, starts int) (at int, mask uint32) {
	a, b := text[:starts], text[f.offsets[1]:][:starts]
	c, d := text[f.offsets[2]:][:starts], text[f.offsets[3]:][:starts]
	for at = from; at < starts; at += lane {
		for i := at; i < min(at+lane, starts); i++ {
			accept := f.low[0][a[i]&15] & f.low[1][b[i]&15]
			if accept == 0 {
				continue
			}
			accept &= f.high[0][a[i]>>4] & f.high[1][b[i]>>4]
			if accept&f.low[2][c[i]&15]&f.high[2][c[i]>>4]&f.low[3][d[i]&15]&f.high[3][d[i]>>4] != 0 {
				mask |= 1 << (i - at)
			}
		}
		if mask != 0 {
			break
		}
	}
	return at, mask
}
