// Package mapfile reads the rules of an address map from a sheet, saved in any
// of the ways that people and spreadsheets save one. Where a sheet could be
// read in two ways it says why, and does not guess.
package mapfile

import (
	"bytes"
	"errors"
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
}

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
	cells = cells[:min(len(cells), maxColumns)]
	for i, cell := range cells {
		cells[i] = clean(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == 0 {
		return nil
	}
	if t.size += len(cells); t.size > maxCells || len(t.rows) == MaxRows {
		return fmt.Errorf("%s has more than %d rows or %d cells; keep only the old and new columns, or map CIDR blocks", t.name, MaxRows, maxCells)
	}
	t.rows = append(t.rows, row{number, append([]string(nil), cells...)})
	return nil
}

// Read reads a map file, telling its kind from its content. The name is for places and errors.
func Read(name string, r io.Reader, o Options) (Sheet, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	switch {
	case err != nil:
		return Sheet{}, fmt.Errorf("read map file: %w", err)
	case len(data) > MaxBytes:
		return Sheet{}, fmt.Errorf("%s is larger than the %d MiB that a map file may have; is it the right file?", name, MaxBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(name, data, o)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return Sheet{}, errors.New(name + " is an old .xls workbook, or is protected by a password; save it as plain .xlsx or CSV")
	}
	t, err := readText(name, data)
	if err != nil {
		return Sheet{}, err
	}
	return t.sheet(o)
}
