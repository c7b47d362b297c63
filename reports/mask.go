package reports

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// masked returns a part without the password of any URI, since reports are handed on.
// Every part passes through here, and a table's rows through [maskedCells].
func masked(part Part) Part {
	mask := safetext.WithoutPasswords
	switch part := part.(type) {
	case Heading:
		return Heading(mask(string(part)))
	case Note:
		return Note(mask(string(part)))
	case Block:
		part.Text = mask(part.Text)
		return part
	case Facts:
		return Facts(edited(part, func(f *Fact) { f.Value = f.Value.masked() }))
	case Findings:
		return Findings(edited(part, func(f *Finding) { f.Text = mask(f.Text) }))
	case Steps:
		part.Items = edited(part.Items, func(item *string) { *item = mask(*item) })
		return part
	case Chart:
		part.Bars = edited(part.Bars, func(b *Bar) { b.Label = mask(b.Label) })
		return part
	}
	return part
}

// edited changes a copy, since the items are the caller's.
func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}

func maskedCells(cells []Cell) []Cell {
	if slices.ContainsFunc(cells, func(c Cell) bool { return c.masked() != c }) {
		return edited(cells, func(c *Cell) { *c = c.masked() })
	}
	return cells
}

func (c Cell) masked() Cell {
	if c.kind != listCell {
		c.text = safetext.WithoutPasswords(c.text)
		return c
	}
	encoded := safetext.WithoutPasswords(c.text[:c.n])
	c.text, c.n = encoded+safetext.WithoutPasswords(c.text[c.n:]), int64(len(encoded))
	return c
}
