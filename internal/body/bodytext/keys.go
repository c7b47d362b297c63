package bodytext

import (
	"encoding/binary"
	"math/bits"

	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// A key stands for a piece of an id: a whole GUID, 8 decimal digits in a row, or 16
// hex digits in a row, in either case. If one text holds another, it has all of its keys.
// These sizes and the hash are part of the archive format.
const (
	guidSize       = 36
	firstGroupSize = 8
	lastGroupSize  = 12
	decimalWindow  = 8
	hexWindow      = 16
)

var (
	hexDigits = bytemask.Of("0123456789abcdefABCDEF")
	zeroByte  = bytemask.Of("\x00")
)

// keyFinder collects the keys of texts, repeats included. The zero value is ready.
type keyFinder struct {
	keys       []uint64
	hex, zeros bytemask.Mask
	narrow     []byte
}

// maxKeys is more than any filter has room for.
const maxKeys = 1 << 17

func (f *keyFinder) overflowed() bool { return len(f.keys) > maxKeys }

// add takes text in UTF-8 or UTF-16.
func (f *keyFinder) add(text []byte) {
	if len(text) < decimalWindow || f.overflowed() {
		return
	}
	f.addNarrow(text)
	if !f.hasWideRun(text) {
		return
	}
	// Without its zeros, ASCII in UTF-16 of either byte order is ASCII again.
	f.narrow = f.narrow[:0]
	for _, c := range text {
		if c != 0 {
			f.narrow = append(f.narrow, c)
		}
	}
	f.addNarrow(f.narrow)
}

func (f *keyFinder) addNarrow(text []byte) {
	f.hex = hexDigits.Mark(f.hex, text)
	m, end := f.hex, 0
	for i := range len(m) - 1 {
		for starts, _ := eightInARow(m, i); starts != 0 && !f.overflowed(); starts &= starts + starts&-starts {
			if start := 64*i + bits.TrailingZeros64(starts); start >= end {
				end = runEnd(m, start)
				f.addRun(text, start, end)
			}
		}
	}
}

// eightInARow marks each position of word i, and of the first 56 of the next word, at which eight marks begin.
func eightInARow(m bytemask.Mask, i int) (low, high uint64) {
	low, high = m[i]&(m[i]>>1|m[i+1]<<63), m[i+1]&(m[i+1]>>1)
	low, high = low&(low>>2|high<<62), high&(high>>2)
	return low & (low>>4 | high<<60), high & (high >> 4)
}

// runEnd returns the first position from start on that m does not mark.
func runEnd(m bytemask.Mask, start int) int {
	i, gaps := start/64, ^m[start/64]>>(start%64)<<(start%64)
	for gaps == 0 {
		i++
		gaps = ^m[i]
	}
	return 64*i + bits.TrailingZeros64(gaps)
}

// hasWideRun says whether the text that addNarrow has just marked holds eight hex digits with zeros between them.
func (f *keyFinder) hasWideRun(text []byte) bool {
	f.zeros = zeroByte.Mark(f.zeros, text)
	for i := range len(f.hex) - 1 {
		run := f.hex[i]
		for n := uint(2); n < 2*decimalWindow && run != 0; n += 2 {
			run &= f.zeros.Ahead(i, n-1) & f.hex.Ahead(i, n)
		}
		if run != 0 {
			return true
		}
	}
	return false
}

// addRun adds the keys that end in a whole run of hex digits.
func (f *keyFinder) addRun(text []byte, start, end int) {
	if first := start + lastGroupSize - guidSize; first >= 0 && end-start >= lastGroupSize && isGUID(text[first:first+guidSize]) {
		f.addGUID(text[first:])
	}
	for at := start; at+decimalWindow <= end && !f.overflowed(); at++ {
		const letterBits = 0x4040404040404040
		word := binary.LittleEndian.Uint64(text[at:])
		if word&letterBits == 0 {
			f.keys = append(f.keys, mix(0, word))
		}
		if at+hexWindow <= end {
			f.keys = append(f.keys, mix(mix(0, word), binary.LittleEndian.Uint64(text[at+8:])))
		}
	}
}

func (f *keyFinder) addNumber(text []byte) { f.add(withoutExponent(text)) }

// addBinaryGUID takes the text of a GUID that is stored in binary. Its first and last groups may pass for numbers.
func (f *keyFinder) addBinaryGUID(text []byte) {
	f.addRun(text, 0, firstGroupSize)
	f.addRun(text, guidSize-lastGroupSize, guidSize)
}

func (f *keyFinder) addGUID(text []byte) {
	le := binary.LittleEndian
	key := mix(mix(mix(0, le.Uint64(text)), le.Uint64(text[8:])), le.Uint64(text[16:]))
	f.keys = append(f.keys, mix(mix(key, le.Uint64(text[24:])), le.Uint64(text[28:])))
}

// mix adds eight characters to a hash, in lower case.
func mix(hash, word uint64) uint64 {
	const caseBits, golden = 0x2020202020202020, 0x9E3779B97F4A7C15
	high, low := bits.Mul64(hash^(word|caseBits), golden)
	return high ^ low
}

// isGUID says whether text is just a GUID with its dashes.
func isGUID(text []byte) bool {
	if len(text) != guidSize || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	digits := 0
	for _, c := range text {
		if hexDigits.Has(c) {
			digits++
		}
	}
	return digits == guidSize-4
}
