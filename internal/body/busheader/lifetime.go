package busheader

import (
	"bytes"
	"regexp"
	"strconv"
	"time"
)

// NServiceBus's MSMQ transport, from its version 1.1, adds these two headers. If the sum
// is past, it consumes the message without running a handler, whatever MSMQ's timers say.
const (
	timeSentHeader = "NServiceBus.TimeSent"
	lifetimeHeader = "NServiceBus.TimeToBeReceived"
)

// Expiry returns the time from which a bus discards the message with this extension, or zero if it never does.
func Expiry(extension []byte) time.Time {
	h := withLifetime(extension)
	sent, sentOK := parseTimeSent(h.Get(timeSentHeader))
	lifetime, lifetimeOK := parseTimeSpan(h.Get(lifetimeHeader))
	if !sentOK || !lifetimeOK {
		return time.Time{}
	}
	return sent.Add(lifetime)
}

// WithoutExpiry returns an extension for which [Expiry] is zero. The time of sending is history, and stays.
func WithoutExpiry(extension []byte) []byte {
	return withLifetime(extension).without(extension, func(name string) bool { return isAnyOf([]byte(name), lifetimeHeader) })
}

// withLifetime returns NServiceBus's headers, if they may state a lifetime.
func withLifetime(extension []byte) Headers {
	if !bytes.Contains(extension, []byte(lifetimeHeader)) {
		return Headers{}
	}
	// A header that comes before a fault still counts.
	if h, _ := new(Finder).Headers("", nil, extension); h.Bus == NServiceBus {
		return h
	}
	return Headers{}
}

// parseTimeSent reads yyyy-MM-dd HH:mm:ss:ffffff Z. Go takes a fraction only after a point.
func parseTimeSent(text string) (time.Time, bool) {
	const seconds = len(time.DateTime)
	if len(text) <= seconds {
		return time.Time{}, false
	}
	sent, err := time.Parse(time.DateTime+" Z", text[:seconds]+"."+text[seconds+1:])
	return sent, err == nil
}

// timeSpan is .NET's constant format. Five digits of days leave out TimeSpan.MaxValue, which means no limit.
var timeSpan = regexp.MustCompile(`^(?:(\d{1,5})\.)?(\d\d?):(\d\d?):(\d\d?(?:\.\d+)?)$`)

func parseTimeSpan(text string) (time.Duration, bool) {
	part := timeSpan.FindStringSubmatch(text)
	if part == nil {
		return 0, false
	}
	days, _ := strconv.Atoi(part[1]) // None is 0.
	rest, err := time.ParseDuration(part[2] + "h" + part[3] + "m" + part[4] + "s")
	return time.Duration(days)*24*time.Hour + rest, err == nil
}
