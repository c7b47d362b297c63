package reports

import (
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// drawnLines is the most lines of a table's body that tablewriter draws. It
// takes tens of microseconds a cell, more than the analysis behind the table,
// so further lines are padded here to match. A test compares the two.
const drawnLines = 5

// textGrid writes the rows of a text table.
type textGrid struct {
	text *textMarkup
	*layout
	// rule is the line under the header, which also sets off the total.
	rule string
	line []byte
}

func (g *textGrid) symbols() tw.Symbols {
	if g.text.ascii {
		return tw.NewSymbols(tw.StyleASCII)
	}
	return tw.NewSymbols(tw.StyleLight)
}

func (g *textGrid) start(rows []row) {
	var body [][]string
	for len(rows) > 0 && !rows[0].total {
		lines := g.lines(rows[0])
		if len(body)+len(lines) > drawnLines || !g.holds(lines[0]) {
			break
		}
		body, rows = append(body, lines...), rows[1:]
	}
	drawn := g.draw(body)
	g.rule = drawn[1]
	for _, line := range drawn {
		g.text.line(line)
	}
	writeRows(g, rows)
}

// holds reports whether no cell overflows its column, which tablewriter would cut.
func (g *textGrid) holds(cells []string) bool {
	for i, c := range g.columns {
		if width(cells[i]) > c.width {
			return false
		}
	}
	return true
}

// draw returns the header, its rule and the body, line by line.
func (g *textGrid) draw(body [][]string) []string {
	titles := make([]string, len(g.columns))
	alignment := make(tw.Alignment, len(g.columns))
	widths := tw.NewMapper[int, int]()
	for i, c := range g.columns {
		titles[i], alignment[i] = c.title, tw.AlignLeft
		if c.right {
			alignment[i] = tw.AlignRight
		}
		widths.Set(i, c.width+2)
	}
	style := tw.Rendition{
		Borders:  tw.BorderNone,
		Symbols:  g.symbols(),
		Settings: tw.Settings{Lines: tw.Lines{ShowHeaderLine: tw.On}},
	}
	// A last blank row makes tablewriter draw the rule even with no body.
	body = append(body, make([]string, len(titles)))
	lines := drawTable(renderer.NewBlueprint(style), titles, alignment, body, tablewriter.WithColumnWidths(widths))
	// The rule also covers the padding after the last column.
	lines[1] = strings.TrimSuffix(lines[1], style.Symbols.Row())
	return lines[:len(body)+1]
}

// drawTable has tablewriter draw cells exactly as they are given.
func drawTable(r tw.Renderer, titles []string, alignment tw.Alignment, body [][]string, options ...tablewriter.Option) []string {
	var out strings.Builder
	table := tablewriter.NewTable(&out, append(options,
		tablewriter.WithRenderer(r),
		tablewriter.WithAlignment(alignment),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
	)...)
	table.Header(titles)
	// Neither call can fail for strings that are written to memory.
	_ = table.Bulk(body)
	_ = table.Render()
	return strings.Split(out.String(), "\n")
}

// lines returns the cells of each line that the row takes.
func (g *textGrid) lines(r row) [][]string {
	lines := [][]string{make([]string, len(g.columns))}
	for i, c := range g.columns {
		cell := r.cells[c.source]
		text := g.text.escape(cell.forPeople())
		if cell.kind == shareCell && c.share {
			text = strings.Repeat(" ", max(percentWidth-len(text), 0)) + text
			if !r.total {
				text += " " + drawBar(cell.fraction(), g.bar, g.text.ascii)
			}
		}
		if g.text.width == 0 || cell.numeric() || len(text) <= c.width {
			lines[0][i] = text
			continue
		}
		for n, part := range wrap(text, c.width, g.text.breakMark()) {
			if n == len(lines) {
				lines = append(lines, make([]string, len(g.columns)))
			}
			lines[n][i] = part
		}
	}
	return lines
}

func (g *textGrid) write(r row) {
	if r.total {
		g.text.line(g.rule)
	}
	separator := " │ "
	if g.text.ascii {
		separator = " | "
	}
	for _, cells := range g.lines(r) {
		g.line = append(g.line[:0], ' ')
		for i, c := range g.columns {
			if i > 0 {
				g.line = append(g.line, separator...)
			}
			g.line = appendPadded(g.line, cells[i], c.width, c.right)
		}
		g.text.line(string(g.line))
	}
}

func appendPadded(line []byte, text string, columns int, right bool) []byte {
	if !right {
		line = append(line, text...)
	}
	for range columns - width(text) {
		line = append(line, ' ')
	}
	if right {
		line = append(line, text...)
	}
	return line
}

func (g *textGrid) finish() {
	if len(g.dropped) > 0 {
		g.text.paragraph("", "(A wider terminal or a pipe also shows: "+strings.Join(g.dropped, ", ")+".)")
	}
}
