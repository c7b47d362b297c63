package ticket

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// Layout holds what the document needs from its caller.
type Layout struct {
	// Top is set when the user has asked for tables to be cut, and Limited when
	// the format may cut them. Rows are then sorted by messages, not by source.
	Top, Limited bool
	// Damaged is set when part of the inputs could not be read.
	Damaged bool
	// Facts and Findings are about the reading of the inputs.
	Facts    reports.Facts
	Findings []dump.Finding
}

// favour marks a table to be cut last when a format limits the size, as the change board needs all of it.
func (l Layout) favour(table reports.Table) reports.Table {
	table.Whole = !l.Top
	return table
}

// Document returns the change ticket or the closing record. Both open with
// the verdict and what needs a decision, and end with the details.
func (t *Ticket) Document(l Layout) *reports.Document {
	title, stage, verdict, findings := "Change ticket ", "plan", t.planVerdict, t.planFindings
	if t.closing != nil {
		title, stage, verdict, findings = "Closing record ", "closing", t.closingVerdict, t.closingFindings
	}
	doc := &reports.Document{Title: strings.TrimSpace(title + t.options.ID)}
	head := reports.Facts{{Key: "stage", Value: reports.Text(stage)}, {Key: "verdict", Value: reports.Text(verdict(l))}}
	doc.Add(reports.Note(verdict(l)), slices.Concat(head, t.facts(l), l.Facts), findingsPart(findings(l)))
	if t.closing != nil {
		doc.Add(t.ledgerParts()...)
	} else {
		doc.Add(t.differencesTable(), reports.Heading("Hosts"), t.uncoveredTable(), l.favour(t.hostsTable()), reports.Heading("Implementation"))
		doc.Add(t.commandParts()...)
		doc.Add(t.testPlan(), backoutPlan())
	}
	if t.closing == nil || t.summary != nil {
		doc.Add(t.detailParts(l)...)
	}
	doc.Add(reports.Heading("Evidence"), l.favour(t.inputsTable()), t.mapsTable())
	if t.closing != nil {
		doc.Add(t.journalsTable(), t.receiptsTable())
	}
	doc.Add(t.historyParts()...)
	if t.options.Labels || t.options.Bodies {
		doc.Add(t.listingParts()...)
	}
	return doc
}

func findingsPart(findings []dump.Finding) (part reports.Findings) {
	for _, f := range findings {
		part = append(part, reports.Finding(f))
	}
	return part
}

func (t *Ticket) facts(l Layout) reports.Facts {
	all, summary := t.plan.all, t.sentence()
	if l.Damaged {
		summary += " " + damagedSentence
	}
	// A closing record's verdict says all that its summary does.
	facts := reports.Facts{
		shownIf(t.options.ID != "", reports.Fact{Key: "id", Label: "Ticket", Value: reports.Text(t.options.ID)}),
		shownIf(t.closing == nil, reports.Fact{Key: "summary", Label: "Summary", Value: reports.Text(summary)}),
		{Key: "messages", Label: "Messages exported", Value: reports.Count(all.messages)},
	}
	if t.closing != nil {
		facts = append(facts, t.closingFacts()...)
	} else {
		facts = append(facts, t.outlookFacts()...)
	}
	if s := t.summary; s != nil {
		facts = append(facts,
			shownIf(t.closing == nil, reports.Fact{Key: "rewritten", Label: "Rewritten", Value: reports.Count(s.Rewritten)}),
			reports.Fact{Key: "unchanged", Value: reports.Count(s.Unchanged)},
			reports.Fact{Key: "refused", Value: reports.Count(s.Refused)},
			reports.Fact{Key: "fields", Label: "Fields", Value: reports.List(t.options.Rewriter.Fields())})
	}
	return append(facts,
		reports.Fact{Key: "bytes", Label: "Bytes", Value: reports.Bytes(all.bytes)},
		reports.Fact{Key: "oldest", Label: "Oldest", Value: reports.Time(all.oldest)},
		reports.Fact{Key: "generated", Label: "Written", Value: reports.Time(t.options.Now)})
}

