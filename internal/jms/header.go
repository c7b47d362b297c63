// Package jms reads a [dump.Message] as JMS does: its headers by name, its
// typed values and its state. Selectors, export XML and findings share this
// one view.
package jms

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// The headers, and the WebLogic properties that have a meaning here.
const (
	MessageID     = "JMSMessageID"
	CorrelationID = "JMSCorrelationID"
	DeliveryMode  = "JMSDeliveryMode"
	Destination   = "JMSDestination"
	Expiration    = "JMSExpiration"
	Priority      = "JMSPriority"
	Redelivered   = "JMSRedelivered"
	Timestamp     = "JMSTimestamp"
	ReplyTo       = "JMSReplyTo"
	Type          = "JMSType"

	DeliveryTime    = "JMS_BEA_DeliveryTime"
	RedeliveryLimit = "JMS_BEA_RedeliveryLimit"
	UnitOfOrder     = "JMS_BEA_UnitOfOrder"
	DeliveryCount   = "JMSXDeliveryCount"
)

// The values of JMSDeliveryMode.
const (
	Persistent    = "PERSISTENT"
	NonPersistent = "NON_PERSISTENT"
)

// DefaultPriority is the priority of a JMS message that states none.
const DefaultPriority = 4

// highestPriority bounds the field, as JSON Lines does. Any other number is kept as a literal.
const highestPriority = 9

// lastMillisecond ends the year 9999, and with it what RFC 3339 can write.
const lastMillisecond = 253402300799999

// Headers returns the header names in the order of WebLogic's export.
func Headers() []string {
	return []string{MessageID, CorrelationID, DeliveryMode, Destination, Expiration, Priority, Redelivered, Timestamp, ReplyTo, Type}
}

// Header returns a header of an MSMQ or JMS message, without a Type if the
// message lacks it. JMS.Absent and JMS.Literal count only while the header's
// field holds its default, so a field that somebody edits takes effect.
func Header(m *dump.Message, name string) dump.JMSValue {
	v, isDefault := field(m, name)
	v.Name = name
	if !isDefault || m.JMS == nil {
		return v
	}
	if slices.Contains(m.JMS.Absent, name) {
		return dump.JMSValue{Name: name}
	}
	if i := slices.IndexFunc(m.JMS.Literal, func(l dump.JMSValue) bool { return l.Name == name }); i >= 0 {
		return m.JMS.Literal[i]
	}
	return v
}

func field(m *dump.Message, name string) (v dump.JMSValue, isDefault bool) {
	switch name {
	case MessageID:
		return optional(m.ID)
	case CorrelationID:
		return optional(m.CorrelationID)
	case Destination:
		return optional(m.Destination)
	case ReplyTo:
		return optional(m.ResponseQueue)
	case DeliveryMode:
		return dump.JMSValue{Type: String, Value: Mode(m.Recoverable)}, m.Recoverable
	case Priority:
		return dump.JMSValue{Type: Int, Value: strconv.Itoa(int(m.Priority))}, m.Priority == DefaultPriority
	case Expiration:
		if m.Expires.IsZero() {
			return dump.JMSValue{Type: Long, Value: "0"}, true
		}
		return milliseconds(m.Expires), false
	case Timestamp:
		if !m.Sent.IsZero() {
			return milliseconds(m.Sent), false
		}
	case Redelivered:
		if m.JMS != nil {
			return dump.JMSValue{Type: Boolean, Value: strconv.FormatBool(m.JMS.Redelivered)}, !m.JMS.Redelivered
		}
	case Type:
		if m.JMS != nil {
			return optional(m.JMS.Type)
		}
	}
	return dump.JMSValue{}, true
}

// Mode returns the JMSDeliveryMode of a recoverable or an express message.
func Mode(recoverable bool) string {
	if recoverable {
		return Persistent
	}
	return NonPersistent
}

func optional(text string) (v dump.JMSValue, isDefault bool) {
	if text == "" {
		return dump.JMSValue{}, true
	}
	return dump.JMSValue{Type: String, Value: text}, false
}

func milliseconds(t time.Time) dump.JMSValue {
	return dump.JMSValue{Type: Long, Value: strconv.FormatInt(t.UnixMilli(), 10)}
}

// New returns a JMS message that has no header yet.
func New() dump.Message {
	return dump.Message{Priority: DefaultPriority, Recoverable: true, JMS: &dump.JMS{}}
}

// OmitHeader records that the source of a message from [New] lacked a header.
func OmitHeader(m *dump.Message, name string) {
	if v, _ := field(m, name); v.Type != "" {
		m.JMS.Absent = append(m.JMS.Absent, name)
	}
}

// SetHeader gives a message from [New] a header, so that [Header] returns it.
func SetHeader(m *dump.Message, name, text string) error {
	v := dump.JMSValue{Name: name, Type: String, Value: text}
	switch name {
	case MessageID:
		m.ID = text
	case CorrelationID:
		m.CorrelationID = text
	case Destination:
		m.Destination = text
	case ReplyTo:
		m.ResponseQueue = text
	case Type:
		m.JMS.Type = text
	default:
		var err error
		if v, err = setTyped(m, name, strings.TrimSpace(text)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if Header(m, name) != v {
		m.JMS.Literal = append(m.JMS.Literal, v)
	}
	return nil
}

func setTyped(m *dump.Message, name, text string) (dump.JMSValue, error) {
	v := dump.JMSValue{Name: name, Type: String, Value: text}
	switch {
	case text == "":
		return v, nil
	case name == DeliveryMode:
		m.Recoverable = text != NonPersistent
		return v, nil
	case name == Redelivered:
		v.Type = Boolean
		parsed, err := Parse(v)
		m.JMS.Redelivered = parsed.True()
		v.Value = strconv.FormatBool(m.JMS.Redelivered)
		return v, err
	}
	v.Type = Long
	parsed, err := Parse(v)
	n := parsed.Int()
	v.Value = strconv.FormatInt(n, 10)
	switch {
	case name == Priority && n >= 0 && n <= highestPriority:
		v.Type, m.Priority = Int, uint8(n)
	case name == Timestamp:
		m.Sent = Time(n)
	case name == Expiration:
		m.Expires = Time(n)
	}
	return v, err
}

// Time converts a JMS time. It is zero for 0, which means none, and for a
// number that is no date.
func Time(milliseconds int64) time.Time {
	if milliseconds <= 0 || milliseconds > lastMillisecond {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}
