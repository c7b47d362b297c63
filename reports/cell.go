package reports

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/text/decimal"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// Cell is one typed value. The zero Cell is blank, and null in JSON.
type Cell struct {
	kind cellKind
	text string
	// n is a number, a share's part, a Unix time in seconds, or the
	// length of a list's JSON form in text, which its joined form follows.
	// It is 1 for text that may be a number.
	// of is a share's whole or a time's nanoseconds.
	n, of int64
}

type cellKind uint8

const (
	blankCell cellKind = iota
	textCell
	boolCell
	listCell
	jsonCell
	timeCell
	preciseTimeCell
	oldestCell
	newestCell
	// The kinds from here on are aligned to the right.
	numberCell
	countCell
	bytesCell
	sumCell
	shareCell
)

// Integer is any whole number type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Text is a string, from any source.
func Text(s string) Cell { return Cell{kind: textCell, text: s} }

// Value is Text that a workbook holds as a number if it is a plain one, so that amounts add up.
func Value(s string) Cell { return Cell{kind: textCell, text: s, n: 1} }

// Count is a quantity, which totals and "other" rows add up.
func Count[T Integer](n T) Cell { return Cell{kind: countCell, n: int64(n)} }

// Bytes is a size, which adds up like a Count. People read it in KiB or MiB.
func Bytes[T Integer](n T) Cell { return Cell{kind: bytesCell, n: int64(n)} }

// Sum is an exact decimal number such as "1234.50", which adds up like a Count. Any other string is taken as Text.
func Sum(number string) Cell {
	var exact decimal.Number
	if !exact.Parse(number) {
		return Text(number)
	}
	return Cell{kind: sumCell, text: exact.String()}
}

// Number is a frame, a line, a priority or the like: it is never added up.
func Number[T Integer](n T) Cell { return Cell{kind: numberCell, n: int64(n)} }

// Share is a percentage with a bar. Programs get a fraction from 0 to 1.
func Share[P, W Integer](part P, whole W) Cell {
	return Cell{kind: shareCell, n: int64(part), of: int64(whole)}
}

// Bool is yes or no.
func Bool(b bool) Cell {
	if b {
		return Cell{kind: boolCell, n: 1}
	}
	return Cell{kind: boolCell}
}

// Time is an instant in UTC, which people read to the second. The zero time is blank.
func Time(t time.Time) Cell { return instant(timeCell, t) }

// PreciseTime is a Time that people read to the microsecond.
func PreciseTime(t time.Time) Cell { return instant(preciseTimeCell, t) }

// Oldest is a Time of which totals and "other" rows keep the earliest.
func Oldest(t time.Time) Cell { return instant(oldestCell, t) }

// Newest is a Time of which totals and "other" rows keep the latest.
func Newest(t time.Time) Cell { return instant(newestCell, t) }

func instant(kind cellKind, t time.Time) Cell {
	if t.IsZero() {
		return Cell{}
	}
	return Cell{kind: kind, n: t.Unix(), of: int64(t.Nanosecond())}
}

// List is several strings: an array in JSON, and joined by commas elsewhere.
func List(items []string) Cell {
	encoded := []byte{'['}
	for i, item := range items {
		if i > 0 {
			encoded = append(encoded, ", "...)
		}
		encoded = appendJSONString(encoded, item)
	}
	encoded = append(encoded, ']')
	return Cell{kind: listCell, text: string(encoded) + strings.Join(items, ", "), n: int64(len(encoded))}
}

// JSON is a nested value for programs. Invalid JSON is taken as Text.
func JSON(value []byte) Cell {
	if !json.Valid(value) {
		return Text(string(value))
	}
	return Cell{kind: jsonCell, text: string(value)}
}

func (c Cell) numeric() bool { return c.kind >= numberCell }

func (c Cell) time() time.Time { return time.Unix(c.n, c.of).UTC() }

func (c Cell) fraction() float64 {
	if c.of <= 0 {
		return 0
	}
	return float64(c.n) / float64(c.of)
}

// plus merges next into the summary c. What has no sum stays blank.
func (c Cell) plus(next Cell) Cell {
	switch next.kind {
	case countCell, bytesCell, shareCell:
		next.n += c.n
		return next
	case sumCell:
		var sum, term decimal.Number
		if sum.Parse(c.text) && term.Parse(next.text) {
			sum.Add(&term)
			next.text = sum.String()
		}
		return next
	case oldestCell:
		if c.kind == blankCell || next.time().Before(c.time()) {
			return next
		}
	case newestCell:
		if c.kind == blankCell || next.time().After(c.time()) {
			return next
		}
	default:
	}
	return c
}

// forPeople spells the value for reading. The result is not yet safe to print.
func (c Cell) forPeople() string {
	switch c.kind {
	case boolCell:
		return [...]string{"no", "yes"}[c.n]
	case timeCell, oldestCell, newestCell:
		return c.time().Format(time.DateTime) + "Z"
	case preciseTimeCell:
		return c.time().Format(time.DateTime+".000000") + "Z"
	case countCell:
		return phrase.Number(c.n)
	case sumCell:
		return phrase.Decimal(c.text)
	case bytesCell:
		return byteSize(c.n)
	case shareCell:
		return percent(c.fraction())
	default:
		return c.forPrograms()
	}
}

// forPrograms spells the value in full. The result is not yet safe to print.
func (c Cell) forPrograms() string {
	switch c.kind {
	case boolCell:
		return strconv.FormatBool(c.n != 0)
	case listCell:
		return c.text[c.n:]
	case timeCell, preciseTimeCell, oldestCell, newestCell:
		return c.time().Format(time.RFC3339Nano)
	case numberCell, countCell, bytesCell:
		return strconv.FormatInt(c.n, 10)
	case shareCell:
		return strconv.FormatFloat(math.Round(c.fraction()*1e9)/1e9, 'f', -1, 64)
	default:
		return c.text
	}
}

func byteSize(n int64) string {
	if n < 1024 {
		return strconv.FormatInt(n, 10) + " B"
	}
	size, unit := float64(n)/1024, 0
	for size >= 1023.95 {
		size /= 1024
		unit++
	}
	return strconv.FormatFloat(size, 'f', 1, 64) + " " + "KMGTPE"[unit:unit+1] + "iB"
}

// percent never rounds some to none, or most to all.
func percent(fraction float64) string {
	switch {
	case 0 < fraction && fraction < 0.001:
		return "<0.1%"
	case 0.999 < fraction && fraction < 1:
		return ">99.9%"
	}
	return strconv.FormatFloat(100*fraction, 'f', 1, 64) + "%"
}
