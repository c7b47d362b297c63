package nrbf

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// A codec turns the bytes of one kind of value into text and back.
type codec struct {
	// name completes "the type of the old one, which is".
	name    string
	storage bodypath.Storage
	read    func(out, stored []byte) []byte
	// write returns what takes the place of the old bytes, if the type can hold text exactly.
	write func(text string, old []byte) ([]byte, bool)
}

var codecs = [...]codec{
	boolean:    truth("Boolean", 0),
	unsigned8:  unsigned("Byte"),
	unsigned16: unsigned("UInt16"),
	unsigned32: unsigned("UInt32"),
	unsigned64: unsigned("UInt64"),
	signed8:    signed("SByte"),
	signed16:   signed("Int16"),
	signed32:   signed("Int32"),
	signed64:   signed("Int64"),
	single:     {"Single", bodypath.AsNumber, readFloat, writeFloat},
	double:     {"Double", bodypath.AsNumber, readFloat, writeFloat},
	decimal:    {"Decimal", bodypath.AsNumber, readText, writeDecimalText},
	timeSpan:   {"TimeSpan", bodypath.AsBinary, readTimeSpan, writeTimeSpan},
	dateTime:   {dateTimeName, bodypath.AsBinary, readDateTime, writeDateTime},
	character:  {"Char", bodypath.AsText, readText, writeCharacter},
	text:       {"String", bodypath.AsText, readText, writeText},

	characters:     {"Char[]", bodypath.AsText, readText, writeText},
	byteArray:      {"Byte[], in base64", bodypath.AsBytes, base64.StdEncoding.AppendEncode, writeBytes},
	guid:           {"Guid", bodypath.AsBinary, dotnet.AppendGUID, writeGUID},
	decimalStruct:  {"Decimal", bodypath.AsNumber, dotnet.AppendDecimal, writeDecimal}, // Its fields are in the order of a DECIMAL.
	dateTimeStruct: {dateTimeName, bodypath.AsBinary, readDateTime, writeDateTime},
	dateTimeOffset: {"DateTimeOffset, which needs a zone", bodypath.AsBinary, readOffsetTime, writeOffsetTime},
	versionStruct:  {"Version", bodypath.AsText, readVersion, writeVersion},
	sqlBoolean:     truth("SqlBoolean", 1),
	sqlDateTime:    {"SqlDateTime, in steps of 1/300 second and without a zone", bodypath.AsBinary, readSQLTime, writeSQLTime},
	sqlDecimal:     {"SqlDecimal, with a fixed precision and scale", bodypath.AsNumber, readSQLDecimal, writeSQLDecimal},
	sqlMoney:       {"SqlMoney", bodypath.AsNumber, readMoney, writeMoney},
}

const dateTimeName = "DateTime, with a zone only where the old one ends in Z"

// codecOf returns nil for a null and for an object.
func codecOf(v value) *codec {
	if int(v.kind) >= len(codecs) || codecs[v.kind].read == nil {
		return nil
	}
	return &codecs[v.kind]
}

func littleEndian(bits uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(nil, bits)[:size]
}

// truth describes a type that stores false as no, and true as the next number.
func truth(name string, no byte) codec {
	return codec{
		name, bodypath.AsBinary,
		func(out, stored []byte) []byte { return strconv.AppendBool(out, stored[0] != no) },
		func(text string, _ []byte) ([]byte, bool) {
			yes, ok := dotnet.ParseBool(text)
			if yes {
				return []byte{no + 1}, ok
			}
			return []byte{no}, ok
		},
	}
}

const orEnumeration = " or the number of an enumeration"

func signed(name string) codec {
	return codec{name + orEnumeration, bodypath.AsNumber, dotnet.AppendSigned, func(text string, old []byte) ([]byte, bool) {
		number, err := strconv.ParseInt(text, 10, 8*len(old))
		return littleEndian(uint64(number), len(old)), err == nil
	}}
}

