package ticket

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/reports"
)

func stateName(s journal.State) string { return strings.ReplaceAll(s.String(), "_", " ") }

func stateTitle(s journal.State) string {
	name := stateName(s)
	return strings.ToUpper(name[:1]) + name[1:]
}

func (t *Ticket) closingFacts() reports.Facts {
	c, o := t.closing, t.originals()
	var started, finished time.Time
	var codes, users, machines []string
	for _, j := range c.journals {
		if started.IsZero() || !j.started.IsZero() && j.started.Before(started) {
			started = j.started
		}
		if j.updated.After(finished) {
			finished = j.updated
		}
		for _, run := range j.history {
			codes, users, machines = append(codes, run.Approval), append(users, run.User), append(machines, run.Machine)
		}
	}
	facts := reports.Facts{{Key: "total", Value: reports.Count(c.all.total())}}
	for _, state := range ledgerStates() {
		facts = append(facts, shownIf(state == journal.Confirmed || c.all[state] > 0,
			reports.Fact{Key: state.String(), Label: c.stateTitle(state), Value: reports.Count(c.all[state])}))
	}
	approval := distinct(codes)
	shown := cmp.Or(approval, "none was given to replay")
	if approval != "" && slices.Contains(codes, "") {
		shown += ", but some runs had none"
	}
	return append(facts,
		reports.Fact{Key: "rehearsal", Value: reports.Bool(c.isRehearsal())},
		reports.Fact{Key: "rehearsed", Value: reports.Count(c.rehearsed)},
		reports.Fact{Key: "sent_elsewhere", Value: reports.Count(c.elsewhere)},
		shownIf(o.exported > 0, reports.Fact{Key: "removed", Label: "Originals removed", Value: reports.Count(o.removed)}),
		shownIf(o.gone > 0, reports.Fact{Key: "already_gone", Label: "Already gone", Value: reports.Count(o.gone)}),
		shownIf(o.exported > 0, reports.Fact{Key: "still_there", Label: "Still there", Value: reports.Count(o.stillThere())}),
		reports.Fact{Key: "approval", Value: reports.Text(approval)},
		reports.Fact{Label: "Approval code", Value: reports.Text(shown)},
		reports.Fact{Label: "Replayed by", Value: reports.Text(cmp.Or(distinct(users), "not recorded") + " on " + cmp.Or(distinct(machines), "an unknown machine"))},
		reports.Fact{Key: "started", Label: "Replay started", Value: reports.Time(started)},
		reports.Fact{Key: "finished", Label: "Replay last active", Value: reports.Time(finished)})
}

