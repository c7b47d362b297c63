package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/finding"
	"github.com/mqrescue/mqrescue/internal/text/decimal"
)

const (
	maxHints = 5
	// sampled is how many texts of an identifier, and how many messages'
	// property names, are kept to suggest from.
	sampled      = 256
	maxSampleLen = 512
)

// observations are what the messages read say about the selector.
type observations struct {
	messages, matched int
	anyJMS            bool
	extractions       Extractions
	identifiers       []observed
	propertyNames     []string
	propertiesSampled int
}

type observed struct {
	present, boolean, text, number bool
	samples                        []string
}

// message notes one message's values. m is nil if its headers were not read.
func (o *observations) message(isJMS bool, m *dump.Message, values []selector.Value) {
	o.anyJMS = o.anyJMS || isJMS
	for i := range values {
		o.value(i, &values[i])
	}
	if m != nil {
		o.properties(m.JMS)
	}
}

func (o *observations) value(identifier int, v *selector.Value) {
	seen := &o.identifiers[identifier]
	seen.boolean = seen.boolean || v.Kind() == selector.Boolean
	seen.number = seen.number || v.Kind().Numeric()
	seen.present = seen.present || v.Kind() != selector.Null || v.Unknown() != nil
	if v.Kind() != selector.String && v.Kind() != selector.Untyped {
		return
	}
	seen.text = true
	if s := v.Strings()[0]; len(seen.samples) < sampled && len(s) <= maxSampleLen && identifier < sampled {
		seen.samples = append(seen.samples, strings.Clone(s))
	}
}

func (o *observations) properties(j *dump.JMS) {
	if j == nil || o.propertiesSampled == sampled {
		return
	}
	o.propertiesSampled++
	for _, p := range j.Properties {
		if len(o.propertyNames) < sampled && !slices.Contains(o.propertyNames, p.Name) {
			o.propertyNames = append(o.propertyNames, p.Name)
		}
	}
}

