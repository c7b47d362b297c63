package ticket

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live/receipt"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

// Stage is where a change stands.
type Stage string

// A change that has only been rehearsed is still planned.
const (
	Planned Stage = "planned"
	Opened  Stage = "open"
	Closed  Stage = "closed"
)

// Stage is Closed once all that the plan sends is confirmed under its code, and the originals of those have left their queues.
func (t *Ticket) Stage() Stage {
	r := t.record
	switch {
	case r == nil || r.saved && !r.started:
		return Planned
	case r.all.undelivered()+r.all.toRemove > 0 || len(t.doubts()) > 0 || r.damaged:
		return Opened
	case r.rehearsalOnly:
		return Planned
	}
	return Closed
}

// states are those that add up to the messages.
func states() []ledger.State {
	return []ledger.State{ledger.Confirmed, ledger.Accepted, ledger.Rejected, ledger.InDoubt, ledger.Skipped, ledger.NotSent}
}

func stateName(s ledger.State) string { return strings.ReplaceAll(s.String(), "_", " ") }

func stateTitle(s ledger.State) string { return strings.ToUpper(stateName(s)[:1]) + stateName(s)[1:] }

// stateTitle never lets a rehearsal pass for a confirmation.
func (r *record) stateTitle(s ledger.State) string {
	if s == ledger.Confirmed && r.rehearsalOnly {
		return "Rehearsed"
	}
	return stateTitle(s)
}

func (t *Ticket) recordVerdict() string {
	r, all := t.record, &t.record.all
	if r.rehearsalOnly {
		return "Rehearsal only: 'mqrescue listen' took " + phrase.Number(all.rehearsed) + " of " + phrase.Count(all.total(), "message") + ", and none has reached a real queue."
	}
	verdict, doubted := "Not finished.", len(t.doubts()) > 0
	switch {
	case t.Stage() == Closed:
		verdict = "Closed."
	case doubted || r.damaged:
	case all.undelivered() == 0:
		verdict = "Delivered, but not closed."
	case all.undelivered() == all.states[ledger.Accepted]:
		verdict = "Sent, but not proven."
	}
	items, rest := []string{phrase.Number(all.states[ledger.Confirmed]) + " confirmed"}, all.states
	rest[ledger.Skipped], rest[ledger.NotSent] = rest[ledger.Skipped]-all.left-all.backedOut, rest[ledger.NotSent]-all.elsewhere
	for _, state := range states()[1:] {
		items = appendCounted(items, rest[state], stateName(state))
	}
	items = appendCounted(appendCounted(appendCounted(items, all.elsewhere, "sent to the wrong queue"), all.backedOut, "backed out"), all.left, "left by decision")
	verdict += " Of " + phrase.Count(all.total(), "message") + ": " + strings.Join(items, ", ") + "."
	if doubted {
		verdict += " The findings say what else stands in the way."
	}
	if there := all.originals[receipt.There]; there > 0 {
		verdict += " Originals still on the senders: " + phrase.Number(there) + "."
	} else if all.exported() > 0 && t.sum(func(c change.Course) bool { return c.Left.Code == leftOutCode }).Messages == 0 {
		verdict += " No original is left on the senders."
	}
	return verdict
}

func appendCounted(items []string, messages int64, what string) []string {
	if messages == 0 {
		return items
	}
	return append(items, phrase.Number(messages)+" "+what)
}

func appendFinding(findings []dump.Finding, code string, messages int64, text string) []dump.Finding {
	if messages == 0 {
		return findings
	}
	return append(findings, dump.Finding{Code: code, Messages: int(messages), Text: text})
}

// doubts are the findings that keep a record open although every message may be confirmed.
func (t *Ticket) doubts() []dump.Finding {
	r := t.record
	findings := appendFinding(nil, "not-approved", r.all.unapproved, "These were sent without the approval code "+r.code+
		", so what went may not be what was approved. The table of runs says who sent them, and when.")
	if len(r.unrelated) > 0 {
		findings = append(findings, dump.Finding{Code: "journal-unrelated", Text: "These journals record no replay of the inputs' messages: " +
			some(r.unrelated) + ". Give the archives that they sent as input too."})
	}
	if !t.isAlreadyRewritten() || t.To != "" || !slices.ContainsFunc(t.counted(), t.isOfAnotherMap) {
		return findings
	}
	// The map cannot be applied again, but the messages must not have gone to a host that it does not name.
	var strays []string
	var messages int64
	named := change.SetOf(change.NewHosts(t.options.Rewriter.Rules()))
	for _, queue := range slices.Sorted(maps.Keys(r.byQueue)) {
		if n := r.byQueue[queue].states[ledger.Confirmed]; n > 0 && !named.Has(hostOf(queue)) {
			strays, messages = append(strays, queue), messages+n
		}
	}
	return appendFinding(findings, "not-in-map", messages, "These went to hosts that no rule of this map names: "+some(strays)+
		". The inputs may have been rewritten with another map. To check each message, give the original exports as input.")
}

