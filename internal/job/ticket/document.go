package ticket

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// fewRows is as many as a table of details may have and still be shown unasked.
const fewRows = 10

// Layout holds what the document needs from its caller.
type Layout struct {
	// Top is set when the user has asked for tables to be cut, and Limited when
	// the format may cut them. Rows are then sorted by messages, not by source.
	Top, Limited bool
	// Details shows people each address and each source's exceptions, in place of totals.
	Details bool
	// Facts are about the reading of the inputs.
	Facts reports.Facts
}

// favour marks a table to be cut last when a format limits the size, as the change board needs all of it.
func (l Layout) favour(table reports.Table) reports.Table {
	table.Whole = !l.Top
	return table
}

// showsRecord reports whether the document is about what happened, and not about what will.
func (t *Ticket) showsRecord() bool { return t.record != nil && (t.record.started || !t.record.saved) }

// Document returns the change ticket or its record. Both open with the verdict and what needs a decision, and end with the evidence.
func (t *Ticket) Document(l Layout) *reports.Document {
	title, verdict, findings := "Change ticket", t.planVerdict, t.planFindings
	if t.showsRecord() {
		title, verdict, findings = "Closing record", t.recordVerdict, t.recordFindings
	}
	if t.Stage() == Opened && t.record.saved {
		title = "Open change"
	}
	title = strings.TrimSpace(title + " " + t.ID)
	if t.options.Wave != "" {
		title += ", wave " + t.options.Wave
	}
	said := verdict()
	if t.Damaged || t.record != nil && t.record.damaged {
		said += " Part of the input could not be read, and any messages in it are not counted."
	}
	var concerns reports.Findings
	for _, f := range findings() {
		concerns = append(concerns, reports.Finding(f))
	}
	doc := &reports.Document{Title: title}
	doc.Add(reports.Note(said), slices.Concat(t.facts(said), l.Facts), concerns)
	r := cmp.Or(t.Rewriting, &rewriting{})
	if t.showsRecord() {
		doc.Add(t.nextParts()...)
		doc.Add(t.standingParts(l)...)
		doc.Add(r.repairsTable())
	} else {
		doc.Add(t.differencesTable(), reports.Heading("What goes where"), t.wavesTable(), l.favour(t.hostsTable()), t.uncoveredTable(), t.importsTable(), r.repairsTable())
		doc.Add(t.implementationParts()...)
	}
	doc.Add(t.detailParts(l)...)
	doc.Add(reports.Heading("Evidence"))
	if t.showsRecord() {
		doc.Add(t.record.evidenceParts()...)
	}
	doc.Add(l.favour(t.inputsTable()), r.mapsTable())
	doc.Add(t.historyParts()...)
	if t.options.Labels || t.options.Bodies {
		doc.Add(t.listingParts()...)
	}
	return doc
}

