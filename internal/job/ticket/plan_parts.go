package ticket

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

func (t *Ticket) planVerdict() string {
	total := t.sum(isAny).Messages
	// A message may have several harms, so the commonest one gives a count that is certain.
	var harmful, refused int64
	for _, e := range regroup(t.Warnings, func(k key) key { return key{Field: k.Field} }) {
		if e.Field == refusedCode {
			refused = e.Messages
		} else {
			harmful = max(harmful, e.Messages)
		}
	}
	delivered := t.sum(func(c change.Course) bool { return c.Delivered }).Messages
	concerns := appendCounted(nil, t.sum(isLeft).Messages-delivered, "will not be sent")
	concerns = appendCounted(concerns, harmful, "will be sent although they are known to do harm")
	concerns = appendCounted(concerns, refused, "cannot be rewritten in full")
	verdict := "Ready to approve: " + t.whatGoes() + "."
	switch {
	case total == 0:
		verdict = "Nothing to approve: the inputs hold no message."
	case total == delivered:
		verdict = "Nothing to approve."
	case len(concerns) > 0:
		verdict = fmt.Sprintf("Needs a decision: of %s, %s. The findings say why.", phrase.Count(total, "message"), strings.Join(concerns, "; "))
	case t.Damaged:
		verdict = "Needs a decision: " + t.whatGoes() + "."
	}
	if delivered > 0 {
		verdict += " Delivered before, and so left out: " + phrase.Number(delivered) + "."
	}
	if t.record != nil && t.record.all.rehearsed > 0 {
		verdict += " A rehearsal has sent " + phrase.Number(t.record.all.rehearsed) + " to 'mqrescue listen', and none has reached a real queue."
	}
	return verdict
}

func (t *Ticket) whatGoes() string {
	var parts []string
	if n := t.sum(change.Course.Replayed).Messages; n > 0 {
		hosts := t.names(change.Course.Replayed, func(c change.Course) string { return c.NewHost })
		parts = append(parts, phrase.Count(n, "message")+" will be sent to "+cmp.Or(t.To, phrase.Count(len(hosts), "host")))
	}
	if n := t.sum(isImported).Messages; n > 0 {
		parts = append(parts, phrase.Count(n, "JMS message")+" will be written out for WebLogic's import")
	}
	return cmp.Or(strings.Join(parts, ", and "), "nothing will be sent")
}

// names returns, each once, what the courses that a test accepts are called.
func (t *Ticket) names(accepts func(change.Course) bool, name func(change.Course) string) []string {
	found := map[string]bool{}
	for _, g := range t.Groups {
		if accepts(g.Course) {
			found[name(g.Course)] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), change.CompareNames)
}

func (t *Ticket) isAllJMS() bool {
	return len(t.Groups) > 0 && t.sum(isJMS).Messages == t.sum(isAny).Messages
}

func isUncovered(c change.Course) bool { return c.Left.Code == notCoveredCode }

// exceptions returns, by source, the messages that need or have had a decision.
func (t *Ticket) exceptions() []entry {
	all := slices.Clone(t.Warnings)
	for _, g := range t.Groups {
		if isLeft(g.Course) {
			all = append(all, entry{key{Source: g.Source, Field: g.Left.Code, Old: g.Left.Text}, g.Figures})
		}
	}
	return regroup(all, acrossWaves)
}

// planFindings starts with each thing that needs a decision, once for all sources.
func (t *Ticket) planFindings() (findings []dump.Finding) {
	for _, e := range regroup(t.exceptions(), acrossSources) {
		if e.Field == notCoveredCode {
			e.Old += " They are addressed to " + some(t.names(isUncovered, func(c change.Course) string { return c.NewHost })) + "."
		}
		findings = appendFinding(findings, e.Field, e.Messages, e.Old)
	}
	said := slices.Clone(findings)
	if !t.hasTarget() && t.sum(isJMS).Messages < t.sum(isAny).Messages {
		findings = append(findings, dump.Finding{Code: "no-target", Text: "Neither the map nor the messages name a place to send to, " +
			"so there is no approval code. Write the ticket again with --to, or with a map that fits."})
	}
	if !slices.Contains(t.Decisions, "renew") {
		findings = appendFinding(findings, "expiring", t.sum(change.Course.Replayed).Expiring,
			"These messages expire within a day of this ticket. After that, replay skips them unless the ticket has --renew.")
	}
	findings = appendFinding(findings, "expiring", t.sum(isImported).Expiring, "These messages expire within a day of this ticket, and are then left out of the import.")
	for _, f := range t.Findings {
		if !slices.ContainsFunc(said, func(other dump.Finding) bool { return other.Code == f.Code }) {
			findings = append(findings, f)
		}
	}
	return findings
}

func (t *Ticket) differencesTable() reports.Table {
	table := reports.Table{Key: "differences", Title: "How the copies will differ from their originals", Whole: true,
		Columns: []reports.Column{{Key: "code"}, messagesColumn(), {Key: "text", Title: "Difference"}}}
	for _, e := range regroup(t.Differences, acrossSources) {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(e.Field), reports.Count(e.Messages), reports.Text(e.Old)})
	}
	return table
}