// isOfAnotherMap reports whether the manifest of a rewritten input lacks one of the ticket's map files or rules.
func (t *Ticket) isOfAnotherMap(in input) bool {
	for _, sheet := range t.options.Sheets {
		if !slices.ContainsFunc(in.MadeFrom, func(used dump.Input) bool { return used.SHA256 == sheet.File.SHA256 }) {
			return true
		}
	}
	flags := t.options.Command.MapFlags
	for i := 1; i < len(flags); i++ {
		if flags[i-1] == "--map" && !slices.Contains(in.MadeBy, flags[i]) && !slices.Contains(in.MadeBy, "--map="+flags[i]) {
			return true
		}
	}
	return false
}

// recordFindings starts with what keeps the record open.
func (t *Ticket) recordFindings() (findings []dump.Finding) {
	r, all := t.record, &t.record.all
	if r.rehearsalOnly {
		findings = appendFinding(findings, "rehearsal", all.rehearsed, "These went to 'mqrescue listen'. That tries the commands out, delivers nothing, and permits no removal.")
	}
	var left []dump.Finding
	for _, f := range r.reasons() {
		if f.left {
			left = appendFinding(left, f.reason.Code, r.byReason[f], "Left by decision. "+f.reason.Text)
		} else {
			findings = appendFinding(findings, f.reason.Code, r.byReason[f], f.reason.Text)
		}
	}
	findings = append(findings, t.doubts()...)
	findings = appendFinding(findings, "sent-twice", all.doubled, "These messages were sent more than once, and each time arrived or may have. "+
		"The record counts each message once. Look for duplicates at the receiver.")
	findings = appendFinding(findings, "originals-remain", all.toRemove, "No receipt shows that these originals have left their queues, and MSMQ may yet deliver them. "+
		"Once their copies are confirmed, run 'mqrescue remove' on each sender, and put its receipt beside the exports.")
	if r.saved {
		return append(findings, left...) // The plan's own findings were advice for before the change.
	}
	findings = appendFinding(findings, "left-out-by-rewrite", t.leftOutByRewrite(), "These messages were exported, but a filter or damage kept them out of "+
		"the rewritten inputs, so they are not in the record. To count them, give the original exports as input.")
	return append(findings, t.Findings...)
}

// reasons returns the fates other than confirmed, with the most messages first.
func (r *record) reasons() []fate {
	return slices.SortedFunc(maps.Keys(r.byReason), func(a, b fate) int {
		return cmp.Or(cmp.Compare(r.byReason[b], r.byReason[a]), cmp.Compare(a.state, b.state), cmp.Compare(a.reason.Text, b.reason.Text))
	})
}

