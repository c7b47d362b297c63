package reports

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// csvWriter writes one header and records that are all as long as it: either
// the document's main table, or every part under the union of their columns.
type csvWriter struct {
	out    *csv.Writer
	header []string
	record []string
	// single is the table that is written alone, until it has been.
	single *Table
	// sections is set when the first column names the part that a record is from.
	sections bool
	omitted  func(text string)
}

func newCSVWriter(out *bufio.Writer, parts []Part, omitted func(string)) *csvWriter {
	w := &csvWriter{out: csv.NewWriter(out), omitted: omitted}
	tables := leadingTables(parts)
	if len(tables) == 1 {
		w.single = &tables[0]
	} else {
		w.sections, w.header = true, []string{"section", "name", "value"}
		tables = append(tables, Table{Columns: []Column{{Key: "messages"}}})
	}
	for _, t := range tables {
		for _, c := range withKeys(t).Columns {
			if c.Key != "" && !slices.Contains(w.header, c.Key) {
				w.header = append(w.header, c.Key)
			}
		}
	}
	w.record = make([]string, len(w.header))
	return w
}

// withKeys names the columns of a table that is not in JSON by their titles.
func withKeys(t Table) Table {
	if slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Key != "" }) {
		return t
	}
	t.Columns = slices.Clone(t.Columns)
	for i, c := range t.Columns {
		t.Columns[i].Key = keyOr("", c.Title)
	}
	return t
}

func keyOr(key, title string) string {
	if key != "" {
		return key
	}
	return strings.ReplaceAll(strings.ToLower(title), " ", "_")
}

func (w *csvWriter) begin(string) {
	for i, name := range w.header {
		w.record[i] = inert(safetext.Terminal(name))
	}
	w.endRecord()
}

func (w *csvWriter) heading(string) {}
func (w *csvWriter) chart(Chart)    {}
func (w *csvWriter) end()           {}

func (w *csvWriter) endRecord() {
	// The csv.Writer adopts our bufio.Writer, which keeps any error for Flush.
	_ = w.out.Write(w.record)
	clear(w.record)
}

// named writes a value outside any table.
func (w *csvWriter) named(section, name string, value Cell) {
	w.record[0], w.record[1], w.record[2] = Text(section).csv(false), Text(name).csv(false), value.csv(false)
	w.endRecord()
}

func (w *csvWriter) note(text string) {
	if w.sections {
		w.named("notes", "", Text(text))
	} else if w.omitted != nil {
		w.omitted(text)
	}
}

func (w *csvWriter) facts(facts Facts) {
	for _, f := range facts.shown() {
		if w.sections {
			w.named("summary", keyOr(f.Key, f.Label), f.Value)
		}
	}
}

func (w *csvWriter) steps(s Steps) {
	for i, item := range s.Items {
		if w.sections {
			w.named(keyOr(s.Key, s.Title), strconv.Itoa(i+1), Text(item))
		}
	}
}

func (w *csvWriter) block(b Block) {
	for line := range strings.Lines(b.Text) {
		if w.sections {
			w.named(keyOr(b.Key, b.Title), "", Text(strings.TrimRight(line, "\r\n")))
		}
	}
}

func (w *csvWriter) findings(findings Findings) {
	for _, f := range findings {
		if !w.sections {
			w.note(f.headline() + ": " + strings.ReplaceAll(f.Text, "\n", " "))
			continue
		}
		w.record[slices.Index(w.header, "messages")] = Count(f.Messages).csv(false)
		w.named("findings", f.Code, Text(f.Text))
	}
}

func (w *csvWriter) wants(t Table) bool {
	if w.sections {
		return !t.JSONOnly && slices.ContainsFunc(t.Columns, Column.titled)
	}
	return w.single != nil && !t.JSONOnly && t.Main == w.single.Main && slices.Equal(t.Columns, w.single.Columns)
}

func (w *csvWriter) table(v *view) error {
	if !w.wants(v.Table) {
		return v.drain()
	}
	w.single = nil
	v = (&view{Table: withKeys(v.Table), rows: v.rows}).forPrograms()
	section := keyOr(v.Key, v.Title)
	for r, err := range v.rows {
		if err != nil {
			return err
		}
		w.row(section, v.Columns, r)
		if err := w.out.Error(); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter) row(section string, columns []Column, r row) {
	var unplaced []int
	for i, c := range columns {
		if position := slices.Index(w.header, c.Key); position >= 0 {
			w.record[position] = r.cells[i].csv(c.Block)
		} else {
			unplaced = append(unplaced, i)
		}
	}
	if w.sections {
		w.record[0] = Text(section).csv(false)
	}
	w.endRecord()
	// A table from Later may have columns that the header could not foresee.
	for _, i := range unplaced {
		w.named(section, columns[i].Key, r.cells[i])
	}
}

func (c Cell) csv(multiline bool) string {
	switch {
	case c.numeric():
		return c.forPrograms()
	case multiline:
		return inert(safetext.Lines(c.forPrograms()))
	}
	return inert(safetext.Terminal(c.forPrograms()))
}

// inert puts an apostrophe before whatever a spreadsheet would take for a
// formula. That includes text after a semicolon, tab or line end, where a
// spreadsheet in another locale starts a new cell.
func inert(s string) string {
	var out strings.Builder
	copied, cellStart := 0, 0
	for i, r := range s {
		switch {
		case r == ';' || r == '\t' || r == '\n':
			cellStart = i + 1
		case cellStart < 0 || unicode.IsSpace(r) || r == '"':
		case strings.ContainsRune("=+-@＝＋－＠", r):
			out.WriteString(s[copied:cellStart] + "'")
			copied, cellStart = cellStart, -1
		default:
			cellStart = -1
		}
	}
	return out.String() + s[copied:]
}
