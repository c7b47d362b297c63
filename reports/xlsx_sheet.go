package reports

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

const (
	// The widths must be written before any row, so they are judged from the first ones.
	measuredRows   = 200
	maxColumnWidth = 70
)

// sheet streams one table into a workbook, under a frozen header with filters.
type sheet struct {
	book    *workbook
	title   string
	columns []Column

	waiting [][]Cell
	widths  []int
	stream  *excelize.StreamWriter
	// rows counts those of the current sheet, its header included.
	rows int
}

func (s *sheet) isEmpty() bool { return s.stream == nil && len(s.waiting) == 0 }

func (s *sheet) add(cells []Cell) error {
	if s.stream != nil {
		return s.write(cells)
	}
	if s.waiting = append(s.waiting, slices.Clone(cells)); len(s.waiting) < measuredRows {
		return nil
	}
	return s.writeWaiting()
}

func (s *sheet) writeWaiting() error {
	for i, column := range s.columns {
		// The filter's button needs room beside the title.
		width := utf8.RuneCountInString(column.Title) + 3
		for _, cells := range s.waiting {
			width = max(width, utf8.RuneCountInString(cells[i].forPeople()))
		}
		s.widths = append(s.widths, min(width+2, maxColumnWidth))
	}
	err := s.start()
	for _, cells := range s.waiting {
		if err == nil {
			err = s.write(cells)
		}
	}
	s.waiting = nil
	return err
}

func (s *sheet) start() (err error) {
	name := s.book.sheetName(s.title)
	if _, err = s.book.file.NewSheet(name); err != nil {
		return err
	}
	if s.stream, err = streamSheet(s.book.file, name, s.widths); err != nil {
		return err
	}
	header := make([]excelize.Cell, len(s.columns))
	for i, column := range s.columns {
		header[i] = s.book.textCell(column.Title, s.book.styles.header)
	}
	s.rows = 1
	frozen := &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
	return cmp.Or(s.stream.SetPanes(frozen), writeRow(s.stream, s.rows, header))
}

// streamSheet begins the rows of a sheet whose columns have the given widths.
func streamSheet(file *excelize.File, name string, widths []int) (*excelize.StreamWriter, error) {
	// The extent is written before the rows are known. Readers believe a wrong one, but do without.
	if err := file.SetSheetDimension(name, ""); err != nil {
		return nil, err
	}
	stream, err := file.NewStreamWriter(name)
	if err != nil {
		return nil, err
	}
	// excelize puts each width before the earlier ones, and some readers need them in ascending order.
	for i, width := range slices.Backward(widths) {
		err = cmp.Or(err, stream.SetColWidth(i+1, i+1, float64(width)))
	}
	return stream, err
}

func (s *sheet) write(cells []Cell) error {
	if s.rows == s.book.rowsPerSheet {
		if err := cmp.Or(s.finish(), s.start()); err != nil {
			return err
		}
	}
	row := make([]excelize.Cell, len(cells))
	for i, c := range cells {
		row[i] = s.book.cell(c, s.columns[i].Block)
	}
	s.rows++
	return writeRow(s.stream, s.rows, row)
}

func (s *sheet) finish() error {
	if s.stream == nil {
		if err := s.writeWaiting(); err != nil {
			return err
		}
	}
	last, err := excelize.CoordinatesToCellName(len(s.columns), s.rows)
	if err != nil {
		return err
	}
	return cmp.Or(s.book.file.AutoFilter(s.stream.Sheet, "A1:"+last, nil), s.stream.Flush())
}

func writeRow(stream *excelize.StreamWriter, number int, cells []excelize.Cell) error {
	values := make([]any, len(cells))
	for i, c := range cells {
		if c.Value != nil {
			values[i] = c
		}
	}
	return stream.SetRow("A"+strconv.Itoa(number), values)
}
