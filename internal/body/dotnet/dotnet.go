// Package dotnet spells .NET's binary values as its XML writers do, so that a
// value reads the same in whichever format it was stored. It also reads
// those spellings, and renames .NET's types.
package dotnet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Bits reads up to eight bytes as a little-endian number.
func Bits(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

// Signed reads a little-endian signed number of up to eight bytes.
func Signed(data []byte) int64 {
	unused := 64 - 8*min(len(data), 8)
	return int64(Bits(data)<<unused) >> unused
}

// AppendSigned writes the number that [Signed] reads.
func AppendSigned(out, data []byte) []byte { return strconv.AppendInt(out, Signed(data), 10) }

// AppendFloat writes an xs:float or, if size is 64, an xs:double.
func AppendFloat(out []byte, value float64, size int) []byte {
	switch {
	case math.IsInf(value, 1):
		return append(out, "INF"...)
	case math.IsInf(value, -1):
		return append(out, "-INF"...)
	}
	format, longest := byte('f'), 1e17
	if size == 32 {
		longest = 1e9
	}
	if magnitude := math.Abs(value); magnitude >= longest || magnitude != 0 && magnitude < 1e-4 {
		format = 'E'
	}
	return strconv.AppendFloat(out, value, format, -1, size)
}

// AppendDecimal reads the DECIMAL of MS-OAUT 2.2.26.
func AppendDecimal(out, data []byte) []byte {
	scale, negative := int(data[2]), data[3]&0x80 != 0
	var magnitude [12]byte
	binary.BigEndian.PutUint32(magnitude[:], binary.LittleEndian.Uint32(data[4:]))
	binary.BigEndian.PutUint64(magnitude[4:], binary.LittleEndian.Uint64(data[8:]))
	number := new(big.Int).SetBytes(magnitude[:])
	if negative {
		number.Neg(number)
	}
	return AppendScaled(out, number, scale)
}

// AppendScaled writes a number with its last digits after the point.
func AppendScaled(out []byte, number *big.Int, scale int) []byte {
	digits, negative := strings.CutPrefix(number.String(), "-")
	if negative {
		out = append(out, '-')
	}
	if scale == 0 {
		return append(out, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return append(out, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...)
}

// TicksPerSecond is the unit of DateTime and TimeSpan.
const TicksPerSecond = 10_000_000

const secondsBeforeUnix = 62_135_596_800

// AppendDateTime reads the result of DateTime.ToBinary. A local time is stored
// in UTC and printed so, and the output does not depend on the machine.
func AppendDateTime(out []byte, bits uint64) []byte {
	const zoneShift = 62
	ticks := int64(bits & (1<<zoneShift - 1))
	moment := time.Unix(ticks/TicksPerSecond-secondsBeforeUnix, ticks%TicksPerSecond*100).UTC()
	out = moment.AppendFormat(out, "2006-01-02T15:04:05.9999999")
	return append(out, [...]string{"", "Z", "+00:00", "+00:00"}[bits>>zoneShift]...)
}

// AppendDuration writes an xs:duration.
func AppendDuration(out []byte, signedTicks int64) []byte {
	ticks := uint64(signedTicks)
	if signedTicks < 0 {
		out, ticks = append(out, '-'), -ticks
	}
	unit := func(count uint64, letter byte) {
		if count > 0 {
			out = append(strconv.AppendUint(out, count, 10), letter)
		}
	}
	seconds, fraction := ticks/TicksPerSecond, ticks%TicksPerSecond
	out = append(out, 'P')
	unit(seconds/86400, 'D')
	if seconds%86400 > 0 || fraction > 0 || ticks == 0 {
		out = append(out, 'T')
	}
	unit(seconds/3600%24, 'H')
	unit(seconds/60%60, 'M')
	if seconds%60 > 0 || fraction > 0 || ticks == 0 {
		decimals := strings.TrimRight(fmt.Sprintf(".%07d", fraction), "0")
		out = fmt.Appendf(out, "%d%sS", seconds%60, strings.TrimSuffix(decimals, "."))
	}
	return out
}

// GUIDSize is the number of bytes that a GUID takes.
const GUIDSize = 16

// AppendGUID reads 16 bytes in the order of Guid.ToByteArray.
func AppendGUID(out, b []byte) []byte {
	const digits = "0123456789abcdef"
	text := [...]byte{8: '-', 13: '-', 18: '-', 23: '-', 35: 0}
	// These are the places of each byte's digits. The first three groups are little-endian.
	for i, at := range [...]uint8{6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34} {
		text[at], text[at+1] = digits[b[i]>>4], digits[b[i]&15]
	}
	return append(out, text[:]...)
}
