package reports

import (
	"bufio"
	"slices"
)

// A table past these is a listing, which nobody reads whole. It is written as it is read,
// and not drawn, since tablewriter holds every row and takes tens of microseconds a cell.
const (
	drawnRows  = 500
	drawnBytes = 4 << 20
)

// markup is what the formats for people differ in.
type markup interface {
	begin(title string)
	heading(text string)
	// caption titles a table, a block or the findings.
	caption(text string)
	note(text string)
	facts(facts Facts)
	numbered(items []string)
	preformatted(text string)
	findings(findings Findings)
	// grid starts a table with the given first rows, and returns what takes
	// any later ones. Only a listing has some.
	grid(columns []Column, first []row, listing bool) rowWriter
	chart(chart Chart)
	end()
}

type rowWriter interface {
	write(r row)
	finish()
}

// page is the partWriter of every format for people. It decides what they see.
type page struct {
	markup
	out *bufio.Writer
}

func (p page) facts(facts Facts) {
	if shown := facts.shown(); len(shown) > 0 {
		p.markup.facts(shown)
	}
}

func (p page) caption(text string) {
	if text != "" {
		p.markup.caption(text)
	}
}

func (p page) steps(s Steps) {
	if len(s.Items) > 0 {
		p.caption(s.Title)
		p.numbered(s.Items)
	}
}

func (p page) block(b Block) {
	p.caption(b.Title)
	p.preformatted(b.Text)
}

func (p page) findings(findings Findings) {
	if len(findings) > 0 {
		p.caption("Findings")
		p.markup.findings(findings)
	} else if _, standsAlone := p.markup.(*htmlMarkup); standsAlone {
		// A reader who did not run the command cannot tell none from not looked for.
		p.caption("Findings")
		p.note("None.")
	}
}

func (p page) table(whole *view) error {
	v := whole.forPeople()
	if v == nil {
		return whole.drain()
	}
	var (
		first  []row
		size   int
		writer rowWriter
	)
	for r, err := range v.rows {
		switch {
		case err != nil:
			if writer == nil && len(first) > 0 {
				p.start(v, first, false)
			}
			return err
		case writer != nil:
			writer.write(r)
			if err := writeError(p.out); err != nil {
				return err
			}
		default:
			r.cells = slices.Clone(r.cells)
			first, size = append(first, r), size+r.size()
			if len(first) > drawnRows || size > drawnBytes {
				writer, first = p.start(v, first, true), nil
			}
		}
	}
	switch {
	case writer != nil:
		writer.finish()
	case len(first) > 0:
		p.start(v, first, false).finish()
	case v.Empty != "":
		p.caption(v.Title)
		p.note(v.Empty)
	}
	return nil
}

func (p page) start(v *view, first []row, listing bool) rowWriter {
	p.caption(v.Title)
	if v.hasBlocks() {
		return writeRecords(p.markup, v.Columns, first)
	}
	return p.grid(v.Columns, first, listing)
}

func (r row) size() (bytes int) {
	for _, c := range r.cells {
		bytes += len(c.text)
	}
	return bytes
}

// recordWriter shows each row as facts, followed by its blocks.
type recordWriter struct {
	markup  markup
	columns []Column
}

func writeRecords(m markup, columns []Column, first []row) rowWriter {
	return writeRows(recordWriter{m, columns}, first)
}

func writeRows(w rowWriter, rows []row) rowWriter {
	for _, r := range rows {
		w.write(r)
	}
	return w
}

func (w recordWriter) write(r row) {
	var facts Facts
	for i, c := range w.columns {
		if cell := r.cells[i]; !c.Block && cell.kind != blankCell && cell != Text("") {
			facts = append(facts, Fact{Label: c.Title, Value: cell})
		}
	}
	if len(facts) > 0 {
		w.markup.facts(facts)
	}
	for i, c := range w.columns {
		if text := r.cells[i].forPeople(); c.Block && text != "" {
			w.markup.preformatted(text)
		}
	}
}

func (recordWriter) finish() {}

// plainRows writes each row by itself, with no regard to the widths of the others.
type plainRows func(r row)

func (write plainRows) write(r row) { write(r) }
func (plainRows) finish()           {}

// numericColumns tells, for each column, whether it is aligned to the right.
func numericColumns(columns []Column, rows []row) []bool {
	numeric := make([]bool, len(columns))
	for _, r := range rows {
		for i, c := range r.cells {
			numeric[i] = numeric[i] || c.numeric()
		}
	}
	return numeric
}

// paragraphs writes the blocks of a markup that sets them apart with an empty line.
type paragraphs struct {
	out     *bufio.Writer
	started bool
}

func (p *paragraphs) paragraph(text string) {
	if p.started {
		p.out.WriteByte('\n')
	}
	p.started = true
	p.out.WriteString(text + "\n")
}