// shownIf keeps a fact for scripts, and hides it from people unless it has something to say.
func shownIf(shown bool, f reports.Fact) reports.Fact {
	if !shown {
		f.Label = ""
	}
	return f
}

const damagedSentence = "Part of the input could not be read, and any messages in it are not counted."

// sentence suits a ticket system's short description.
func (t *Ticket) sentence() string {
	if t.closing != nil {
		return t.closingSentence()
	}
	messages := phrase.Count(t.plan.all.messages, "message") + " from " + phrase.Count(len(t.counted()), "file")
	switch {
	case t.summary == nil:
		return "Replay " + messages + ", with no address changed."
	case len(t.options.Rewriter.Rules()) == 0:
		return "Return " + messages + " to the queues in which they failed."
	}
	return "Map the addresses of " + messages + " by " + phrase.Count(len(t.options.Rewriter.Rules()), "rule") + ", and replay them."
}

func (t *Ticket) inputFindings() (findings []dump.Finding) {
	var copies, rewritten []string
	for _, in := range t.inputs {
		if original := t.copyOf[in.Name]; original != "" {
			copies = append(copies, in.Name+" (from "+original+")")
		} else if in.isRewritten() && t.summary != nil {
			rewritten = append(rewritten, in.Name)
		}
	}
	if len(copies) > 0 {
		findings = append(findings, dump.Finding{Code: "input-not-counted",
			Text: "These inputs equal, or were made from, other inputs, so their messages are not counted again: " + some(copies) + "."})
	}
	if len(rewritten) > 0 {
		findings = append(findings, dump.Finding{Code: "already-rewritten",
			Text: "These inputs have been rewritten before, and the tables show the map applied on top of that: " + some(rewritten) + "."})
	}
	if t.plan.isCut() {
		findings = append(findings, dump.Finding{Code: "ticket-cut", Text: fmt.Sprintf(
			"A table reached %d rows or %d MiB, and its further rows are counted as %q. The totals are exact.", maxRows, maxTableBytes>>20, otherName)})
	}
	return findings
}

// some lists the first few names.
func some(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

func sourceColumn() reports.Column { return reports.Column{Key: "source", Title: "Source"} }

func messagesColumn() reports.Column { return reports.Column{Key: "messages", Title: "Messages"} }

func figureColumns() []reports.Column {
	return []reports.Column{
		messagesColumn(),
		{Key: "bytes", Title: "Bytes", Optional: true},
		{Key: "oldest", Title: "Oldest", Optional: true},
		{Key: "expiring", Title: "Expiring", Optional: true},
		{Key: "expired"},
	}
}

func (f figures) cells() []reports.Cell {
	return []reports.Cell{reports.Count(f.messages), reports.Bytes(f.bytes), reports.Oldest(f.oldest), reports.Count(f.expiring), reports.Count(f.expired)}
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
		if !l.Top && !l.Limited {
			slices.SortFunc(entries, func(a, b entry) int { return a.compare(b.key) })
		}
		return entries
	}
	field := reports.Column{Key: "field", Title: "Field", Group: true}
	changes := reports.Table{Key: "changes", Title: "Old and new addresses", Empty: "No address changes.",
		Columns: append([]reports.Column{sourceColumn(), field, {Key: "old", Title: "Old"}, {Key: "new", Title: "New"}}, figureColumns()...)}
	for _, e := range ordered(t.plan.changes.entries()) {
		changes.Rows = append(changes.Rows, append(texts(e.source, e.field, e.old, e.new), e.cells()...))
	}
	unmapped := reports.Table{Key: "unmapped", Title: "Addresses that no rule maps", Empty: "None.",
		Columns: append([]reports.Column{sourceColumn(), field, {Key: "address", Title: "Address"}}, figureColumns()...)}
	for _, e := range ordered(t.plan.unmapped.entries()) {
		unmapped.Rows = append(unmapped.Rows, append(texts(e.source, e.field, e.old), e.cells()...))
	}
	exceptions := reports.Table{Key: "exceptions", Title: "Exceptions by source", Empty: "None.",
		Columns: []reports.Column{sourceColumn(), {Key: "code"}, messagesColumn(), {Key: "reason", Title: "Reason"}}}
	for _, e := range ordered(t.exceptions()) {
		exceptions.Rows = append(exceptions.Rows, append(texts(e.source, e.field), reports.Count(e.messages), reports.Text(e.old)))
	}
	parts := []reports.Part{reports.Heading("Details")}
	if t.closing != nil {
		exceptions.Title = "Refused by rewrite" // The ledger has what replay held back.
		parts = append(parts, l.favour(t.hostsTable()))
	}
	if t.summary == nil {
		changes.JSONOnly, unmapped.Title = true, "Destinations in the messages"
		return append(parts, exceptions, changes, unmapped)
	}
	return append(parts, exceptions, t.unusedRulesTable(), unmapped, changes)
}

