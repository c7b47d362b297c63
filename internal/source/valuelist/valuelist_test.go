package valuelist

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// check writes a file, and wants its values joined by |, or a part of the error after a !.
func check(t *testing.T, text, column, want string) {
	t.Helper()
	if err := os.WriteFile("list#1", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	values, err := ForSelector("list#1" + column)
	if cause, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60q: got %.60q, %v; want an error with %q", text, values, err, cause)
		}
	} else if got := strings.Join(values, "|"); err != nil || got != want {
		t.Errorf("%.60q: got %q, %v; want %q", text, got, err, want)
	}
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"\uFEFFa\r\n\r\n b \r\n\x1a":                "a|b",
		"\xff\xfea\x00\r\x00\n\x00\xfc\x00":         "a|ü",
		"a\rb\n\uFEFFc":                             "a|b|c",
		"\u200eA-\u00ad1\u202c\n\u00a0B\u200b2\t\n": "A-1|B2",
		"\u0645\u06cc\u200c\u0631\u0648\u0645":      "\u0645\u06cc\u200c\u0631\u0648\u0645",
		"\"a,1\"\n\"say \"\"b\"\"\"":                `a,1|say "b"`,
		"#TYPE Order\n\"Id\"\n=\"007\"\n#12":        "Id|007|#12",
		"Contoso, Ltd\nFabrikam, Inc":               "Contoso, Ltd|Fabrikam, Inc",
		"a\nM\xfcller":                              "!line 2: it is not text in UTF-8",
		"a\x00b\x00c":                               "!line 1: it is not text in UTF-8",
		"a\n1\t2":                                   "!line 2 has several columns",
		`"a","b"`:                                   "!line 1 has several columns",
		"a;1\nb;2":                                  "!every line has a comma or a semicolon",
		"1\n1.23457E+11":                            "!line 2: 1.23457E+11 is a number that a spreadsheet has rounded",
		" \n":                                       "!the list is empty",
		"PK\x03\x04":                                "!it is a workbook",
		strings.Repeat("a\n", maxValues+1):          "!more than 1,000,000",
	} {
		check(t, text, "", want)
	}
}

func TestGUIDMatchesInEitherCase(t *testing.T) {
	t.Chdir(t.TempDir())
	const guid = "6F9619FF-8B86-D011-B42D-00C04FC964FF"
	check(t, guid, "", guid+"|"+strings.ToLower(guid)+"|"+guid)
}

func TestColumnOfText(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"Name,Order Id\nAnn,A-1\n\"Lee, Bo\",#2\n,\n":               "A-1|#2",
		"Shipped on Monday\r\n\r\norder id;Sum\r\nA-1;1,5\r\n":      "A-1",
		"sep=;\nName;Order Id\nM\xfcller;A-1\n":                     "A-1",
		"Order Id\tName\nA-1\tAnn\nName\tOrder Id\nBo\t\u200eA-2\n": "A-1|A-2",
		"Order Id\nA-1\n":              "A-1",
		"Name,Order Id\nAnn,\xc4-1\n":  "!line 2: it is not text in UTF-8",
		"Name,Order Id\nLee, Bo,A-1\n": "!line 2: it has more cells than the header",
		"Order Id,Order Id\nA-1,A-2\n": "!two columns are headed",
		"Name,Order\nAnn,A-1\n":        `!no column headed "Order Id"; its widest row near the top is "Name, Order"`,
		"Name,Order Id\nAnn,\n":        "!is empty",
	} {
		check(t, text, "#Order Id", want)
	}
}

func TestColumnOfAWorkbookGivesNumbersAsHeldAndAsShown(t *testing.T) {
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	book, padded := excelize.NewFile(), "00000"
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &padded})
	must(err)
	must(book.SetCellStr("Sheet1", "B2", "Id"))
	must(book.SetCellStr("Sheet1", "B3", "A-1"))
	must(book.SetCellInt("Sheet1", "B4", 123456789012))
	must(book.SetCellInt("Sheet1", "B6", 42))
	must(book.SetCellStyle("Sheet1", "B6", "B6", style))
	data, err := book.WriteToBuffer()
	must(err)
	check(t, data.String(), "#Id", "A-1|123456789012|42|00042")
}

func FuzzOpen(f *testing.F) {
	f.Add("\"a\"\nb,c", "")
	f.Add("Id;Name\r\n\ufeff1;\"x\"\r\xff", "#Id")
	f.Fuzz(func(t *testing.T, text, column string) {
		name := t.TempDir() + "/list"
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if column != "" {
			name += "#" + strings.TrimPrefix(column, "#")
		}
		if list, err := Open(name); err == nil && (len(list.Values) == 0 || slices.Contains(list.Values, "")) {
			t.Errorf("an empty list or value is accepted: %q", list.Values)
		}
	})
}
