// Package reports renders one document model as terminal text, Markdown, CSV,
// JSON, HTML, Jira markup, a ServiceNow work note or an Excel workbook.
//
// Build a [Document] from parts such as [Facts] and [Table], then call
// [Document.Write]. Pass text as it is: every string is treated as untrusted
// and stays plain text in each format.
//
// Wherever the model has a Key beside a Title or Label, the Key names the item
// for programs, in JSON, and the other names it for people. An item without a
// Key is left out of JSON. A fact without a Label, or a column without a Title,
// is not shown to people.
package reports

import (
	"iter"
	"time"
)

// Document is a report. In JSON it is one object with the keys of its parts.
type Document struct {
	// Title heads every format that is meant for people, except Text.
	Title string
	Parts []Part
}

// Add appends parts.
func (d *Document) Add(parts ...Part) { d.Parts = append(d.Parts, parts...) }

// Part is one of Heading, Note, Facts, Table, Steps, Block, Findings, Chart and Later.
type Part interface{ isPart() }

// Heading starts a section. It is left out of JSON.
type Heading string

// Note is a paragraph. JSON gathers all of them in the array "notes".
type Note string

// Facts are single values. In JSON each is a key of the document's object.
type Facts []Fact

// Fact is one named value.
type Fact struct {
	Key, Label string
	Value      Cell
}

// Block is preformatted text, such as commands. It is never wrapped.
type Block struct{ Key, Title, Text string }

// Steps are a numbered list. In JSON they are an array of strings.
type Steps struct {
	Key, Title string
	Items      []string
}

// Findings are things worth attention. In JSON they are the array "findings",
// so a document has at most one such part.
type Findings []Finding

// Finding is an observation with its likely cause and next step.
type Finding struct {
	Code     string
	Messages int
	// Text may end in lines that start with "- ", such as the queues concerned. They are listed beneath it.
	Text string
}

// Later supplies parts when the writer gets to them: the totals that follow a
// streamed table, for one.
type Later func() []Part

// Table is rows of cells. In JSON it is an array of objects, [] when empty.
type Table struct {
	Key, Title string
	Columns    []Column
	// Rows have one cell for each column, and the most important come first:
	// Options.Top keeps those and adds up the rest in a row called "other".
	Rows [][]Cell
	// Stream takes the place of Rows in a listing too long to hold. It is read
	// once and may reuse its row. An error ends the report and is returned.
	Stream iter.Seq2[[]Cell, error]
	// Empty is what people read when there are no rows. Without it, an empty
	// table is not shown to them at all.
	Empty string
	// Total adds a row of sums, for people.
	Total bool
	// Whole exempts a table from Options.Top, and makes it the last to be cut for Jira.
	Whole bool
	// Main makes this table the whole of the CSV form, as a document's only
	// table is anyway. Otherwise CSV holds every part, with a section column.
	Main bool
	// JSONOnly leaves the table out of every other format.
	JSONOnly bool
}

// Column describes one column. Alignment and sums follow from its cells.
type Column struct {
	Key, Title string
	// Group makes Options.Top apply to each value of this column apart, each
	// with an "other" row of its own. It suits a column of few values.
	Group bool
	// Optional columns are dropped, the last first, to fit a narrow terminal.
	Optional bool
	// Block marks text of many lines, such as a body. People see a table with
	// such a column as one record after another.
	Block bool
}

// Chart is a picture of figures that the document also gives otherwise.
// Only HTML shows it.
type Chart struct {
	Title string
	// Bars are drawn longest first, and the shortest of many as one.
	Bars []Bar
	// Points, in any order, are drawn as a running total over time.
	Points []Point
	// Quantity names what the points add up, unless that is messages.
	Quantity string
}

// Bar is a number of messages that have something in common.
type Bar struct {
	Label    string
	Messages int64
}

// Point is what was sent at about one time.
type Point struct {
	Time   time.Time
	Amount float64
}

func (Heading) isPart()  {}
func (Note) isPart()     {}
func (Facts) isPart()    {}
func (Steps) isPart()    {}
func (Block) isPart()    {}
func (Findings) isPart() {}
func (Later) isPart()    {}
func (Table) isPart()    {}
func (Chart) isPart()    {}
