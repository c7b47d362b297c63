package dotnet

import (
	"bytes"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// ErrDoesNotFit refuses a new value that a number, date, GUID or truth value cannot take.
var ErrDoesNotFit = errors.New("the new value does not fit the type of the old one")

// ParseBinaryDateTime returns what DateTime.ToBinary would for a time of the same kind as old.
// A time of no kind cannot keep a zone, and any other is in UTC unless text gives one.
func ParseBinaryDateTime(text string, old uint64) (bits uint64, ok bool) {
	const kindMask, endOfTime = 3 << 62, 3155378976000000000
	ticks, offsetMinutes, zoned, ok := ParseDateTime(text)
	ticks -= int64(offsetMinutes) * 60 * TicksPerSecond
	return old&kindMask | uint64(ticks), ok && ticks >= 0 && ticks < endOfTime && (!zoned || old&kindMask != 0)
}

// integerTypes holds the width of XML Schema's integers, which is negative for a signed one.
var integerTypes = map[string]int{
	"byte": -8, "short": -16, "int": -32, "long": -64, "unsignedByte": 8, "unsignedShort": 16, "unsignedInt": 32, "unsignedLong": 64,
}

// FitsType reports whether XML may give text for the type that its xsi:type names. Any text fits an unknown type.
func FitsType(name, text string) (ok bool) {
	var err error
	switch width := integerTypes[name]; {
	case width < 0:
		_, err = strconv.ParseInt(text, 10, -width)
		ok = err == nil
	case width > 0:
		_, err = strconv.ParseUint(text, 10, width)
		ok = err == nil
	case name == "decimal":
		_, ok = ParseDecimal(text)
	case name == "float", name == "double":
		_, ok = ParseFloat(text, 64)
	case name == "boolean":
		ok = text == "true" || text == "false" || text == "1" || text == "0"
	case name == "dateTime":
		_, _, _, ok = ParseDateTime(text)
		ok = ok && !strings.Contains(text, " ")
	case name == "duration":
		ok = durationText().MatchString(text)
	case name == "guid":
		_, ok = ParseGUID(text)
	default:
		ok = true
	}
	return ok
}

// forms are the spellings that leave no doubt about a type, each with what that type also takes. A whole number
// is none of them, since it may as well be a code.
var forms = sync.OnceValue(func() []form {
	return []form{
		{regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?$`), "dateTime", true},
		{regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`), "guid", true},
		{regexp.MustCompile(`^/Date\(-?\d+([-+]\d{4})?\)/$`), "", true},
		{regexp.MustCompile(`^-?\d+\.\d+$`), "double", false},
		{regexp.MustCompile(`^(true|false)$`), "boolean", false},
	}
})

type form struct {
	spelling *regexp.Regexp
	name     string
	// quoted says that JSON writes the type as a string.
	quoted bool
}

// KeepsForm reports whether text can take the place of old, in a document that does not state types.
func KeepsForm(old, text []byte, inJSONString bool) bool {
	// Most values are words, and this spares them the patterns.
	if !bytes.ContainsAny(old, "-./") && string(old) != "true" && string(old) != "false" {
		return true
	}
	for _, f := range forms() {
		if (f.quoted || !inJSONString) && f.spelling.Match(old) {
			return f.name == "" && f.spelling.Match(text) || f.name != "" && FitsType(f.name, string(text))
		}
	}
	return true
}

// SameValue reports whether a value that was stored in binary reads back as what was typed for it.
func SameValue(typed, read string) bool { return typed == read || meaning(typed) == meaning(read) }

// meaning gives every spelling of a value one text.
func meaning(text string) string {
	if guid, ok := ParseGUID(strings.TrimPrefix(text, "urn:uuid:")); ok {
		return string(guid[:])
	}
	if ticks, offsetMinutes, _, ok := ParseDateTime(text); ok {
		return "at " + strconv.FormatInt(ticks-int64(offsetMinutes)*60*TicksPerSecond, 10)
	}
	if ticks, ok := ParseDuration(text); ok {
		return "for " + strconv.FormatInt(ticks, 10)
	}
	if truth, ok := ParseBool(text); ok && truth {
		return "1"
	} else if ok {
		return "0"
	}
	if floatText().MatchString(text) {
		number, _ := new(big.Rat).SetString(text)
		return number.RatString()
	}
	return text
}
