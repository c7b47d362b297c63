package dotnet

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Each function here reads what its Append function writes, and refuses a text that the type would have to round.

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	guidText     = pattern(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$|^[[:xdigit:]]{32}$`)
	decimalText  = pattern(`^([-+]?)(\d+)(?:\.(\d+))?$`)
	floatText    = pattern(`^[-+]?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
	durationText = pattern(`^(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d{1,7}))?S)?)?$`)
	clockText    = pattern(`^(-?)(?:(\d+)\.)?([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d{1,7}))?$`)
	dateTimeText = pattern(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d{1,7})?)(Z|[-+]\d\d:[0-5]\d)?)?$`)
)

// ParseBool reads true or false in any letter case, or 1 or 0.
func ParseBool(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true") || text == "1"
	return value, value || strings.EqualFold(text, "false") || text == "0"
}

// ParseGUID also takes braces, and digits without dashes.
func ParseGUID(text string) (guid [GUIDSize]byte, ok bool) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	if !guidText().MatchString(text) {
		return guid, false
	}
	_, _ = hex.Decode(guid[:], []byte(strings.ReplaceAll(text, "-", ""))) // They are 32 digits.
	slices.Reverse(guid[:4])
	slices.Reverse(guid[4:6])
	slices.Reverse(guid[6:8])
	return guid, true
}

// ParseFloat takes a number only if it would be written with the same digits.
func ParseFloat(text string, size int) (float64, bool) {
	value, err := strconv.ParseFloat(text, size)
	if !floatText().MatchString(text) {
		return value, text == "INF" || text == "-INF" || text == "NaN"
	}
	given, _ := new(big.Rat).SetString(text)
	stored, ok := new(big.Rat).SetString(strconv.FormatFloat(value, 'e', -1, size))
	return value, err == nil && ok && given.Cmp(stored) == 0
}

// ParseScaled returns the digits of a decimal number, and how many of them follow the point.
func ParseScaled(text string) (digits *big.Int, scale int, ok bool) {
	const longest = 1000
	parts := decimalText().FindStringSubmatch(text)
	if parts == nil || len(text) > longest {
		return nil, 0, false
	}
	digits, ok = new(big.Int).SetString(parts[1]+parts[2]+parts[3], 10)
	return digits, len(parts[3]), ok
}

// ParseDecimal returns the DECIMAL of MS-OAUT 2.2.26.
func ParseDecimal(text string) (data [16]byte, ok bool) {
	const maxScale, maxBits = 28, 96
	digits, scale, ok := ParseScaled(text)
	if !ok || scale > maxScale || digits.BitLen() > maxBits {
		return data, false
	}
	data[2] = byte(scale)
	if digits.Sign() < 0 {
		data[3] = 0x80
	}
	magnitude := digits.FillBytes(make([]byte, maxBits/8))
	binary.LittleEndian.PutUint32(data[4:], binary.BigEndian.Uint32(magnitude))
	binary.LittleEndian.PutUint64(data[8:], binary.BigEndian.Uint64(magnitude[4:]))
	return data, true
}

// ParseDuration also takes TimeSpan's own spelling, as in 1.02:30:00.
func ParseDuration(text string) (ticks int64, ok bool) {
	parts := durationText().FindStringSubmatch(text)
	if parts == nil {
		parts = clockText().FindStringSubmatch(text)
	}
	if parts == nil || strings.HasSuffix(text, "P") || strings.HasSuffix(text, "T") {
		return 0, false
	}
	parts[6] = (parts[6] + "0000000")[:7]
	total := new(big.Int)
	for i, unitsInLarger := range [...]int64{1, 24, 60, 60, TicksPerSecond} {
		count, _ := new(big.Int).SetString("0"+parts[i+2], 10)
		total.Add(total.Mul(total, big.NewInt(unitsInLarger)), count)
	}
	if parts[1] == "-" {
		total.Neg(total)
	}
	return total.Int64(), total.IsInt64()
}

// ParseDateTime returns the time on the clock as it is written, and the zone if there is one. A date alone is its midnight.
func ParseDateTime(text string) (ticks int64, offsetMinutes int, zoned, ok bool) {
	const maxOffset = 14 * 60 * 60
	parts := dateTimeText().FindStringSubmatch(text)
	if parts == nil {
		return 0, 0, false, false
	}
	clock, zone := parts[2], parts[3]
	if clock == "" {
		clock = "00:00:00"
	}
	if zone == "" {
		zone = "Z"
	}
	moment, err := time.Parse(time.RFC3339Nano, parts[1]+"T"+clock+zone)
	_, offset := moment.Zone()
	ticks = (moment.Unix()+int64(offset)+secondsBeforeUnix)*TicksPerSecond + int64(moment.Nanosecond()/100)
	return ticks, offset / 60, parts[3] != "", err == nil && ticks >= 0 && max(offset, -offset) <= maxOffset
}
