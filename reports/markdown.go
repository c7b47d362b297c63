package reports

import (
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter/renderer"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// markdownMarkup writes CommonMark with GitHub's tables.
type markdownMarkup struct {
	paragraphs
	// inSection is set once there has been a heading for captions to go under.
	inSection bool
}

func (m *markdownMarkup) begin(title string) {
	if title != "" {
		m.paragraph("# " + escapeMarkdown(title))
	}
}

func (m *markdownMarkup) heading(text string) {
	m.inSection = true
	m.paragraph("## " + escapeMarkdown(text))
}

func (m *markdownMarkup) caption(text string) {
	if m.inSection {
		m.paragraph("### " + escapeMarkdown(text))
	} else {
		m.paragraph("## " + escapeMarkdown(text))
	}
}

func (m *markdownMarkup) note(text string) { m.paragraph(escapeMarkdownLine(text)) }
func (m *markdownMarkup) chart(Chart)      {}
func (m *markdownMarkup) end()             {}

func (m *markdownMarkup) item(name, text string) string {
	return "- **" + escapeMarkdown(strings.TrimSpace(name)) + "**: " + escapeMarkdown(text)
}

func (m *markdownMarkup) facts(facts Facts) {
	items := make([]string, len(facts))
	for i, f := range facts {
		items[i] = m.item(f.Label, f.Value.forPeople())
	}
	m.paragraph(strings.Join(items, "\n"))
}

func (m *markdownMarkup) findings(findings Findings) {
	var lines []string
	for _, f := range findings {
		text, items := f.parts()
		lines = append(lines, m.item(f.headline(), text))
		for _, item := range items {
			lines = append(lines, "  - "+escapeMarkdownLine(item))
		}
	}
	m.paragraph(strings.Join(lines, "\n"))
}

func (m *markdownMarkup) numbered(items []string) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = strconv.Itoa(i+1) + ". " + escapeMarkdownLine(item)
	}
	m.paragraph(strings.Join(lines, "\n"))
}

func (m *markdownMarkup) preformatted(text string) {
	text = strings.TrimSuffix(safetext.Lines(text), "\n")
	longest, run := 0, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", max(3, longest+1))
	m.paragraph(fence + "text\n" + text + "\n" + fence)
}

func (m *markdownMarkup) grid(columns []Column, rows []row, listing bool) rowWriter {
	l := measure(columns, rows, escapeMarkdown)
	titles := make([]string, len(columns))
	for i, c := range l.columns {
		titles[i] = c.title
	}
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	plain := plainRows(func(r row) { m.out.WriteString(line(markdownCells(r)) + "\n") })
	if listing || l.hasHugeValue() {
		m.paragraph(line(titles) + "\n|" + strings.Repeat("---|", len(titles)))
		return writeRows(plain, rows)
	}
	body := make([][]string, len(rows))
	for i, r := range rows {
		body[i] = markdownCells(r)
	}
	m.paragraph(strings.Join(drawTable(renderer.NewMarkdown(), numericColumns(columns, rows), titles, body, nil), "\n"))
	return plain
}

func markdownCells(r row) []string {
	cells := make([]string, len(r.cells))
	for i, c := range r.cells {
		cells[i] = escapeMarkdown(c.forPeople())
		if r.total && cells[i] != "" {
			cells[i] = "**" + cells[i] + "**"
		}
	}
	return cells
}

// escapeMarkdownLine also keeps text from starting a list, a rule or a code block.
func escapeMarkdownLine(text string) string {
	text = escapeMarkdown(strings.TrimLeft(text, " "))
	rest := strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(rest)]
	if rest != "" && (digits == "" && strings.ContainsAny(rest[:1], "-+=") || digits != "" && strings.ContainsAny(rest[:1], ".)")) {
		return digits + `\` + rest
	}
	return text
}

// escapeMarkdown writes each address as code, which keeps it readable in the
// source and stops it from becoming a link, and escapes everything else.
func escapeMarkdown(text string) string {
	var out strings.Builder
	for word := range strings.SplitAfterSeq(safetext.Terminal(text), " ") {
		if core := strings.TrimRight(word, " .,:;"); isPlainAddress(core) {
			out.WriteString("`" + core + "`" + word[len(core):])
			continue
		}
		for i := range len(word) {
			switch c := word[i]; {
			case c == '<':
				out.WriteString("&lt;")
			case c == '>':
				out.WriteString("&gt;")
			case c == '&':
				out.WriteString("&amp;")
			case c == '@' && i+1 < len(word) && word[i+1] != '@' && word[i+1] != ' ':
				// No escape stops GitHub from linking a name or mail address.
				out.WriteString("`@`")
			case activeInMarkdown(word, i):
				out.WriteByte('\\')
				fallthrough
			default:
				out.WriteByte(c)
			}
		}
	}
	return out.String()
}

func activeInMarkdown(word string, i int) bool {
	switch word[i] {
	case '\\', '`', '*', '[', ']', '|', '~', '$', '#', '{':
		return true
	case '_':
		return !insideWord(word, i)
	case ':':
		return strings.HasPrefix(word[i:], "://")
	case '.':
		return i >= 3 && strings.EqualFold(word[i-3:i], "www")
	case '(':
		return i > 0 && word[i-1] == ']'
	}
	return false
}

// isPlainAddress reports whether safe text is a path or URI that holds nothing
// that could end a code span or table cell, or be taken for a tag or link.
func isPlainAddress(text string) bool {
	return (strings.ContainsAny(text, `\@`) || strings.Contains(text, "://")) &&
		!strings.ContainsAny(text, "`|<>{}!(") && !strings.HasPrefix(text, "[") && !strings.HasSuffix(text, `\`)
}

// insideWord reports whether text[i] has a letter or digit on each side.
func insideWord(text string, i int) bool {
	return 0 < i && i+1 < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i+1])
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
