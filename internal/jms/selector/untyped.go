package selector

import (
	"slices"
	"strconv"
	"strings"
)

// UntypedValue returns values taken from a message's content, or null for no
// argument. Each compares as a number with a number, as text with a string, and
// as true or false with a boolean. Several count as they do in [StringValue].
func UntypedValue(texts ...string) Value {
	if len(texts) == 0 {
		return Value{}
	}
	return Value{kind: Untyped, texts: texts}
}

// Number reads text as a decimal number. It returns null if it is none.
func Number(text string) Value {
	text = strings.TrimSpace(text)
	if strings.Trim(text, "0123456789+-.eE") != "" || strings.ContainsAny(text, "_xX") {
		return Value{}
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return IntegerValue(n)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return DoubleValue(f)
	}
	return Value{}
}

// anyOf reports whether test holds for one of the values of v.
func (v Value) anyOf(test func(Value) bool) bool {
	if v.kind != Untyped && v.kind != String {
		return test(v)
	}
	for i := range v.texts {
		if test(Value{kind: v.kind, texts: v.texts[i : i+1]}) {
			return true
		}
	}
	return false
}

// as gives a single untyped value the kind of what it is compared with. It is null if it has no such reading.
func (v Value) as(other Value) Value {
	switch {
	case v.kind != Untyped:
		return v
	case other.kind == Boolean:
		if text := strings.ToLower(strings.TrimSpace(v.texts[0])); slices.Contains([]string{"true", "1", "false", "0"}, text) {
			return BooleanValue(text == "true" || text == "1")
		}
		return Value{}
	case other.kind.Numeric():
		return Number(v.texts[0])
	case other.kind == Untyped && Number(other.texts[0]).kind != Null:
		if n := Number(v.texts[0]); n.kind != Null {
			return n
		}
	}
	return Value{kind: String, texts: v.texts}
}

func compareUntyped(op operator, a, b Value) Value {
	if op == unequal {
		return BooleanValue(!compareUntyped(equal, a, b).True())
	}
	return BooleanValue(a.anyOf(func(a Value) bool {
		return b.anyOf(func(b Value) bool {
			x, y := a.as(b), b.as(a)
			if x.kind == String && y.kind == String {
				return ordered(op, x.texts[0], y.texts[0])
			}
			return compare(op, x, y).True()
		})
	}))
}

// calculateUntyped applies op to each of several values. Two lists give null,
// since nothing says which of their values belong together.
func calculateUntyped(op operator, a, b Value) Value {
	if len(a.texts) > 1 && len(b.texts) > 1 {
		return Value{}
	}
	var results []string
	number := IntegerValue(0)
	a.anyOf(func(a Value) bool {
		return b.anyOf(func(b Value) bool {
			if result := calculate(op, a.as(number), b.as(number)); result.kind == Integer {
				results = append(results, result.number())
			} else if result.kind != Null {
				results = append(results, strconv.FormatFloat(result.promote(Double), 'e', -1, 64))
			}
			return false
		})
	})
	return UntypedValue(results...)
}

// Texts spells each value, as reports show it.
func (v Value) Texts() []string {
	switch {
	case v.kind == Boolean:
		return []string{strconv.FormatBool(v.True())}
	case v.kind.Numeric():
		return []string{v.number()}
	}
	return v.texts
}

func (v Value) number() string {
	switch v.kind {
	case Integer:
		return strconv.FormatInt(v.bits, 10)
	case Float:
		return strconv.FormatFloat(v.promote(Double), 'g', -1, 32)
	}
	return strconv.FormatFloat(v.promote(Double), 'g', -1, 64)
}
