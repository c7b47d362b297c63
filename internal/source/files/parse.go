package files

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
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
	if m.JMS == nil && looksLikeJMS(&m) {
		m.JMS = &dump.JMS{}
	}
	if err := settleCorrelationID(&m); err != nil {
		return dump.Message{}, err
	}
	return m, m.CheckSize()
}

// looksLikeJMS judges a record without a "jms" key, so that replay does not send it to MSMQ.
func looksLikeJMS(m *dump.Message) bool {
	return m.MSMQ == nil && strings.HasPrefix(m.ID, "ID:") || m.State != "" && !looksLikeMSMQ(m)
}

// looksLikeMSMQ goes by characters that its ids and queue addresses have, and JMS names do not.
func looksLikeMSMQ(m *dump.Message) bool {
	return m.MSMQ != nil || strings.Contains(m.ID, `\`) || strings.ContainsAny(m.Destination, `=:\`)
}

// settleCorrelationID leaves any text on a message that may be a JMS message.
func settleCorrelationID(m *dump.Message) error {
	id := m.CorrelationID
	if m.JMS != nil || id == "" || len(id) == 40 && strings.Trim(id, "0123456789abcdefABCDEF") == "" {
		return nil
	}
	// .NET shows the same 20 bytes as a message id.
	if parsed, err := msmq.ParseMessageID(id); err == nil {
		raw := parsed.Bytes()
		m.CorrelationID = hex.EncodeToString(raw[:])
	} else if looksLikeMSMQ(m) && m.State == "" {
		return errors.New(`"correlation_id" of an MSMQ message must be 40 hex digits or GUID\number; correct or remove it`)
	}
	return nil
}

func (p *recordParser) setMember(m *dump.Message, pair member) error {
	spelling, err := text(pair.key)
	if err != nil {
		return fmt.Errorf("a key %w", err)
	}
	// PowerShell users write Body and Label.
	key := strings.ToLower(strings.TrimSpace(spelling))
	known := true
	if string(pair.value) == "null" {
		known = setField(new(dump.Message), key, pair.value) != errUnknownKey //nolint:errorlint // It is never wrapped.
		if key == "body" {
			return errors.New(`"body" is null; give it in base64, or as "" for an empty one`)
		}
	} else if err = setField(m, key, pair.value); errors.Is(err, errUnknownKey) {
		known = false
	} else if errors.Is(err, errExtraKeys) {
		// What is understood takes effect, and the whole is kept beside it.
		if err := p.setMember(m, member{[]byte(`"` + key + `_as_read"`), pair.value}); err != nil {
			return err
		}
	} else if err != nil {
		return fmt.Errorf("%q %w", spelling, err)
	}
	if !known {
		key = spelling
		if err := keepUnknown(m, key, pair.value); err != nil {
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
