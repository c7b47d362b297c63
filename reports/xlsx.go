package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

const (
	summarySheet = "Summary"
	// A spreadsheet keeps 15 digits of a number, and rounds the rest away.
	maxExactNumber = 999_999_999_999_999
	// maxDecimals is the most that a .NET decimal has.
	maxDecimals = 28
	cutMark     = "… (cut)"
)

// workbook writes each table to a sheet of its own, and the other parts to the summary.
type workbook struct {
	out     io.Writer
	file    *excelize.File
	omitted func(text string)
	// tablesFirst puts the summary last, for a document that is mainly one table.
	tablesFirst bool
	// rowsPerSheet is Excel's limit. A longer table goes on in another sheet.
	rowsPerSheet int

	styles        struct{ header, text, wrapped, count, share, time, preciseTime int }
	decimalStyles [maxDecimals + 1]int
	// section names the sheet of a table without a title.
	section  string
	summary  [][]excelize.Cell
	cutCells int
	err      error
}

func newWorkbook(out io.Writer, parts []Part, omitted func(string)) *workbook {
	w := &workbook{
		out: out, file: excelize.NewFile(), omitted: omitted,
		tablesFirst: len(leadingTables(parts)) == 1, rowsPerSheet: excelize.TotalRows,
	}
	w.failOn(w.file.SetSheetName(w.file.GetSheetName(0), summarySheet))
	// These are Excel's own numbers for its formats.
	const asText, grouped, percentage = 49, 3, 10
	w.styles.header = w.newStyle(excelize.Style{NumFmt: asText, Font: &excelize.Font{Bold: true}})
	w.styles.text = w.newStyle(excelize.Style{NumFmt: asText})
	w.styles.wrapped = w.newStyle(excelize.Style{Alignment: &excelize.Alignment{WrapText: true, Vertical: "top"}})
	w.styles.count = w.newStyle(excelize.Style{NumFmt: grouped})
	w.styles.share = w.newStyle(excelize.Style{NumFmt: percentage})
	w.styles.time = w.newStyle(excelize.Style{CustomNumFmt: new(`yyyy-mm-dd hh:mm:ss"Z"`)})
	w.styles.preciseTime = w.newStyle(excelize.Style{CustomNumFmt: new(`yyyy-mm-dd hh:mm:ss.000"Z"`)})
	return w
}

func (w *workbook) failOn(err error) { w.err = cmp.Or(w.err, err) }

func (w *workbook) newStyle(style excelize.Style) int {
	id, err := w.file.NewStyle(&style)
	w.failOn(err)
	return id
}

func (w *workbook) addToSummary(name string, value Cell) {
	w.summary = append(w.summary, []excelize.Cell{w.textCell(name, w.styles.header), w.cell(value, true)})
}

func (w *workbook) begin(title string) { w.addToSummary(title, Cell{}) }
func (w *workbook) note(text string)   { w.addToSummary("", Text(text)) }
func (w *workbook) block(b Block)      { w.addToSummary(b.Title, Text(b.Text)) }
func (w *workbook) chart(Chart)        {}

func (w *workbook) heading(text string) {
	w.section, w.summary = text, append(w.summary, nil)
	w.addToSummary(text, Cell{})
}

func (w *workbook) facts(facts Facts) {
	for _, f := range facts.shown() {
		w.addToSummary(f.Label, f.Value)
	}
}

func (w *workbook) steps(s Steps) {
	for i, item := range s.Items {
		w.addToSummary(strings.TrimSpace(s.Title+" "+strconv.Itoa(i+1)), Text(item))
	}
}

func (w *workbook) findings(findings Findings) {
	for _, f := range findings {
		w.addToSummary(f.headline(), Text(f.Text))
	}
}

func (w *workbook) table(v *view) error {
	positions := v.columns(true)
	if len(positions) == 0 || v.JSONOnly {
		return v.drain()
	}
	// A row of sums would be sorted and filtered with the others.
	v = v.only(positions, false, func(int64) string { return "other" })
	s := &sheet{book: w, columns: v.Columns, title: cmp.Or(v.Title, w.section, v.Key, "Table")}
	for r, err := range v.rows {
		if err == nil {
			err = s.add(r.cells)
		}
		if err != nil {
			return errors.Join(err, w.file.Close())
		}
	}
	if s.isEmpty() && v.Empty == "" && !v.Main {
		return nil
	}
	return s.finish()
}

