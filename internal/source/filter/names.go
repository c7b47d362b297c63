package filter

import (
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

// The names that WebLogic's selectors know beyond the headers.
const (
	stateName = "JMS_BEA_State"
	sizeName  = "JMS_BEA_Size"
)

const (
	otherMessageID   = "JMSMessageId"
	acknowledgedName = "acknowledged"
	findingName      = "finding"
)

// need says which parts of a block a name is read from, beyond the traits.
type need uint8

const (
	needRow need = 1 << iota
	needLabel
	needHeaders
	// needContent is what a [content.Reader] finds, and needBody that it takes the body.
	needContent
	needBody
)

// subject is the message whose values are being read. Only the parts that a plan needs are set.
type subject struct {
	row     *dump.Row
	now     int64
	label   []byte
	message *dump.Message
	reader  *content.Reader
	judge   finding.Judge
	// shared is what the source's traits function gave.
	shared *selector.Value
}

// source gets a name's value from the cheapest place that has it. With nothing
// set, the value is always null.
type source struct {
	// traits is asked once for all the messages that share them.
	traits func(*subject) selector.Value
	// each is asked for every message.
	each  func(*subject) selector.Value
	needs need
	// shown takes the place of traits in reports, where a selector accepts several spellings.
	shown func(*subject) selector.Value
}

// meaning is what a name stands for on each kind of message. Without a source
// for JMS it is the message's own property, as it would be to a broker: an
// application may have its own size or label, and a message without it must stay null.
type meaning struct{ msmq, jms *source }

func onMSMQ(s source) meaning { return meaning{msmq: &s} }
func onJMS(s source) meaning  { return meaning{jms: &s} }
func onBoth(s source) meaning { return meaning{&s, &s} }

// builtIn is the one table of names, for selectors, groupings and columns.
var builtIn = withFindings(map[string]meaning{
	"destination":   onMSMQ(traitsText(func(t *dump.Traits) string { return t.Destination })),
	"via":           onMSMQ(addresses(addrfield.Via)),
	"to":            onMSMQ(addresses(addrfield.To)),
	"action":        onMSMQ(traitsText(func(t *dump.Traits) string { return t.Action })),
	"host":          onMSMQ(spellings(hostSpellings)),
	"queue":         onMSMQ(spellings(queueSpellings)),
	"source":        onMSMQ(traitsText(func(t *dump.Traits) string { return t.Source })),
	"class":         onMSMQ(ofTraits(func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Class)) })),
	"transactional": onMSMQ(ofTraits(func(t *dump.Traits) selector.Value { return selector.BooleanValue(t.Transactional) })),
	"label":         onMSMQ(source{needs: needLabel, each: func(s *subject) selector.Value { return text(string(s.label)) }}),
	"size":          onMSMQ(source{needs: needRow, each: size}),
	"app_specific":  onMSMQ(number(func(m *dump.Message) uint32 { return m.AppSpecific })),
	"body_type":     onMSMQ(number(func(m *dump.Message) uint32 { return m.BodyType })),
	"body_kind":     {&bodyKind, new(unlessProperty("body_kind", bodyKind))},
	"carved":        onMSMQ(ofTraits(func(t *dump.Traits) selector.Value { return selector.BooleanValue(t.Carved) })),
	"suspect":       onMSMQ(source{needs: needHeaders, each: func(s *subject) selector.Value { return selector.BooleanValue(s.message.Origin.Suspect != "") }}),
	"offset":        onMSMQ(source{needs: needHeaders, each: carvedOffset}),
	"message_type":  onMSMQ(failure(needBody, func(f content.Failure) string { return f.MessageType })),
	"exception":     onMSMQ(failure(0, func(f content.Failure) string { return f.Exception })),
	"failed_queue":  onMSMQ(failure(0, func(f content.Failure) string { return f.FailedQueue })),

	acknowledgedName: onMSMQ(ofTraits(acknowledged)),
	findingName:      {&findings, new(unlessProperty(findingName, source{needs: needHeaders, traits: traitsFindings, each: jmsFindings}))},

	stateName:            onBoth(traitsText(func(t *dump.Traits) string { return t.State })),
	sizeName:             onBoth(source{needs: needRow, each: size}),
	jms.Destination:      onBoth(traitsText(func(t *dump.Traits) string { return t.Destination })),
	jms.MessageID:        onBoth(header(jms.MessageID)),
	otherMessageID:       onBoth(header(jms.MessageID)),
	jms.CorrelationID:    onBoth(header(jms.CorrelationID)),
	jms.ReplyTo:          onMSMQ(addresses(addrfield.Response)),
	jms.DeliveryMode:     onMSMQ(traitsText(func(t *dump.Traits) string { return jms.Mode(t.Recoverable) })),
	jms.Priority:         onMSMQ(ofTraits(func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Priority)) })),
	jms.Timestamp:        onMSMQ(source{needs: needRow, each: timestamp}),
	jms.Expiration:       onMSMQ(source{needs: needRow, each: expiration}),
	jms.UnitOfOrder:      onJMS(traitsText(func(t *dump.Traits) string { return t.UnitOfOrder })),
	"JMSDeliveryTime":    onJMS(jmsProperty(jms.DeliveryTime)),
	"JMSRedeliveryLimit": onJMS(jmsProperty(jms.RedeliveryLimit)),
})

// withFindings adds a true or false name for each finding about MSMQ messages.
func withFindings(names map[string]meaning) map[string]meaning {
	for _, code := range finding.MSMQCodes() {
		s := source{traits: func(s *subject) selector.Value {
			return selector.BooleanValue(slices.Contains(traitsFindings(s).Strings(), code))
		}}
		if code == finding.Expired || code == finding.Expiring {
			s = source{needs: needRow, each: func(s *subject) selector.Value {
				return selector.BooleanValue(finding.OfExpiry(s.row.Expires, s.now) == code)
			}}
		}
		names[strings.ReplaceAll(code, "-", "_")] = onMSMQ(s)
	}
	return names
}

// msmqNames lists the names that are ours and not JMS's.
func msmqNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(builtIn)), func(name string) bool { return strings.HasPrefix(name, "JMS") })
}

func sourceOf(name string, isJMS bool) source {
	switch known := builtIn[name]; {
	case !isJMS && known.msmq != nil:
		return *known.msmq
	case !isJMS:
		return source{}
	case known.jms != nil:
		return *known.jms
	case slices.Contains(jms.Headers(), name):
		return header(name)
	}
	return jmsProperty(name)
}
