package totals

import (
	"fmt"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/decimal"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// gaps counts what keeps sums and groups from being whole.
type gaps struct {
	unknown    content.Unread
	notNumbers int64
	// withNotNumbers counts the messages that hold those, and the examples are of their values.
	withNotNumbers int
	examples       examples
	counted        bool // for the current message
	term           decimal.Number
}

// noteUnknown begins each message.
func (g *gaps) noteUnknown(values []selector.Value) {
	g.counted = false
	for i := range values {
		if reason := values[i].Unknown(); reason != nil {
			g.unknown.Add(reason)
			return
		}
	}
}

// addUp sets sum to that of one message's values.
func (g *gaps) addUp(sum *decimal.Number, name string, v selector.Value) {
	sum.Reset()
	for _, text := range v.Texts() {
		if g.term.Parse(text) {
			sum.Add(&g.term)
			continue
		}
		g.notNumbers++
		if !g.counted {
			g.withNotNumbers, g.counted = g.withNotNumbers+1, true
			g.examples.add(fmt.Sprintf("%s = '%.40s'", name, text))
		}
	}
}

func (g *gaps) findings() (findings []dump.Finding) {
	if g.notNumbers > 0 {
		findings = append(findings, dump.Finding{Code: "not-a-number", Messages: g.withNotNumbers, Text: fmt.Sprintf(
			"The sums leave out %s, since only a plain number such as 1234.50 is added.%s",
			phrase.Count(g.notNumbers, "value"), g.examples.sentence("Examples"))})
	}
	if total := g.unknown.Total(); total > 0 {
		findings = append(findings, dump.Finding{Code: "value-unknown", Messages: int(total), Text: fmt.Sprintf(
			"These messages may hold values that could not be read. Sums lack those, and groups count them under %s: %s.", filter.Unknown, g.unknown)})
	}
	return findings
}