func (t *Ticket) facts(verdict string) reports.Facts {
	all, isPlan := t.sum(isAny), !t.showsRecord()
	facts := reports.Facts{
		{Key: "stage", Value: reports.Text(string(t.Stage()))},
		{Key: "verdict", Value: reports.Text(verdict)},
		shownIf(t.ID != "", reports.Fact{Key: "id", Label: "Ticket", Value: reports.Text(t.ID)}),
		shownIf(t.options.Wave != "", reports.Fact{Key: "wave", Label: "Wave", Value: reports.Text(t.options.Wave)}),
		{Key: "summary", Label: "Summary", Value: reports.Text(t.sentence())},
		{Key: "messages", Label: "Messages exported", Value: reports.Count(all.Messages)},
	}
	if t.Code != "" {
		facts = append(facts,
			shownIf(isPlan, reports.Fact{Key: "will_send", Label: "Will be sent", Value: reports.Count(t.sum(isSent).Messages)}),
			shownIf(isPlan, reports.Fact{Key: "will_skip", Label: "Will not be sent", Value: reports.Count(t.sum(isLeft).Messages)}),
			shownIf(len(t.Decisions) > 0, reports.Fact{Key: "decisions", Label: "Decisions", Value: reports.List(t.decisionFlags())}),
			shownIf(t.hasTarget(), reports.Fact{Key: "transport", Label: "Transport", Value: reports.Text(t.Transport())}),
			reports.Fact{Key: "expired", Value: reports.Count(all.Expired)}, reports.Fact{Key: "expiring", Value: reports.Count(all.Expiring)})
	}
	if isPlan {
		facts = append(facts, shownIf(t.hasTarget(), reports.Fact{Key: "approval", Label: "Approval code", Value: reports.Text(t.Code)}))
	}
	if t.record != nil {
		facts = append(facts, t.record.facts(!isPlan)...)
	}
	if r := t.Rewriting; r != nil {
		facts = append(facts,
			shownIf(isPlan && t.record == nil, reports.Fact{Key: "rewritten", Label: "Rewritten", Value: reports.Count(r.Rewritten)}),
			reports.Fact{Key: "unchanged", Value: reports.Count(r.Unchanged)}, reports.Fact{Key: "refused", Value: reports.Count(r.Refused)},
			reports.Fact{Key: "fields", Value: reports.List(r.Fields)})
	}
	return append(facts,
		reports.Fact{Key: "bytes", Label: "Bytes", Value: reports.Bytes(all.Bytes)},
		reports.Fact{Key: "oldest", Label: "Oldest", Value: reports.Time(all.Oldest)},
		shownIf(t.path != "", reports.Fact{Key: "archive", Label: "Saved change", Value: reports.Text(t.path)}),
		shownIf(t.record != nil && t.record.saved, reports.Fact{Key: "plan_written", Label: "Planned", Value: reports.Time(t.Written)}),
		reports.Fact{Key: "generated", Label: "Written", Value: reports.Time(t.options.Now)})
}

// shownIf keeps a fact for scripts, and hides it from people unless it has something to say.
func shownIf(shown bool, f reports.Fact) reports.Fact {
	if !shown {
		f.Label = ""
	}
	return f
}

// columnIf does the same for a column.
func columnIf(shown bool, key, title string) reports.Column {
	if !shown {
		title = ""
	}
	return reports.Column{Key: key, Title: title}
}

// some lists the first few names.
func some(names []string) string { return phrase.Some(names, 5) }

