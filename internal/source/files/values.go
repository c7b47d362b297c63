package files

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
)

// Each function here reads one JSON value. Its error continues a sentence that starts with the key.

func text(value []byte) (string, error) {
	if len(value) < 2 || value[0] != '"' {
		return "", errors.New("must be text in double quotes")
	}
	if !utf8.Valid(value) {
		return "", errors.New("is not valid UTF-8; save the file as UTF-8 or UTF-16")
	}
	inner := value[1 : len(value)-1]
	if value[len(value)-1] == '"' && !bytes.ContainsFunc(inner, func(r rune) bool { return r < ' ' || r == '\\' || r == '"' }) {
		return string(inner), nil
	}
	var s string
	err := json.Unmarshal(value, &s)
	return s, err
}

func binary(value []byte) ([]byte, error) {
	if len(value) > 2 && value[0] == '"' && value[len(value)-1] == '"' {
		if decoded, err := base64.StdEncoding.AppendDecode(nil, value[1:len(value)-1]); err == nil {
			return decoded, nil
		}
	}
	// Some writers escape the slashes and pluses, or wrap the lines.
	s, err := text(value)
	if err != nil {
		return nil, errors.New("must be base64 in double quotes")
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, []byte(strings.TrimSpace(s)))
	if err != nil {
		return nil, fmt.Errorf("is not base64 (%w); encode the bytes in standard base64 with padding", err)
	}
	return decoded, nil
}

func instant(value []byte) (time.Time, error) {
	s, err := text(value)
	if s = strings.ToUpper(strings.TrimSpace(s)); err == nil && s == "" {
		return time.Time{}, nil
	}
	if len(s) > 10 && s[10] == ' ' {
		s = s[:10] + "T" + s[11:]
	}
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", s) // strftime's %z has no colon.
	}
	// Parse lets a zone be a whole day off, which cannot be written again.
	if _, offset := t.Zone(); err != nil || max(offset, -offset) >= 24*60*60 {
		return t, fmt.Errorf("is %.40s, which is not an RFC 3339 time; write it with its zone, like 2026-01-31T22:15:00Z", value)
	}
	return t.UTC(), nil
}

func number[T uint8 | uint16 | uint32](value []byte, highest T) (T, error) {
	// Spreadsheets and pandas write 3 as "3" or 3.0.
	n, err := strconv.ParseFloat(strings.TrimSpace(string(unquote(value))), 64)
	if uint64(highest) == math.MaxUint32 && n < 0 && n >= math.MinInt32 {
		n += 1 << 32 // .NET shows these 32 bits as a signed number.
	}
	if err != nil || !json.Valid(value) || n != math.Trunc(n) || n < 0 || n > float64(highest) {
		return 0, fmt.Errorf("is %.40s; it must be a whole number from 0 to %d", value, highest)
	}
	return T(n), nil
}

func unquote(value []byte) []byte {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

func boolean(value []byte) (bool, error) {
	word := strings.ToLower(string(unquote(value)))
	if word != "true" && word != "false" || !json.Valid(value) {
		return false, fmt.Errorf("is %.40s; it must be true or false", value)
	}
	return word == "true", nil
}

func acknowledgment(value []byte) (dump.Acknowledgment, error) {
	if string(value) == `"rejected"` {
		return dump.AckRejected, nil
	}
	seen, err := boolean(value)
	if seen {
		return dump.AckSeen, err
	}
	return dump.AckMissing, err
}

var errExtraKeys = errors.New("holds unknown keys")

// object returns errExtraKeys beside the value if T has no place for some key.
func object[T dump.MSMQ | dump.JMS | dump.Origin](value []byte) (*T, error) {
	if len(value) > maxNestedValues && countValues(value) > maxNestedValues {
		return nil, fmt.Errorf("holds more than the limit of %d values; remove some", maxNestedValues)
	}
	strict := json.NewDecoder(bytes.NewReader(value))
	strict.DisallowUnknownFields()
	if v := new(T); strict.Decode(v) == nil && json.Valid(value) {
		return v, nil
	}
	v := new(T)
	if err := json.Unmarshal(value, v); err != nil {
		return nil, fmt.Errorf("is not as 'mqrescue export' writes it (%w); correct it, or use the release that wrote it", err)
	}
	return v, errExtraKeys
}
