package reports

import (
	"fmt"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// maxGroups bounds the groups that get a top of their own. Further ones share an "other" row.
const maxGroups = 100

// view is a table on its way out.
type view struct {
	Table
	rows iter.Seq2[row, error]
}

// row is a row of the table, or a sum of several.
type row struct {
	cells []Cell
	// others is the number of rows that an "other" row stands for.
	others int64
	total  bool
}

func newView(t Table, top int) *view {
	v := &view{Table: t, rows: t.all}
	if t.Whole {
		return v
	}
	return v.cut(top)
}

func (t Table) all(yield func(row, error) bool) {
	emit := func(cells []Cell, err error) bool {
		if err == nil && len(cells) != len(t.Columns) {
			err = fmt.Errorf("a row of table %q has %d cells for %d columns", t.Key, len(cells), len(t.Columns))
		}
		return yield(row{cells: maskedCells(cells)}, err) && err == nil
	}
	for _, cells := range t.Rows {
		if !emit(cells, nil) {
			return
		}
	}
	if t.Stream != nil {
		t.Stream(emit)
	}
}

// group is the rows that have one value in the table's Group column.
type group struct {
	kept  int
	other row
}

// cut keeps the first top rows of each group and adds up the rest.
// A view that was cut before may be cut again.
func (v *view) cut(top int) *view {
	if top <= 0 {
		return v
	}
	return &view{Table: v.Table, rows: func(yield func(row, error) bool) {
		groups := groups{column: slices.IndexFunc(v.Columns, func(c Column) bool { return c.Group })}
		for r, err := range v.rows {
			if err != nil {
				yield(r, err)
				return
			}
			g := groups.find(r, top)
			if g.kept >= top || r.others > 0 {
				g.other.add(r)
				continue
			}
			g.kept++
			if !yield(r, nil) {
				return
			}
		}
		for _, g := range groups.inOrder {
			if g.other.others > 0 && !yield(g.other, nil) {
				return
			}
		}
	}}
}

// within turns the rows that follow the first limit bytes of text into "other" rows, for cut to add up.
func (v *view) within(limit int) *view {
	return &view{Table: v.Table, rows: func(yield func(row, error) bool) {
		for r, err := range v.rows {
			if limit < 0 {
				r.others = max(r.others, 1)
			}
			limit -= r.size()
			if !yield(r, err) {
				return
			}
		}
	}}
}

type groups struct {
	column  int
	byValue map[Cell]*group
	inOrder []*group
}

func (gs *groups) find(r row, top int) *group {
	var value Cell
	if gs.column >= 0 {
		value = r.cells[gs.column]
	}
	kept := 0
	if gs.byValue[value] == nil && len(gs.inOrder) >= maxGroups {
		value, kept = Cell{}, top
	}
	if g := gs.byValue[value]; g != nil {
		return g
	}
	g := &group{kept: kept, other: row{cells: make([]Cell, len(r.cells))}}
	if gs.column >= 0 {
		g.other.cells[gs.column] = value
	}
	if gs.byValue == nil {
		gs.byValue = map[Cell]*group{}
	}
	gs.byValue[value] = g
	gs.inOrder = append(gs.inOrder, g)
	return g
}

func (r *row) add(next row) {
	for i, c := range next.cells {
		r.cells[i] = r.cells[i].plus(c)
	}
	r.others += max(next.others, 1)
}

// columns returns the positions of the columns for people, or for programs.
func (v *view) columns(people bool) []int {
	var positions []int
	for i, c := range v.Columns {
		if people && c.Title != "" || !people && c.Key != "" {
			positions = append(positions, i)
		}
	}
	return positions
}

// only returns the view narrowed to the given columns, with a name in each row
// that is a sum. Its rows are valid until the next one is read.
func (v *view) only(positions []int, total bool, otherName func(rows int64) string) *view {
	narrowed := &view{Table: v.Table}
	narrowed.Columns = nil
	for _, i := range positions {
		narrowed.Columns = append(narrowed.Columns, v.Columns[i])
	}
	narrowed.rows = func(yield func(row, error) bool) {
		cells := make([]Cell, len(positions))
		sum := row{cells: make([]Cell, len(positions)), total: true}
		nameColumn := -1
		for r, err := range v.rows {
			if err != nil {
				yield(r, err)
				return
			}
			for to, from := range positions {
				cells[to] = r.cells[from]
				if cells[to].kind == textCell && !v.Columns[from].Group && (nameColumn < 0 || to < nameColumn) {
					nameColumn = to
				}
			}
			r.cells = cells
			if total {
				sum.add(r)
			}
			if r.others > 0 {
				r.name(nameColumn, otherName(r.others))
			}
			if !yield(r, nil) {
				return
			}
		}
		if sum.others > 0 {
			sum.name(-1, "Total")
			yield(row{cells: sum.cells, total: true}, nil)
		}
	}
	return narrowed
}

// name writes text into the given cell, or else the first blank one.
func (r *row) name(column int, text string) {
	if column < 0 {
		column = slices.Index(r.cells, Cell{})
	}
	if column >= 0 {
		r.cells[column] = Text(text)
	}
}

// forPeople returns the view as people see it, or nil if they do not.
func (v *view) forPeople() *view {
	positions := v.columns(true)
	if len(positions) == 0 || v.JSONOnly {
		return nil
	}
	return v.only(positions, v.Total, func(rows int64) string { return "other (" + phrase.Count(rows, "row") + ")" })
}

func (v *view) forPrograms() *view {
	return v.only(v.columns(false), false, func(int64) string { return "other" })
}

// drain reads a stream that the format does not show, as the parts after it may count on that.
func (v *view) drain() error {
	if v.Stream == nil {
		return nil
	}
	for _, err := range v.rows {
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *view) hasBlocks() bool {
	return slices.ContainsFunc(v.Columns, func(c Column) bool { return c.Block })
}
