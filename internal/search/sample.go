package search

import (
	"encoding/binary"
	"math/bits"
)

const (
	minGram   = 4
	maxGram   = 8  // one machine word
	maxStride = 32 // the bits of an offsets entry
	// maxGrams bounds the tables. A long list of patterns gets a shorter stride.
	maxGrams = 1 << 20
)

// sampleFilter looks for many needles by hashing a few bytes, a gram, at every
// stride-th position. An occurrence always covers one sample with one of its
// needle's first stride grams, and those are all in the tables. The cost hardly
// depends on the number of needles, and falls as the shortest grows.
type sampleFilter struct {
	stride     int
	fold, keep uint64 // applied to a word of text, they leave the gram
	// seen has a bit for each hash and is sparse, so that most samples end there.
	seen      []uint64
	seenShift uint8
	// offsets says, by a shorter hash, where in a needle the gram may lie.
	offsets      []uint32
	offsetsShift uint8
}

func newSampleFilter(needles []needle, shortest int, fold byte) *sampleFilter {
	gram := min(max(shortest/2+1, minGram), maxGram)
	f := &sampleFilter{
		stride: min(shortest-gram+1, maxStride, max(maxGrams/len(needles), 1)),
		fold:   uint64(fold) * 0x0101010101010101,
		keep:   ^uint64(0) >> (64 - 8*gram),
	}
	size := max(bits.Len(uint(len(needles)*f.stride)), 10)
	f.seen, f.seenShift = make([]uint64, 1<<(size-1)), uint8(64-size-5)
	f.offsets, f.offsetsShift = make([]uint32, 1<<size), uint8(64-size)
	var word [maxGram]byte
	for _, n := range needles {
		for offset := range f.stride {
			copy(word[:], n.key[offset:])
			hash := f.hash(word[:])
			bit := hash >> f.seenShift
			f.seen[bit/64] |= 1 << (bit % 64)
			f.offsets[hash>>f.offsetsShift] |= 1 << offset
		}
	}
	return f
}

// hash multiplies by 2⁶⁴ over the golden ratio; the top bits are well mixed.
func (f *sampleFilter) hash(word []byte) uint64 {
	return ((binary.LittleEndian.Uint64(word) | f.fold) & f.keep) * 0x9E3779B97F4A7C15
}

// search tries the candidates among the first starts positions, in order.
func (f *sampleFilter) search(s *scan, t *tree, starts int) {
	end := starts + f.stride - 1
	for at := f.stride - 1; at < end; at += f.stride {
		if at = f.skip(s.text, at, min(end, len(s.text)-maxGram+1)); at >= end {
			return
		}
		var word [maxGram]byte // The text may end within it.
		copy(word[:], s.text[at:])
		for offsets := f.offsets[f.hash(word[:])>>f.offsetsShift]; offsets != 0; {
			offset := bits.Len32(offsets) - 1
			if t.try(s, at-offset) {
				return
			}
			offsets &^= 1 << offset
		}
	}
}

// skip returns the first sample from at on that is in seen, or else the first
// at or past end. It has a function to itself to keep its values in registers.
func (f *sampleFilter) skip(text []byte, at, end int) int {
	seen, shift, stride := f.seen, f.seenShift%64, f.stride
	for ; at < end; at += stride {
		if bit := f.hash(text[at:at+maxGram]) >> shift; seen[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
	}
	return at
}
