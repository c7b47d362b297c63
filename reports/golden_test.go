package reports

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// hostileTexts try to leave a cell in each of the formats.
func hostileTexts() []string {
	return []string{
		`DIRECT=TCP:192.0.2.15\private$\new_orders`,
		`DIRECT=OS:app.example\\private$\\_a_\`,
		`net.msmq://[2001:db8::1]/private/orders`,
		`DIRECT=OS:x\private$\a|b{noformat}<i>`,
		`=HYPERLINK("http://evil.example","open")`,
		` @SUM(1;-2)`,
		`+1,"two"`,
		`</td></svg><script>alert(1)</script><img src=x onerror=alert(1)>`,
		"[link](javascript:alert(1)) ![i](https://evil.example/i.png) `code` **bold** www.evil.example &amp;",
		`{color:red}x{color} {NoFormat} [~admin] !evil.png! -struck- (x) :) ??a??`,
		`[code]<b>x</b>[/CODE] @[1:admin]`,
		"\x1b[2J\x1b]0;title\a\u009b31m\r\n# second line\ttab",
		"invoice\u202Efdp.exe\u200B \xff",
		"注文キューの長いラベル é",
		"h1. 1. - other",
	}
}

func hostileDocument() *Document {
	start := time.Date(2024, 3, 9, 22, 15, 0, 0, time.UTC)
	texts := hostileTexts()
	table := Table{Key: "addresses", Title: "Addresses", Total: true, Columns: []Column{
		{Key: "address", Title: "Address or label"},
		{Key: "messages", Title: "Messages"},
		{Title: "Share"},
		{Key: "bytes", Title: "Bytes"},
		{Key: "oldest", Title: "Oldest", Optional: true},
		{Key: "signed"},
	}}
	var bars []Bar
	var points []Point
	for i, text := range texts {
		n, sent := int64(1<<(len(texts)-1-i)), start.Add(time.Duration(i)*20*time.Minute)
		table.Rows = append(table.Rows, []Cell{Text(text), Count(n), Share(n, 1<<len(texts)-1), Bytes(900 * n), Oldest(sent), Bool(i == 1)})
		bars, points = append(bars, Bar{text, n}), append(points, Point{sent, float64(n)})
	}
	return &Document{Title: "Analysis of <b>[x]|{y}.mqa", Parts: []Part{
		Facts{
			{Key: "messages", Label: "Messages", Value: Count(1<<len(texts) - 1)},
			{Key: "input", Label: "Input", Value: Text(`=C:\temp\*a*.mqa`)},
			{Key: "fields", Label: "Fields", Value: List([]string{"via", "<to>"})},
			{Key: "nested", Value: JSON([]byte("{\"a\": [1,\n\"<\u202e\"]}"))},
			{Key: "unknown", Label: "Unknown", Value: Time(time.Time{})},
		},
		Findings{{Code: "via-differs", Messages: 2, Text: "Via names " + texts[0] + ", but To names " + texts[7] + "."}},
		Chart{Title: "Address distribution", Bars: bars},
		Chart{Title: "Backlog over time", Points: points},
		table,
		Table{Key: "exceptions", Title: "Exceptions", Empty: "None.", Columns: []Column{{Key: "reason", Title: "Reason"}}},
		Heading("Next steps"),
		Note("1. " + texts[9]),
		Steps{Key: "plan", Title: "Plan", Items: []string{"Add --limit 1.", texts[8]}},
		Block{Key: "commands", Title: "Commands", Text: "mqrescue replay a.mqa --to '" + texts[0] + "'\n"},
		Table{
			Key:     "bodies",
			Columns: []Column{{Key: "label", Title: "Label"}, {Key: "body", Title: "Body", Block: true}},
			Rows:    [][]Cell{{Text(texts[4]), Text("<a>\r\n```\n{noformat}\n=1+1\t-2\n</pre>[code]\x1b[0m")}},
		},
	}}
}

func written(t testing.TB, d *Document, o Options) string {
	t.Helper()
	var out strings.Builder
	if err := d.Write(&out, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	cases := map[string]Options{
		"80-columns.text": {Width: 80},
		"40-columns.text": {Width: 40, Top: 2},
	}
	for _, format := range Formats() {
		cases["hostile."+string(format)] = Options{Format: format}
	}
	for name, options := range cases {
		t.Run(name, func(t *testing.T) {
			if options.Width > 0 && newTextMarkup(nil, options.Width).ascii {
				t.Skip("the locale is East Asian, where rules are drawn in ASCII")
			}
			got, path := written(t, hostileDocument(), options), filepath.Join("testdata", name)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if got != string(want) {
				t.Errorf("output differs from %s (review, then run with -update):\n%s", path, got)
			}
		})
	}
}
