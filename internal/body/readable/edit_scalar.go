package readable

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/text/splice"
)

func (e *Editor) editScalar(b Body) ([]byte, error) {
	text := e.content.Data
	edits, _, err := e.editValue(bodypath.Value{Text: text, Storage: scalarStorage(b.Type)}, 0)
	if len(edits) == 0 {
		return nil, err
	}
	data, fits := encodeScalar(b.Type, b.Data, string(splice.Apply(text, edits)))
	if !fits {
		return nil, dotnet.ErrDoesNotFit
	}
	return data, nil
}

// encodeScalar is the inverse of appendScalar. It keeps the size of old, and its way of counting time.
func encodeScalar(bodyType uint32, old []byte, text string) (data []byte, ok bool) {
	var bits uint64
	switch bodyType {
	case typeInt8, typeInt16, typeInt32, typeInt64:
		n, err := strconv.ParseInt(text, 10, 8*len(old))
		bits, ok = uint64(n), err == nil
	case typeSingle, typeDouble:
		var number float64
		number, ok = dotnet.ParseFloat(text, 8*len(old))
		bits = math.Float64bits(number)
		if bodyType == typeSingle {
			bits = uint64(math.Float32bits(float32(number)))
		}
	case typeCurrency:
		bits, ok = encodeCurrency(text)
	case typeDate:
		bits, ok = encodeDate(text, dotnet.Bits(old))
	case typeBoolean:
		var truth bool
		if truth, ok = dotnet.ParseBool(text); truth {
			bits = [...]uint64{1: 1, 2: math.MaxUint16}[len(old)] // .NET's true, or COM's
		}
	case typeGUID:
		guid, ok := dotnet.ParseGUID(text)
		return guid[:], ok
	default:
		n, err := strconv.ParseUint(text, 10, 8*len(old))
		bits, ok = n, err == nil
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:len(old)], ok
}

func encodeCurrency(text string) (bits uint64, ok bool) {
	const places = 4
	amount, scale, ok := dotnet.ParseScaled(text)
	if !ok || scale > places {
		return 0, false
	}
	amount.Mul(amount, big.NewInt(int64(math.Pow10(places-scale))))
	return uint64(amount.Int64()), amount.IsInt64()
}

func encodeDate(text string, old uint64) (bits uint64, ok bool) {
	ticks, ok := dotnet.ParseBinaryDateTime(text, 0)
	if old <= maxTicks {
		return ticks, ok
	}
	const ticksPerDay = 86_400 * dotnet.TicksPerSecond
	days, fraction := float64(int64(ticks/ticksPerDay)-comEpochDays), float64(ticks%ticksPerDay)/ticksPerDay
	return math.Float64bits(days + math.Copysign(fraction, days)), ok
}
