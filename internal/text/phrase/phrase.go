// Package phrase words numbers for people.
package phrase

import "strconv"

// Number groups the digits of n in threes.
func Number[T ~int | ~int64](n T) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count puts n before a noun whose plural ends in s.
func Count[T ~int | ~int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}
