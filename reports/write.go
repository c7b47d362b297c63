package reports

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// Format is the name of an output format. The zero value means FormatText.
type Format string

// The formats.
const (
	FormatText       Format = "text"
	FormatMarkdown   Format = "markdown"
	FormatCSV        Format = "csv"
	FormatJSON       Format = "json"
	FormatHTML       Format = "html"
	FormatJira       Format = "jira"
	FormatServiceNow Format = "servicenow"
	// FormatXLSX is an Excel workbook, and the only format that is not text.
	FormatXLSX Format = "xlsx"
)

// Formats lists every format that is text, and so all but [FormatXLSX].
func Formats() []Format {
	return []Format{FormatText, FormatMarkdown, FormatCSV, FormatJSON, FormatHTML, FormatJira, FormatServiceNow}
}

// ParseFormat finds a format by its name, in any letter case.
func ParseFormat(name string) (Format, error) {
	if format := Format(strings.ToLower(name)); slices.Contains(Formats(), format) || format == FormatXLSX {
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q: use text, markdown, csv, json, html, jira, servicenow or xlsx", name)
}

// Options say how to write a document. The zero value is uncut text.
type Options struct {
	Format Format
	// Top, when positive, cuts each table to that many rows and an "other" row.
	Top int
	// Width, when positive, is the number of terminal columns that text must
	// fit. Without it no line is wrapped, and rules and bars are ASCII.
	Width int
	// Omitted, if set, is given each note and finding that the format has no
	// place for, which happens when CSV holds a single table, and is told of
	// text that is too long for a workbook.
	Omitted func(text string)
}

// partWriter writes one format. Write errors surface when the output is flushed.
type partWriter interface {
	begin(title string)
	heading(text string)
	note(text string)
	facts(facts Facts)
	steps(steps Steps)
	block(block Block)
	findings(findings Findings)
	table(table *view) error
	chart(chart Chart)
	end()
}

// Write renders the document to w.
func (d *Document) Write(w io.Writer, o Options) error {
	out := bufio.NewWriterSize(w, 32<<10)
	r, err := d.partWriter(out, o)
	if err != nil {
		return err
	}
	r.begin(safetext.WithoutPasswords(d.Title))
	if err := render(r, d.Parts, o.Top); err != nil {
		// The rows so far are true, but the document must not look finished.
		_ = out.Flush()
		return err
	}
	r.end()
	if book, ok := r.(*workbook); ok && book.err != nil {
		return book.err
	}
	return out.Flush()
}

func (d *Document) partWriter(out *bufio.Writer, o Options) (partWriter, error) {
	switch o.Format {
	case FormatText, "":
		return page{newTextMarkup(out, o.Width), out}, nil
	case FormatJSON:
		return &jsonWriter{out: out}, nil
	case FormatMarkdown:
		return page{&markdownMarkup{paragraphs: paragraphs{out: out}}, out}, nil
	case FormatCSV:
		return newCSVWriter(out, d.Parts, o.Omitted), nil
	case FormatHTML:
		return page{&htmlMarkup{out: out}, out}, nil
	case FormatJira:
		return &jiraFitter{out: out}, nil
	case FormatServiceNow:
		return page{newWorkNoteMarkup(out), out}, nil
	case FormatXLSX:
		return newWorkbook(out, d.Parts, o.Omitted), nil
	default:
		return nil, fmt.Errorf("unknown format %q", o.Format)
	}
}

func render(r partWriter, parts []Part, top int) error {
	for _, part := range parts {
		var err error
		switch part := masked(part).(type) {
		case Heading:
			r.heading(string(part))
		case Note:
			r.note(string(part))
		case Facts:
			r.facts(part)
		case Steps:
			r.steps(part)
		case Block:
			r.block(part)
		case Findings:
			r.findings(part)
		case Chart:
			r.chart(part)
		case Table, *Table:
			table, _ := asTable(part)
			err = r.table(newView(table, top))
		case Later:
			err = render(r, part(), top)
		case nil:
		default:
			err = fmt.Errorf("a report cannot hold a %T: add it by value", part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func asTable(part Part) (Table, bool) {
	if t, ok := part.(*Table); ok {
		return *t, true
	}
	t, ok := part.(Table)
	return t, ok
}

// leadingTables returns the document's main table, or else all those that people see.
func leadingTables(parts []Part) (tables []Table) {
	for _, part := range parts {
		if t, ok := asTable(part); ok && !t.JSONOnly && t.Main {
			return []Table{t}
		} else if ok && !t.JSONOnly && slices.ContainsFunc(t.Columns, Column.titled) {
			tables = append(tables, t)
		}
	}
	return tables
}

func (c Column) titled() bool { return c.Title != "" }

// shown returns the facts that are meant for people.
func (f Facts) shown() Facts {
	return slices.DeleteFunc(slices.Clone(f), func(fact Fact) bool {
		return fact.Label == "" || fact.Value.kind == blankCell
	})
}

// parts divides the text into its sentences and the items beneath them.
func (f Finding) parts() (text string, items []string) {
	lines := strings.Split(f.Text, "\n- ")
	return lines[0], lines[1:]
}

// headline is the finding's code and, if it counts any, its messages.
func (f Finding) headline() string {
	if f.Messages == 0 {
		return f.Code
	}
	return f.Code + " (" + phrase.Count(f.Messages, "message") + ")"
}

// writeError returns the first error of any earlier write, so that a long
// listing stops when its reader has gone.
func writeError(out *bufio.Writer) error {
	_, err := out.Write(nil)
	return err
}
