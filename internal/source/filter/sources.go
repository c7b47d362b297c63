package filter

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/finding"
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
	row *dump.Row
	// file and first are those of the row's block.
	file    string
	first   int64
	now     int64
	label   []byte
	message *dump.Message
	reader  *content.Reader
	judge   finding.Judge
	// shared is what the source's traits function gave.
	shared *selector.Value
	// claimed are the built-in names that some JMS message has as a property.
	claimed []string
}

// source gets a name's value from the cheapest place that has it. With nothing
// set, the value is always null.
type source struct {
	// traits is asked once for all the messages that share them.
	traits func(*subject) selector.Value
	// each is asked for every message.
	each  func(*subject) selector.Value
	needs need
}

var (
	destination = traitsText(func(t *dump.Traits) string { return t.Destination })
	state       = traitsText(func(t *dump.Traits) string { return t.State })
	unitOfOrder = traitsText(func(t *dump.Traits) string { return t.UnitOfOrder })
	priority    = ofTraits(func(t *dump.Traits) selector.Value { return selector.IntegerValue(int64(t.Priority)) })
	size        = source{needs: needRow, each: func(s *subject) selector.Value { return selector.IntegerValue(int64(s.row.Size)) }}
)

// header and jmsProperty give null for a value that contradicts its type, which
// only an edit of JSON Lines can produce.
func header(name string) source {
	return source{needs: needHeaders, each: func(s *subject) selector.Value {
		v, _ := jms.Parse(jms.Header(s.message, name))
		return v
	}}
}

func jmsProperty(name string) source {
	return source{needs: needHeaders, each: func(s *subject) selector.Value {
		p, _ := s.message.JMS.Property(name)
		v, _ := jms.Parse(p)
		return v
	}}
}

// unlessProperty lets an application's own property keep its name.
func unlessProperty(name string, ours source) source {
	own, each := jmsProperty(name).each, ours.each
	if each == nil {
		each = func(s *subject) selector.Value { return *s.shared }
	}
	ours.needs |= needHeaders
	ours.each = func(s *subject) selector.Value {
		if _, has := s.message.JMS.Property(name); has || slices.Contains(s.claimed, name) {
			return own(s)
		}
		return each(s)
	}
	return ours
}

func text(s string) selector.Value {
	if s == "" {
		return selector.Value{}
	}
	return selector.StringValue(s)
}

func ofTraits(get func(*dump.Traits) selector.Value) source {
	return source{traits: func(s *subject) selector.Value { return get(s.row.Traits) }}
}

func traitsText(get func(*dump.Traits) string) source {
	return ofTraits(func(t *dump.Traits) selector.Value { return text(get(t)) })
}

func traitsTruth(get func(*dump.Traits) bool) source {
	return ofTraits(func(t *dump.Traits) selector.Value { return selector.BooleanValue(get(t)) })
}

func headerText(get func(*dump.Message) string) source {
	return source{needs: needHeaders, each: func(s *subject) selector.Value { return text(get(s.message)) }}
}

// sender is the address that a capture shows, without its port, or else the machine of a live export.
func sender(m *dump.Message) string { return m.Origin.SendingMachine() }

func number(get func(*dump.Message) uint32) source {
	return source{needs: needHeaders, each: func(s *subject) selector.Value { return selector.IntegerValue(int64(get(s.message))) }}
}

var bodyKind = source{needs: needContent | needBody, each: func(s *subject) selector.Value {
	return selector.StringValue(string(s.reader.Kind(s.message)))
}}

func busHeader(also need, get func(busheader.Headers) string) source {
	return source{needs: needContent | also, each: func(s *subject) selector.Value {
		headers, err := s.reader.Headers(s.message)
		if value := get(headers); value != "" {
			return text(value)
		}
		return selector.Value{}.Incomplete(err)
	}}
}

var errEncrypted = errors.New("the body is encrypted")

// envelopeFault says why a WCF envelope may hold addresses or an action that the traits lack.
func envelopeFault(t *dump.Traits) error {
	switch {
	case t.WCF && t.Undecodable != "":
		return errors.New(t.Undecodable)
	case t.Encrypted && !t.WCF:
		return errEncrypted
	}
	return nil
}

func unlessUnread(v selector.Value, t *dump.Traits) selector.Value {
	if v.Kind() == selector.Null {
		return v.Incomplete(envelopeFault(t))
	}
	return v
}

