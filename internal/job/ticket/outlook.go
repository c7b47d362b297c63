package ticket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/reports"
)

const refusedCode, notCoveredCode = "refused", "not-covered"

// outlook is what replay will do when it is run as the ticket says.
type outlook struct {
	forecast *replay.Forecast

	// The commands send either to one queue, or to each message's own if its host is allowed.
	to       string
	allowed  []string
	approval string

	skipped, harmful int64
	// exceptions holds, by source, the messages that are skipped or that their service will not take.
	// differences holds what the other copies lose. Both have the code as the field, and the text as old.
	exceptions, differences tally
}

func (o *outlook) hasTarget() bool { return o.to != "" || len(o.allowed) > 0 }

func (t *Ticket) lookAhead() error {
	o := t.outlook
	o.to, o.allowed = t.options.Replay.To, t.plan.allowedHosts()
	if vias := t.plan.vias.entries(); o.to == "" && len(o.allowed) == 0 && len(vias) == 1 && len(t.plan.stays.rows) == 0 {
		o.to = vias[0].old
	}
	var allow []string
	switch {
	case !o.hasTarget():
		allow = []string{"nowhere.invalid"} // An empty list would allow every host.
	case o.to == "":
		allow = o.allowed
	}
	var err error
	if o.approval, err = o.forecast.Approval(o.to, allow); err != nil {
		return err
	}
	prospects, err := o.forecast.Prospects(o.to, allow)
	for _, p := range prospects {
		k, f := key{field: exceptionCode(p.Code), old: p.Text}, figures{messages: int64(p.Messages)}
		if k.field == notCoveredCode {
			k.old = "Not sent by these commands: no rule gives their destination a host to send to. Add a rule, or replay them apart."
		}
		switch {
		case p.Skipped:
			o.skipped += f.messages
		case p.Harmful:
			o.harmful += f.messages
		default:
			o.differences.add(k, f)
			continue
		}
		k.source = p.File
		o.exceptions.add(k, f)
	}
	return err
}

// exceptionCode returns the ticket's name for a code of replay's. Two have names of their own, which scripts rely on.
func exceptionCode(code string) string {
	return cmp.Or(map[string]string{proof.NotAllowedCode: notCoveredCode, "address-mismatch": "mismatch"}[code], code)
}

// mergesQueues reports whether the messages name several queues, which replay pours into one only if told to.
func (t *Ticket) mergesQueues() bool { return t.plan.severalQueues }

func (t *Ticket) willSend() int64 { return t.plan.all.messages - t.outlook.skipped }

// exceptions returns, by source, the messages that need a decision. After the change, the ledger says what replay did.
func (t *Ticket) exceptions() []entry {
	var all tally
	for k, f := range t.plan.refusals.rows {
		all.add(key{source: k.source, field: refusedCode, old: "Refused by rewrite: " + k.old + "."}, *f)
	}
	if t.outlook != nil {
		for k, f := range t.outlook.exceptions.rows {
			all.add(k, *f)
		}
	}
	return all.entries()
}

func (t *Ticket) planVerdict(l Layout) string {
	o, total := t.outlook, t.plan.all.messages
	// The commands export JMS messages, so those are not left behind.
	skipped := o.skipped - t.plan.jms
	var concerns []string
	for _, c := range []struct {
		messages int64
		text     string
	}{
		{skipped, "will not be sent"},
		{o.harmful, "will be sent although the service is known not to accept them"},
		{t.refused(), "cannot be rewritten in full"},
	} {
		if c.messages > 0 {
			concerns = append(concerns, phrase.Number(c.messages)+" "+c.text)
		}
	}
	verdict := "Ready to approve: " + t.whatGoes() + "."
	switch {
	case total == 0:
		verdict = "Nothing to approve: the inputs hold no message."
	case len(concerns) > 0:
		verdict = fmt.Sprintf("Needs a decision: of %s, %s. The findings say why.", phrase.Count(total, "message"), strings.Join(concerns, "; "))
	case l.Damaged:
		verdict = "Needs a decision: " + t.whatGoes() + "."
	}
	if l.Damaged {
		verdict += " " + damagedSentence
	}
	return verdict
}

func (t *Ticket) refused() int64 {
	if t.summary == nil {
		return 0
	}
	return t.summary.Refused
}

