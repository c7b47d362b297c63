package nrbf

import (
	"math"
	"unicode/utf8"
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
)

// These kinds are not in the format.
const (
	// These are what [Reader.resolve] makes of an array or a struct that people take for one value.
	characters primitive = iota + text + 1
	byteArray
	guid
	decimalStruct
	dateTimeStruct
	dateTimeOffset
	versionStruct
	sqlBoolean
	sqlDateTime
	sqlDecimal
	sqlMoney

	// reference marks an object of the stream, and made one that stands for a part of a DataTable.
	reference
	made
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
