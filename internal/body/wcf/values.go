package wcf

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// appendText appends the characters that t stands for. Where MC-NBFX 2.2.3 and
// .NET's reader spell a value differently, it follows .NET. A list can repeat
// long dictionary strings, so one stops once out is longer than limit.
func (d *dictionary) appendText(out []byte, t *text, limit int) []byte {
	switch t.record.base() {
	case 0:
		if t.token == xmlscan.StartTag {
			return xmlscan.AppendValue(out, t.data)
		}
		return append(out, t.data...)
	case chars8Text, chars16Text, chars32Text, dictionaryText, emptyText:
		return append(out, t.data...)
	case unicodeChars8Text, unicodeChars16Text, unicodeChars32Text:
		return xmlscan.UTF16LE.AppendDecoded(out, t.data)
	case bytes8Text, bytes16Text, bytes32Text:
		return base64.StdEncoding.AppendEncode(out, t.data)
	case qNameDictionaryText:
		name, _ := d.read(&cursor{data: t.data[1:]})
		return append(append(out, prefixLetters[t.data[0]], ':'), name...)
	case startListText:
		return d.appendList(out, t.data, limit)
	}
	return appendTyped(out, t.record.base(), t.data)
}

func (d *dictionary) appendList(out, records []byte, limit int) []byte {
	r := binaryReader{cursor: cursor{data: records}, dictionary: d}
	for r.err == nil && record(r.peek()) != endListText && len(out) <= limit {
		if r.at > 0 {
			out = append(out, ' ')
		}
		var item text
		r.readValue(&item)
		out = d.appendText(out, &item, limit)
	}
	return out
}

func appendTyped(out []byte, kind record, data []byte) []byte {
	var padded [8]byte
	copy(padded[:], data)
	bits := binary.LittleEndian.Uint64(padded[:])
	switch kind {
	case zeroText:
		return append(out, '0')
	case oneText:
		return append(out, '1')
	case falseText, trueText, boolText:
		return strconv.AppendBool(out, kind == trueText || bits != 0)
	case int8Text, int16Text, int32Text, int64Text:
		unused := 64 - 8*len(data)
		return strconv.AppendInt(out, int64(bits<<unused)>>unused, 10)
	case floatText:
		return appendFloat(out, float64(math.Float32frombits(uint32(bits))), 32)
	case doubleText:
		return appendFloat(out, math.Float64frombits(bits), 64)
	case decimalText:
		return appendDecimal(out, data)
	case dateTimeText:
		return appendDateTime(out, bits)
	case timeSpanText:
		return appendDuration(out, int64(bits))
	case uniqueIDText:
		return appendGUID(append(out, "urn:uuid:"...), data)
	case uuidText:
		return appendGUID(out, data)
	}
	return strconv.AppendUint(out, bits, 10)
}

func appendFloat(out []byte, value float64, size int) []byte {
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

// appendDecimal reads the DECIMAL of MS-OAUT 2.2.26.
func appendDecimal(out, data []byte) []byte {
	scale, negative := int(data[2]), data[3]&0x80 != 0
	var magnitude [12]byte
	binary.BigEndian.PutUint32(magnitude[:], binary.LittleEndian.Uint32(data[4:]))
	binary.BigEndian.PutUint64(magnitude[4:], binary.LittleEndian.Uint64(data[8:]))
	digits := new(big.Int).SetBytes(magnitude[:]).String()
	if negative && digits != "0" {
		out = append(out, '-')
	}
	if scale == 0 {
		return append(out, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return append(out, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...)
}

const ticksPerSecond = 10_000_000

// appendDateTime prints a local time in UTC, which is how .NET stores it, so
// that the output does not depend on the machine.
func appendDateTime(out []byte, bits uint64) []byte {
	const secondsBeforeUnix, zoneShift = 62_135_596_800, 62
	ticks := int64(bits & (1<<zoneShift - 1))
	moment := time.Unix(ticks/ticksPerSecond-secondsBeforeUnix, ticks%ticksPerSecond*100).UTC()
	out = moment.AppendFormat(out, "2006-01-02T15:04:05.9999999")
	return append(out, [...]string{"", "Z", "+00:00", "+00:00"}[bits>>zoneShift]...)
}

// appendDuration writes an xs:duration.
func appendDuration(out []byte, signedTicks int64) []byte {
	ticks := uint64(signedTicks)
	if signedTicks < 0 {
		out, ticks = append(out, '-'), -ticks
	}
	unit := func(count uint64, letter byte) {
		if count > 0 {
			out = append(strconv.AppendUint(out, count, 10), letter)
		}
	}
	seconds, fraction := ticks/ticksPerSecond, ticks%ticksPerSecond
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

func appendGUID(out, b []byte) []byte {
	out = hex.AppendEncode(out, []byte{b[3], b[2], b[1], b[0]})
	for _, group := range [...][]byte{{b[5], b[4]}, {b[7], b[6]}, b[8:10], b[10:]} {
		out = hex.AppendEncode(append(out, '-'), group)
	}
	return out
}
