package ticket

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

// rewriting is what the rules are and do.
type rewriting struct {
	Rules          []rule   `json:"rules,omitempty"`
	Sheets         []sheet  `json:"sheets,omitempty"`
	Fields         []string `json:"fields"`
	ReturnToSource bool     `json:"return_to_source,omitempty"`
	Repairs        []repair `json:"repairs,omitempty"`

	Rewritten int64 `json:"rewritten"`
	Unchanged int64 `json:"unchanged"`
	Refused   int64 `json:"refused"`
}

type rule struct {
	Old    string `json:"old"`
	New    string `json:"new"`
	Place  string `json:"place"`
	Unused bool   `json:"unused,omitempty"`
}

type sheet struct {
	dump.Input
	Rules int `json:"rules"`
}

// repair holds no value of a message, only the flag as it was typed.
type repair struct {
	Rule     string `json:"rule"`
	Messages int64  `json:"messages"`
}

func (d *draft) sumUpRewriting() error {
	o, s := d.options, d.summary
	r := &rewriting{Fields: o.Rewriter.Fields(), ReturnToSource: o.ReturnToSource, Rewritten: s.Rewritten, Unchanged: s.Unchanged, Refused: s.Refused}
	for i, text := range o.Rewriter.Repairs() {
		r.Repairs = append(r.Repairs, repair{text, s.Repaired[i]})
	}
	for _, file := range o.Sheets {
		r.Sheets = append(r.Sheets, sheet{file.File, len(file.Rules)})
	}
	// The rules of other waves are not unused.
	unused := s.UnusedRules()
	if wave := d.blockReader.wave; wave != "" {
		unused = slices.DeleteFunc(unused, func(u rewrite.Rule) bool { return d.sheet.byPlace[u.Place].wave != wave })
	}
	if len(unused) > 0 && d.record == nil {
		d.Findings = append(d.Findings, dump.Finding{Code: "unused-rules", Text: "No message matches " + phrase.Count(len(unused), "rule") +
			", the first at " + unused[0].Place + ". Either nothing waits for those hosts, or the map has a slip."})
	}
	for _, given := range o.Rewriter.Rules() {
		isUnused := len(unused) > 0 && unused[0] == given
		if isUnused {
			unused = unused[1:]
		}
		r.Rules = append(r.Rules, rule{given.Old, given.New, given.Place, isUnused})
	}
	d.Rewriting, d.Findings = r, slices.Concat(s.Findings(), d.Findings)
	return s.Err()
}

// sentence suits a ticket system's short description.
func (t *Ticket) sentence() string {
	messages := phrase.Count(t.sum(isAny).Messages, "message") + " from " + phrase.Count(len(t.counted()), "file")
	var steps []string
	if r := t.Rewriting; r != nil {
		if r.ReturnToSource {
			steps = append(steps, "address them to the queues in which they failed")
		}
		if len(r.Rules) > 0 {
			steps = append(steps, "map their addresses by "+phrase.Count(len(r.Rules), "rule"))
		}
		if len(r.Repairs) > 0 {
			steps = append(steps, "repair them by "+phrase.Count(len(r.Repairs), "rule"))
		}
	}
	last := "replay them"
	if t.isAllJMS() {
		last = "write them out for WebLogic's import"
	}
	if len(steps) == 0 {
		return "Take " + messages + " and " + last + ", with no address changed."
	}
	return "Take " + messages + ", " + strings.Join(steps, ", ") + ", and " + last + "."
}

func (r *rewriting) repairsTable() reports.Table {
	table := reports.Table{Key: "repairs", Title: "Repairs", Whole: true, Columns: []reports.Column{{Key: "rule", Title: "Rule"}, messagesColumn()}}
	for _, repair := range r.Repairs {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(repair.Rule), reports.Count(repair.Messages)})
	}
	return table
}

func (r *rewriting) unusedRulesTable() reports.Table {
	table := reports.Table{Key: "unused_rules", Title: "Rules that match nothing",
		Columns: []reports.Column{{Key: "old", Title: "Old"}, {Key: "new", Title: "New"}, {Key: "place", Title: "Place"}}}
	for _, rule := range r.Rules {
		if rule.Unused {
			table.Rows = append(table.Rows, texts(rule.Old, rule.New, rule.Place))
		}
	}
	return table
}

func (r *rewriting) mapsTable() reports.Table {
	table := reports.Table{Key: "map_files", Title: "Map files", Whole: true,
		Columns: []reports.Column{{Key: "file", Title: "File"}, {Key: "rules", Title: "Rules"}, {Key: "size"}, hashColumn()}}
	for _, f := range r.Sheets {
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(f.Name), reports.Count(f.Rules), reports.Bytes(f.Size), reports.Text(f.SHA256)})
	}
	return table
}
