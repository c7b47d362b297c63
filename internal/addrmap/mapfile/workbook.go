package mapfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// maxUnzippedBytes is also the size up to which excelize keeps a part in memory, so it writes no temporary file.
const maxUnzippedBytes = 32 << 20

// readWorkbook reads the one worksheet that holds a map.
func readWorkbook(name string, data []byte, o Options) (Sheet, error) {
	tables, err := worksheets(name, data, o.Sheet)
	if err != nil {
		return Sheet{}, err
	}
	// A cover page is passed over. A worksheet with addresses is not, even if it cannot be read.
	found := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool {
		_, err := t.sheet(o)
		return errors.Is(err, errNoRules) || !t.hasHeader(o) && !slices.ContainsFunc(t.rows, row.hasAddress)
	})
	if headed := slices.DeleteFunc(slices.Clone(found), func(t *table) bool { return !t.hasHeader(o) }); len(headed) == 1 {
		found = headed
	}
	switch {
	case len(found) > 1:
		return Sheet{}, option.Errorf("%s is ambiguous, since the worksheets %s and %s could each hold the map; choose with %v",
			name, found[0].worksheet, found[1].worksheet, option.Name("Worksheet"))
	case len(found) == 0 && len(tables) != 1:
		return Sheet{}, fmt.Errorf("%s %w", name, errNoRules)
	case len(found) == 0:
		found = tables
	}
	sheet, err := found[0].sheet(o)
	sheet.Layout = "worksheet " + found[0].worksheet + ", " + sheet.Layout
	return sheet, err
}

func (t *table) hasHeader(o Options) bool {
	l, _ := t.layout(o)
	return len(l.header.cells) > 0
}

// worksheets returns the named worksheet, or else the visible ones that are not empty.
func worksheets(name string, data []byte, wanted string) (tables []*table, err error) {
	unreadable := func(cause any) error {
		return fmt.Errorf("%s cannot be read as an .xlsx workbook (%v); save it again as .xlsx or CSV", name, cause)
	}
	// excelize indexes by numbers from the file, and we cannot check those for it.
	defer func() {
		if cause := recover(); cause != nil {
			tables, err = nil, unreadable(cause)
		}
	}()
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes})
	if err != nil {
		return nil, unreadable(err)
	}
	defer book.Close()

	all := book.GetSheetList()
	for _, sheet := range all {
		// GetSheetVisible fails only for a name that is not in the list.
		if visible, _ := book.GetSheetVisible(sheet); wanted == "" && !visible || wanted != "" && !strings.EqualFold(sheet, wanted) {
			continue
		}
		t := &table{name: name + ", worksheet " + address.Quote(sheet), worksheet: address.Quote(sheet), unit: "row"}
		if t, err = t.withWorksheet(book, sheet); err != nil {
			return nil, unreadable(err)
		}
		if len(t.rows) > 0 || wanted != "" {
			tables = append(tables, t)
		}
	}
	if wanted != "" && len(tables) == 0 {
		return nil, fmt.Errorf("%s has no worksheet %s; it has %s", name, address.Quote(wanted), address.Quote(strings.Join(all, ", ")))
	}
	return tables, nil
}

func (t *table) withWorksheet(book *excelize.File, sheet string) (*table, error) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for number := 1; number <= excelize.TotalRows && rows.Next(); number++ {
		// Raw values, since a number formatted with dots between thousands is not an address.
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err := cmp.Or(err, t.add(number, cells)); err != nil {
			return nil, err
		}
	}
	split, err := t.splitAgain()
	return split, cmp.Or(rows.Error(), err)
}
