package filter

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

var errNoTime = errors.New("write a time as 2026-03-01T22:15:00Z, 2026-03-01 22:15+01:00 or 2026-03-01Z, or an age as 90m, 2h or 3d")

// ParseTime reads a date with or without a time, a duration before now, or the milliseconds of a
// JMSTimestamp. It refuses a date without a zone if the zone of now would make it another time than UTC does.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	// Fewer digits are more likely seconds or a date than a time in the 1970s.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 1e11 && n < 1e14 {
		return time.UnixMilli(n).UTC(), nil
	}
	if ago, ok := parseDuration(text); ok {
		return now.Add(-ago), nil
	}
	stamp := strings.Replace(strings.ToUpper(text), " UTC", "Z", 1)
	stamp = strings.ReplaceAll(strings.Replace(stamp, " ", "T", 1), " ", "")
	for _, layout := range [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07"} {
			// The zero time would mean no bound at all.
			t, err := time.Parse(layout+zone, stamp)
			if err != nil || t.IsZero() {
				continue
			}
			if local, _ := time.ParseInLocation(layout+zone, stamp, now.Location()); !local.Equal(t) {
				return t, fmt.Errorf("it names no zone, and this machine's is not UTC; write %s for the time here, or %s for UTC, which reports show",
					local.Format(time.RFC3339Nano), t.Format(time.RFC3339Nano))
			}
			return t, nil
		}
	}
	return time.Time{}, errNoTime
}

func parseDuration(text string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	length, err := time.ParseDuration(text)
	return length, err == nil && length >= 0 && text != "0"
}

// span holds the first time of sending to keep, and the first to leave out.
type span struct{ since, until int64 }

var always = span{math.MinInt64, math.MaxInt64}

func parseSpan(since, until string, now time.Time) (s span, err error) {
	if s.since, err = parseBound(sinceOption, since, now, always.since); err != nil {
		return s, err
	}
	if s.until, err = parseBound(untilOption, until, now, always.until); err == nil && s.since > s.until {
		err = option.Errorf("%s %q is later than %s %q; swap them", sinceOption, since, untilOption, until)
	}
	return s, err
}

func parseBound(name option.Name, text string, now time.Time, open int64) (int64, error) {
	if text == "" {
		return open, nil
	}
	t, err := ParseTime(text, now)
	if errors.Is(err, errNoTime) {
		return 0, option.Errorf("%s %q is not a time; %w", name, text, err)
	} else if err != nil {
		return 0, option.Errorf("%s %q is ambiguous: %w", name, text, err)
	}
	return t.UnixMilli(), nil
}

// timeReader returns how a selector reads the strings that name is compared with, or nil if it is no time.
func timeReader(name string, now time.Time) func(string) (ms int64, ok bool, err error) {
	if !IsTime(name) {
		return nil
	}
	if bucketWidth(name) > 0 {
		now = now.UTC() // Buckets are in UTC by definition.
	}
	return func(text string) (int64, bool, error) {
		t, err := ParseTime(text, now)
		if errors.Is(err, errNoTime) {
			return 0, false, nil // It may be meant for a JMS property of that name.
		}
		return t.UnixMilli(), true, err
	}
}

// bucketWidth returns the milliseconds of a name such as hour or 15m, and 0 for any other.
func bucketWidth(name string) int64 {
	width := map[string]time.Duration{"day": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute, "second": time.Second}[name]
	if length, ok := parseDuration(name); ok {
		width = length
	}
	return width.Milliseconds()
}

// sentWithin gives the start of the bucket in which a message was sent.
func sentWithin(width int64) source {
	return source{needs: needRow, each: func(s *subject) selector.Value { return timeValue(Floor(s.row.Sent, width)) }}
}

// Floor rounds Unix milliseconds down to a multiple of width, also before 1970.
func Floor(ms, width int64) int64 {
	if ms == dump.NoTime {
		return ms
	}
	return ms - (ms%width+width)%width
}

func timeValue(ms int64) selector.Value {
	if ms == dump.NoTime {
		return selector.Value{}
	}
	return selector.TimeValue(ms)
}
