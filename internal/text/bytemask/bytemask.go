// Package bytemask marks where the bytes of a small set stand in a text, one bit to a byte.
package bytemask

import "math/bits"

// Set is a set of ASCII bytes. A byte is in it if its two halves select a common bit.
// The kernel relies on this layout.
type Set struct{ low, high [16]byte }

// Of returns the set of members, which are ASCII.
func Of(members string) *Set {
	var s Set
	for _, c := range []byte(members) {
		s.high[c>>4] = 1 << (c >> 4)
		s.low[c&15] |= 1 << (c >> 4)
	}
	return &s
}

// Has says whether c is in the set.
func (s *Set) Has(c byte) bool { return s.low[c&15]&s.high[c>>4] != 0 }

// Mask has bit i%64 of word i/64 set if byte i of its text is in the set.
// Its last word lies wholly past the text, so that every other word has a next one.
type Mask []uint64

// Mark returns the mask of text, in the memory of reuse if that has room.
func (s *Set) Mark(reuse Mask, text []byte) Mask {
	whole := len(text) / 64
	if cap(reuse) < whole+2 {
		reuse = make(Mask, whole+whole/4+2)
	}
	m := reuse[:whole+2]
	var last [64]byte
	rest := copy(last[:], text[64*whole:])
	s.markWords(m[:whole], text)
	s.markWords(m[whole:whole+1], last[:])
	m[whole] &= 1<<rest - 1
	m[whole+1] = 0
	return m
}

// Ahead returns word i as it would be if the text started n bytes later. n is from 1 to 63.
func (m Mask) Ahead(i int, n uint) uint64 { return m[i]>>n | m[i+1]<<(64-n) }

// Next returns the first marked position from at on, or one past the text if there is none.
func (m Mask) Next(at int) int {
	i := at / 64
	word := m[i] >> (at % 64) << (at % 64)
	for word == 0 && i+1 < len(m) {
		i++
		word = m[i]
	}
	return 64*i + bits.TrailingZeros64(word)
}

func (s *Set) markPortable(words []uint64, text []byte) {
	for i := range words {
		var word uint64
		for bit, c := range text[64*i:][:64] {
			word |= (uint64(s.low[c&15]&s.high[c>>4]) + 255) >> 8 << bit
		}
		words[i] = word
	}
}
