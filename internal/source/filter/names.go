package filter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// The names that WebLogic's selectors know beyond the headers.
const (
	stateName      = "JMS_BEA_State"
	sizeName       = "JMS_BEA_Size"
	otherMessageID = "JMSMessageId"
)

const acknowledgedName = "acknowledged"

// msmqNames lists the properties that an MSMQ message presents.
func msmqNames() []string {
	return []string{"via", "to", "action", "destination", "host", "queue", "label", "size", "class", "transactional", "expired", acknowledgedName}
}

// source gets an identifier's value from the cheapest place that has it. With
// nothing set, the value is always null.
type source struct {
	traits func(*dump.Traits) selector.Value
	row    func(row dump.Row, now int64) selector.Value
	label  bool
	header func(*dump.Message) selector.Value
}

// plan holds a source for each identifier of a selector.
type plan struct {
	sources                              []source
	needsRows, needsLabels, needsHeaders bool
}

func newPlan(identifiers []string, find func(string) source) plan {
	var p plan
	for _, name := range identifiers {
		if name == otherMessageID {
			name = jms.MessageID
		}
		s := find(name)
		p.sources = append(p.sources, s)
		p.needsRows = p.needsRows || s.row != nil
		p.needsLabels = p.needsLabels || s.label
		p.needsHeaders = p.needsHeaders || s.header != nil
	}
	return p
}

// jmsSource gives a JMS message none of the MSMQ names. An application may
// have its own size or label, and a message without it must stay null.
func jmsSource(name string) source {
	switch name {
	case stateName, sizeName, jms.Destination:
		return msmqSource(name)
	case jms.UnitOfOrder:
		return traitsText(func(t *dump.Traits) string { return t.UnitOfOrder })
	case "JMSDeliveryTime":
		return property(jms.DeliveryTime)
	case "JMSRedeliveryLimit":
		return property(jms.RedeliveryLimit)
	}
	if slices.Contains(jms.Headers(), name) {
		return header(name)
	}
	return property(name)
}

func msmqSource(name string) source {
	switch name {
	case "via", "to":
		return source{traits: func(t *dump.Traits) selector.Value { return addresses(t, name) }}
	case jms.ReplyTo:
		return source{traits: func(t *dump.Traits) selector.Value { return addresses(t, "response") }}
	case "destination", jms.Destination:
		return traitsText(func(t *dump.Traits) string { return t.Destination })
	case "action":
		return traitsText(func(t *dump.Traits) string { return t.Action })
	case stateName:
		return traitsText(func(t *dump.Traits) string { return t.State })
	case jms.DeliveryMode:
		return traitsText(func(t *dump.Traits) string { return jms.Mode(t.Recoverable) })
	case "host":
		return source{traits: func(t *dump.Traits) selector.Value { return spellings(t, hostSpellings) }}
	case "queue":
		return source{traits: func(t *dump.Traits) selector.Value { return spellings(t, queueSpellings) }}
	case "class":
		return source{traits: func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Class)) }}
	case jms.Priority:
		return source{traits: func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Priority)) }}
	case "transactional":
		return source{traits: func(t *dump.Traits) selector.Value { return selector.BooleanValue(t.Transactional) }}
	case acknowledgedName:
		return source{traits: acknowledged}
	case "size", sizeName:
		return source{row: func(r dump.Row, _ int64) selector.Value { return selector.IntegerValue(int64(r.Size)) }}
	case "expired":
		return source{row: expired}
	case jms.Timestamp:
		return source{row: timestamp}
	case jms.Expiration:
		return source{row: expiration}
	case "label":
		return source{label: true}
	case jms.MessageID, jms.CorrelationID:
		return header(name)
	}
	return source{}
}

// header and property give null for a value that contradicts its type, which
// only an edit of JSON Lines can produce.
func header(name string) source {
	return source{header: func(m *dump.Message) selector.Value {
		v, _ := jms.Parse(jms.Header(m, name))
		return v
	}}
}

func property(name string) source {
	return source{header: func(m *dump.Message) selector.Value {
		p, _ := m.JMS.Property(name)
		v, _ := jms.Parse(p)
		return v
	}}
}

func text(s string) selector.Value {
	if s == "" {
		return selector.Value{}
	}
	return selector.StringValue(s)
}

func traitsText(get func(*dump.Traits) string) source {
	return source{traits: func(t *dump.Traits) selector.Value { return text(get(t)) }}
}

func addresses(t *dump.Traits, field string) selector.Value {
	var values []string
	for _, a := range t.Addresses {
		if a.Field == field {
			values = append(values, a.Value)
		}
	}
	return selector.StringValue(values...)
}

// spellings names a part of the address that the message is bound for. MSMQ
// ignores case there, so the lower and upper case count as well.
func spellings(t *dump.Traits, parts func(address.Address) []string) selector.Value {
	target, err := address.Parse(cmp.Or(t.Destination, t.Via))
	if err != nil {
		return selector.Value{}
	}
	var values []string
	for _, a := range append(slices.Clone(target.Elements), target) {
		for _, part := range parts(a) {
			if part != "" {
				values = append(values, part, strings.ToLower(part), strings.ToUpper(part))
			}
		}
	}
	return selector.StringValue(values...)
}

func hostSpellings(a address.Address) []string { return []string{a.Host} }

func queueSpellings(a address.Address) []string {
	if a.Name == "" || a.Suffix == "" {
		return []string{a.Queue(), a.Name}
	}
	return []string{a.Queue(), a.Name + ";" + a.Suffix}
}

func acknowledged(t *dump.Traits) selector.Value {
	if t.Acknowledged == dump.AckUnknown {
		return selector.Value{}
	}
	return selector.BooleanValue(t.Acknowledged == dump.AckSeen)
}

func expired(r dump.Row, now int64) selector.Value {
	return selector.BooleanValue(r.Expires != dump.NoTime && r.Expires <= now)
}

func timestamp(r dump.Row, _ int64) selector.Value {
	if r.Sent == dump.NoTime {
		return selector.Value{}
	}
	return selector.IntegerValue(r.Sent)
}

func expiration(r dump.Row, _ int64) selector.Value {
	if r.Expires == dump.NoTime {
		return selector.IntegerValue(0)
	}
	return selector.IntegerValue(r.Expires)
}
