// Package decimal reads, compares and adds decimal numbers exactly, which float64 does not.
package decimal

import (
	"math/big"
	"strconv"
	"strings"
)

// maxDigits bounds a number's length and its exponent, so that 1e999999999 takes no time.
const maxDigits = 400

// Number is a decimal number, which remembers how many places it was written with.
// The zero value is 0. Like a big.Int it must not be copied.
type Number struct {
	units  big.Int
	places int
}

// Parse sets n to a number as XML and JSON write it, such as -12.50 or 1e3, and reports whether text is one.
func (n *Number) Parse(text string) bool {
	text = strings.TrimSpace(text)
	if n.parseShort(text) {
		return true
	}
	mantissa, power, scaled := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.Atoi(power)
	if len(text) > maxDigits || scaled && (err != nil || exponent > maxDigits || exponent < -maxDigits) {
		return false
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if _, ok := n.units.SetString(whole+fraction, 10); !ok || strings.ContainsAny(fraction, "+-") {
		return false
	}
	n.places = len(fraction) - exponent
	n.widen(0)
	return true
}

// parseShort takes the usual amount without allocating.
func (n *Number) parseShort(text string) bool {
	const fits = 18
	var units int64
	point := len(text) - 1
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			units = 10*units + int64(c-'0')
		case c == '.' && point == len(text)-1 && i < point:
			point = i
		default:
			return false
		}
	}
	n.units.SetInt64(units)
	n.places = len(text) - 1 - point
	return len(text) > 0 && len(text) <= fits
}

// smallPowers spare the usual sum an allocation for each term.
var smallPowers = [...]*big.Int{big.NewInt(1), big.NewInt(10), big.NewInt(100), big.NewInt(1000), big.NewInt(10_000)}

func powerOfTen(exponent int) *big.Int {
	if exponent < len(smallPowers) {
		return smallPowers[exponent]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// widen gives n at least that many places.
func (n *Number) widen(places int) {
	if places > n.places {
		n.units.Mul(&n.units, powerOfTen(places-n.places))
		n.places = places
	}
}

// Reset sets n to 0, and keeps its memory.
func (n *Number) Reset() {
	n.units.SetInt64(0)
	n.places = 0
}

// Add adds other to n. The sum has as many places as the one with more.
func (n *Number) Add(other *Number) {
	n.widen(other.places)
	units := &other.units
	if n.places > other.places {
		units = new(big.Int).Mul(units, powerOfTen(n.places-other.places))
	}
	n.units.Add(&n.units, units)
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than other.
func (n *Number) Compare(other *Number) int {
	if n.places == other.places {
		return n.units.Cmp(&other.units)
	}
	return n.Rat().Cmp(other.Rat())
}

// Whole reports whether n is written without a fraction.
func (n *Number) Whole() bool { return n.places == 0 }

// Rat returns n as a fraction.
func (n *Number) Rat() *big.Rat { return new(big.Rat).SetFrac(&n.units, powerOfTen(n.places)) }

// String writes n without an exponent, as JSON allows.
func (n *Number) String() string { return n.Rat().FloatString(n.places) }