func (w *workbook) end() {
	if w.cutCells > 0 {
		text := fmt.Sprintf("The workbook cuts %s at Excel's limit of %s characters. JSON holds them whole.",
			phrase.Count(w.cutCells, "value"), phrase.Number(excelize.TotalCellChars))
		w.note(text)
		if w.omitted != nil {
			w.omitted(text)
		}
	}
	if sheets := w.file.GetSheetList(); w.tablesFirst && len(sheets) > 1 {
		w.failOn(w.file.DeleteSheet(summarySheet))
		_, err := w.file.NewSheet(summarySheet)
		w.failOn(err)
	}
	w.failOn(w.writeSummary())
	if w.err == nil {
		w.err = w.file.Write(w.out)
	}
	w.failOn(w.file.Close())
}

func (w *workbook) writeSummary() error {
	stream, err := streamSheet(w.file, summarySheet, []int{36, 110})
	if err != nil {
		return err
	}
	for i, cells := range w.summary {
		err = cmp.Or(err, writeRow(stream, i+1, cells))
	}
	return cmp.Or(err, stream.Flush())
}

func (w *workbook) cell(c Cell, multiline bool) excelize.Cell {
	switch c.kind {
	case blankCell:
		return excelize.Cell{}
	case textCell, sumCell:
		if number, decimals, ok := plainNumber(c.text); ok && (c.n == 1 || c.kind == sumCell) {
			return excelize.Cell{Value: number, StyleID: w.decimalStyle(decimals)}
		}
	case boolCell:
		return excelize.Cell{Value: c.n != 0}
	case shareCell:
		return excelize.Cell{Value: c.fraction(), StyleID: w.styles.share}
	case numberCell, countCell, bytesCell:
		if max(c.n, -c.n) <= maxExactNumber && c.kind == numberCell {
			return excelize.Cell{Value: c.n}
		} else if max(c.n, -c.n) <= maxExactNumber {
			return excelize.Cell{Value: c.n, StyleID: w.styles.count}
		}
	case timeCell, oldestCell, newestCell, preciseTimeCell:
		// Spreadsheets cannot show earlier or later dates.
		if t := c.time(); t.Year() > 1900 && t.Year() < 9999 && c.kind == preciseTimeCell {
			return excelize.Cell{Value: t, StyleID: w.styles.preciseTime}
		} else if t.Year() > 1900 && t.Year() < 9999 {
			return excelize.Cell{Value: t, StyleID: w.styles.time}
		}
	default:
	}
	if multiline {
		return w.textCell(c.forPrograms(), w.styles.wrapped)
	}
	return w.textCell(c.forPrograms(), w.styles.text)
}

// plainNumber refuses what a spreadsheet would not give back as it was written, such as 007, +1, 1e3
// or more than 15 digits. It also refuses a whole number of more than 11 digits, which is likely an id.
func plainNumber(text string) (number float64, decimals int, ok bool) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	exact := len(whole)+len(strings.TrimRight(fraction, "0")) <= 15 && len(fraction) <= maxDecimals
	if strings.Trim(text, "-.0123456789") != "" || !exact || fraction == "" && len(whole) > 11 {
		return 0, 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	shortest := strconv.FormatFloat(number, 'f', -1, 64)
	return number, len(fraction), err == nil && (shortest == text || fraction != "" && shortest == strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
}

// decimalStyle shows a number with as many decimals as it was written with.
func (w *workbook) decimalStyle(decimals int) int {
	if decimals > 0 && w.decimalStyles[decimals] == 0 {
		w.decimalStyles[decimals] = w.newStyle(excelize.Style{CustomNumFmt: new("0." + strings.Repeat("0", decimals))})
	}
	return w.decimalStyles[decimals]
}

// textCell is stored as a string, which no spreadsheet evaluates or converts.
func (w *workbook) textCell(text string, style int) excelize.Cell {
	if text = safetext.Lines(text); text == "" {
		return excelize.Cell{}
	}
	if len(text) > excelize.TotalCellChars {
		if units := utf16.Encode([]rune(text)); len(units) > excelize.TotalCellChars {
			text = string(utf16.Decode(units[:excelize.TotalCellChars-len(cutMark)])) + cutMark
			w.cutCells++
		}
	}
	return excelize.Cell{Value: text, StyleID: style}
}

// sheetName makes a name of title that Excel allows and no other sheet has.
func (w *workbook) sheetName(title string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if strings.ContainsRune(`:\/?*[]'`, r) || r > 0xffff {
			return ' '
		}
		return r
	}, safetext.Terminal(title)))
	base := cmp.Or(strings.TrimSpace(string(runes[:min(len(runes), excelize.MaxSheetNameLength-len(" 999"))])), "Table")
	// Excel keeps "History" for itself.
	name, taken := base, append(w.file.GetSheetList(), "History")
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }); n++ {
		name = base + " " + strconv.Itoa(n)
	}
	return name
}
