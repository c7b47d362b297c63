package bodytext

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// asGUID returns the two usual spellings of a pattern that is a GUID: with dashes and without.
func asGUID(pattern string) (dashed, bare string, ok bool) {
	if inner, opened := strings.CutPrefix(pattern, "{"); opened && strings.HasSuffix(inner, "}") {
		pattern = inner[:len(inner)-1]
	}
	if p := pattern; len(p) == guidSize-4 {
		pattern = p[:8] + "-" + p[8:12] + "-" + p[12:16] + "-" + p[16:20] + "-" + p[20:]
	}
	if !isGUID([]byte(pattern)) {
		return "", "", false
	}
	return pattern, strings.ReplaceAll(pattern, "-", ""), true
}

// guidWithin returns the first GUID in a pattern, or nil.
func guidWithin(pattern string) []byte {
	for rest := []byte(pattern); len(rest) >= guidSize; rest = rest[1:] {
		if isGUID(rest[:guidSize]) {
			return rest[:guidSize]
		}
	}
	return nil
}

// storedGUID returns the bytes of Guid.ToByteArray.
func storedGUID(guid []byte) string {
	b, _ := hex.AppendDecode(nil, bytes.ReplaceAll(guid, []byte("-"), nil)) // It is a GUID.
	slices.Reverse(b[:4])
	slices.Reverse(b[4:6])
	slices.Reverse(b[6:8])
	return string(b)
}

// storedGroup returns the stored form of a pattern that may be a GUID's first or last group, or else nil.
func storedGroup(pattern string) []string {
	b, err := hex.DecodeString(pattern)
	if err != nil || len(pattern) != firstGroupSize && len(pattern) != lastGroupSize {
		return nil
	}
	if len(pattern) == firstGroupSize {
		slices.Reverse(b)
	}
	return []string{string(b)}
}

// Compiling these at start-up would slow every command.
var (
	numberShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?(0|[1-9]\d{0,28})(\.\d{1,28})?$`) })
	// binaryShape matches every part of the text of a binary value but its words: of a
	// GUID, a time or a number, and a duration. It may match other patterns too.
	binaryShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:[nurid:]*:)?[\da-f-]*$|^[\dte:+-]*\.?[\dze:+-]*$|^[\dpdthm-]*\.?\d*s?$`)
	})
)

const binaryWords = "true false -inf nan urn:uuid:"

// mayBeInBinaryValue says whether a pattern can be part of the text of a binary number, time or GUID.
func mayBeInBinaryValue(pattern string) bool {
	return binaryShape().MatchString(pattern) || strings.Contains(binaryWords, strings.ToLower(pattern))
}

// withoutExponent spells a binary number as people type it.
func withoutExponent(text []byte) []byte {
	if bytes.IndexByte(text, 'E') < 0 {
		return text
	}
	number, _ := strconv.ParseFloat(string(text), 64) // Only a floating-point number has an exponent.
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}

// shortestNumber leaves out the zeros that end a fraction, so that equal numbers have one text.
func shortestNumber(text []byte) []byte {
	if bytes.IndexByte(text, '.') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

// storedNumbers returns, for each way in which .NET stores a number, bytes that it
// must hold. ok is false for a number so small that it may take one byte or none.
func storedNumbers(number string) (forms []string, ok bool) {
	le := binary.LittleEndian
	whole, fraction, _ := strings.Cut(number, ".")
	digits, _ := new(big.Int).SetString(whole+fraction, 10) // It has the shape of a number.
	if fraction == "" && (digits.IsInt64() || digits.IsUint64()) {
		integer, padding := digits.Uint64(), "\x00"
		if digits.Sign() < 0 {
			integer, padding = uint64(digits.Int64()), "\xff"
		}
		// Wider types add only padding.
		stored := le.AppendUint64(nil, integer)
		for len(stored) > 0 && stored[len(stored)-1] == padding[0] {
			stored = stored[:len(stored)-1]
		}
		if len(stored) < 2 {
			return nil, false
		}
		forms = append(forms, string(stored))
	}
	single, _ := strconv.ParseFloat(number, 32)
	double, _ := strconv.ParseFloat(number, 64)
	forms = append(forms, string(le.AppendUint32(nil, math.Float32bits(float32(single)))), string(le.AppendUint64(nil, math.Float64bits(double))))

	// A decimal keeps the zeros that end its fraction. Its last 8 bytes are the low ones of its digits.
	const decimalBits = 96
	low, ten := new(big.Int).SetUint64(math.MaxUint64), big.NewInt(10)
	for digits.Abs(digits); digits.BitLen() <= decimalBits; digits.Mul(digits, ten) {
		forms = append(forms, string(le.AppendUint64(nil, new(big.Int).And(digits, low).Uint64())))
	}
	return forms, true
}