func fromEnvelope(part source) source {
	return source{traits: func(s *subject) selector.Value { return unlessUnread(part.traits(s), s.row.Traits) }}
}

func fields(t *dump.Traits) selector.Value {
	var names []string
	for _, a := range t.Addresses {
		if !slices.Contains(names, a.Field) {
			names = append(names, a.Field)
		}
	}
	return selector.StringValue(names...)
}

// findings is the empty string for a message with none, so that "finding <> 'poison'" keeps that message.
var findings = source{needs: needRow, traits: traitsFindings, each: func(s *subject) selector.Value {
	if code := finding.OfExpiry(s.row.Expires, s.now); code != "" {
		return withFinding(*s.shared, code)
	}
	return *s.shared
}}

var noFinding = selector.StringValue("")

func withFinding(codes selector.Value, code string) selector.Value {
	if codes.Strings()[0] == "" {
		return selector.StringValue(code)
	}
	return selector.StringValue(append(slices.Clip(codes.Strings()), code)...)
}

func traitsFindings(s *subject) selector.Value {
	codes := noFinding
	for _, found := range s.judge.Append(nil, s.row.Traits) {
		codes = withFinding(codes, found.Code)
	}
	return codes
}

func jmsFindings(s *subject) selector.Value {
	codes := *s.shared
	for _, reason := range finding.AppendPending(nil, s.message, time.UnixMilli(s.now)) {
		codes = withFinding(codes, reason.Code)
	}
	return codes
}

func addresses(field string) source {
	return ofTraits(func(t *dump.Traits) selector.Value {
		var values []string
		for _, a := range t.Addresses {
			if a.Field == field {
				values = append(values, a.Value)
			}
		}
		return selector.StringValue(values...)
	})
}

// spellings names a part of the address that the message is bound for.
func spellings(parts func(address.Address) []string, spell func(parts []string) []string) source {
	return ofTraits(func(t *dump.Traits) selector.Value {
		if t.Destination == "" && t.Via == "" {
			return unlessUnread(selector.Value{}, t)
		}
		target, err := address.Parse(cmp.Or(t.Destination, t.Via))
		if err != nil {
			return selector.Value{}
		}
		var values []string
		for _, a := range append(slices.Clone(target.Elements), target) {
			values = append(values, spell(parts(a))...)
		}
		return selector.StringValue(slices.DeleteFunc(values, func(value string) bool { return value == "" })...)
	})
}

func asWritten(parts []string) []string { return parts[:1] }

// everyCase adds the lower and upper case, since MSMQ ignores case in an address.
func everyCase(parts []string) (all []string) {
	for _, part := range parts {
		all = append(all, part, strings.ToLower(part), strings.ToUpper(part))
	}
	return all
}

func hostSpellings(a address.Address) []string { return []string{a.Host} }

func queueSpellings(a address.Address) []string {
	if a.Name == "" || a.Suffix == "" {
		return []string{a.Queue(), a.Name}
	}
	return []string{a.Queue(), a.Name + ";" + a.Suffix}
}

var errFateUnknown = errors.New(`the capture cannot tell whether it was acknowledged, and "acknowledged IS NULL" selects such messages`)

// acknowledged is null only for a message that is from no capture.
func acknowledged(s *subject) selector.Value {
	switch m := s.message; {
	case m.Acknowledged != dump.AckUnknown:
		return selector.BooleanValue(m.Acknowledged == dump.AckSeen)
	case m.Origin.Frame > 0:
		return selector.Undecided(errFateUnknown)
	}
	return selector.Value{}
}

func position(s *subject) selector.Value {
	return selector.IntegerValue(s.first + int64(s.row.Index) + 1)
}

func file(s *subject) selector.Value { return text(s.file) }

func expires(s *subject) selector.Value { return timeValue(s.row.Expires) }

func carvedOffset(s *subject) selector.Value {
	if o := s.message.Origin; o.Carved && o.Frame == 0 {
		return selector.IntegerValue(o.Offset)
	}
	return selector.Value{}
}

func timestamp(s *subject) selector.Value {
	if s.row.Sent == dump.NoTime {
		return selector.Value{}
	}
	return selector.IntegerValue(s.row.Sent)
}

func expiration(s *subject) selector.Value {
	if s.row.Expires == dump.NoTime {
		return selector.IntegerValue(0)
	}
	return selector.IntegerValue(s.row.Expires)
}
