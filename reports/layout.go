package reports

import (
	"crypto/sha256"
	"slices"
	"strings"
)

const (
	longBar, shortBar = 10, 4
	percentWidth      = len("100.0%")
	// columnGap is the room that " | " takes between two columns.
	columnGap = 3
	// A column is not wrapped to less than readableWidth. A word longer than
	// wholeWordWidth, which holds DIRECT=TCP: and any IPv4 address, may be broken
	// to keep the table a table.
	readableWidth, wholeWordWidth = 10, 40
	// widestColumn keeps one huge value from padding every row of a table.
	widestColumn = 500
)

// layout is the columns of a text table and their widths.
type layout struct {
	columns []columnLayout
	dropped []string
	bar     int
}

type columnLayout struct {
	// source is the column's position in a row.
	source          int
	title           string
	width, least    int
	right, optional bool
	share           bool
}

func measure(columns []Column, rows []row, escape func(string) string) *layout {
	l := &layout{}
	for i, right := range numericColumns(columns, rows) {
		c := columnLayout{source: i, title: escape(columns[i].Title), right: right, optional: columns[i].Optional}
		c.width, c.least = width(c.title), max(width(c.title), readableWidth)
		for _, r := range rows {
			cell := r.cells[i]
			c.share = c.share || cell.kind == shareCell
			text := escape(cell.forPeople())
			needed := width(text)
			c.width = max(c.width, min(needed, widestColumn+1))
			if isDigest(text) {
				c.least = max(c.least, needed) // A broken one cannot be copied or searched for.
			} else if needed > c.least {
				c.least = max(c.least, min(narrowest(text), wholeWordWidth))
			}
		}
		c.least = min(c.least, c.width)
		if right {
			c.least = c.width
		}
		l.columns = append(l.columns, c)
	}
	l.setBar(longBar)
	return l
}

func isDigest(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

func (l *layout) setBar(length int) {
	l.bar = length
	for i := range l.columns {
		if c := &l.columns[i]; c.share {
			c.right = false
			c.width = max(width(c.title), percentWidth+1+length)
			c.least = c.width
		}
	}
}

func (l *layout) hasHugeValue() bool {
	return slices.ContainsFunc(l.columns, func(c columnLayout) bool { return c.width > widestColumn })
}

func (l *layout) width() int {
	// The first column has a space before it, and the last none after it.
	total := 1 - columnGap
	for _, c := range l.columns {
		total += c.width + columnGap
	}
	return total
}

// fit narrows the table to limit columns, giving up what matters least first:
// the length of bars, then optional columns, then having each value on one
// line. It reports false if even that is not enough.
func (l *layout) fit(limit int) bool {
	if limit <= 0 || l.width() <= limit {
		return true
	}
	l.setBar(shortBar)
	for i, c := range slices.Backward(l.columns) {
		if c.optional && len(l.columns) > 1 && l.width() > limit {
			l.dropped = slices.Insert(l.dropped, 0, c.title)
			l.columns = slices.Delete(l.columns, i, i+1)
		}
	}
	for excess := l.width() - limit; excess > 0; excess-- {
		var widest *columnLayout
		for i := range l.columns {
			if c := &l.columns[i]; c.width > c.least && (widest == nil || c.width > widest.width) {
				widest = c
			}
		}
		if widest == nil {
			return false
		}
		widest.width--
	}
	return true
}

// drawBar draws a fraction in at most length columns. Some is never drawn as none.
func drawBar(fraction float64, length int, ascii bool) string {
	if fraction <= 0 {
		return ""
	}
	eighths := max(int(min(fraction, 1)*float64(8*length)+0.5), 1)
	switch {
	case ascii && eighths < 4:
		return "."
	case ascii:
		return strings.Repeat("#", (eighths+4)/8)
	}
	// The Windows console's fonts have the half block, but not the other eighths.
	halves := max((eighths+2)/4, 1)
	return strings.Repeat("█", halves/2) + strings.Repeat("▌", halves%2)
}
