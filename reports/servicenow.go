package reports

import (
	"bufio"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// workNoteMarkup writes plain text for a ServiceNow work note. Hardened
// instances do not render [code], and the font is proportional, so a table is
// written as one labelled line for each row.
type workNoteMarkup struct{ *textMarkup }

func newWorkNoteMarkup(out *bufio.Writer) workNoteMarkup {
	text := newTextMarkup(out, 0)
	text.escape = func(s string) string { return escapeWorkNote(safetext.Terminal(s)) }
	text.escapeLines = func(s string) string { return escapeWorkNote(safetext.Lines(s)) }
	return workNoteMarkup{text}
}

// escapeWorkNote spells out the tags that switch HTML on and off, and mentions.
func escapeWorkNote(s string) string {
	return spellOutBefore(spellOutBefore(s, '@', "["), '[', "code", "/code")
}

func (w workNoteMarkup) begin(title string) {
	if title != "" {
		w.note(title)
	}
}

func (w workNoteMarkup) facts(facts Facts) {
	w.startPart()
	for _, f := range facts {
		w.line(w.escape(f.Label + ": " + f.Value.forPeople()))
	}
}

func (w workNoteMarkup) grid(columns []Column, first []row, _ bool) rowWriter {
	w.startPart()
	return writeRows(workNoteRows{w, columns}, first)
}

type workNoteRows struct {
	workNoteMarkup
	columns []Column
}

func (w workNoteRows) write(r row) {
	var items []string
	for i, c := range r.cells {
		switch text := c.forPeople(); {
		case text == "":
		case r.total && c.kind == textCell:
			items = append(items, text)
		default:
			items = append(items, w.columns[i].Title+": "+text)
		}
	}
	w.line("- " + w.escape(strings.Join(items, " | ")))
}

func (workNoteRows) finish() {}
