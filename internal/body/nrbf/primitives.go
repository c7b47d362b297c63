package nrbf

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// primitive is a type of MS-NRBF 2.1.2.3.
type primitive uint8

const (
	boolean    primitive = 1
	unsigned8  primitive = 2
	character  primitive = 3
	decimal    primitive = 5
	double     primitive = 6
	signed16   primitive = 7
	signed32   primitive = 8
	signed64   primitive = 9
	signed8    primitive = 10
	single     primitive = 11
	timeSpan   primitive = 12
	dateTime   primitive = 13
	unsigned16 primitive = 14
	unsigned32 primitive = 15
	unsigned64 primitive = 16
	null       primitive = 17
	text       primitive = 18

	// reference is not in the format. It marks a value that is an object.
	reference primitive = 255
)

// size is 0 for a type whose values differ in size, and for an unknown one.
func (p primitive) size() int {
	switch p {
	case boolean, unsigned8, signed8:
		return 1
	case signed16, unsigned16:
		return 2
	case signed32, unsigned32, single:
		return 4
	case signed64, unsigned64, double, timeSpan, dateTime:
		return 8
	}
	return 0
}

func (r *Reader) primitive(kind primitive) value {
	var content []byte
	switch size := kind.size(); {
	case size > 0:
		content = r.take(size)
	case kind == decimal, kind == text:
		content = r.string()
	case kind == character:
		_, size = utf8.DecodeRune(r.data[r.at:])
		content = r.take(max(size, 1))
	default:
		r.fail(errMalformed)
		kind = text
	}
	return value{kind, int32(r.at - len(content)), int32(len(content))}
}

// primitives reads the items of an array, and returns them as one value.
func (r *Reader) primitives(kind primitive, count int32) value {
	start := r.at
	for left := int(count); left > 0 && r.err == nil; left-- {
		if size := kind.size(); size > 0 {
			r.take(int(min(int64(size)*int64(count), math.MaxInt32)))
			break
		}
		// .NET counts the characters of an array in UTF-16.
		if item := r.primitive(kind); kind == character && item.n == utf8.UTFMax {
			left--
		}
	}
	if kind == 0 {
		r.fail(errMalformed)
	}
	return value{kind, int32(start), int32(r.at - start)}
}

func (r *Reader) bytes(v value) []byte { return r.data[v.at : v.at+v.n] }

// localKind is the bit of a DateTime that marks the sender's local time.
const localKind = 1 << 63

func (r *Reader) appendPrimitive(out []byte, v value) []byte {
	content := r.bytes(v)
	switch bits := dotnet.Bits(content); v.kind {
	case boolean:
		return strconv.AppendBool(out, bits != 0)
	case signed8, signed16, signed32, signed64:
		return dotnet.AppendSigned(out, content)
	case unsigned8, unsigned16, unsigned32, unsigned64:
		return strconv.AppendUint(out, bits, 10)
	case single:
		return dotnet.AppendFloat(out, float64(math.Float32frombits(uint32(bits))), 32)
	case double:
		return dotnet.AppendFloat(out, math.Float64frombits(bits), 64)
	case timeSpan:
		return dotnet.AppendDuration(out, int64(bits))
	case dateTime:
		return appendDateTime(out, bits)
	}
	return append(out, content...)
}

// appendDateTime gives a local time no zone: the stream holds the sender's clock and not its offset.
func appendDateTime(out []byte, bits uint64) []byte {
	if bits&localKind != 0 {
		bits &= ticksMask
	}
	return dotnet.AppendDateTime(out, bits)
}

const ticksMask = 1<<62 - 1

// appendScalar appends v if people take it for a single value.
func (r *Reader) appendScalar(out []byte, v value) (_ []byte, ok bool) {
	o := r.object(v)
	switch {
	case v.kind == null, v.kind == reference && o == nil:
		return out, false
	case o == nil:
		return r.appendPrimitive(out, v), true
	case o.class != nil:
		return r.appendStruct(out, o)
	case !o.isArray, o.content.kind == character:
		return append(out, r.bytes(o.content)...), true
	case o.content.kind == unsigned8:
		return base64.StdEncoding.AppendEncode(out, r.bytes(o.content)), true
	}
	return out, false
}

// storage takes a value that appendScalar accepts.
func (r *Reader) storage(v value) bodypath.Storage {
	switch o := r.object(v); {
	case o == nil:
	case o.class != nil && o.class.shape.form == formWrapper:
		v = o.values[0]
	case o.class != nil && o.class.shape.form == formDecimal:
		return bodypath.AsNumber
	case o.class != nil:
		return bodypath.AsBinary
	case o.content.kind == unsigned8:
		return bodypath.AsBytes
	default:
		return bodypath.AsText
	}
	switch v.kind {
	case character, text, decimal:
		return bodypath.AsText
	case boolean, timeSpan, dateTime:
		return bodypath.AsBinary
	}
	return bodypath.AsNumber
}

// appendStruct appends a GUID, a time or a number that is stored as an object.
func (r *Reader) appendStruct(out []byte, o *object) (_ []byte, ok bool) {
	if len(o.values) != len(o.class.members) {
		return out, false
	}
	switch o.class.shape.form {
	case formWrapper:
		return r.appendPrimitive(out, o.values[0]), true
	case formDecimal: // flags, hi, lo and mid, which is the order of a DECIMAL
		return dotnet.AppendDecimal(out, r.data[o.values[0].at:][:16]), true
	case formGUID:
		if first, last := o.values[0], o.values[len(o.values)-1]; last.at+last.n-first.at == dotnet.GUIDSize {
			return dotnet.AppendGUID(out, r.data[first.at:first.at+dotnet.GUIDSize]), true
		}
	case formDateTime:
		return appendDateTime(out, dotnet.Bits(r.bytes(o.values[1]))), true
	case formDateTimeOffset:
		minutes, sign := dotnet.Signed(r.bytes(o.values[1])), '+'
		ticks := dotnet.Bits(r.bytes(o.values[0]))&ticksMask + uint64(minutes*60*dotnet.TicksPerSecond)
		if minutes < 0 {
			minutes, sign = -minutes, '-'
		}
		return fmt.Appendf(dotnet.AppendDateTime(out, ticks&ticksMask), "%c%02d:%02d", sign, minutes/60, minutes%60), true
	}
	return out, false
}
