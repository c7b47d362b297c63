package reports

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func openWorkbook(t *testing.T, content []byte) *excelize.File {
	t.Helper()
	book, err := excelize.OpenReader(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { book.Close() })
	return book
}

func TestAWorkbookKeepsTypesAndTextApart(t *testing.T) {
	cases := []struct {
		cell  Cell
		shown string
		text  bool
	}{
		{Count(1200), "1,200", false}, {Share(1, 4), "25.00%", false}, {Bool(true), "TRUE", false},
		{Time(time.Date(2025, 3, 14, 2, 7, 0, 0, time.UTC)), "2025-03-14 02:07:00Z", false},
		{Time(time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC)), "1601-01-01T00:00:00Z", true},
		{Number(1234567890123456789), "1234567890123456789", true}, {Text("007"), "007", true},
		{Value("-12.50"), "-12.50", false}, {Value("1234567890.1200"), "1234567890.1200", false}, {Value("12345678901234.56"), "12345678901234.56", true},
		{Value("007"), "007", true}, {Value("NaN"), "NaN", true}, {Value("123456789012"), "123456789012", true},
		{Text(`=HYPERLINK("x")`), `=HYPERLINK("x")`, true}, {Text("<&_x0041_"), "<&_x0041_", true},
		{Text(strings.Repeat("é", 40000)), strings.Repeat("é", excelize.TotalCellChars-len(cutMark)) + cutMark, true},
	}
	table := Table{Title: "Orders: [a/b]", Columns: []Column{{Title: "Value"}}}
	for _, c := range cases {
		table.Rows = append(table.Rows, []Cell{c.cell})
	}
	var out bytes.Buffer
	var omitted string
	doc := Document{Title: "T", Parts: []Part{Facts{{Label: "Messages", Value: Count(2)}}, table, table}}
	if err := doc.Write(&out, Options{Format: FormatXLSX, Omitted: func(text string) { omitted = text }}); err != nil {
		t.Fatal(err)
	}
	book := openWorkbook(t, out.Bytes())
	sheets := book.GetSheetList()
	if !slices.Equal(sheets, []string{"Summary", "Orders   a b", "Orders   a b 2"}) || !strings.Contains(omitted, "2 values") {
		t.Fatalf("sheets %q, omitted %q", sheets, omitted)
	}
	for i, c := range cases {
		name, _ := excelize.CoordinatesToCellName(1, i+2)
		shown, _ := book.GetCellValue(sheets[1], name)
		kind, _ := book.GetCellType(sheets[1], name)
		if formula, _ := book.GetCellFormula(sheets[1], name); shown != c.shown || (kind == excelize.CellTypeInlineString) != c.text || formula != "" {
			t.Errorf("%.40s is shown as %.40s, of type %d", c.shown, shown, kind)
		}
	}
	files, _ := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	xml, _ := fs.ReadFile(files, "xl/worksheets/sheet2.xml")
	if !bytes.Contains(xml, []byte(`<autoFilter ref="$A$1:$A$17"`)) || !bytes.Contains(xml, []byte(`state="frozen"`)) {
		t.Errorf("the header is not frozen, or has no filter: %.600s", xml)
	}
}

func TestALongTableGoesOnInAnotherSheet(t *testing.T) {
	table := Table{Title: "T", Columns: []Column{{Title: "N"}}}
	for i := range 2 * measuredRows {
		table.Rows = append(table.Rows, []Cell{Number(i)})
	}
	var out bytes.Buffer
	w := newWorkbook(&out, []Part{table}, nil)
	w.rowsPerSheet = 151
	if err := render(w, []Part{table}, 0); err != nil {
		t.Fatal(err)
	}
	w.end()
	book := openWorkbook(t, out.Bytes())
	last, _ := book.GetRows("T 3")
	if sheets := book.GetSheetList(); !slices.Equal(sheets, []string{"T", "T 2", "T 3", "Summary"}) || len(last) != 101 || last[0][0] != "N" || last[1][0] != "300" {
		t.Errorf("sheets %q, the last with %q", sheets, last)
	}
}

func TestSheetsStateTheirWidthsInOrderAndNoFalseExtent(t *testing.T) {
	content := written(t, document(addressTable(3)), Options{Format: FormatXLSX})
	files, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	sheets, _ := fs.Glob(files, "xl/worksheets/*.xml")
	if len(sheets) != 2 {
		t.Fatalf("the sheets are %q", sheets)
	}
	for _, name := range sheets {
		xml, _ := fs.ReadFile(files, name)
		first, second := bytes.Index(xml, []byte(`<col min="1"`)), bytes.Index(xml, []byte(`<col min="2"`))
		if first < 0 || second < first || bytes.Contains(xml, []byte("<dimension")) {
			t.Errorf("%s: %s", name, xml[bytes.Index(xml, []byte("<sheetViews"))-60:][:600])
		}
	}
}
