package ticket

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

func stateName(s journal.State) string { return strings.ReplaceAll(s.String(), "_", " ") }

func stateTitle(s journal.State) string {
	name := stateName(s)
	return strings.ToUpper(name[:1]) + name[1:]
}

func (l *ledger) sentence() string {
	total := l.all.total()
	if l.all[journal.Confirmed] == total && total > 1 {
		return "All " + phrase.Count(total, "message") + " are confirmed to have reached their queues."
	}
	var items []string
	for _, state := range ledgerStates() {
		if l.all[state] > 0 || state == journal.Confirmed {
			items = append(items, phrase.Number(l.all[state])+" "+stateName(state))
		}
	}
	return "Of " + phrase.Count(total, "message") + ": " + strings.Join(items, ", ") + "."
}

func (t *Ticket) closingFacts() reports.Facts {
	c, all := t.closing, t.ledger().all
	facts := reports.Facts{
		{Key: "started", Label: "Replay started", Value: reports.Time(c.started)},
		{Key: "finished", Label: "Replay last active", Value: reports.Time(c.finished)},
		{Key: "total", Value: reports.Count(all.total())},
	}
	for _, state := range ledgerStates() {
		facts = append(facts, reports.Fact{Key: state.String(), Value: reports.Count(all[state])})
		if state == journal.Confirmed {
			facts[len(facts)-1].Label = stateTitle(state)
		}
	}
	return facts
}

func (t *Ticket) closingFindings() []dump.Finding {
	c := t.closing
	findings := slices.Clone(c.findings)
	add := func(code string, messages int, text string) {
		if messages > 0 {
			findings = append(findings, dump.Finding{Code: code, Messages: messages, Text: text})
		}
	}
	add("sent-twice", c.doubled, "These messages were sent more than once, and each time arrived or may have. "+
		"The ledger counts each message once. Look for duplicates at the receiver.")

	others, leftOut := 0, 0
	var otherMap []string
	for _, j := range c.journals {
		others += max(j.Len()-j.covers, 0)
		if t.summary != nil && slices.ContainsFunc(t.options.Maps, func(m Map) bool { return !slices.Contains(j.InputSHA256, m.SHA256) }) {
			otherMap = append(otherMap, j.ArchiveName)
		}
	}
	add("other-messages", others, "The journals also cover these messages, which are not among this ticket's and are not counted.")
	for _, in := range t.counted() {
		if in.isRewritten() {
			leftOut += int(max(sumMessages(in.Manifest.Inputs)-in.Manifest.Messages, 0))
		}
	}
	add("left-out-by-rewrite", leftOut, "These messages were exported, but a filter or damage kept them out of the rewritten inputs, "+
		"so they are not in the ledger. To count them, give the original exports as input.")
	if len(otherMap) > 0 {
		findings = append(findings, dump.Finding{Code: "map-differs", Text: "These replayed archives do not record this ticket's map file among their inputs: " +
			some(otherMap) + ". The old and new addresses are what this map gives; the ledger by destination shows where messages really went."})
	}
	return findings
}

func sumMessages(inputs []dump.Input) (sum int64) {
	for _, in := range inputs {
		sum += in.Messages
	}
	return sum
}

func (t *Ticket) ledgerParts() []reports.Part {
	l := t.ledger()
	meanings := map[journal.State]string{
		journal.Confirmed: "the receiver said that they reached the queue",
		journal.Accepted:  "taken by the far queue manager, not proven queued",
		journal.Rejected:  "the receiver refused them",
		journal.InDoubt:   "may have been sent; no answer",
		journal.Skipped:   "held back, for a reason",
		journal.NotSent:   "no journal shows a send",
	}
	states := reports.Table{Key: "ledger", Whole: true, Total: true, Columns: []reports.Column{
		{Key: "state"}, {Title: "State"}, messagesColumn(), {Title: "Share"}, {Title: "Meaning", Optional: true},
	}}
	for _, s := range ledgerStates() {
		states.Rows = append(states.Rows, append(texts(s.String(), stateName(s)),
			reports.Count(l.all[s]), reports.Share(l.all[s], l.all.total()), reports.Text(meanings[s])))
	}
	parts := []reports.Part{
		reports.Heading("Ledger"), states, l.reasonsTable(),
		countsTable("sources", "By source", sourceColumn(), l.bySource),
		countsTable("destinations", "By destination", reports.Column{Key: "destination", Title: "Destination"}, l.byDestination),
	}
	if t.alreadyRewritten {
		parts = append(parts, reports.Note("The inputs are already rewritten, so the map is not applied to them. "+
			"For the table of old and new addresses, give the original exports as input."))
	}
	return parts
}

func (l *ledger) reasonsTable() reports.Table {
	table := reports.Table{Key: "reasons", Title: "Not confirmed", Columns: []reports.Column{
		{Key: "state", Group: true}, {Title: "State"}, {Key: "code"}, messagesColumn(), {Key: "reason", Title: "Reason"},
	}}
	fates := slices.SortedFunc(maps.Keys(l.byReason), func(a, b fate) int {
		return cmp.Or(cmp.Compare(l.byReason[b], l.byReason[a]), cmp.Compare(a.state, b.state), cmp.Compare(a.explanation(), b.explanation()))
	})
	for _, f := range fates {
		table.Rows = append(table.Rows, append(texts(f.state.String(), stateName(f.state), f.reason.Code),
			reports.Count(l.byReason[f]), reports.Text(f.explanation())))
	}
	return table
}

func (f fate) explanation() string {
	if f.twinConfirmed {
		return f.reason.Text + " (the message that they repeat is confirmed)"
	}
	return f.reason.Text
}

// countsTable puts the rows with most unconfirmed messages first, so that a cut keeps them.
func countsTable(key, title string, first reports.Column, rows map[string]*counts) reports.Table {
	table := reports.Table{Key: key, Title: title, Total: len(rows) > 1, Columns: []reports.Column{first, messagesColumn()}}
	var all counts
	for _, n := range rows {
		for state, messages := range n {
			all[state] += messages
		}
	}
	for _, state := range ledgerStates() {
		column := reports.Column{Key: state.String()}
		// People are spared columns of nothing but zeros.
		if all[state] > 0 || state == journal.Confirmed {
			column.Title = stateTitle(state)
		}
		table.Columns = append(table.Columns, column)
	}
	open := func(name string) int64 { return rows[name].total() - rows[name][journal.Confirmed] }
	for _, name := range slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(open(b), open(a)), cmp.Compare(a, b)) }) {
		row := []reports.Cell{reports.Text(cmp.Or(name, "(none)")), reports.Count(rows[name].total())}
		for _, state := range ledgerStates() {
			row = append(row, reports.Count(rows[name][state]))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (t *Ticket) journalsTable() reports.Table {
	table := reports.Table{Key: "journals", Title: "Journals", Columns: []reports.Column{
		{Key: "file", Title: "Journal"}, {Key: "archive"}, messagesColumn(), {Key: "runs", Title: "Runs", Optional: true},
		{Key: "started", Title: "Started", Optional: true}, {Key: "finished", Title: "Last active", Optional: true},
		{Key: "archive_sha256", Title: "SHA-256 of its archive"},
	}}
	for _, j := range t.closing.journals {
		table.Rows = append(table.Rows, append(texts(j.Path, j.ArchiveName), reports.Count(j.covers), reports.Count(j.Runs),
			reports.Oldest(j.Started), reports.Newest(j.Updated), reports.Text(j.archiveSHA256())))
	}
	return table
}
