package filter

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseTime reads the value of --since or --until: a date with or without a
// time, in UTC unless it names an offset; a duration before now; or the
// milliseconds of a JMSTimestamp.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	// Fewer digits are more likely seconds or a date than a time in the 1970s.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 1e11 && n < 1e14 {
		return time.UnixMilli(n).UTC(), nil
	}
	if ago, ok := parseAge(text); ok {
		return now.Add(-ago), nil
	}
	stamp := strings.TrimSuffix(strings.ToUpper(text), " UTC")
	stamp = strings.ReplaceAll(strings.Replace(stamp, " ", "T", 1), " ", "")
	for _, layout := range [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07"} {
			// The zero time would mean no bound at all.
			if t, err := time.Parse(layout+zone, stamp); err == nil && !t.IsZero() {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("write a time as 2026-03-01T22:15:00Z, 2026-03-01 22:15 (UTC) or 2026-03-01, or an age as 90m, 2h or 3d")
}

func parseAge(text string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	ago, err := time.ParseDuration(text)
	return ago, err == nil && ago >= 0 && text != "0"
}
