package readable

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// The body types that ActiveXMessageFormatter and MSMQ's COM objects set are
// those of a VARIANT. BinaryMessageFormatter has one of its own.
const (
	typeInt16    = 2
	typeInt32    = 3
	typeSingle   = 4
	typeDouble   = 5
	typeCurrency = 6
	typeDate     = 7
	typeBSTR     = 8
	typeBoolean  = 11
	typeInt8     = 16
	typeUint8    = 17
	typeUint16   = 18
	typeUint32   = 19
	typeInt64    = 20
	typeUint64   = 21
	typeLPSTR    = 30
	typeLPWSTR   = 31
	typeGUID     = 72
)

// bodyTypes holds each type's name, and its size if it is a scalar.
var bodyTypes = map[uint32]struct {
	name string
	size int
}{
	1: {"VT_NULL", 0}, typeInt16: {"VT_I2", 2}, typeInt32: {"VT_I4", 4}, typeSingle: {"VT_R4", 4}, typeDouble: {"VT_R8", 8},
	typeCurrency: {"VT_CY", 8}, typeDate: {"VT_DATE", 8}, typeBSTR: {"VT_BSTR", 0}, typeBoolean: {"VT_BOOL", 1},
	typeInt8: {"VT_I1", 1}, typeUint8: {"VT_UI1", 1}, typeUint16: {"VT_UI2", 2}, typeUint32: {"VT_UI4", 4},
	typeInt64: {"VT_I8", 8}, typeUint64: {"VT_UI8", 8}, typeLPSTR: {"VT_LPSTR", 0}, typeLPWSTR: {"VT_LPWSTR", 0},
	68: {"VT_STREAMED_OBJECT", 0}, 69: {"VT_STORED_OBJECT", 0}, typeGUID: {"VT_CLSID", 16},
	0x300: {"BinaryMessageFormatter", 0}, 0x1011: {"VT_VECTOR | VT_UI1", 0}, 0x2011: {"VT_ARRAY | VT_UI1", 0},
}

// TypeName returns the name of an MSMQ body type, or "" if it has none.
func TypeName(bodyType uint32) string { return bodyTypes[bodyType].name }

func scalarStorage(bodyType uint32) bodypath.Storage {
	if bodyType == typeDate || bodyType == typeBoolean || bodyType == typeGUID {
		return bodypath.AsBinary
	}
	return bodypath.AsNumber
}

// appendScalar appends a body that is one number, time, truth value or GUID.
func appendScalar(out []byte, bodyType uint32, data []byte) (_ []byte, ok bool) {
	const comBooleanSize = 2
	if bodyType == 0 || len(data) == 0 || len(data) != bodyTypes[bodyType].size && (bodyType != typeBoolean || len(data) != comBooleanSize) {
		return out, false
	}
	switch bits := dotnet.Bits(data); bodyType {
	case typeInt8, typeInt16, typeInt32, typeInt64:
		return dotnet.AppendSigned(out, data), true
	case typeSingle:
		return dotnet.AppendFloat(out, float64(math.Float32frombits(uint32(bits))), 32), true
	case typeDouble:
		return dotnet.AppendFloat(out, math.Float64frombits(bits), 64), true
	case typeCurrency:
		return appendCurrency(out, int64(bits)), true
	case typeDate:
		return appendDate(out, bits)
	case typeBoolean:
		return strconv.AppendBool(out, bits != 0), true
	case typeGUID:
		return dotnet.AppendGUID(out, data), true
	default:
		return strconv.AppendUint(out, bits, 10), true
	}
}

// appendCurrency reads ten-thousandths.
func appendCurrency(out []byte, signed int64) []byte {
	amount := uint64(signed)
	if signed < 0 {
		out, amount = append(out, '-'), -amount
	}
	fraction := strings.TrimRight(fmt.Sprintf(".%04d", amount%10_000), "0")
	return append(strconv.AppendUint(out, amount/10_000, 10), strings.TrimSuffix(fraction, ".")...)
}

// maxTicks is the end of the year 9999, and comEpochDays is 30 December 1899, both counted as .NET does.
const maxTicks, comEpochDays = 3155378975999999999, 693_593

// appendDate reads .NET's ticks, or COM's days since 30 December 1899. Read as
// ticks, any such number of days lies beyond the year 9999.
func appendDate(out []byte, bits uint64) (_ []byte, ok bool) {
	const maxDays, millisecondsPerDay = 2_958_466, 86_400_000
	if bits <= maxTicks {
		return dotnet.AppendDateTime(out, bits), true
	}
	days, fraction := math.Modf(math.Float64frombits(bits))
	if !(days > -comEpochDays && days < maxDays) {
		return out, false
	}
	milliseconds := uint64(days+comEpochDays)*millisecondsPerDay + uint64(math.Round(math.Abs(fraction)*millisecondsPerDay))
	return dotnet.AppendDateTime(out, milliseconds*(dotnet.TicksPerSecond/1000)), true
}
