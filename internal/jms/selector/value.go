package selector

import (
	"math"
	"slices"
	"strings"
	"time"
)

// Kind is the type of a [Value].
type Kind uint8

// The numeric kinds are in the order of Java's promotion.
const (
	Null Kind = iota
	Boolean
	String
	Untyped
	Time
	Integer
	Float
	Double
	// exactNumber is a decimal number kept as text, for comparing with untyped values.
	exactNumber
)

// Numeric reports whether values of the kind are numbers.
func (k Kind) Numeric() bool { return k >= Integer }

// Value is what an identifier stands for. The zero Value is null.
type Value struct {
	kind Kind
	// timed is set for a string in a selector that spells the time in bits.
	timed   bool
	bits    int64
	texts   []string
	unknown error
}

// Incomplete returns v for a message that may hold more values, in a part that could not
// be read for that reason. Null thus becomes unknown. A nil reason changes nothing.
func (v Value) Incomplete(reason error) Value {
	v.unknown = reason
	return v
}

// Undecided returns a value that the source itself cannot tell, for that reason. It is unknown to
// every test but IS NULL, which holds, so that a selector can still ask for such messages.
func Undecided(reason error) Value { return Value{bits: undecided, unknown: reason} }

// Clone returns a copy of v that keeps no block of messages in memory.
func (v Value) Clone() Value {
	v.texts = slices.Clone(v.texts)
	for i, text := range v.texts {
		v.texts[i] = strings.Clone(text)
	}
	return v
}

// Unknown returns the reason that was given to [Value.Incomplete], or nil.
func (v Value) Unknown() error { return v.unknown }

func firstUnknown(a, b Value) error {
	if a.unknown != nil {
		return a.unknown
	}
	return b.unknown
}

func (v Value) isNull() bool { return v.kind == Null && v.unknown == nil }

// TimeValue returns a time, given in Unix milliseconds.
func TimeValue(ms int64) Value { return Value{kind: Time, bits: ms} }

// Time returns a time in UTC, and the zero time for any other value.
func (v Value) Time() time.Time {
	if v.kind != Time {
		return time.Time{}
	}
	return time.UnixMilli(v.bits).UTC()
}

// BooleanValue returns true or false.
func BooleanValue(b bool) Value {
	if b {
		return Value{kind: Boolean, bits: 1}
	}
	return Value{kind: Boolean}
}

// StringValue returns a string, or null for no argument. With several, a test
// holds when it holds for any of them, and <>, NOT IN and NOT LIKE hold when
// the positive test holds for none.
func StringValue(texts ...string) Value {
	if len(texts) == 0 {
		return Value{}
	}
	return Value{kind: String, texts: texts}
}

// IntegerValue returns a Java byte, short, int or long.
func IntegerValue(n int64) Value { return Value{kind: Integer, bits: n} }

// FloatValue returns a Java float.
func FloatValue(f float32) Value {
	return Value{kind: Float, bits: int64(math.Float64bits(float64(f)))}
}

// DoubleValue returns a Java double.
func DoubleValue(f float64) Value { return Value{kind: Double, bits: int64(math.Float64bits(f))} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Strings returns the texts of a string or untyped value.
func (v Value) Strings() []string { return v.texts }

// True reports whether the value is the boolean true.
func (v Value) True() bool { return v.kind == Boolean && v.bits == 1 }

// Int returns an integer value, and 0 for any other.
func (v Value) Int() int64 {
	if v.kind != Integer {
		return 0
	}
	return v.bits
}

// promote converts a number to Float or Double.
func (v Value) promote(to Kind) float64 {
	switch {
	case v.kind != Integer:
		return math.Float64frombits(uint64(v.bits))
	case to == Float:
		return float64(float32(v.bits))
	}
	return float64(v.bits)
}

func (v Value) isExact() bool { return v.kind == Untyped || v.kind == exactNumber }

func compare(op operator, a, b Value) Value {
	why := firstUnknown(a, b)
	switch {
	case a.isNull() || b.isNull():
		return Value{}
	case a.kind == Null || b.kind == Null:
		return Value{unknown: why}
	case a.kind == Time || b.kind == Time:
		return compareTime(op, a, b)
	case op == unequal && (why != nil || a.isExact() || b.isExact()):
		return compare(equal, a, b).negatedIf(true)
	case why != nil || a.isExact() || b.isExact():
		return a.anyOf(func(a Value) Value {
			return b.anyOf(func(b Value) Value { return compareOne(op, a, b) })
		})
	case a.kind == Integer && b.kind == Integer:
		return BooleanValue(ordered(op, a.bits, b.bits))
	case a.kind.Numeric() && b.kind.Numeric():
		kind := max(a.kind, b.kind)
		return BooleanValue(ordered(op, a.promote(kind), b.promote(kind)))
	case a.kind != b.kind || op != equal && op != unequal:
		return BooleanValue(false)
	case a.kind == Boolean:
		return BooleanValue(ordered(op, a.bits, b.bits))
	}
	same := slices.ContainsFunc(a.texts, func(s string) bool { return slices.Contains(b.texts, s) })
	return BooleanValue(same == (op == equal))
}

func ordered[N int64 | float64 | string](op operator, a, b N) bool {
	switch op {
	case equal:
		return a == b
	case unequal:
		return a != b
	case less:
		return a < b
	case atMost:
		return a <= b
	case greater:
		return a > b
	default:
		return a >= b
	}
}

// calculate gives null where there is no right answer, so that a message is
// never selected on the strength of a wrapped or invented number.
func calculate(op operator, a, b Value) Value {
	switch {
	case a.isNull() || b.isNull():
		return Value{}
	case a.kind == Null || b.kind == Null:
		return Value{unknown: firstUnknown(a, b)}
	case a.kind == Time || b.kind == Time:
		return Value{unknown: errNoTime}
	case a.isExact() || b.isExact():
		return calculateExactly(op, a, b)
	case !a.kind.Numeric() || !b.kind.Numeric():
		return Value{}
	}
	switch kind := max(a.kind, b.kind); kind {
	case Float:
		return FloatValue(apply(op, float32(a.promote(kind)), float32(b.promote(kind))))
	case Double:
		return DoubleValue(apply(op, a.promote(kind), b.promote(kind)))
	}
	if !exact(op, a.bits, b.bits) {
		return Value{}
	}
	return IntegerValue(apply(op, a.bits, b.bits))
}

func apply[N int64 | float32 | float64](op operator, a, b N) N {
	switch op {
	case plus:
		return a + b
	case minus:
		return a - b
	case times:
		return a * b
	default:
		return a / b
	}
}

// exact reports whether an integer operation has a result that fits 64 bits.
func exact(op operator, a, b int64) bool {
	switch op {
	case plus:
		return a+b > a == (b > 0)
	case minus:
		return a-b < a == (b > 0)
	case times:
		return b == 0 || exact(divide, a, b) && a*b/b == a
	default:
		return b != 0 && (a != math.MinInt64 || b != -1)
	}
}
