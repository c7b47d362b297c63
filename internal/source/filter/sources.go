package filter

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/finding"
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
		if _, has := s.message.JMS.Property(name); has {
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

func number(get func(*dump.Message) uint32) source {
	return source{needs: needHeaders, each: func(s *subject) selector.Value { return selector.IntegerValue(int64(get(s.message))) }}
}

var bodyKind = source{needs: needContent | needBody, each: func(s *subject) selector.Value {
	return selector.StringValue(string(s.reader.Kind(s.message)))
}}

func failure(also need, get func(content.Failure) string) source {
	return source{needs: needContent | also, each: func(s *subject) selector.Value { return text(get(s.reader.Failure(s.message))) }}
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

// spellings names a part of the address that the message is bound for. MSMQ
// ignores case there, so the lower and upper case count as well.
func spellings(parts func(address.Address) []string) source {
	each := func(spell func(parts []string) []string) func(*subject) selector.Value {
		return func(s *subject) selector.Value {
			target, err := address.Parse(cmp.Or(s.row.Traits.Destination, s.row.Traits.Via))
			if err != nil {
				return selector.Value{}
			}
			var values []string
			for _, a := range append(slices.Clone(target.Elements), target) {
				values = append(values, spell(parts(a))...)
			}
			return selector.StringValue(slices.DeleteFunc(values, func(value string) bool { return value == "" })...)
		}
	}
	return source{
		shown: each(func(parts []string) []string { return parts[:1] }),
		traits: each(func(parts []string) (all []string) {
			for _, part := range parts {
				all = append(all, part, strings.ToLower(part), strings.ToUpper(part))
			}
			return all
		}),
	}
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

func size(s *subject) selector.Value { return selector.IntegerValue(int64(s.row.Size)) }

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
