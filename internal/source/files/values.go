package files

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	fastbase64 "github.com/segmentio/asm/base64"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// Each function here reads one JSON value. Its error continues a sentence that starts with the key.

func text(value []byte) (string, error) {
	if len(value) < 2 || value[0] != '"' {
		return "", errors.New("must be text in double quotes")
	}
	if !utf8.Valid(value) {
		return "", errors.New("is not valid UTF-8; save the file as UTF-8")
	}
	if isPlainString(value) {
		return string(unquote(value)), nil
	}
	if s, ok := withSingleBackslashes(unquote(value)); ok && value[len(value)-1] == '"' {
		return s, nil
	}
	var s string
	err := json.Unmarshal(value, &s)
	return s, err
}

// isPlainString tells a string without escapes.
func isPlainString(value []byte) bool {
	inner := unquote(value)
	return len(inner) < len(value) && !slices.ContainsFunc(inner, func(c byte) bool { return c < ' ' || c == '\\' || c == '"' })
}

// withSingleBackslashes is a short cut for ids and format names, which have no other escape.
func withSingleBackslashes(inner []byte) (string, bool) {
	plain := make([]byte, 0, 128)
	for i := 0; i < len(inner); i++ {
		c := inner[i]
		if c == '\\' {
			i++
		}
		if c < ' ' || c == '"' || i == len(inner) || inner[i] != c {
			return "", false
		}
		plain = append(plain, c)
	}
	return string(plain), true
}

// unwrapped takes a value out of the object that Windows PowerShell puts around one that has passed through a pipeline.
func unwrapped(value []byte) []byte {
	if inner := memberOf(value, "value"); inner != nil && json.Valid(value) {
		return inner
	}
	return value
}

func binary(value []byte) ([]byte, error) {
	value = unwrapped(value)
	if value[0] == '[' {
		return byteArray(value)
	}
	if inner := unquote(value); len(inner) > 0 && len(inner) < len(value) {
		decoded := make([]byte, fastbase64.StdEncoding.DecodedLen(len(inner)))
		if size, err := fastbase64.StdEncoding.Decode(decoded, inner); err == nil {
			return decoded[:size], nil
		}
	}
	// Some writers escape the slashes and pluses, or wrap the lines.
	s, err := text(value)
	if err != nil {
		return nil, errors.New("must be base64 in double quotes, or an array of bytes")
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, []byte(strings.TrimSpace(s)))
	if err != nil {
		return nil, fmt.Errorf("is not base64 (%w); encode the bytes in standard base64 with padding", err)
	}
	return decoded, nil
}

func byteArray(value []byte) ([]byte, error) {
	items, closed := bytes.CutSuffix(value[1:], []byte("]"))
	decoded := make([]byte, 0, bytes.Count(items, []byte(","))+1)
	if closed && len(bytes.Trim(items, " \t")) == 0 {
		return decoded, nil
	}
	for item := range bytes.SplitSeq(items, []byte(",")) {
		b, err := number[uint8](bytes.Trim(item, " \t"), math.MaxUint8)
		if err != nil || !closed {
			return nil, errors.New("must hold only whole numbers from 0 to 255")
		}
		decoded = append(decoded, b)
	}
	return decoded, nil
}

func instant(value []byte) (time.Time, error) {
	s, err := text(unwrapped(value))
	if s = strings.ToUpper(strings.TrimSpace(s)); err == nil && s == "" {
		return time.Time{}, nil
	}
	if t, ok := dotNetDate(s); ok {
		return t, nil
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
	if n, err := strconv.ParseUint(string(value), 10, 32); err == nil && n <= uint64(highest) && (value[0] != '0' || len(value) == 1) {
		return T(n), nil
	}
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
	if string(value) == "true" || string(value) == "false" {
		return value[0] == 't', nil
	}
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
	if len(value) > maxNestedValues && hasTooManyValues(value) {
		return nil, fmt.Errorf("holds more than the limit of %d values; remove some", maxNestedValues)
	}
	if v, err := decodeStrictly[T](value); err == nil {
		return v, nil
	}
	value = requoted(value, reflect.TypeFor[T](), false)
	if v, err := decodeStrictly[T](value); err == nil {
		return v, nil
	}
	v := new(T)
	if err := json.Unmarshal(value, v); err != nil {
		return nil, fmt.Errorf("is not as 'mqrescue export' writes it (%w); correct it, or use the release that wrote it", err)
	}
	return v, errExtraKeys
}

func hasTooManyValues(value []byte) bool {
	var s jsonscan.Scanner
	s.Reset(value)
	count := 0
	for kind := s.Next(); kind != jsonscan.Done; kind = s.Next() {
		if kind != jsonscan.Key && kind != jsonscan.Close {
			count++
		}
	}
	return count > maxNestedValues
}

func decodeStrictly[T dump.MSMQ | dump.JMS | dump.Origin](value []byte) (*T, error) {
	v, decoder := new(T), json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if err == nil && decoder.InputOffset() < int64(len(value)) {
		err = errNotObject
	}
	return v, err
}

// requoted spells the numbers and truth values in value as a t has them, since other tools add
// and drop quotes, and write 3.0 for 3. inQuotes says that export writes this number as text.
func requoted(value []byte, t reflect.Type, inQuotes bool) []byte {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	bare := strings.TrimSpace(string(unquote(value)))
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct:
		return requotedMembers(value, t)
	case t.Kind() == reflect.Bool && (strings.EqualFold(bare, "true") || strings.EqualFold(bare, "false")):
		return []byte(strings.ToLower(bare))
	case !zero.CanInt() && !zero.CanUint():
		return value
	}
	digits := strings.TrimSuffix(bare, ".0")
	switch {
	case !json.Valid([]byte(digits)) || strings.Trim(digits, "-0123456789") != "":
		return value
	case !inQuotes:
		return []byte(digits)
	}
	return strconv.AppendQuote(nil, digits)
}

func requotedMembers(object []byte, t reflect.Type) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		return object
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		for key, value := range members {
			if strings.EqualFold(key, name) {
				members[key] = requoted(value, field.Type, strings.HasSuffix(options, "string"))
			}
		}
	}
	changed, _ := json.Marshal(members) // Each member is valid JSON.
	return changed
}
