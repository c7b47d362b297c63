package selector

import (
	"strconv"
	"strings"
)

// parseNumber reads a Java literal. The sign comes with it because the least
// long has no positive counterpart.
func parseNumber(sign, text string) (Value, error) {
	lower := strings.ToLower(text)
	digits := strings.TrimSuffix(lower, "l")
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		return parseBits(sign, hex, 16)
	}
	switch {
	case strings.Trim(digits, "0123456789") != "":
		return parseFloating(sign, lower)
	case digits[0] == '0':
		return parseBits(sign, digits, 8)
	}
	n, err := strconv.ParseInt(sign+digits, 10, 64)
	return IntegerValue(n), err
}

// parseBits reads hex or octal, which in Java may fill all 64 bits.
func parseBits(sign, digits string, base int) (Value, error) {
	bits, err := strconv.ParseUint(digits, base, 64)
	if sign == "-" {
		bits = -bits
	}
	return IntegerValue(int64(bits)), err
}

func parseFloating(sign, text string) (Value, error) {
	if strings.Trim(text, "0123456789.e+-fd") != "" {
		return Value{}, strconv.ErrSyntax
	}
	if digits, ok := strings.CutSuffix(text, "f"); ok {
		f, err := strconv.ParseFloat(sign+digits, 32)
		return FloatValue(float32(f)), err
	}
	f, err := strconv.ParseFloat(sign+strings.TrimSuffix(text, "d"), 64)
	return DoubleValue(f), err
}
