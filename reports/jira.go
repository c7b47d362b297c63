package reports

import (
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// jiraMarkup writes Jira's wiki markup.
type jiraMarkup struct {
	paragraphs
	// clip is the most characters of one value, and a tenth of those of a block.
	clip int
}

func (j *jiraMarkup) begin(title string) {
	if title != "" {
		j.paragraph("h1. " + j.escape(title))
	}
}

func (j *jiraMarkup) heading(text string) { j.paragraph("h2. " + j.escape(text)) }
func (j *jiraMarkup) caption(text string) { j.paragraph("h3. " + j.escape(text)) }
func (j *jiraMarkup) note(text string)    { j.paragraph(j.escape(strings.TrimLeft(text, " "))) }
func (j *jiraMarkup) chart(Chart)         {}
func (j *jiraMarkup) end()                {}

func (j *jiraMarkup) facts(facts Facts) {
	lines := make([]string, len(facts))
	for i, f := range facts {
		lines[i] = "||" + j.cell(f.Label) + "|" + j.cell(f.Value.forPeople()) + "|"
	}
	j.paragraph(strings.Join(lines, "\n"))
}

func (j *jiraMarkup) findings(findings Findings) {
	var lines []string
	for _, f := range findings {
		text, items := f.parts()
		lines = append(lines, "* *"+j.escape(strings.TrimSpace(f.headline()))+"*: "+j.escape(text))
		for _, item := range items {
			lines = append(lines, "** "+j.escape(item))
		}
	}
	j.paragraph(strings.Join(lines, "\n"))
}

func (j *jiraMarkup) numbered(items []string) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "# " + j.escape(item)
	}
	j.paragraph(strings.Join(lines, "\n"))
}

func (j *jiraMarkup) preformatted(text string) {
	// Nothing can be escaped inside the macro, so what would end it is spelled out.
	// So is a mention, which is not shown as one there but may still notify.
	text = spellOutBefore(spellOutBefore(safetext.Lines(clip(text, 10*j.clip)), '{', "noformat"), '[', "~")
	j.paragraph("{noformat}\n" + strings.TrimSuffix(text, "\n") + "\n{noformat}")
}

func (j *jiraMarkup) grid(columns []Column, first []row, _ bool) rowWriter {
	header := "||"
	for _, c := range columns {
		header += j.cell(c.Title) + "||"
	}
	j.paragraph(header)
	return writeRows(j, first)
}

func (j *jiraMarkup) write(r row) {
	for _, c := range r.cells {
		text := j.cell(c.forPeople())
		if r.total && text != " " {
			text = "*" + text + "*"
		}
		j.out.WriteString("|" + text)
	}
	j.out.WriteString("|\n")
}

func (j *jiraMarkup) finish() {}

// cell puts an address in {noformat}, the one place where every edition of Jira
// leaves a backslash alone.
func (j *jiraMarkup) cell(text string) string {
	if text == "" {
		return " " // Two bars in a row would start a heading.
	}
	if len(text) <= j.clip && !strings.Contains(text, " ") && !strings.Contains(text, "[~") && isPlainAddress(safetext.Terminal(text)) {
		return "{noformat}" + text + "{noformat}"
	}
	return j.escape(text)
}

// escape uses character references, since a backslash cannot escape a backslash.
func (j *jiraMarkup) escape(text string) string {
	text = safetext.Terminal(clip(text, j.clip))
	var out strings.Builder
	for i := range len(text) {
		if activeInJira(text, i) {
			out.WriteString("&#" + strconv.Itoa(int(text[i])) + ";")
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

func activeInJira(text string, i int) bool {
	before, after := text[:i], text[i+1:]
	switch text[i] {
	case '\\', '|', '{', '}', '[', ']', '!', '*', '^', '~', '+', '#', '&', '<', '>':
		return true
	case '-', '_':
		return !insideWord(text, i)
	case '?':
		return strings.HasPrefix(after, "?")
	case '.': // h1. and bq. at the start of a line or cell
		start := strings.ToLower(strings.TrimLeft(before, " "))
		return start == "bq" || len(start) == 2 && start[0] == 'h'
	case ':', ';': // smileys and links
		return after != "" && strings.ContainsAny(after[:1], "()PpD/") || hasSuffixFold(before, "mailto")
	case ')': // It would make a wink of the semicolon that ends a reference.
		return i > 0 && before[i-1] != ')' && activeInJira(text, i-1) || strings.HasSuffix(before, ")")
	case '(': // icons, such as (x) and (flagoff)
		end := strings.IndexAny(after[:min(len(after), len("flagoff)"))], ") ")
		return end >= 0 && after[end] == ')'
	}
	return false
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

// spellOutBefore writes mark as safetext would a control character, wherever
// one of the words follows it, in any letter case and after any spaces.
func spellOutBefore(text string, mark byte, words ...string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, string(mark))
		out.WriteString(before)
		if !found {
			return out.String()
		}
		spelling, next := string(mark), strings.TrimLeft(after, " \t\n")
		for _, word := range words {
			if strings.EqualFold(next[:min(len(next), len(word))], word) {
				spelling = "<U+00" + strings.ToUpper(strconv.FormatInt(int64(mark), 16)) + ">"
			}
		}
		out.WriteString(spelling)
		text = after
	}
}

// clip shortens text to limit characters, and says so.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for i := range text {
		if limit--; limit < 0 {
			// Part of a line could be a command that does something else.
			if end := strings.LastIndexByte(text[:i], '\n'); end >= 0 {
				i = end + 1
			}
			return text[:i] + "… (shortened)"
		}
	}
	return text
}