// recordFacts are for scripts only until the change has begun.
func (r *record) facts(shown bool) reports.Facts {
	all := &r.all
	var started, finished time.Time
	var codes, people []string
	for _, run := range r.runs {
		started = cmp.Or(started, run.Started)
		if run.Updated.After(finished) {
			finished = run.Updated
		}
		codes, people = append(codes, run.Approval), append(people, cmp.Or(run.User, "an unknown user")+" on "+cmp.Or(run.Machine, "an unknown machine"))
	}
	count := func(applies bool, key, label string, messages int64) reports.Fact {
		return shownIf(shown && applies, reports.Fact{Key: key, Label: label, Value: reports.Count(messages)})
	}
	facts := reports.Facts{{Key: "total", Value: reports.Count(all.total())}}
	for _, state := range states() {
		facts = append(facts, count(state == ledger.Confirmed || all.states[state] > 0, state.String(), r.stateTitle(state), all.states[state]))
	}
	facts = append(facts,
		count(all.left > 0, "left", "Skipped by decision", all.left), count(all.backedOut > 0, "backed_out", "Skipped as backed out", all.backedOut),
		reports.Fact{Key: "rehearsal", Value: reports.Bool(all.rehearsed > 0 && !r.started)},
		count(false, "rehearsed", "", all.rehearsed), count(false, "sent_elsewhere", "", all.elsewhere), count(false, "not_approved", "", all.unapproved),
		count(all.exported() > 0, "removed", "Originals removed", all.originals[receipt.Removed]),
		count(all.originals[receipt.Gone] > 0, "already_gone", "Already gone", all.originals[receipt.Gone]),
		count(all.exported() > 0, "still_there", "Still there", all.originals[receipt.There]))
	if !shown {
		return facts
	}
	approval := distinct(codes)
	if r.saved {
		approval = r.code
	}
	said := cmp.Or(approval, "none was given to replay")
	if approval != "" && slices.Contains(codes, "") {
		said += ", but some runs had none"
	}
	return append(facts,
		reports.Fact{Key: "approval", Value: reports.Text(approval)}, reports.Fact{Label: "Approval code", Value: reports.Text(said)},
		reports.Fact{Label: "Replayed by", Value: reports.Text(distinct(people))},
		reports.Fact{Key: "started", Label: "Replay started", Value: reports.Time(started)},
		reports.Fact{Key: "finished", Label: "Replay last active", Value: reports.Time(finished)})
}

// standingParts say where each wave, host and sender stands.
func (t *Ticket) standingParts(l Layout) []reports.Part {
	r := t.record
	by := func(name func(change.Course) string) map[string]*counts {
		rows := map[string]*counts{}
		for _, line := range r.lines {
			if key := name(line.Course); line.total() > 0 {
				rows[key] = cmp.Or(rows[key], &counts{})
				rows[key].add(line.counts)
			}
		}
		return rows
	}
	waves := r.countsTable("waves", "wave", "Wave", by(func(c change.Course) string { return c.Wave }), true)
	if len(t.Waves()) == 0 {
		waves.Rows = nil
	}
	senders := r.countsTable("senders", "sender", "Sender", by(func(c change.Course) string { return cmp.Or(c.Sender, c.Source) }), true)
	sources := r.countsTable("sources", "source", "Source", by(func(c change.Course) string { return c.Source }), true)
	senders.JSONOnly, sources.JSONOnly = !r.saved && !l.Details, r.saved && !l.Details
	destinations := r.countsTable("destinations", "destination", "Destination", r.byQueue, false)
	destinations.JSONOnly = len(destinations.Rows) > fewRows && !l.Details
	parts := []reports.Part{reports.Heading("Where it stands"), waves, l.favour(t.hostsTable()), senders, sources, destinations}
	if !r.ownQueues {
		parts = append(parts, reports.Note("No map, --to or --approved says where the messages should be, so each counts in the queue that its latest replay asked for. Check the destinations."))
	}
	if t.isAlreadyRewritten() {
		parts = append(parts, reports.Note("The inputs are already rewritten, so the map is not applied to them. "+
			"For the old and new addresses, give the original exports as input."))
	}
	byState := reports.Table{Key: "ledger", JSONOnly: true, Whole: true, Columns: []reports.Column{{Key: "state"}, messagesColumn()}}
	for _, s := range states() {
		byState.Rows = append(byState.Rows, []reports.Cell{reports.Text(s.String()), reports.Count(r.all.states[s])})
	}
	// The findings give people the same.
	reasons := reports.Table{Key: "reasons", JSONOnly: true, Columns: []reports.Column{{Key: "state", Group: true}, {Key: "code"}, messagesColumn(), {Key: "reason"}}}
	for _, f := range r.reasons() {
		reasons.Rows = append(reasons.Rows, append(texts(f.state.String(), f.reason.Code), reports.Count(r.byReason[f]), reports.Text(f.reason.Text)))
	}
	return append(parts, byState, reasons, r.failuresTable())
}

