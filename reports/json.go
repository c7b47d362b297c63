package reports

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// jsonWriter writes one object, with a line for each key and each row.
type jsonWriter struct {
	out     *bufio.Writer
	started bool
	notes   []string
	line    []byte
}

func (r *jsonWriter) begin(string)   { r.out.WriteByte('{') }
func (r *jsonWriter) heading(string) {}
func (r *jsonWriter) chart(Chart)    {}

func (r *jsonWriter) note(text string) { r.notes = append(r.notes, text) }

func (r *jsonWriter) end() {
	if len(r.notes) > 0 {
		r.facts(Facts{{Key: "notes", Value: List(r.notes)}})
	}
	r.out.WriteString("\n}\n")
}

func (r *jsonWriter) key(name string) {
	if r.started {
		r.out.WriteByte(',')
	}
	r.started = true
	r.out.WriteString("\n  ")
	r.out.Write(appendJSONString(nil, name))
	r.out.WriteString(": ")
}

func (r *jsonWriter) facts(facts Facts) {
	for _, f := range facts {
		if f.Key != "" {
			r.key(f.Key)
			r.out.Write(f.Value.appendJSON(nil))
		}
	}
}

func (r *jsonWriter) steps(s Steps) { r.facts(Facts{{Key: s.Key, Value: List(s.Items)}}) }

func (r *jsonWriter) block(b Block) { r.facts(Facts{{Key: b.Key, Value: Text(b.Text)}}) }

func (r *jsonWriter) findings(findings Findings) {
	_ = r.table(newView(findings.table(), 0)) // Only a write can fail, and Flush reports that.
}

func (f Findings) table() Table {
	t := Table{Key: "findings", Title: "Findings", Columns: []Column{{Key: "code"}, {Key: "messages"}, {Key: "text"}}}
	for _, finding := range f {
		t.Rows = append(t.Rows, []Cell{Text(finding.Code), Count(finding.Messages), Text(finding.Text)})
	}
	return t
}

func (r *jsonWriter) table(v *view) error {
	if v.Key == "" {
		return v.drain()
	}
	v = v.forPrograms()
	r.key(v.Key)
	r.out.WriteByte('[')
	separator, closing := "\n    ", "]"
	for row, err := range v.rows {
		if err != nil {
			return err
		}
		r.line = appendJSONRow(append(r.line[:0], separator...), v.Columns, row)
		if _, err := r.out.Write(r.line); err != nil {
			return err
		}
		separator, closing = ",\n    ", "\n  ]"
	}
	r.out.WriteString(closing)
	return nil
}

func appendJSONRow(line []byte, columns []Column, r row) []byte {
	line = append(line, '{')
	separator := ""
	for i, c := range columns {
		line = append(appendJSONString(append(line, separator...), c.Key), ": "...)
		line = r.cells[i].appendJSON(line)
		separator = ", "
	}
	if r.others > 0 {
		// This key tells the sum from a row that happens to be named "other".
		line = fmt.Appendf(line, `%s"other_rows": %d`, separator, r.others)
	}
	return append(line, '}')
}

func (c Cell) appendJSON(to []byte) []byte {
	switch {
	case c.kind == blankCell:
		return append(to, "null"...)
	case c.kind == listCell:
		return append(to, c.text[:c.n]...)
	case c.kind == jsonCell:
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(c.text)) // JSON validated it.
		for _, r := range compact.String() {
			to = appendJSONRune(to, r)
		}
		return to
	case c.kind == boolCell || c.numeric():
		return append(to, c.forPrograms()...)
	default:
		return appendJSONString(to, c.forPrograms())
	}
}

// appendJSONString differs from encoding/json in also escaping the characters
// beyond ASCII that act on a terminal.
func appendJSONString(to []byte, s string) []byte {
	to = append(to, '"')
	for _, r := range s {
		switch r {
		case '"', '\\':
			to = append(to, '\\', byte(r))
		case '\n':
			to = append(to, `\n`...)
		default:
			to = appendJSONRune(to, r)
		}
	}
	return append(to, '"')
}

func appendJSONRune(to []byte, r rune) []byte {
	if r != '<' && r != '>' && r != '&' && !safetext.Hidden(r) {
		return utf8.AppendRune(to, r)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		to = fmt.Appendf(to, `\u%04x`, unit)
	}
	return to
}
