package mapfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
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
	var tables []*table
	err := withWorkbook(name, data, func(book *excelize.File) (err error) {
		tables, err = worksheets(name, book, o.Sheet)
		return err
	})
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

const oldWorkbookSignature = "\xd0\xcf\x11\xe0"

// IsWorkbook reports whether a file that starts with these four or more bytes is one.
func IsWorkbook(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte(oldWorkbookSignature))
}

func unreadableWorkbook(name string, cause error) error {
	return fmt.Errorf("%s cannot be read as an .xlsx workbook (%w); save it again as .xlsx or CSV", name, cause)
}

func withWorkbook(name string, data []byte, use func(*excelize.File) error) (err error) {
	if bytes.HasPrefix(data, []byte(oldWorkbookSignature)) {
		return errors.New(name + " is an old .xls workbook, or is protected by a password; save it as plain .xlsx or CSV")
	}
	// excelize indexes by numbers from the file, and we cannot check those for it.
	defer func() {
		if cause := recover(); cause != nil {
			err = unreadableWorkbook(name, fmt.Errorf("%v", cause))
		}
	}()
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes})
	if err != nil {
		return unreadableWorkbook(name, err)
	}
	defer book.Close()
	return use(book)
}

// worksheets returns the named worksheet, or else the visible ones that are not empty.
func worksheets(name string, book *excelize.File, wanted string) (tables []*table, err error) {
	all := book.GetSheetList()
	for _, sheet := range all {
		// GetSheetVisible fails only for a name that is not in the list.
		if visible, _ := book.GetSheetVisible(sheet); wanted == "" && !visible || wanted != "" && !strings.EqualFold(sheet, wanted) {
			continue
		}
		t := &table{name: name + ", worksheet " + address.Quote(sheet), worksheet: address.Quote(sheet), unit: "row"}
		if t, err = t.withWorksheet(book, sheet); err != nil {
			return nil, unreadableWorkbook(name, err)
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
	var failure error
	// Raw values, since a number formatted with dots between thousands is not an address.
	for number, cells := range worksheetRows(book, sheet, true, &failure) {
		if err := t.add(number, cells); err != nil {
			return nil, err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return t.splitAgain()
}

// worksheetRows yields each row with its number, as the cells hold it or else as they show it. An error ends it, and goes to failure.
func worksheetRows(book *excelize.File, sheet string, raw bool, failure *error) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		rows, err := book.Rows(sheet)
		if err != nil {
			*failure = err
			return
		}
		defer rows.Close()
		for number := 1; number <= excelize.TotalRows && rows.Next(); number++ {
			var cells []string
			if cells, err = rows.Columns(excelize.Options{RawCellValue: raw}); err != nil || !yield(number, cells) {
				break
			}
		}
		*failure = cmp.Or(*failure, err, rows.Error())
	}
}
