package reports

import (
	"slices"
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
	var (
		titles []string
		widths []int
		right  []bool
		body   [][]string
	)
	for _, c := range g.columns {
		titles, widths, right = append(titles, c.title), append(widths, c.width), append(right, c.right)
	}
	for len(rows) > 0 && !rows[0].total {
		lines := g.lines(rows[0])
		if len(body)+len(lines) > drawnLines || !fits(lines[0], widths) {
			break
		}
		body, rows = append(body, lines...), rows[1:]
	}
	style := tw.Rendition{
		Borders:  tw.BorderNone,
		Symbols:  g.symbols(),
		Settings: tw.Settings{Lines: tw.Lines{ShowHeaderLine: tw.On}},
	}
	drawn := drawTable(renderer.NewBlueprint(style), titles, body, widths, right)
	// The rule would also cover the padding after the last column.
	drawn[1] = strings.TrimSuffix(drawn[1], style.Symbols.Row())
	g.rule = drawn[1]
	for _, line := range drawn {
		g.text.line(line)
	}
	writeRows(g, rows)
}

// fits reports whether no cell overflows its column, as tablewriter would cut it.
func fits(cells []string, widths []int) bool {
	for i, cell := range cells {
		if width(cell) > widths[i] {
			return false
		}
	}
	return true
}

// drawTable has tablewriter draw cells exactly as they are given. It returns
// the header, its rule and the body, line by line.
func drawTable(style tw.Renderer, titles []string, body [][]string, widths []int, right []bool) []string {
	alignment := make(tw.Alignment, len(titles))
	padded := tw.NewMapper[int, int]()
	for i := range titles {
		if alignment[i] = tw.AlignLeft; right[i] {
			alignment[i] = tw.AlignRight
		}
		padded.Set(i, widths[i]+2)
	}
	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(style),
		tablewriter.WithColumnWidths(padded),
		tablewriter.WithAlignment(alignment),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off),
	)
	table.Header(titles)
	// A last row, not returned, makes it draw the rule even over no body.
	// Neither call can fail for strings that are written to memory.
	_ = table.Bulk(append(slices.Clip(body), titles))
	_ = table.Render()
	return strings.Split(out.String(), "\n")[:len(body)+2]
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
