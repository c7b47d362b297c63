// Package phrase words numbers and lists for people.
package phrase

import (
	"strconv"
	"strings"
)

// Number groups the digits of n in threes.
func Number[T ~int | ~int64](n T) string { return Decimal(strconv.FormatInt(int64(n), 10)) }

// Decimal groups the digits before the point of a number such as -1234.50.
func Decimal(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// Count puts n before a noun whose plural ends in s.
func Count[T ~int | ~int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Some lists the first few of some names, and counts the rest.
func Some(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:few], ", ") + " and " + strconv.Itoa(len(names)-few) + " more"
}