// countsTable puts the rows with most left to do first, so that a cut keeps them.
func (r *record) countsTable(key, rowKey, rowTitle string, rows map[string]*counts, originals bool) reports.Table {
	table := reports.Table{Key: key, Title: "By " + rowKey, Total: len(rows) > 1,
		Columns: slices.Concat([]reports.Column{{Key: rowKey, Title: rowTitle}, messagesColumn()}, r.stateColumns())}
	if originals {
		has := r.all.exported() > 0
		table.Columns = append(table.Columns, columnIf(has, "removed", "Removed"),
			columnIf(r.all.originals[receipt.Gone] > 0, "already_gone", "Already gone"), columnIf(has, "still_there", "Still there"))
	}
	toDo := func(name string) int64 { return min(rows[name].undelivered()+rows[name].toRemove, 1) }
	for _, name := range slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(toDo(b), toDo(a)), change.CompareNames(a, b)) }) {
		n := rows[name]
		row := append([]reports.Cell{reports.Text(cmp.Or(name, "(none)")), reports.Count(n.total())}, n.stateCells()...)
		if originals && n.exported() > 0 {
			row = append(row, reports.Count(n.originals[receipt.Removed]), reports.Count(n.originals[receipt.Gone]), reports.Count(n.originals[receipt.There]))
		} else if originals {
			row = append(row, make([]reports.Cell, len(n.originals))...) // Nothing is known of originals that were in no live queue.
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (r *record) stateColumns() (columns []reports.Column) {
	for _, state := range states() {
		columns = append(columns, columnIf(r.all.states[state] > 0 || state == ledger.Confirmed, state.String(), r.stateTitle(state)))
	}
	return columns
}

func (n *counts) stateCells() (cells []reports.Cell) {
	for _, state := range states() {
		cells = append(cells, reports.Count(n.states[state]))
	}
	return cells
}

// failuresTable keeps what went wrong, also where a later run made it good.
func (r *record) failuresTable() reports.Table {
	table := reports.Table{Key: "failed_attempts", Title: "Failed attempts", Columns: []reports.Column{
		{Key: "started", Title: "Run of"}, {Key: "host", Title: "Host"}, messagesColumn(), {Key: "reason", Title: "Reason"},
	}}
	for _, f := range slices.SortedFunc(maps.Keys(r.failures), func(a, b failure) int {
		return cmp.Or(a.run.Started.Compare(b.run.Started), change.CompareNames(a.host, b.host), cmp.Compare(a.reason, b.reason))
	}) {
		table.Rows = append(table.Rows, []reports.Cell{reports.Oldest(f.run.Started), reports.Text(f.host), reports.Count(r.failures[f]), reports.Text(f.reason)})
	}
	return table
}

// evidenceParts say who replayed and removed, where, when, and under which approval.
func (r *record) evidenceParts() []reports.Part {
	runs := reports.Table{Key: "runs", Title: "Runs of replay", Columns: []reports.Column{
		{Key: "started", Title: "Started"}, {Key: "user", Title: "User"}, {Key: "machine", Title: "Machine"},
		{Key: "approval", Title: "Approval code"}, {Key: "journal", Title: "Journal"},
	}}
	journals := reports.Table{Key: "journals", Title: "Journals", Columns: []reports.Column{
		{Key: "file", Title: "Journal"}, {Key: "archive"}, messagesColumn(), {Key: "archive_sha256", Title: "SHA-256 of its archive"},
	}}
	for i, run := range r.runs {
		runs.Rows = append(runs.Rows, append([]reports.Cell{reports.Oldest(run.Started)}, texts(run.User, run.Machine, run.Approval, run.Journal)...))
		if !slices.ContainsFunc(r.runs[:i], func(other *ledger.Run) bool { return other.JournalID == run.JournalID }) {
			journals.Rows = append(journals.Rows, append(texts(run.Journal, run.Archive.Name),
				reports.Count(run.Archive.Messages), reports.Text(hex.EncodeToString(run.Archive.SHA256[:]))))
		}
	}
	receipts := reports.Table{Key: "receipts", Title: "Receipts", Columns: []reports.Column{
		{Key: "file", Title: "Receipt"}, {Key: "machine", Title: "Machine"}, {Key: "user", Title: "User"}, {Key: "time", Title: "Time"},
		{Key: "removed", Title: "Removed"}, {Key: "already_gone", Title: "Already gone", Optional: true}, {Key: "kept", Title: "Kept"},
		{Key: "discarded", Title: "Discarded", Optional: true}, {Key: "archive"}, {Key: "archive_sha256"},
	}}
	for _, file := range r.receiptFiles {
		for _, run := range file.Runs {
			receipts.Rows = append(receipts.Rows, append(texts(file.Path, run.Machine, run.User), reports.Time(run.Time),
				reports.Count(run.Removed), reports.Count(run.AlreadyGone), reports.Count(run.Kept),
				reports.Bool(run.Discarded), reports.Text(run.Archive), reports.Text(run.ArchiveSHA256)))
		}
	}
	return []reports.Part{runs, journals, receipts}
}
