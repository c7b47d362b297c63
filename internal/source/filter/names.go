package filter

import (
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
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

// meaning is what a name stands for.
type meaning struct {
	source
	// scoped, if set, makes the source of a name that the message alone does not answer.
	scoped func(Scope) source
	// jms, column and group, if set, take the place of source: on a JMS message, in a listing, and in a grouping.
	jms, column, group *source
	// An application may give a JMS message a property of the same name. A selector then means that.
	// If shared is not set, it means nothing else there, as it would to a broker.
	shared bool
	// A report means the property too, unless the name is one of its usual keys.
	usual bool
	time  bool
}

// builtIn is the one table of names, for selectors, groupings, columns and sorting. [bucketWidth] adds the spans of time.
var builtIn = withFindings(map[string]meaning{
	"position":       usual(source{needs: needRow, each: position}),
	"file":           usual(source{needs: needRow, each: file}),
	"input":          usual(source{needs: needRow, each: file}),
	"id":             usual(headerText(func(m *dump.Message) string { return m.ID })),
	"correlation_id": usual(headerText(func(m *dump.Message) string { return m.CorrelationID })),
	"response_queue": usual(addresses(addrfield.Response)),
	"admin_queue":    usual(addresses(addrfield.Admin)),
	"bytes":          usual(size),
	"priority":       usual(priority),
	"recoverable":    usual(traitsTruth(func(t *dump.Traits) bool { return t.Recoverable })),
	"unit_of_order":  usual(unitOfOrder),
	"address":        usual(ofTraits(func(t *dump.Traits) selector.Value { return unlessUnread(text(Target(t).Value), t) })),
	"field":          usual(ofTraits(fields)),
	"state":          {source: state, group: &stateOrUnknown, shared: true, usual: true},
	"sent":           {source: sentWithin(1), shared: true, usual: true, time: true},
	"expires":        {source: source{needs: needRow, each: expires}, shared: true, usual: true, time: true},
	"sender":         {source: headerText(sender), shared: true},
	deliveryName:     {scoped: deliverySource, shared: true},
	"body_kind":      {source: bodyKind, shared: true},
	findingName:      {source: findings, jms: &source{needs: needHeaders, traits: traitsFindings, each: jmsFindings}, shared: true},

	"destination":    {source: destination, usual: true},
	"via":            {source: fromEnvelope(addresses(addrfield.Via)), usual: true},
	"to":             {source: fromEnvelope(addresses(addrfield.To)), usual: true},
	"action":         {source: fromEnvelope(traitsText(func(t *dump.Traits) string { return t.Action })), usual: true},
	"label":          {source: source{needs: needLabel, each: func(s *subject) selector.Value { return text(string(s.label)) }}, usual: true},
	"class":          {source: ofTraits(func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Class)) }), group: &className, usual: true},
	"transactional":  {source: traitsTruth(func(t *dump.Traits) bool { return t.Transactional }), usual: true},
	"app_specific":   {source: number(func(m *dump.Message) uint32 { return m.AppSpecific }), usual: true},
	"body_type":      {source: number(func(m *dump.Message) uint32 { return m.BodyType }), usual: true},
	"host":           {source: spellings(hostSpellings, everyCase), column: new(spellings(hostSpellings, asWritten))},
	"queue":          {source: spellings(queueSpellings, everyCase), column: new(spellings(queueSpellings, asWritten)), jms: &destination},
	"source":         {source: traitsText(func(t *dump.Traits) string { return t.Source }), group: &source{needs: needRow, each: sourceOrFile}},
	"size":           {source: size, group: &source{needs: needRow, each: sizeRange}},
	"carved":         {source: traitsTruth(func(t *dump.Traits) bool { return t.Carved })},
	"suspect":        {source: source{needs: needHeaders, each: func(s *subject) selector.Value { return selector.BooleanValue(s.message.Origin.Suspect != "") }}},
	"offset":         {source: source{needs: needHeaders, each: carvedOffset}},
	"message_type":   {source: busHeader(needBody, busheader.Headers.MessageType)},
	"exception":      {source: busHeader(0, busheader.Headers.Exception)},
	"failed_queue":   {source: busHeader(0, busheader.Headers.FailedQueue)},
	"failed_method":  {source: busHeader(0, failedMethod)},
	acknowledgedName: {source: source{needs: needHeaders, each: acknowledged}},

	stateName:            {source: state},
	sizeName:             {source: size},
	jms.Destination:      {source: destination},
	jms.MessageID:        {source: header(jms.MessageID)},
	otherMessageID:       {source: header(jms.MessageID)},
	jms.CorrelationID:    {source: header(jms.CorrelationID)},
	jms.ReplyTo:          jmsHeader(jms.ReplyTo, addresses(addrfield.Response)),
	jms.DeliveryMode:     jmsHeader(jms.DeliveryMode, traitsText(func(t *dump.Traits) string { return jms.Mode(t.Recoverable) })),
	jms.Priority:         jmsHeader(jms.Priority, priority),
	jms.Timestamp:        jmsHeader(jms.Timestamp, source{needs: needRow, each: timestamp}),
	jms.Expiration:       jmsHeader(jms.Expiration, source{needs: needRow, each: expiration}),
	jms.Type:             jmsHeader(jms.Type, source{}),
	jms.Redelivered:      jmsHeader(jms.Redelivered, source{}),
	jms.UnitOfOrder:      {source: unitOfOrder},
	"JMSDeliveryTime":    {jms: new(jmsProperty(jms.DeliveryTime))},
	"JMSRedeliveryLimit": {jms: new(jmsProperty(jms.RedeliveryLimit))},
})

func usual(s source) meaning { return meaning{source: s, shared: true, usual: true} }

func jmsHeader(name string, onMSMQ source) meaning {
	return meaning{source: onMSMQ, jms: new(header(name))}
}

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
		names[strings.ReplaceAll(code, "-", "_")] = meaning{source: s, shared: code == finding.Undecodable}
	}
	return names
}

// lookUp finds a built-in name, in which a hyphen may stand for an underscore.
func lookUp(name string) (m meaning, ok bool) {
	if width := bucketWidth(name); width > 0 {
		return meaning{source: sentWithin(width), shared: true, usual: name == "hour", time: true}, true
	}
	m, ok = builtIn[strings.ReplaceAll(name, "-", "_")]
	return m, ok
}

// IsTime reports whether a built-in name stands for a time.
func IsTime(name string) bool {
	m, _ := lookUp(name)
	return m.time
}

func isJMSName(name string) bool { return strings.HasPrefix(name, "JMS") }

// plainNames lists the names that are ours and not JMS's.
func plainNames() []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(builtIn)), isJMSName)
	return slices.Sorted(slices.Values(append(names, "day", "hour", "minute")))
}

// use is what a value is read for. A selector accepts several spellings, and a grouping may count by ranges.
type use uint8

const (
	inSelector use = iota
	inColumn
	inGroup
)

func (scope Scope) sourceOf(name string, use use, isJMS bool) source {
	m, known := lookUp(name)
	s := m.source
	if m.scoped != nil {
		s = m.scoped(scope)
	}
	switch {
	case use == inGroup && m.group != nil:
		return *m.group
	case isJMS && m.jms != nil:
		s = *m.jms
	case use != inSelector && m.column != nil:
		s = *m.column
	}
	switch {
	case !isJMS, known && isJMSName(name), use != inSelector && m.usual:
		return s
	case !known, use == inSelector && !m.shared:
		return jmsProperty(name)
	}
	return unlessProperty(name, s)
}
