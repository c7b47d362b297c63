package reports

import (
	"bufio"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// minWidth is the narrowest terminal that text is fitted to.
const minWidth = 20

// textMarkup writes for a terminal, a pipe or a plain-text field.
type textMarkup struct {
	out *bufio.Writer
	// width is zero when lines may be of any length.
	width int
	ascii bool
	// escape makes one line of text safe, and escapeLines several.
	escape, escapeLines func(string) string
	// gap is set when the next part needs a blank line before it.
	gap bool
}

func newTextMarkup(out *bufio.Writer, columns int) *textMarkup {
	if columns > 0 {
		columns = max(columns, minWidth)
	}
	return &textMarkup{
		out:   out,
		width: max(columns, 0),
		// Windows PowerShell garbles UTF-8 in a pipe, and East Asian terminals
		// disagree on the width of line-drawing characters.
		ascii:       columns <= 0 || twwidth.IsEastAsian(),
		escape:      safetext.Terminal,
		escapeLines: safetext.Lines,
	}
}

func (t *textMarkup) begin(string) {}
func (t *textMarkup) chart(Chart)  {}
func (t *textMarkup) end()         {}

func (t *textMarkup) startPart() {
	if t.gap {
		t.out.WriteByte('\n')
	}
	t.gap = true
}

func (t *textMarkup) line(s string) {
	t.out.WriteString(strings.TrimRight(s, " "))
	t.out.WriteByte('\n')
}

// breakMark ends a line that had to be broken inside a word.
func (t *textMarkup) breakMark() string {
	if t.ascii {
		return "~"
	}
	return "↩"
}

// paragraph wraps safe text behind lead, and indents its further lines as far.
func (t *textMarkup) paragraph(lead, text string) {
	limit := 0
	if t.width > 0 {
		limit = t.width - width(lead)
	}
	for _, line := range wrap(text, limit, t.breakMark()) {
		t.line(lead + line)
		lead = strings.Repeat(" ", width(lead))
	}
}

func (t *textMarkup) heading(text string) {
	t.startPart()
	text = t.escape(text)
	t.paragraph("", text)
	length := width(text)
	if t.width > 0 {
		length = min(length, t.width)
	}
	t.line(strings.Repeat("=", length))
	t.gap = false
}

func (t *textMarkup) caption(text string) {
	t.note(text + ":")
	t.gap = false
}

func (t *textMarkup) note(text string) {
	t.startPart()
	t.paragraph("", t.escape(text))
}

func (t *textMarkup) facts(facts Facts) {
	t.startPart()
	labels := make([]string, len(facts))
	longest := 0
	for i, f := range facts {
		labels[i] = t.escape(f.Label) + ": "
		longest = max(longest, width(labels[i]))
	}
	for i, f := range facts {
		value := t.escape(f.Value.forPeople())
		if t.width > 0 && longest+max(narrowest(value), minWidth/2) > t.width {
			t.paragraph("", labels[i])
			t.paragraph("  ", value)
			continue
		}
		t.paragraph(labels[i]+strings.Repeat(" ", longest-width(labels[i])), value)
	}
}

func (t *textMarkup) numbered(items []string) {
	t.startPart()
	for i, item := range items {
		t.paragraph(strconv.Itoa(i+1)+". ", t.escape(item))
	}
}

// preformatted leaves long lines to the terminal, so that a command can be copied.
func (t *textMarkup) preformatted(text string) {
	t.startPart()
	for line := range strings.Lines(t.escapeLines(text)) {
		t.line("  " + strings.TrimSuffix(line, "\n"))
	}
}

func (t *textMarkup) findings(findings Findings) {
	t.startPart()
	for _, f := range findings {
		text, items := f.parts()
		t.paragraph("* ", t.escape(f.headline()+": "+text))
		for _, item := range items {
			t.paragraph("  - ", t.escape(item))
		}
	}
}
