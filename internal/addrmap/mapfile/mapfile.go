// Package mapfile reads the rules of an address map, or one column, from a sheet, saved in any
// of the ways that people and spreadsheets save one. Where a sheet could be
// read in two ways it says why, and does not guess.
package mapfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
)

// Limits, far above any real sheet.
const (
	MaxBytes = 8 << 20
	MaxRows  = 100_000
	// maxColumns are looked at in each row.
	maxColumns = 256
	maxCells   = 2_000_000
)

// Options settle what a sheet leaves open. The zero value suits most sheets.
type Options struct {
	// Columns holds the old and the new column: each a header, a letter or a number from 1.
	Columns [2]string
	// Sheet is the name of a worksheet in a workbook.
	Sheet string
}

// Sheet is the content of a map file. Its rules have yet to be checked by [addrmap.New].
type Sheet struct {
	Rules []addrmap.Rule
	// Layout tells the user which columns were taken.
	Layout string
	// Others holds the headers of the other columns, then their cells for each rule.
	Others [][]string
}

// table is a text file, or one worksheet, without its blank rows.
type table struct {
	name      string // the file, and the worksheet if any
	worksheet string // in quotes
	unit      string // "line" or "row"
	rows      []row
	size      int // in cells
}

type row struct {
	number int
	cells  []string // without padding or empty cells at the end
	// garbled holds the cells that had bytes which are not text, with notText for those. In cells they are
	// left out, so that they cannot sway the choice of columns.
	garbled map[int]string
}

const notText = "\ufffd"

// cleanRow returns a row that shares no memory with cells.
func cleanRow(number int, cells []string) row {
	r := row{number: number}
	for i, cell := range cells[:min(len(cells), maxColumns)] {
		r.cells = append(r.cells, clean(cell))
		if !strings.Contains(cell, notText) {
			continue
		}
		if r.garbled == nil {
			r.garbled = map[int]string{}
		}
		r.garbled[i] = strings.TrimSpace(cell)
	}
	for len(r.cells) > 0 && r.cells[len(r.cells)-1] == "" {
		r.cells = r.cells[:len(r.cells)-1]
	}
	return r
}

// shown returns a cell as people should see it.
func (r row) shown(column int) string { return cmp.Or(r.garbled[column], r.cell(column)) }

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// index returns the first column that holds name in any letter case, or -1.
func (r row) index(name string) int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return name != "" && strings.EqualFold(cell, name) })
}

func (r row) hasAddress() bool { return slices.ContainsFunc(r.cells, looksLikeAddress) }

func (t *table) place(r row) string { return fmt.Sprintf("%s, %s %d", t.name, t.unit, r.number) }

func (t *table) add(number int, cells []string) error {
	r := cleanRow(number, cells)
	if len(r.cells) == 0 {
		return nil
	}
	t.size += len(r.cells)
	if t.size > maxCells || len(t.rows) == MaxRows {
		return fmt.Errorf("%s has more than %d rows or %d cells; keep only the old and new columns, or map CIDR blocks", t.name, MaxRows, maxCells)
	}
	t.rows = append(t.rows, r)
	return nil
}

// Read reads a map file, telling its kind from its content. The name is for places and errors.
func Read(name string, r io.Reader, o Options) (Sheet, error) {
	data, err := readLimited(name, r)
	if err != nil {
		return Sheet{}, err
	}
	if IsWorkbook(data) {
		return readWorkbook(name, data, o)
	}
	t, err := readText(name, data)
	if err != nil {
		return Sheet{}, err
	}
	return t.sheet(o)
}

func readLimited(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	case len(data) > MaxBytes:
		return nil, tooLarge(name, MaxBytes)
	}
	return data, nil
}

func tooLarge(name string, limit int) error {
	return fmt.Errorf("%s is larger than the %d MiB that such a sheet may have; is it the right file?", name, limit>>20)
}