func (t *Ticket) unusedRulesTable() reports.Table {
	table := reports.Table{Key: "unused_rules", Title: "Rules that match nothing",
		Columns: []reports.Column{{Key: "old", Title: "Old"}, {Key: "new", Title: "New"}, {Key: "place", Title: "Place"}}}
	for _, rule := range t.summary.UnusedRules() {
		table.Rows = append(table.Rows, texts(rule.Old, rule.New, rule.Place))
	}
	return table
}

func hashColumn() reports.Column { return reports.Column{Key: "sha256", Title: "SHA-256"} }

func (t *Ticket) inputsTable() reports.Table {
	table := reports.Table{Key: "inputs", Title: "Inputs",
		Columns: []reports.Column{{Key: "file", Title: "File"}, messagesColumn(), {Key: "size"}, hashColumn()}}
	for _, in := range t.inputs {
		// A body is not a source of its own, and a copy is not counted.
		var messages reports.Cell
		if from := t.byName[in.Name]; !in.Body && from != nil {
			messages = reports.Count(from.messages)
		} else if !in.Body && t.copyOf[in.Name] == "" {
			messages = reports.Count(0)
		}
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(in.Name), messages, reports.Bytes(in.Size), reports.Text(in.SHA256)})
	}
	return table
}

func (t *Ticket) mapsTable() reports.Table {
	table := reports.Table{Key: "map_files", Title: "Map files", Whole: true,
		Columns: []reports.Column{{Key: "file", Title: "File"}, {Key: "rules", Title: "Rules"}, {Key: "size"}, hashColumn()}}
	for _, sheet := range t.options.Sheets {
		f := sheet.File
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(f.Name), reports.Count(len(sheet.Rules)), reports.Bytes(f.Size), reports.Text(f.SHA256)})
	}
	return table
}

// historyParts say how the inputs that have been rewritten came about.
func (t *Ticket) historyParts() []reports.Part {
	origins := reports.Table{Key: "made_from", Title: "What the rewritten inputs were made from",
		Columns: []reports.Column{sourceColumn(), {Key: "file", Title: "Made from"}, hashColumn()}}
	var commands strings.Builder
	for _, in := range t.counted() {
		if !in.isRewritten() {
			continue
		}
		for _, parent := range in.Manifest.Inputs {
			origins.Rows = append(origins.Rows, texts(in.Name, parent.Name, parent.SHA256))
		}
		commands.WriteString(safetext.Command(in.Manifest.Command) + "\n")
	}
	if commands.Len() == 0 {
		return []reports.Part{origins}
	}
	return []reports.Part{origins, reports.Block{Key: "made_by", Title: "The commands that made them", Text: commands.String()}}
}