func (t *Ticket) whatGoes() string {
	var parts []string
	if t.replays() {
		parts = append(parts, phrase.Count(t.willSend(), "message")+" will be sent to "+cmp.Or(t.outlook.to, phrase.Count(len(t.outlook.allowed), "host")))
	}
	if t.plan.jms > 0 {
		parts = append(parts, phrase.Count(t.plan.jms, "JMS message")+" will be written out for WebLogic's import")
	}
	return strings.Join(parts, ", and ")
}

func (t *Ticket) outlookFacts() reports.Facts {
	all := t.plan.all
	return reports.Facts{
		{Key: "will_send", Label: "Will be sent", Value: reports.Count(t.willSend())},
		{Key: "will_skip", Label: "Will not be sent", Value: reports.Count(t.outlook.skipped)},
		shownIf(t.outlook.hasTarget(), reports.Fact{Key: "approval", Label: "Approval code", Value: reports.Text(t.outlook.approval)}),
		{Key: "expired", Value: reports.Count(all.expired)},
		{Key: "expiring", Value: reports.Count(all.expiring)},
	}
}

// planFindings starts with each thing that needs a decision, once for all sources.
func (t *Ticket) planFindings(l Layout) (findings []dump.Finding) {
	var decisions tally
	for _, e := range t.exceptions() {
		decisions.add(key{field: e.field, old: e.old}, e.figures)
	}
	var refusals []string
	for _, e := range decisions.entries() {
		if e.field == refusedCode {
			refusals = append(refusals, e.old)
			continue
		}
		f := dump.Finding{Code: e.field, Messages: int(e.messages), Text: e.old}
		if f.Code == notCoveredCode {
			f.Text += " They are addressed to " + some(olds(t.uncovered())) + "."
		}
		findings = append(findings, f)
	}
	for _, f := range t.mapFindings(nil) {
		if f.Code == refusedCode {
			f.Text = strings.Join(refusals[:min(len(refusals), 3)], " ") + " " + f.Text
			findings = append(findings, f)
		}
	}
	if t.replays() && !t.outlook.hasTarget() {
		findings = append(findings, dump.Finding{Code: "no-target", Text: "Neither the map nor the messages name a place to send to, so the commands " +
			"have HOST and QUEUE in its place and carry no approval code. Write the ticket again with --to, or with a map that fits."})
	}
	if t.outlook.to != "" && t.mergesQueues() {
		findings = append(findings, dump.Finding{Code: "queues-merged", Text: "The messages were meant for several queues, and the commands send all of them to " + t.outlook.to + "."})
	}
	if n := t.plan.all.expiring; n > 0 && !t.options.Replay.Renew && !t.options.Replay.Release.Has(replay.Renew) {
		findings = append(findings, dump.Finding{Code: "expiring", Messages: int(n),
			Text: "These messages expire within a day of this ticket. After that, replay skips them unless --renew is added."})
	}
	return slices.Concat(findings, t.mapFindings(findings), t.inputFindings(), l.Findings)
}

// mapFindings returns the rewrite's findings, except those that the ticket already has.
func (t *Ticket) mapFindings(said []dump.Finding) []dump.Finding {
	if t.summary == nil {
		return nil
	}
	findings := slices.DeleteFunc(t.summary.Findings(), func(f dump.Finding) bool {
		return slices.ContainsFunc(said, func(other dump.Finding) bool { return other.Code == f.Code })
	})
	if unused := t.summary.UnusedRules(); len(unused) > 0 && t.closing == nil {
		findings = append(findings, dump.Finding{Code: "unused-rules", Text: "No message matches " + phrase.Count(len(unused), "rule") +
			", the first at " + unused[0].Place + ". Either nothing waits for those hosts, or the map has a slip."})
	}
	return findings
}

func olds(entries []entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.old
	}
	return names
}

func (t *Ticket) differencesTable() reports.Table {
	table := reports.Table{Key: "differences", Title: "How the copies will differ from their originals", Whole: true,
		Columns: []reports.Column{{Key: "code"}, messagesColumn(), {Key: "text", Title: "Difference"}}}
	for _, e := range t.outlook.differences.entries() {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(e.field), reports.Count(e.messages), reports.Text(e.old)})
	}
	return table
}