// distinct is some for each name that is not empty, once.
func distinct(names []string) string {
	return some(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" }))
}

func sourceColumn() reports.Column   { return reports.Column{Key: "source", Title: "Source"} }
func messagesColumn() reports.Column { return reports.Column{Key: "messages", Title: "Messages"} }
func hashColumn() reports.Column     { return reports.Column{Key: "sha256", Title: "SHA-256"} }

func figureColumns() []reports.Column {
	return []reports.Column{
		messagesColumn(), {Key: "bytes", Title: "Bytes", Optional: true}, {Key: "oldest", Title: "Oldest", Optional: true}, {Key: "expiring"}, {Key: "expired"},
	}
}

func figureCells(f change.Figures) []reports.Cell {
	return []reports.Cell{reports.Count(f.Messages), reports.Bytes(f.Bytes), reports.Oldest(f.Oldest), reports.Count(f.Expiring), reports.Count(f.Expired)}
}

func texts(values ...string) []reports.Cell {
	cells := make([]reports.Cell, len(values))
	for i, value := range values {
		cells[i] = reports.Text(value)
	}
	return cells
}

func (t *Ticket) detailParts(l Layout) []reports.Part {
	ordered := func(entries []entry) []entry {
		entries = regroup(entries, acrossWaves)
		if !l.Top && !l.Limited {
			slices.SortFunc(entries, func(a, b entry) int { return a.compare(b.key) })
		}
		return entries
	}
	field := reports.Column{Key: "field", Title: "Field", Group: true}
	changes := reports.Table{Key: "changes", Title: "Old and new addresses", JSONOnly: !l.Details,
		Columns: append([]reports.Column{sourceColumn(), field, {Key: "old", Title: "Old"}, {Key: "new", Title: "New"}}, figureColumns()...)}
	for _, e := range ordered(t.Changes) {
		changes.Rows = append(changes.Rows, append(texts(e.Source, e.Field, e.Old, e.New), figureCells(e.Figures)...))
	}
	unmapped := reports.Table{Key: "unmapped", Title: "Addresses that no rule maps", JSONOnly: !l.Details,
		Columns: append([]reports.Column{sourceColumn(), field, {Key: "address", Title: "Address"}}, figureColumns()...)}
	for _, e := range ordered(t.Unmapped) {
		unmapped.Rows = append(unmapped.Rows, append(texts(e.Source, e.Field, e.Old), figureCells(e.Figures)...))
	}
	exceptions := reports.Table{Key: "exceptions", Title: "Exceptions by source", JSONOnly: !l.Details,
		Columns: []reports.Column{sourceColumn(), {Key: "code"}, messagesColumn(), {Key: "reason", Title: "Reason"}}}
	for _, e := range ordered(t.exceptions()) {
		exceptions.Rows = append(exceptions.Rows, append(texts(e.Source, e.Field), reports.Count(e.Messages), reports.Text(e.Old)))
	}
	var parts []reports.Part
	if l.Details || len(t.Changes) > 0 {
		parts = append(parts, reports.Heading("Details"), t.addressTotals())
	}
	if !l.Details && len(t.Changes) > 0 {
		parts = append(parts, reports.Note("--details lists each address, and the exceptions of each source. So do --format xlsx and json."))
	}
	if t.Rewriting == nil {
		unmapped.Title = "Destinations in the messages"
		return append(parts, exceptions, changes, unmapped)
	}
	unused := t.Rewriting.unusedRulesTable()
	unused.JSONOnly = len(unused.Rows) > fewRows && !l.Details
	return append(parts, exceptions, unused, unmapped, changes)
}

// addressTotals has, for each field that changes somewhere, the addresses that do and those that stay.
func (t *Ticket) addressTotals() reports.Table {
	table := reports.Table{Key: "address_totals", Title: "Addresses in the messages", Whole: true, Columns: []reports.Column{
		{Key: "field", Title: "Field"}, {Key: "addresses", Title: "Addresses changed"}, {Key: "messages", Title: "In messages"},
		columnIf(len(t.Unmapped) > 0, "unmapped_addresses", "Addresses unmapped"), columnIf(len(t.Unmapped) > 0, "unmapped_messages", "In messages"),
	}}
	fields := regroup(t.Changes, func(k key) key { return key{Field: k.Field} })
	slices.SortFunc(fields, func(a, b entry) int { return a.compare(b.key) })
	lists := [][]entry{regroup(t.Changes, acrossSources), regroup(t.Unmapped, acrossSources)}
	for _, field := range fields {
		row := texts(field.Field)
		for _, entries := range lists {
			var addresses, messages int64
			for _, e := range entries {
				if e.Field == field.Field {
					addresses, messages = addresses+1, messages+e.Messages
				}
			}
			row = append(row, reports.Count(addresses), reports.Count(messages))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (t *Ticket) inputsTable() reports.Table {
	table := reports.Table{Key: "inputs", Title: "Inputs",
		Columns: []reports.Column{{Key: "file", Title: "File"}, messagesColumn(), {Key: "size"}, hashColumn()}}
	bySource := map[string]int64{}
	for _, g := range t.Groups {
		bySource[g.Source] += g.Messages
	}
	for _, in := range t.Inputs {
		// A body is not a source of its own, and a copy is not counted.
		var messages reports.Cell
		if len(t.Inputs) == 1 {
			messages = reports.Count(t.sum(isAny).Messages)
		} else if !in.Body && in.CopyOf == "" {
			messages = reports.Count(bySource[in.Name])
		}
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(in.Name), messages, reports.Bytes(in.Size), reports.Text(in.SHA256)})
	}
	return table
}

// historyParts say how the inputs that have been rewritten came about.
func (t *Ticket) historyParts() []reports.Part {
	origins := reports.Table{Key: "made_from", Title: "What the rewritten inputs were made from",
		Columns: []reports.Column{sourceColumn(), {Key: "file", Title: "Made from"}, hashColumn()}}
	var commands strings.Builder
	for _, in := range t.counted() {
		for _, parent := range in.MadeFrom {
			origins.Rows = append(origins.Rows, texts(in.Name, parent.Name, parent.SHA256))
		}
		if in.MadeBy != nil {
			commands.WriteString(safetext.Command(in.MadeBy) + "\n")
		}
	}
	if commands.Len() == 0 {
		return []reports.Part{origins}
	}
	return []reports.Part{origins, reports.Block{Key: "made_by", Title: "The commands that made them", Text: commands.String()}}
}
