package reports

import (
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

func (t *textMarkup) grid(columns []Column, rows []row, listing bool) rowWriter {
	l := measure(columns, rows, t.escape)
	if !listing && !l.fit(t.width) {
		return writeRecords(t, columns, rows)
	}
	t.startPart()
	plain := plainRows(func(r row) {
		cells := make([]string, len(r.cells))
		for i, c := range r.cells {
			cells[i] = t.escape(c.forPeople())
		}
		t.line(strings.Join(cells, "\t"))
	})
	if listing || l.hasHugeValue() {
		titles := row{cells: make([]Cell, len(columns))}
		for i, c := range columns {
			titles.cells[i] = Text(c.Title)
		}
		plain(titles)
		return writeRows(plain, rows)
	}
	t.draw(l, rows)
	if len(l.dropped) > 0 {
		t.paragraph("", "(A wider terminal or a pipe also shows: "+strings.Join(l.dropped, ", ")+".)")
	}
	return plain
}

func (t *textMarkup) draw(l *layout, rows []row) {
	var (
		titles, total []string
		right         []bool
		body          [][]string
	)
	for _, c := range l.columns {
		titles, right = append(titles, c.title), append(right, c.right)
	}
	for _, r := range rows {
		if r.total {
			total = t.cells(l, r)
		} else {
			body = append(body, t.cells(l, r))
		}
	}
	symbols := tw.NewSymbols(tw.StyleLight)
	if t.ascii {
		symbols = tw.NewSymbols(tw.StyleASCII)
	}
	style := renderer.NewBlueprint(tw.Rendition{
		Borders:  tw.BorderNone,
		Symbols:  symbols,
		Settings: tw.Settings{Lines: tw.Lines{ShowHeaderLine: tw.On, ShowFooterLine: tw.On}},
	})
	lines := drawTable(style, right, titles, body, total)
	rule := lines[1]
	for _, line := range lines {
		if line == rule {
			// It also covers the padding after the last column, for which there is no room.
			line = strings.TrimSuffix(line, symbols.Row())
		}
		t.line(line)
	}
}

// cells returns the row's values, wrapped to the widths of their columns.
func (t *textMarkup) cells(l *layout, r row) []string {
	cells := make([]string, len(l.columns))
	for i, c := range l.columns {
		cell := r.cells[c.source]
		text := t.escape(cell.forPeople())
		if cell.kind == shareCell {
			text = strings.Repeat(" ", max(percentWidth-len(text), 0)) + text
			if !r.total {
				text += " " + drawBar(cell.fraction(), l.bar, t.ascii)
			}
			text += strings.Repeat(" ", max(c.width-width(text), 0))
		}
		cells[i] = strings.Join(wrap(text, c.width, t.breakMark()), "\n")
	}
	return cells
}

// drawTable returns the lines that tablewriter draws for cells that it must take as they are.
func drawTable(style tw.Renderer, right []bool, titles []string, body [][]string, total []string) []string {
	alignment := make(tw.Alignment, len(titles))
	for i := range titles {
		alignment[i] = tw.AlignLeft
		if right[i] {
			alignment[i] = tw.AlignRight
		}
	}
	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(style),
		tablewriter.WithAlignment(alignment),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithFooterAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
	)
	table.Header(titles)
	if total != nil {
		table.Footer(total)
	}
	// Neither call can fail for strings that are written to memory.
	_ = table.Bulk(body)
	_ = table.Render()
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}
