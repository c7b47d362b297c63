package selector

// truth is ordered so that AND is the minimum and OR the maximum.
type truth int8

const (
	no truth = iota - 1
	// neither is the outcome of a test on null.
	neither
	yes
)

// outcome is the least and the most that a condition can come to. They differ
// where it depends on something unknown, and why then says what.
type outcome struct {
	least, most truth
	why         error
}

// What the bits of an unknown condition rule out.
const (
	cannotHold = 1 << iota
	cannotFail
	undecided // rules out nothing, and marks the result of [Undecided]
)

func (v Value) outcome() outcome {
	switch {
	case v.kind == Untyped:
		return compare(equal, v, BooleanValue(true)).outcome()
	case v.kind == Boolean && v.bits == 1:
		return outcome{least: yes, most: yes}
	case v.kind != Null:
		return outcome{least: no, most: no}
	case v.unknown == nil:
		return outcome{}
	case v.bits == cannotHold:
		return outcome{no, neither, v.unknown}
	case v.bits == cannotFail:
		return outcome{neither, yes, v.unknown}
	}
	return outcome{no, yes, v.unknown}
}

func (o outcome) value() Value {
	switch {
	case o.least == neither && o.most == neither:
		return Value{}
	case o.least == o.most:
		return BooleanValue(o.least == yes)
	case o.most == neither:
		return Value{bits: cannotHold, unknown: o.why}
	case o.least == neither:
		return Value{bits: cannotFail, unknown: o.why}
	}
	return Value{unknown: o.why}
}

func (o outcome) not() outcome { return outcome{-o.most, -o.least, o.why} }

func (o outcome) and(other outcome) outcome {
	if o.why == nil {
		o.why = other.why
	}
	return outcome{min(o.least, other.least), min(o.most, other.most), o.why}
}

func (o outcome) or(other outcome) outcome { return o.not().and(other.not()).not() }

func (v Value) negatedIf(negated bool) Value {
	if negated {
		return v.outcome().not().value()
	}
	return v
}

// anyOf is the test that holds if it does for one of the values of v. Where some of
// those are unknown, only a value that fits decides it.
func (v Value) anyOf(test func(Value) Value) Value {
	if v.kind == Null {
		return Value{unknown: v.unknown}
	}
	result := outcome{least: no, most: no}
	if v.unknown != nil {
		result = outcome{no, yes, v.unknown}
	}
	if v.kind != Untyped && v.kind != String {
		return result.or(test(v).outcome()).value()
	}
	for i := 0; i < len(v.texts) && result.least != yes; i++ {
		result = result.or(test(Value{kind: v.kind, timed: v.timed, bits: v.bits, texts: v.texts[i : i+1]}).outcome())
	}
	return result.value()
}
