package archive

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// AppendNumbers appends a column of numbers as a base, a unit and offsets of
// one fixed width, which decode several times faster than varints.
func AppendNumbers(b []byte, values []int64) []byte {
	base, highest := slices.Min(values), slices.Max(values)
	unit := uint64(1000) // Times are mostly whole seconds.
	if slices.ContainsFunc(values, func(v int64) bool { return uint64(v-base)%unit != 0 }) {
		unit = 1
	}
	width := (bits.Len64(uint64(highest-base)/unit) + 7) / 8
	b = append(binary.AppendUvarint(binary.AppendVarint(b, base), unit), byte(width))
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, uint64(v-base)/unit)
		b = b[:len(b)-8+width]
	}
	return b
}

// Numbers fills values from a column that AppendNumbers wrote.
func (c *Cursor) Numbers(values []int64) {
	base, unit, width := c.Int(), int64(c.Uint()), c.Uint()
	if width > 8 {
		c.Fail()
	}
	data := c.Take(width * uint64(len(values)))
	switch {
	case c.short || width == 0:
		for i := range values {
			values[i] = base
		}
	case width == 1:
		for i, offset := range data[:len(values)] {
			values[i] = base + unit*int64(offset)
		}
	case width == 2:
		for i := range values {
			values[i] = base + unit*int64(binary.LittleEndian.Uint16(data[2*i:]))
		}
	default:
		for i := range values {
			var offset [8]byte
			copy(offset[:width], data[i*int(width):])
			values[i] = base + unit*int64(binary.LittleEndian.Uint64(offset[:]))
		}
	}
}
