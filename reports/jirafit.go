package reports

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

const (
	// jiraLimit is Jira's default limit on a description or comment. We count
	// bytes, and a line end as the two characters that a browser sends.
	jiraLimit = 32767
	// Far fewer rows and bytes than these could fit, so no more of a stream are held.
	jiraRows, jiraHeldBytes = 4000, 8 << 20
	// A table marked Whole keeps this many times as many rows as the others.
	wholeFactor = 6
	// jiraClip is the longest value that is shown whole, as long as room lasts.
	jiraClip, jiraShortClip = 2000, 200

	jiraCutNote = "This report was shortened to fit Jira's limit of 32,767 characters. Attach it in HTML or CSV form for every row."
)

// jiraFitter holds a document back, to write as much of it as Jira takes.
type jiraFitter struct {
	out *bufio.Writer
	// parts each write themselves, with at most top rows.
	parts []func(p page, top int)
}

func (f *jiraFitter) add(part func(p page, top int)) { f.parts = append(f.parts, part) }

func (f *jiraFitter) begin(title string)  { f.add(func(p page, _ int) { p.begin(title) }) }
func (f *jiraFitter) heading(text string) { f.add(func(p page, _ int) { p.heading(text) }) }
func (f *jiraFitter) note(text string)    { f.add(func(p page, _ int) { p.note(text) }) }
func (f *jiraFitter) facts(facts Facts)   { f.add(func(p page, _ int) { p.facts(facts) }) }
func (f *jiraFitter) steps(s Steps)       { f.add(func(p page, _ int) { p.steps(s) }) }
func (f *jiraFitter) block(b Block)       { f.add(func(p page, _ int) { p.block(b) }) }
func (f *jiraFitter) chart(Chart)         {}

func (f *jiraFitter) findings(findings Findings) {
	f.add(func(p page, top int) {
		// Findings matter more than rows, so some more of them are kept.
		kept := min(len(findings), top+20)
		p.findings(findings[:kept])
		if kept < len(findings) {
			p.note("And " + phrase.Count(len(findings)-kept, "more finding") + ".")
		}
	})
}

func (f *jiraFitter) table(v *view) error {
	if v.forPeople() == nil {
		return v.drain()
	}
	var rows []row
	for r, err := range v.within(jiraHeldBytes).cut(jiraRows).rows {
		if err != nil {
			return err
		}
		r.cells = slices.Clone(r.cells)
		rows = append(rows, r)
	}
	held := &view{Table: v.Table, rows: func(yield func(row, error) bool) {
		for _, r := range rows {
			if !yield(r, nil) {
				return
			}
		}
	}}
	held.Stream = nil
	f.add(func(p page, top int) {
		if held.Whole {
			top *= wholeFactor
		}
		_ = p.table(held.cut(top)) // Rows in memory, written to memory.
	})
	return nil
}

// attempt returns the document with at most top rows to a table, as far as
// whole parts of it fit, and whether all of them did.
func (f *jiraFitter) attempt(top, clip int, footnote string) (text []byte, complete bool) {
	var buffer bytes.Buffer
	out := bufio.NewWriter(&buffer)
	p := page{&jiraMarkup{paragraphs: paragraphs{out: out}, clip: clip}, out}
	for _, part := range f.parts {
		length := buffer.Len()
		part(p, top)
		_ = out.Flush() // It writes to memory.
		if buffer.Len()+bytes.Count(buffer.Bytes(), []byte("\n"))+len(footnote) >= jiraLimit-200 {
			return buffer.Bytes()[:length], false
		}
	}
	return buffer.Bytes(), true
}

func (f *jiraFitter) end() {
	if text, complete := f.attempt(jiraRows, jiraClip, ""); complete {
		f.out.Write(text)
		return
	}
	clip := jiraClip
	if _, complete := f.attempt(3, clip, jiraCutNote); !complete {
		clip = jiraShortClip
	}
	top := sort.Search(jiraRows, func(n int) bool {
		_, complete := f.attempt(n+1, clip, jiraCutNote)
		return !complete
	})
	text, complete := f.attempt(max(top, 1), clip, jiraCutNote)
	f.out.Write(text)
	if !complete {
		f.out.WriteString("\nThe rest is left out.\n")
	}
	fmt.Fprintf(f.out, "\n%s\n", jiraCutNote)
}
