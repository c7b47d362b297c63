package wcf

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/text/charset"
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
		return charset.UTF16LE.AppendDecoded(out, t.data)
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
	bits := dotnet.Bits(data)
	switch kind {
	case zeroText:
		return append(out, '0')
	case oneText:
		return append(out, '1')
	case falseText, trueText, boolText:
		return strconv.AppendBool(out, kind == trueText || bits != 0)
	case int8Text, int16Text, int32Text, int64Text:
		return dotnet.AppendSigned(out, data)
	case floatText:
		return dotnet.AppendFloat(out, float64(math.Float32frombits(uint32(bits))), 32)
	case doubleText:
		return dotnet.AppendFloat(out, math.Float64frombits(bits), 64)
	case decimalText:
		return dotnet.AppendDecimal(out, data)
	case dateTimeText:
		return dotnet.AppendDateTime(out, bits)
	case timeSpanText:
		return dotnet.AppendDuration(out, int64(bits))
	case uniqueIDText:
		return dotnet.AppendGUID(append(out, "urn:uuid:"...), data)
	case uuidText:
		return dotnet.AppendGUID(out, data)
	}
	return strconv.AppendUint(out, bits, 10)
}
