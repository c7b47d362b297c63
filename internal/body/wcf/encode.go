package wcf

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// The records that are written here are those that WCF's XmlBinaryNodeWriter would choose.

// appendChars writes text in the place of a record, whose character encoding and end of element it keeps.
func appendChars(out []byte, replaced record, text []byte) []byte {
	if replaced.isUnicode() {
		return appendCounted(out, unicodeChars8Text|replaced&withEndElement, charset.UTF16LE.AppendEncoded(nil, text))
	}
	return appendCounted(out, chars8Text|replaced&withEndElement, text)
}

// appendCounted writes a record of kind's family, with the narrowest length field.
func appendCounted(out []byte, kind record, data []byte) []byte {
	for kind.lengthWidth() < 4 && len(data) >= 1<<(8*kind.lengthWidth()) {
		kind += chars16Text - chars8Text
	}
	return append(appendBits(append(out, byte(kind)), uint64(len(data)), kind.lengthWidth()), data...)
}

func appendBits(out []byte, bits uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(out, bits)[:len(out)+size]
}

// encodeBytes writes base64 as a byte array. At the end of an element, the
// bytes that fill no group of three get a record of their own.
func encodeBytes(text []byte, end record) (records []byte, ok bool) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if whole := len(data) - len(data)%3; end != 0 && whole > 0 && whole < len(data) {
		records, data = appendCounted(nil, bytes8Text, data[:whole]), data[whole:]
	}
	return appendCounted(records, bytes8Text|end, data), err == nil
}

// encodeTyped writes text as a record of the same type as old. The width of
// a record says nothing of the field's, since WCF writes the narrowest that fits.
func encodeTyped(old *text, value string) (_ []byte, ok bool) {
	kind := old.record.base()
	switch kind {
	case zeroText, oneText, int8Text, int16Text, int32Text, int64Text, uint64Text:
		kind = integerRecord(value)
	case floatText, doubleText:
		kind = floatRecord(old, value)
	case falseText, trueText:
		truth, ok := dotnet.ParseBool(value)
		kind = falseText
		if truth {
			kind = trueText
		}
		return []byte{byte(kind | old.record&withEndElement)}, ok
	}
	data, ok := encodeValue(kind, old.data, value)
	return append([]byte{byte(kind | old.record&withEndElement)}, data...), ok
}

func integerRecord(value string) record {
	n, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err != nil:
		return uint64Text
	case n == 0:
		return zeroText
	case n == 1:
		return oneText
	case n == int64(int8(n)):
		return int8Text
	case n == int64(int16(n)):
		return int16Text
	case n == int64(int32(n)):
		return int32Text
	}
	return int64Text
}

// floatRecord allows for a double that was stored as a single because nothing was lost by it, as with 1.5.
// Such a field would read 2.2 from a single as 2.200000047683716.
func floatRecord(old *text, value string) record {
	const longDigits = len("1.1000000238419e+00")
	// As a double, 1.1 in a single has many more digits, which shows that the field is a single too.
	wasSingle := old.record.base() == floatText &&
		len(strconv.FormatFloat(float64(math.Float32frombits(uint32(dotnet.Bits(old.data)))), 'e', -1, 64)) > longDigits
	number, fits := dotnet.ParseFloat(value, 32)
	if exact, _ := strconv.ParseFloat(value, 64); wasSingle || fits && (number == exact || math.IsNaN(number)) {
		return floatText
	}
	return doubleText
}

// encodeValue is the inverse of appendTyped.
func encodeValue(kind record, old []byte, value string) (data []byte, ok bool) {
	var bits uint64
	switch size := kind.valueSize(); kind {
	case zeroText, oneText:
		ok = true
	case int8Text, int16Text, int32Text, int64Text:
		n, err := strconv.ParseInt(value, 10, 8*size)
		bits, ok = uint64(n), err == nil
	case uint64Text:
		n, err := strconv.ParseUint(value, 10, 64)
		bits, ok = n, err == nil
	case floatText, doubleText:
		var number float64
		number, ok = dotnet.ParseFloat(value, 8*size)
		bits = math.Float64bits(number)
		if kind == floatText {
			bits = uint64(math.Float32bits(float32(number)))
		}
	case boolText:
		var truth bool
		if truth, ok = dotnet.ParseBool(value); truth {
			bits = 1
		}
	case dateTimeText:
		bits, ok = dotnet.ParseBinaryDateTime(value, dotnet.Bits(old))
	case timeSpanText:
		ticks, fits := dotnet.ParseDuration(value)
		bits, ok = uint64(ticks), fits
	case decimalText:
		decimal, ok := dotnet.ParseDecimal(value)
		return decimal[:], ok
	default:
		guid, ok := dotnet.ParseGUID(strings.TrimPrefix(value, "urn:uuid:"))
		return guid[:], ok
	}
	return appendBits(nil, bits, kind.valueSize()), ok
}
