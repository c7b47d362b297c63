package files

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// recordParser keeps what one record can reuse from the last.
type recordParser struct {
	seen map[string]struct{}
	// keys remembers what the spellings of keys mean.
	keys map[string]keyInfo
	// aliased holds the members of this record that go by each alias.
	aliased  [len(aliases)]member
	lastMSMQ struct {
		text  []byte
		value *dump.MSMQ
	}

	// unread and misread tell of the keys that the last record kept without using them.
	unread  []unreadKey
	misread error
	derived derived
}

type member struct {
	spelling string
	value    []byte
}

func (p *recordParser) parse(record []byte, origin dump.Origin) (dump.Message, error) {
	if p.seen == nil || len(p.seen) > 256 || len(p.keys) > 1024 {
		p.seen, p.keys = map[string]struct{}{}, map[string]keyInfo{}
	}
	clear(p.seen)
	clear(p.aliased[:])
	p.unread, p.misread, p.derived = nil, nil, derived{}
	m := dump.Message{Priority: dump.DefaultPriority, Recoverable: true, Origin: origin}
	err := p.setMembers(&m, record)
	if err != nil && !errors.Is(err, errManyKeys) && !json.Valid(record) {
		err = syntaxError(record)
	}
	if err == nil {
		err = p.applyAliases(&m)
	}
	if err != nil {
		return dump.Message{}, err
	}
	if m.JMS == nil && looksLikeJMS(&m) {
		m.JMS = &dump.JMS{}
	}
	if err := settleCorrelationID(&m); err != nil {
		return dump.Message{}, err
	}
	return m, m.CheckSize()
}

func (p *recordParser) setMembers(m *dump.Message, record []byte) error {
	o := jsonscan.Members(record)
	for o.Next() {
		if len(p.seen) == maxMembers {
			return errManyKeys
		}
		key, known := p.keys[string(o.Key)]
		if !known {
			spelling, err := text(slices.Concat([]byte(`"`), o.Key, []byte(`"`)))
			if err != nil {
				return fmt.Errorf("a key %w", err)
			}
			key = describeKey(spelling)
			p.keys[string(o.Key)] = key
		}
		if err := p.setMember(m, key, o.Value()); err != nil {
			return err
		}
	}
	if o.Failed() || len(o.Rest()) > 0 {
		return errNotObject
	}
	return nil
}

func (p *recordParser) setMember(m *dump.Message, key keyInfo, value []byte) error {
	name, err := key.own, p.setOwn(m, key.own, value)
	switch {
	case errors.Is(err, errUnknownKey):
		name, err = key.spelling, p.setOther(m, key, value)
	case errors.Is(err, errExtraKeys):
		// What is understood takes effect, and the whole is kept beside it.
		err = p.setMember(m, keyInfo{spelling: name + "_as_read", alias: -1}, value)
	case err != nil:
		err = fmt.Errorf("%q %w", key.spelling, err)
	}
	if _, repeated := p.seen[name]; repeated && err == nil {
		return fmt.Errorf("%q appears twice; keep one", key.spelling)
	}
	p.seen[name] = struct{}{}
	return err
}

// setOwn reads one of the keys that export writes.
func (p *recordParser) setOwn(m *dump.Message, key string, value []byte) error {
	switch {
	case key == "":
		return errUnknownKey
	case string(value) == "null":
		return nil
	case slices.Contains(derivedKeys[:], key):
		stated, err := text(value)
		if err != nil {
			return errUnknownKey
		}
		p.derived[slices.Index(derivedKeys[:], key)] = &stated
		return nil
	case key == "msmq" && bytes.Equal(value, p.lastMSMQ.text):
		m.MSMQ = p.lastMSMQ.value
		return nil
	}
	err := setField(m, key, value)
	if key == "msmq" && err == nil {
		p.lastMSMQ.text, p.lastMSMQ.value = value, m.MSMQ
	} else if key == "body" && m.Body == nil {
		m.Body = []byte{} // Not nil, which applyAliases takes for no body.
	}
	return err
}

func (p *recordParser) setOther(m *dump.Message, key keyInfo, value []byte) error {
	if key.alias >= 0 && p.aliased[key.alias].value == nil && json.Valid(value) {
		p.aliased[key.alias] = member{key.spelling, value}
		return nil
	}
	if key.resembles != "" && string(value) != "null" {
		p.unread = append(p.unread, unreadKey{key.spelling, key.resembles})
	}
	return keepUnknown(m, key.spelling, value)
}

// applyAliases runs once our own keys are known, since those go first.
func (p *recordParser) applyAliases(m *dump.Message) error {
	hasBody := m.Body != nil
	for i, member := range p.aliased {
		if member.value == nil || string(member.value) == "null" {
			continue
		}
		alias := &aliases[i]
		_, taken := p.seen[alias.yieldsTo]
		if alias.yieldsTo == "body" {
			taken = hasBody
		}
		err := errNotThatProperty
		if !taken {
			err = alias.set(m, member.value)
		}
		switch {
		case err == nil:
			hasBody = hasBody || alias.yieldsTo == "body"
			continue
		case alias.name == "bodystream" && member.value[0] == '{':
			// A stream's own properties say nothing of the message.
		case errors.Is(err, errNotThatProperty):
			p.unread = append(p.unread, unreadKey{member.spelling, alias.yieldsTo})
		case p.misread == nil:
			p.misread = fmt.Errorf("%q %w. The message is kept, but a copy would go without that property", member.spelling, err)
		}
		if err := keepUnknown(m, member.spelling, member.value); err != nil {
			return err
		}
	}
	if len(m.Body) == 0 {
		m.Body = nil
	}
	if !hasBody {
		return errNoBody
	}
	return nil
}

var (
	errNoBody = errors.New(`the record has no "body", or it is null; give it in base64, as an array of bytes, or as text in "body_text". ` +
		`ConvertTo-Json leaves out what a BodyStream holds`)
	errNotThatProperty = errors.New("the key has another meaning")
)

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
		if m.Body, err = binary(value); err != nil && value[0] == '"' {
			err = fmt.Errorf(`%w, or give plain text as "body_text"`, err)
		}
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
		if m.Priority, err = number[uint8](named(value, priorityNamed), 9); err != nil {
			err = fmt.Errorf("%w, or a name such as Normal", err)
		}
	case "app_specific":
		m.AppSpecific, err = number[uint32](value, math.MaxUint32)
	case "body_type":
		m.BodyType, err = number[uint32](value, math.MaxUint32)
	case "class":
		m.Class, err = number[uint16](named(value, classNamed), math.MaxUint16)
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
	case "origin", otherOriginKey:
		return setOrigin(m, value)
	default:
		err = errUnknownKey
	}
	return err
}

// otherOriginKey holds the origin of a message whose record uses "origin" for something else.
const otherOriginKey = "mqrescue_origin"

// setOrigin treats an origin of another shape as the user's own key, unless it holds a fingerprint.
func setOrigin(m *dump.Message, value []byte) error {
	origin, err := object[dump.Origin](value)
	if err != nil && memberOf(value, "fingerprint") == nil {
		return errUnknownKey
	}
	if origin != nil {
		m.Origin = *origin
	}
	return err
}