// Hints explains what in the options is probably a slip, judging by the
// messages narrowed so far.
func (f *Filter) Hints() []string {
	undated := f.total().undated
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var hints []string
	add := func(hint string) {
		if hint != "" && len(hints) < maxHints && !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	if undated > 0 {
		add(fmt.Sprintf("--since and --until left out the messages that have no time of sending (%d)", undated))
	}
	if f.selector == nil || f.seen.messages == 0 {
		return hints
	}
	seen := map[string]observed{}
	for i, name := range f.selector.Identifiers() {
		seen[name] = f.seen.identifiers[i]
		if !seen[name].present && name != deliveryName && len(hints) < maxHints && !f.seen.extractions.Has(name) {
			add(fmt.Sprintf("no message read has %s, so it is null; %s", name, f.seen.adviceOnName(name)))
		}
	}
	for _, test := range f.selector.Tests() {
		add(wrapperHint(test, f.seen.anyJMS))
		if !f.seen.extractions.Has(test.Identifier) && !slices.Contains(f.seen.propertyNames, test.Identifier) {
			add(strangeValue(test, f.seen.anyJMS))
		}
		if !f.seen.extractions.Has(test.Identifier) {
			add(typeHint(test, seen[test.Identifier]))
		} else if f.seen.matched == 0 {
			add(numberHint(test, seen[test.Identifier]))
		}
	}
	for _, test := range f.selector.Tests() {
		if len(hints) == 0 && f.seen.matched == 0 {
			add(nearMissHint(test, seen[test.Identifier]))
		} else if f.seen.matched == f.seen.messages {
			add(listHint("no message was left out", test, seen[test.Identifier]))
		}
	}
	return hints
}

func (o *observations) adviceOnName(name string) string {
	m, known := lookUp(name)
	near := firstAlike(name, slices.Concat(o.extractions.Names(), o.propertyNames, jms.Headers(), []string{stateName, sizeName, jms.UnitOfOrder}))
	switch {
	case name == stateName, name == "state":
		return "an export holds no state, only a dump made with --jolokia does"
	case name == acknowledgedName && !o.anyJMS:
		return "only a packet capture shows acknowledgments"
	case !o.anyJMS, m.shared, known && isJMSName(name), slices.Contains(o.propertyNames, name):
		return "IS NULL holds, but a comparison with null selects nothing, even under NOT"
	case strings.EqualFold(name, "id"):
		return "did you mean " + jms.MessageID + "?"
	case near != "":
		return didYouMean(name, near)
	case known:
		return "that name is for MSMQ messages, and JMS messages have only their own headers and properties"
	}
	return fmt.Sprintf("if it is text, write '%s' and see that the shell keeps the quotes", name)
}

func wrapperHint(test selector.Test, anyJMS bool) string {
	if test.Identifier != jms.MessageID && test.Identifier != otherMessageID || test.Pattern || test.Literal.Kind() != selector.String {
		return ""
	}
	typed := test.Literal.Strings()[0]
	id := strings.Trim(typed, `IDid:=<>&ltg; `)
	numbers := strings.Count(id, ".") == 2 && strings.Trim(id, "0123456789.-") == ""
	switch whole := "ID:<" + id + ">"; {
	case numbers && typed != whole:
		return fmt.Sprintf("ID: and the angle brackets are part of a WebLogic message id: write %s = '%s'", jms.MessageID, whole)
	case anyJMS && !strings.HasPrefix(typed, "ID:") && !strings.Contains(typed, `\`):
		return fmt.Sprintf("a WebLogic message id is written whole, as in %s = 'ID:<982769.1294675696539.0>'", jms.MessageID)
	}
	return ""
}

func typeHint(test selector.Test, seen observed) string {
	kind := test.Literal.Kind()
	if kind == selector.Untyped || kind == selector.String && seen.text || kind == selector.Boolean && seen.boolean || kind.Numeric() && seen.number {
		return ""
	}
	const rule = "unlike types never match"
	switch name := test.Identifier; {
	case seen.text:
		return fmt.Sprintf("%s is a string, and %s; put the value in single quotes", name, rule)
	case seen.number:
		return fmt.Sprintf("%s is a number, and %s; compare it with a number, without quotes", name, rule)
	case seen.boolean:
		return fmt.Sprintf("%s is a boolean, and %s; compare it with TRUE or FALSE, without quotes", name, rule)
	}
	return ""
}

// numberHint is for extracted text that is compared with a number.
func numberHint(test selector.Test, seen observed) string {
	isNumber := func(s string) bool { return new(decimal.Number).Parse(s) }
	if !test.Literal.Kind().Numeric() || len(seen.samples) == 0 || slices.ContainsFunc(seen.samples, isNumber) {
		return ""
	}
	return fmt.Sprintf("%s is compared with a number, but holds text such as '%s'; put the value in single quotes", test.Identifier, seen.samples[0])
}

// strangeValue says so if a name has a fixed set of values, and the test is for another.
func strangeValue(test selector.Test, anyJMS bool) string {
	var values []string
	switch test.Identifier {
	case findingName:
		values = finding.MSMQCodes()
		if anyJMS {
			values = append(values, finding.JMSCodes()...)
		}
	case deliveryName:
		values = deliveryStates()
	case "body_kind":
		for _, kind := range readable.Kinds() {
			values = append(values, string(kind))
		}
	}
	if values == nil || test.Pattern || test.Literal.Kind() != selector.String {
		return ""
	}
	if typed := test.Literal.Strings()[0]; typed != "" && !slices.Contains(values, typed) {
		return fmt.Sprintf("%s is never '%s' here; its values are %s", test.Identifier, typed, strings.Join(values, ", "))
	}
	return ""
}

// listHint is for a list from a file that seems to hold none of the messages' values.
func listHint(outcome string, test selector.Test, seen observed) string {
	list := test.Literal.Strings()
	if test.Literal.Kind() != selector.Untyped || len(seen.samples) == 0 || slices.ContainsFunc(seen.samples, func(s string) bool { return slices.Contains(list, s) }) {
		return ""
	}
	return fmt.Sprintf("%s; the list begins with '%s', and a message has %s = '%s'; values from a file compare whole, as text and with case",
		outcome, list[0], test.Identifier, seen.samples[0])
}

func nearMissHint(test selector.Test, seen observed) string {
	if test.Literal.Kind() != selector.String {
		return listHint("nothing matched", test, seen)
	}
	typed := test.Literal.Strings()[0]
	if test.Pattern {
		if strings.Contains(typed, "*") {
			return "LIKE uses % for any text and _ for one character; * is an ordinary character"
		}
		typed = strings.Trim(typed, "%")
	}
	if typed == "" || slices.ContainsFunc(seen.samples, func(s string) bool { return s == typed || test.Pattern && strings.Contains(s, typed) }) {
		return ""
	}
	loose := func(s string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(s), "_", "-"), `\\`, `\`)
	}
	for _, matches := range [...]func(s, part string) bool{strings.EqualFold, containsPart} {
		if i := slices.IndexFunc(seen.samples, func(s string) bool { return matches(loose(s), loose(typed)) }); i >= 0 {
			return fmt.Sprintf("nothing matched, but a message has %s = '%s'; strings compare whole and with case, and LIKE '%%text%%' matches a part",
				test.Identifier, strings.ReplaceAll(seen.samples[i], "'", "''"))
		}
	}
	return ""
}

// containsPart ignores a part so short that it would be found by chance.
func containsPart(s, part string) bool { return len(part) > 2 && strings.Contains(s, part) }
