package selector

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mqrescue/mqrescue/internal/text/decimal"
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

// Why a comparison has no answer.
var (
	errNoNumber = errors.New("a value is compared with a number, and is no plain number such as 1234.50")
	errNoTruth  = errors.New("a value is tested for truth, and is none of true, false, 1 and 0")
	errNoTime   = errors.New("a time is compared with something that is no time such as '2026-03-01T22:15:00Z'")
	errTwoLists = errors.New("arithmetic joins two names that both have several values")
)

// compareOne compares two single values, one of which is untyped or exact.
func compareOne(op operator, a, b Value) Value {
	if a.kind == Boolean || b.kind == Boolean {
		x, y := a.asTruth(), b.asTruth()
		if x.kind == Null || y.kind == Null {
			return Value{unknown: errNoTruth}
		}
		return BooleanValue(op == equal && x.bits == y.bits)
	}
	var x, y decimal.Number
	isText := a.kind == String || b.kind == String
	aIsNumber, bIsNumber := !isText && x.Parse(a.text()), !isText && y.Parse(b.text())
	switch {
	case aIsNumber && bIsNumber:
		return BooleanValue(ordered(op, int64(x.Compare(&y)), 0))
	case !aIsNumber && !bIsNumber && !a.kind.Numeric() && !b.kind.Numeric():
		return BooleanValue(ordered(op, a.texts[0], b.texts[0]))
	case isText:
		return BooleanValue(false)
	case op == equal && !mayBeNumber(a.text()), op == equal && !mayBeNumber(b.text()):
		return BooleanValue(false)
	}
	return Value{unknown: errNoNumber}
}

// mayBeNumber tells 1.234,50, "$ 17" and true, which may be meant as numbers, from A-17, which equals none.
func mayBeNumber(text string) bool {
	return UntypedValue(text).asTruth().kind == Boolean || strings.ContainsAny(text, "0123456789") && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsDigit(r) && !unicode.IsSpace(r) && !unicode.Is(unicode.Sc, r) && !strings.ContainsRune(".,'’+", r) && (r != '-' || text[0] != '-')
	})
}

// asTruth is null for a value that is neither true nor false.
func (v Value) asTruth() Value {
	switch text := strings.ToLower(strings.TrimSpace(v.text())); text {
	case "true", "1", "false", "0":
		return BooleanValue(text == "true" || text == "1")
	}
	return Value{}
}

// compareTime takes a time, or a string that the parser has read as one.
func compareTime(op operator, a, b Value) Value {
	if a.kind != Time && !a.timed || b.kind != Time && !b.timed {
		return Value{unknown: errNoTime}
	}
	return BooleanValue(ordered(op, a.bits, b.bits))
}

// calculateExactly applies op to each of several values.
func calculateExactly(op operator, a, b Value) Value {
	if len(a.texts) > 1 && len(b.texts) > 1 {
		return Value{unknown: errTwoLists}
	}
	var results []string
	var x, y decimal.Number
	why := firstUnknown(a, b)
	for _, left := range a.Texts() {
		for _, right := range b.Texts() {
			if !x.Parse(left) || !y.Parse(right) {
				why = errNoNumber
			} else if result, ok := applyExactly(op, &x, &y); ok {
				results = append(results, result)
			}
		}
	}
	result := UntypedValue(results...)
	if a.kind != Untyped && b.kind != Untyped && len(results) == 1 {
		result.kind = exactNumber
	}
	return result.Incomplete(why)
}

func applyExactly(op operator, a, b *decimal.Number) (result string, ok bool) {
	const quotientPlaces = 40
	x, y, whole := a.Rat(), b.Rat(), a.Whole() && b.Whole()
	switch {
	case op == plus:
		x.Add(x, y)
	case op == minus:
		x.Sub(x, y)
	case op == times:
		x.Mul(x, y)
	case y.Sign() == 0:
		return "", false
	default:
		x.Quo(x, y)
	}
	if whole {
		return new(big.Int).Quo(x.Num(), x.Denom()).String(), true
	}
	places, finite := x.FloatPrec()
	if !finite {
		places = quotientPlaces
	}
	return x.FloatString(max(places, 1)), true
}

// Texts spells each value, as reports show it.
func (v Value) Texts() []string {
	if v.kind == Null || v.texts != nil {
		return v.texts
	}
	return []string{v.text()}
}

// text spells the first value.
func (v Value) text() string {
	switch v.kind {
	case Boolean:
		return strconv.FormatBool(v.bits == 1)
	case Time:
		return v.Time().Format(time.RFC3339Nano)
	case Integer:
		return strconv.FormatInt(v.bits, 10)
	case Float:
		return strconv.FormatFloat(v.promote(Double), 'g', -1, 32)
	case Double:
		return strconv.FormatFloat(v.promote(Double), 'g', -1, 64)
	default:
		return v.texts[0]
	}
}