func unsigned(name string) codec {
	return codec{
		name + orEnumeration, bodypath.AsNumber,
		func(out, stored []byte) []byte { return strconv.AppendUint(out, dotnet.Bits(stored), 10) },
		func(text string, old []byte) ([]byte, bool) {
			number, err := strconv.ParseUint(text, 10, 8*len(old))
			return littleEndian(number, len(old)), err == nil
		},
	}
}

func readFloat(out, stored []byte) []byte {
	if len(stored) == 4 {
		return dotnet.AppendFloat(out, float64(math.Float32frombits(uint32(dotnet.Bits(stored)))), 32)
	}
	return dotnet.AppendFloat(out, math.Float64frombits(dotnet.Bits(stored)), 64)
}

func writeFloat(text string, old []byte) ([]byte, bool) {
	number, ok := dotnet.ParseFloat(text, 8*len(old))
	if len(old) == 4 {
		return littleEndian(uint64(math.Float32bits(float32(number))), 4), ok
	}
	return littleEndian(math.Float64bits(number), 8), ok
}

func readText(out, stored []byte) []byte { return append(out, stored...) }

func writeText(text string, _ []byte) ([]byte, bool) { return []byte(text), utf8.ValidString(text) }

func writeCharacter(text string, _ []byte) ([]byte, bool) {
	return []byte(text), utf8.ValidString(text) && utf8.RuneCountInString(text) == 1 && len(text) < utf8.UTFMax
}

func writeBytes(text string, _ []byte) ([]byte, bool) {
	data, err := base64.StdEncoding.Strict().DecodeString(text)
	return data, err == nil
}

func writeGUID(text string, _ []byte) ([]byte, bool) {
	data, ok := dotnet.ParseGUID(text)
	return data[:], ok
}

func writeDecimal(text string, _ []byte) ([]byte, bool) {
	data, ok := dotnet.ParseDecimal(text)
	return data[:], ok
}

func writeDecimalText(text string, _ []byte) ([]byte, bool) {
	data, ok := dotnet.ParseDecimal(text)
	return dotnet.AppendDecimal(nil, data[:]), ok
}

func readTimeSpan(out, stored []byte) []byte {
	return dotnet.AppendDuration(out, dotnet.Signed(stored))
}

func writeTimeSpan(text string, _ []byte) ([]byte, bool) {
	ticks, ok := dotnet.ParseDuration(text)
	return littleEndian(uint64(ticks), 8), ok
}

// The parts of a DateTime. One at the root of a stream stores its bare ticks before them.
const (
	localKind = 1 << 63
	utcKind   = 1 << 62
	ticksMask = utcKind - 1

	ticksPerMinute = 60 * dotnet.TicksPerSecond
	ticksPerDay    = 24 * 60 * ticksPerMinute
)

// readDateTime gives a local time no zone: the stream holds the sender's clock and not its offset.
func readDateTime(out, stored []byte) []byte {
	bits := dotnet.Bits(stored[len(stored)-8:])
	if bits&localKind != 0 {
		bits &= ticksMask
	}
	return dotnet.AppendDateTime(out, bits)
}

func writeDateTime(text string, old []byte) ([]byte, bool) {
	kind, shown := dotnet.Bits(old[len(old)-8:])&^ticksMask, uint64(0)
	if kind == utcKind {
		shown = utcKind
	}
	bits, ok := dotnet.ParseBinaryDateTime(text, shown)
	return append(littleEndian(bits&ticksMask, len(old)-8), littleEndian(bits|kind, 8)...), ok
}

func readOffsetTime(out, stored []byte) []byte {
	minutes, sign := dotnet.Signed(stored[8:]), '+'
	ticks := dotnet.Bits(stored)&ticksMask + uint64(minutes*ticksPerMinute)
	if minutes < 0 {
		minutes, sign = -minutes, '-'
	}
	return fmt.Appendf(dotnet.AppendDateTime(out, ticks&ticksMask), "%c%02d:%02d", sign, minutes/60, minutes%60)
}

func writeOffsetTime(text string, old []byte) ([]byte, bool) {
	_, minutes, zoned, _ := dotnet.ParseDateTime(text)
	utc, ok := dotnet.ParseBinaryDateTime(text, utcKind)
	return append(littleEndian(utc&ticksMask|dotnet.Bits(old)&^ticksMask, 8), littleEndian(uint64(minutes), 2)...), ok && zoned
}

