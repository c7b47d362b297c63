package mapfile

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// ReadColumn gives add each cell under a header, of a CSV file or workbook of at most limit bytes.
// Bytes that are not text become U+FFFD. The name is for errors.
func ReadColumn(name string, r io.Reader, limit int, header string, add func(cell string) error) error {
	c := columnReader{name: name, header: clean(header), add: add}
	buffered := bufio.NewReader(r)
	// A read error shows again below.
	if start, _ := buffered.Peek(4); IsWorkbook(start) {
		data, err := readLimited(name, buffered)
		if err != nil {
			return err
		}
		return withWorkbook(name, data, c.readWorkbook)
	}
	text, err := decode(name, buffered, limit)
	if err != nil {
		return err
	}
	return c.readText(text)
}

type columnReader struct {
	name, header string
	add          func(string) error
	// first is the widest of the top rows that have been looked at, for an error to offer.
	first []string
}

// find returns the row that holds the header, with cleaned cells, or a row without cells.
func (c *columnReader) find(rows iter.Seq2[int, []string]) row {
	looked := 0
	for number, cells := range rows {
		r := cleanRow(number, cells)
		if r.index(c.header) >= 0 {
			return r
		}
		if len(r.cells) > len(c.first) {
			c.first = r.cells
		}
		looked += min(len(r.cells), 1)
		if looked == maxTitleRows {
			break
		}
	}
	return row{}
}

func (c *columnReader) notFound() error {
	return fmt.Errorf("%s has no column headed %s; its widest row near the top is %s", c.name, address.Quote(c.header), address.Quote(strings.Join(c.first, ", ")))
}

// readText takes the delimiter under which the header stands among the most others.
func (c *columnReader) readText(text string) error {
	var head row
	var best byte
	for _, delimiter := range []byte{',', ';', '\t', '|'} {
		if r := c.find(textRows(text, delimiter)); len(r.cells) > len(head.cells) {
			head, best = r, delimiter
		}
	}
	if len(head.cells) == 0 {
		return c.notFound()
	}
	return c.take(c.name+", line", head, textRows(text, best), true)
}

func textRows(text string, delimiter byte) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		// A value such as #1042 is no comment.
		for s := (splitter{text: text, delimiter: delimiter, literal: true}); s.text != ""; {
			if !yield(s.next()) {
				return
			}
		}
	}
}

// readWorkbook reads the one visible worksheet that has the header.
func (c *columnReader) readWorkbook(book *excelize.File) error {
	var head row
	var found string
	var failure error
	for _, sheet := range book.GetSheetList() {
		// GetSheetVisible fails only for a name that is not in the list.
		if visible, _ := book.GetSheetVisible(sheet); !visible {
			continue
		}
		r := c.find(worksheetRows(book, sheet, true, &failure))
		if len(r.cells) > 0 && found != "" {
			return fmt.Errorf("%s is ambiguous, since the worksheets %s and %s both have a column headed %s; save the one that you mean as a file of its own",
				c.name, address.Quote(found), address.Quote(sheet), address.Quote(c.header))
		} else if len(r.cells) > 0 {
			head, found = r, sheet
		}
	}
	err := c.notFound()
	if found != "" {
		place := c.name + ", worksheet " + address.Quote(found) + ", row"
		err = c.take(place, head, withNumberFormats(book, found, head.index(c.header), &failure), false)
	}
	if failure != nil {
		return unreadableWorkbook(c.name, failure)
	}
	return err
}

// withNumberFormats yields a row a second time if its cell is shown with other characters than it
// holds, as 42 is shown as 00042 or A-42. A message may have either. The 1.2E+11 of a narrow cell is neither.
func withNumberFormats(book *excelize.File, sheet string, column int, failure *error) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		nextShown, stop := iter.Pull2(worksheetRows(book, sheet, false, failure))
		defer stop()
		for number, raw := range worksheetRows(book, sheet, true, failure) {
			_, cells, _ := nextShown()
			held, shown := row{cells: raw}.cell(column), row{cells: cells}.cell(column)
			if !yield(number, raw) || shown != held && !strings.Contains(shown, "E+") && !yield(number, cells) {
				return
			}
		}
	}
}

// take reads the rows below head. In text, a row may be shifted by a delimiter that is not quoted.
func (c *columnReader) take(place string, head row, rows iter.Seq2[int, []string], isText bool) error {
	column := head.index(c.header)
	if (row{cells: head.cells[column+1:]}).index(c.header) >= 0 {
		return fmt.Errorf("%s %d: two columns are headed %s; rename one", place, head.number, address.Quote(c.header))
	}
	width := len(head.cells)
	for number, cells := range rows {
		if number == head.number {
			width = len(cells)
		}
		if number <= head.number {
			continue
		}
		r := cleanRow(number, cells)
		var err error
		switch {
		case r.index(c.header) >= 0 && !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && head.index(cell) < 0 }):
			column = r.index(c.header) // Files were joined.
		case isText && len(r.cells) > width && (column > 0 || width == 1):
			err = fmt.Errorf("it has more cells than the header in line %d; look for a delimiter in a cell that is not quoted", head.number)
		default:
			err = c.add(r.shown(column))
		}
		if err != nil {
			return fmt.Errorf("%s %d: %w", place, number, err)
		}
	}
	return nil
}

// decode returns the text of a sheet, with U+FFFD for bytes that are not UTF-8.
func decode(name string, r io.Reader, limit int) (string, error) {
	text, whole, err := textfile.ReadAll(r, limit)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	case !whole:
		return "", tooLarge(name, limit)
	case strings.Contains(text, "\x00"):
		return "", fmt.Errorf("%s is neither a workbook nor text in %s; save it as .xlsx or as CSV UTF-8", name, textfile.Encodings)
	}
	return strings.ToValidUTF8(text, notText), nil
}