func (t *Ticket) wavesTable() reports.Table {
	table := reports.Table{Key: "waves", Title: "Waves", Whole: true, Columns: []reports.Column{
		{Key: "wave", Title: "Wave"}, messagesColumn(), {Key: "will_send", Title: "Will be sent"}, {Key: "hosts", Title: "Hosts"}, {Key: "senders", Title: "Senders"},
	}}
	if len(t.Waves()) == 0 {
		return table
	}
	for _, wave := range t.names(isAny, func(c change.Course) string { return c.Wave }) {
		goes := func(c change.Course) bool { return c.Wave == wave && isSent(c) }
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(cmp.Or(wave, "(none)")), reports.Count(t.sum(func(c change.Course) bool { return c.Wave == wave }).Messages), reports.Count(t.sum(goes).Messages),
			reports.Number(len(t.names(goes, func(c change.Course) string { return c.NewHost }))),
			reports.Number(len(t.names(goes, func(c change.Course) string { return cmp.Or(c.Sender, c.Source) }))),
		})
	}
	return table
}

// hostRow is the messages that go from one host to another in one wave.
type hostRow struct {
	change.Course
	change.Figures
	counts
	queues []string
}

// hostRows returns the rows of the MSMQ messages that a test accepts, by wave, and then with the most messages first.
func (t *Ticket) hostRows(accepts func(change.Course) bool) []*hostRow {
	rows := map[string]*hostRow{}
	rowOf := func(c change.Course) *hostRow {
		name := cellsKey(c.OldHost, c.NewHost, c.Wave)
		if c.JMS || c.NewHost == "" || c.Left.Code == leftOutCode || !accepts(c) {
			return &hostRow{}
		}
		rows[name] = cmp.Or(rows[name], &hostRow{Course: c})
		return rows[name]
	}
	for _, g := range t.Groups {
		row := rowOf(g.Course)
		row.Add(g.Figures)
		row.queues = append(row.queues, address.QueueOf(g.Queue))
	}
	if t.record != nil {
		for _, l := range t.record.lines {
			if l.total() > 0 {
				rowOf(l.Course).add(l.counts)
			}
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b *hostRow) int {
		return cmp.Or(change.CompareNames(a.Wave, b.Wave), cmp.Compare(b.Messages, a.Messages), change.CompareNames(a.OldHost, b.OldHost), change.CompareNames(a.NewHost, b.NewHost))
	})
}

// hostsTable has each old and new host, with the columns of the sheet that were asked for.
func (t *Ticket) hostsTable() reports.Table {
	table := reports.Table{Key: "hosts", Title: "Destination hosts", Columns: []reports.Column{
		{Key: "old", Title: "Old host"}, {Key: "new", Title: "New host"}, columnIf(len(t.Waves()) > 0, "wave", "Wave"),
	}}
	for _, header := range t.Columns {
		table.Columns = append(table.Columns, reports.Column{Key: sheetKey(header, table.Columns), Title: header})
	}
	if t.showsRecord() {
		table.Title, table.Columns = "By host", slices.Concat(table.Columns, []reports.Column{messagesColumn()}, t.record.stateColumns())
	} else {
		table.Columns = slices.Concat(table.Columns, figureColumns(), []reports.Column{{Key: "queues", Title: "Queues", Optional: true}})
	}
	for _, row := range t.hostRows(func(c change.Course) bool { return !isUncovered(c) }) {
		others := make([]string, len(t.Columns))
		copy(others, t.Cells[cellsKey(row.OldHost, row.NewHost, row.Wave)])
		cells := append(texts(row.OldHost, row.NewHost, row.Wave), texts(others...)...)
		if t.showsRecord() {
			cells = append(append(cells, reports.Count(row.Messages)), row.stateCells()...)
		} else {
			cells = append(append(cells, figureCells(row.Figures)...), reports.Text(distinct(row.queues)))
		}
		table.Rows = append(table.Rows, cells)
	}
	table.Total = len(table.Rows) > 1
	return table
}

// sheetKey makes a JSON key, such as sheet_owner, that no earlier column has.
func sheetKey(header string, earlier []reports.Column) string {
	words := strings.FieldsFunc(strings.ToLower(header), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	key := "sheet_" + strings.Join(words, "_")
	for slices.ContainsFunc(earlier, func(c reports.Column) bool { return c.Key == key }) {
		key += "_" + strconv.Itoa(len(earlier))
	}
	return key
}

func (t *Ticket) uncoveredTable() reports.Table {
	table := reports.Table{Key: "uncovered_hosts", Title: "Hosts that the map leaves out", Columns: append([]reports.Column{{Key: "host", Title: "Host"}}, figureColumns()...)}
	for _, row := range t.hostRows(isUncovered) {
		table.Rows = append(table.Rows, append(texts(row.NewHost), figureCells(row.Figures)...))
	}
	table.Total = len(table.Rows) > 1
	return table
}

// importsTable has the JMS destinations, which have no host.
func (t *Ticket) importsTable() reports.Table {
	table := reports.Table{Key: "imports", Title: "To be imported", Columns: append([]reports.Column{{Key: "destination", Title: "JMS destination"}}, figureColumns()...)}
	var all []entry
	for _, g := range t.Groups {
		if isImported(g.Course) {
			all = append(all, entry{key{Old: g.Queue}, g.Figures})
		}
	}
	for _, e := range regroup(all, acrossSources) {
		table.Rows = append(table.Rows, append(texts(e.Old), figureCells(e.Figures)...))
	}
	return table
}