// readVersion leaves out the last parts, which are -1 if they were not given.
func readVersion(out, stored []byte) []byte {
	out = dotnet.AppendSigned(out, stored[:4])
	for at := 4; at < len(stored) && dotnet.Signed(stored[at:at+4]) >= 0; at += 4 {
		out = dotnet.AppendSigned(append(out, '.'), stored[at:at+4])
	}
	return out
}

func writeVersion(text string, old []byte) ([]byte, bool) {
	parts, data := strings.Split(text, "."), bytes.Repeat([]byte{0xff}, len(old))
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil || i == 4 {
			return nil, false
		}
		copy(data[4*i:], littleEndian(number, 4))
	}
	return data, len(parts) >= 2
}

// An SqlDateTime counts days from 1900, though it may begin in 1753. Its time shows in whole milliseconds.
const (
	sqlFirstDay, sqlEarliestDay = 693595, -53690
	ticksPerMillisecond         = dotnet.TicksPerSecond / 1000
)

func sqlTicks(stored []byte) int64 {
	return (dotnet.Signed(stored[:4])+sqlFirstDay)*ticksPerDay + (dotnet.Signed(stored[4:])*10+1)/3*ticksPerMillisecond
}

func readSQLTime(out, stored []byte) []byte {
	return dotnet.AppendDateTime(out, uint64(sqlTicks(stored))&ticksMask)
}

func writeSQLTime(text string, _ []byte) ([]byte, bool) {
	ticks, _, zoned, ok := dotnet.ParseDateTime(text)
	day, steps := ticks/ticksPerDay-sqlFirstDay, (ticks%ticksPerDay/ticksPerMillisecond*3+5)/10
	data := append(littleEndian(uint64(day), 4), littleEndian(uint64(steps), 4)...)
	return data, ok && !zoned && day >= sqlEarliestDay && sqlTicks(data) == ticks
}

// atScale returns the digits of a number when it has just that many decimals.
func atScale(text string, scale int) (*big.Int, bool) {
	digits, given, ok := dotnet.ParseScaled(text)
	if !ok {
		return new(big.Int), false
	}
	digits, rest := digits.QuoRem(digits.Mul(digits, powerOfTen(scale)), powerOfTen(given), new(big.Int))
	return digits, rest.Sign() == 0
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

const moneyScale = 4

// readMoney writes two decimals or more, as SqlMoney does.
func readMoney(out, stored []byte) []byte {
	out = dotnet.AppendScaled(out, big.NewInt(dotnet.Signed(stored)), moneyScale)
	return bytes.TrimSuffix(bytes.TrimSuffix(out, []byte("0")), []byte("0"))
}

func writeMoney(text string, _ []byte) ([]byte, bool) {
	digits, ok := atScale(text, moneyScale)
	return littleEndian(uint64(digits.Int64()), 8), ok && digits.IsInt64()
}

// An SqlDecimal stores its status, how many of its four words are in use, its precision, its scale and the words.
const sqlPresent, sqlNegative = 1, 2

func readSQLDecimal(out, stored []byte) []byte {
	digits := fromLittleEndian(stored[4:])
	if stored[0]&sqlNegative != 0 {
		digits.Neg(digits)
	}
	return dotnet.AppendScaled(out, digits, int(stored[3]))
}

func writeSQLDecimal(text string, old []byte) ([]byte, bool) {
	const maxPrecision = 38
	precision, scale := old[2], old[3]
	digits, ok := atScale(text, int(scale))
	if !ok || digits.CmpAbs(powerOfTen(int(min(precision, maxPrecision)))) >= 0 {
		return nil, false
	}
	status, words := byte(sqlPresent), digits.FillBytes(make([]byte, 16))
	if digits.Sign() < 0 {
		status |= sqlNegative
	}
	slices.Reverse(words)
	return append([]byte{status, byte(max(1, (digits.BitLen()+31)/32)), precision, scale}, words...), true
}
