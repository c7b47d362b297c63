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

// recordParser keeps what one line can reuse from the last.
type recordParser struct {
	members []member
	seen    map[string]struct{}
}

func (p *recordParser) parse(line []byte, origin dump.Origin) (dump.Message, error) {
	members, err := splitMembers(line, p.members[:0])
	if err != nil {
		return dump.Message{}, err
	}
	p.members = members
	if p.seen == nil || len(p.seen) > 64 {
		p.seen = map[string]struct{}{}
	}
	clear(p.seen)
	m := dump.Message{Priority: dump.DefaultPriority, Recoverable: true, Origin: origin}
	for _, member := range members {
		if err := p.setMember(&m, member); err != nil {
			if !json.Valid(line) {
				err = syntaxError(line)
			}
			return dump.Message{}, err
		}
	}
	if _, ok := p.seen["body"]; !ok {
		return dump.Message{}, errors.New(`the record has no "body"; add it in base64, or as "" for an empty one`)
	}
	if m.JMS == nil && !isCorrelationID(m.CorrelationID) && m.State == "" && !strings.HasPrefix(m.ID, "ID:") {
		return dump.Message{}, errors.New(`"correlation_id" of an MSMQ message must be 40 hex digits; correct or remove it`)
	}
	return m, m.CheckSize()
}

func isCorrelationID(id string) bool {
	return id == "" || len(id) == 40 && strings.Trim(id, "0123456789abcdefABCDEF") == ""
}

func (p *recordParser) setMember(m *dump.Message, member member) error {
	spelling, err := text(member.key)
	if err != nil {
		return fmt.Errorf("a key %w", err)
	}
	// PowerShell users write Body and Label.
	key := strings.ToLower(strings.TrimSpace(spelling))
	known := true
	if string(member.value) == "null" {
		known = setField(new(dump.Message), key, member.value) != errUnknownKey //nolint:errorlint // It is never wrapped.
		if key == "body" {
			return errors.New(`"body" is null; give it in base64, or as "" for an empty one`)
		}
	} else if err = setField(m, key, member.value); errors.Is(err, errUnknownKey) {
		known = false
	} else if err != nil {
		return fmt.Errorf("%q %w", spelling, err)
	}
	if !known {
		key = spelling
		if err := keepUnknown(m, key, member.value); err != nil {
			return err
		}
	}
	if _, repeated := p.seen[key]; repeated {
		return fmt.Errorf("%q appears twice; keep one", spelling)
	}
	p.seen[key] = struct{}{}
	return nil
}

func keepUnknown(m *dump.Message, key string, value []byte) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return err
	}
	if m.Unknown == nil {
		m.Unknown = map[string]json.RawMessage{}
	}
	m.Unknown[key] = compact.Bytes()
	return nil
}

var errUnknownKey = errors.New("unknown key")

func setField(m *dump.Message, key string, value []byte) (err error) {
	switch key {
	case "body":
		m.Body, err = binary(value)
	case "extension":
		m.Extension, err = binary(value)
	case "id":
		m.ID, err = text(value)
	case "label":
		m.Label, err = text(value)
	case "destination":
		m.Destination, err = text(value)
	case "response_queue":
		m.ResponseQueue, err = text(value)
	case "admin_queue":
		m.AdminQueue, err = text(value)
	case "correlation_id":
		m.CorrelationID, err = text(value)
	case "state":
		m.State, err = text(value)
		m.State = strings.ToLower(m.State)
	case "sent":
		m.Sent, err = instant(value)
	case "expires":
		m.Expires, err = instant(value)
	case "priority":
		m.Priority, err = number[uint8](value, 9)
	case "app_specific":
		m.AppSpecific, err = number[uint32](value, math.MaxUint32)
	case "body_type":
		m.BodyType, err = number[uint32](value, math.MaxUint32)
	case "class":
		m.Class, err = number[uint16](value, math.MaxUint16)
	case "recoverable":
		m.Recoverable, err = boolean(value)
	case "transactional":
		m.Transactional, err = boolean(value)
	case "acknowledged":
		m.Acknowledged, err = acknowledgment(value)
	case "msmq":
		m.MSMQ, err = object[dump.MSMQ](value)
	case "jms":
		m.JMS, err = object[dump.JMS](value)
	case "origin":
		return setOrigin(m, value)
	case "via", "to", "action":
		if !json.Valid(value) {
			err = errors.New("is not JSON")
		}
	default:
		err = errUnknownKey
	}
	return err
}

// setOrigin treats an origin of another shape as the user's own key.
func setOrigin(m *dump.Message, value []byte) error {
	origin, err := object[dump.Origin](value)
	if err != nil {
		return errUnknownKey
	}
	m.Origin = *origin
	return nil
}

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

// object refuses keys that T has no place for, since they would be lost.
func object[T dump.MSMQ | dump.JMS | dump.Origin](value []byte) (*T, error) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.DisallowUnknownFields()
	v := new(T)
	if err := decoder.Decode(v); err != nil || !json.Valid(value) {
		return nil, fmt.Errorf("is not as 'mqrescue export' writes it (%w); correct it, or use the release that wrote it", err)
	}
	return v, nil
}