// distinct lists each name that is not empty once.
func distinct(names []string) string {
	return some(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" }))
}

// stateTitle never lets a rehearsal pass for a confirmation.
func (c *closing) stateTitle(s journal.State) string {
	if s == journal.Confirmed && c.isRehearsal() {
		return "Rehearsed"
	}
	return stateTitle(s)
}

func (t *Ticket) ledgerParts() []reports.Part {
	c := t.closing
	meanings := map[journal.State]string{
		journal.Confirmed: "the receiver said that they reached the queue",
		journal.Accepted:  "taken by the far queue manager, not proven queued",
		journal.Rejected:  "the receiver refused them",
		journal.InDoubt:   "may have been sent; no answer",
		journal.Skipped:   "held back, for a reason",
		journal.NotSent:   "no journal shows a send to their queue",
	}
	if c.isRehearsal() {
		meanings[journal.Confirmed] = "'mqrescue listen' confirmed them; no real queue has them"
	}
	states := reports.Table{Key: "ledger", Title: "By state", Whole: true, Total: true, Columns: []reports.Column{
		{Key: "state"}, {Title: "State"}, messagesColumn(), {Title: "Share"}, {Title: "Meaning", Optional: true},
	}}
	for _, s := range ledgerStates() {
		states.Rows = append(states.Rows, append(texts(s.String(), strings.ToLower(c.stateTitle(s))),
			reports.Count(c.all[s]), reports.Share(c.all[s], c.all.total()), reports.Text(meanings[s])))
	}
	destinations, _ := c.countsTable("destinations", "By destination", reports.Column{Key: "destination", Title: "Destination"}, c.byDestination)
	parts := []reports.Part{reports.Heading("Ledger"), t.sourcesTable(), destinations}
	if c.to == "" && !c.ownDestinations {
		parts = append(parts, reports.Note("No map, --to or --approved says where the messages should be, so each counts in the queue that its latest replay asked for. Check the destinations above."))
	}
	parts = append(parts, states, c.reasonsTable(), c.runsTable())
	if t.alreadyRewritten {
		parts = append(parts, reports.Note("The inputs are already rewritten, so the map is not applied to them. "+
			"For the table of old and new addresses, give the original exports as input."))
	}
	return parts
}

func (c *closing) reasonsTable() reports.Table {
	table := reports.Table{Key: "reasons", Title: "Not confirmed", Columns: []reports.Column{
		{Key: "state", Group: true}, {Title: "State"}, {Key: "code"}, messagesColumn(), {Key: "reason", Title: "Reason"},
	}}
	for _, f := range c.reasons() {
		table.Rows = append(table.Rows, append(texts(f.state.String(), stateName(f.state), f.reason.Code),
			reports.Count(c.byReason[f]), reports.Text(f.reason.Text)))
	}
	return table
}

// sourcesTable follows each source from its export to the removal of its originals.
func (t *Ticket) sourcesTable() reports.Table {
	c, all := t.closing, t.originals()
	table, names := c.countsTable("sources", "By source", sourceColumn(), c.bySource)
	table.Columns[1].Title = "Exported"
	table.Columns = append(table.Columns, columnIf(all.exported > 0, "removed", "Removed"),
		columnIf(all.gone > 0, "already_gone", "Already gone"), columnIf(all.exported > 0, "still_there", "Still there"))
	for i, name := range names {
		// A source that did not come from a live queue has no originals that anything is known of.
		cells := make([]reports.Cell, 3)
		if o := t.byName[name].originals; o.exported > 0 {
			cells = []reports.Cell{reports.Count(o.removed), reports.Count(o.gone), reports.Count(o.stillThere())}
		}
		table.Rows[i] = append(table.Rows[i], cells...)
	}
	return table
}

// columnIf hides a column from people when it holds nothing but zeros.
func columnIf(shown bool, key, title string) reports.Column {
	if !shown {
		title = ""
	}
	return reports.Column{Key: key, Title: title}
}

// countsTable also returns the names of its rows. Those with most unconfirmed messages come first, so that a cut keeps them.
func (c *closing) countsTable(key, title string, first reports.Column, rows map[string]*counts) (reports.Table, []string) {
	table := reports.Table{Key: key, Title: title, Total: len(rows) > 1, Columns: []reports.Column{first, messagesColumn()}}
	for _, state := range ledgerStates() {
		table.Columns = append(table.Columns, columnIf(c.all[state] > 0 || state == journal.Confirmed, state.String(), c.stateTitle(state)))
	}
	open := func(name string) int64 { return rows[name].total() - rows[name][journal.Confirmed] }
	names := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(open(b), open(a)), cmp.Compare(a, b)) })
	for _, name := range names {
		row := []reports.Cell{reports.Text(cmp.Or(name, "(none)")), reports.Count(rows[name].total())}
		for _, state := range ledgerStates() {
			row = append(row, reports.Count(rows[name][state]))
		}
		table.Rows = append(table.Rows, row)
	}
	return table, names
}

// runsTable says who replayed, where, when, and under which approval.
func (c *closing) runsTable() reports.Table {
	table := reports.Table{Key: "runs", Title: "Runs of replay", Columns: []reports.Column{
		{Key: "started", Title: "Started"}, {Key: "user", Title: "User"}, {Key: "machine", Title: "Machine"},
		{Key: "approval", Title: "Approval code"}, {Key: "journal", Title: "Journal"},
	}}
	for _, j := range c.journals {
		for _, run := range j.history {
			table.Rows = append(table.Rows, append([]reports.Cell{reports.Oldest(run.Started)}, texts(run.User, run.Machine, run.Approval, j.path)...))
		}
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
		table.Rows = append(table.Rows, append(texts(j.path, j.ArchiveName), reports.Count(j.covers), reports.Count(len(j.history)),
			reports.Oldest(j.started), reports.Newest(j.updated), reports.Text(hex.EncodeToString(j.ArchiveSHA256[:]))))
	}
	return table
}
