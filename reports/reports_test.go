package reports

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// addressTable has n rows over three fields. Row i counts i+1 messages.
func addressTable(n int) Table {
	t := Table{Key: "addresses", Title: "Addresses", Columns: []Column{
		{Key: "field", Title: "Field", Group: true},
		{Key: "address", Title: "Address"},
		{Key: "messages", Title: "Messages"},
		{Title: "Share"},
		{Key: "bytes", Title: "Bytes"},
		{Key: "oldest", Title: "Oldest", Optional: true},
		{Key: "newest", Title: "Newest", Optional: true},
	}}
	for i := range n {
		sent := time.Unix(1700000000+int64(i), 0)
		t.Rows = append(t.Rows, []Cell{
			Text([]string{"destination", "via", "to"}[i%3]),
			Text(fmt.Sprintf(`DIRECT=TCP:192.0.2.%d\private$\orders%d`, i%256, i)),
			Count(i + 1), Share(i+1, n*(n+1)/2), Bytes(1000 * (i + 1)), Oldest(sent), Newest(sent),
		})
	}
	return t
}

// streamed turns a table's rows into a stream that reuses its row and counts what was read.
func streamed(t Table, read *int) Table {
	rows, reused := t.Rows, make([]Cell, len(t.Columns))
	t.Rows, t.Stream = nil, func(yield func([]Cell, error) bool) {
		for _, cells := range rows {
			copy(reused, cells)
			if *read++; !yield(reused, nil) {
				return
			}
		}
	}
	return t
}

func document(parts ...Part) *Document { return &Document{Parts: parts} }

func TestTopKeepsEachGroupsTotals(t *testing.T) {
	type record struct {
		Field, Address string
		Messages       int
		Oldest, Newest time.Time
		OtherRows      int `json:"other_rows"`
	}
	for top, wantRows := range map[int]int{0: 30, 1: 6, 4: 15, 10: 30, 11: 30} {
		var got struct{ Addresses []record }
		if err := json.Unmarshal([]byte(written(t, document(addressTable(30)), Options{Format: FormatJSON, Top: top})), &got); err != nil {
			t.Fatal(err)
		}
		sums := map[string]int{}
		for _, r := range got.Addresses {
			sums[r.Field] += r.Messages
		}
		if len(got.Addresses) != wantRows || sums["destination"] != 145 || sums["via"] != 155 || sums["to"] != 165 {
			t.Errorf("top %d: %d rows, sums %v", top, len(got.Addresses), sums)
		}
		want := record{"to", "other", 135, time.Unix(1700000014, 0).UTC(), time.Unix(1700000029, 0).UTC(), 6}
		if last := got.Addresses[len(got.Addresses)-1]; top == 4 && last != want {
			t.Errorf("last row is %+v, want %+v", last, want)
		}
	}
}

func TestEveryFormatReadsAStreamOnceBeforeLaterParts(t *testing.T) {
	for _, format := range Formats() {
		for _, hidden := range []bool{false, true} {
			read, seen := 0, 0
			table := streamed(addressTable(2500), &read)
			table.JSONOnly = hidden
			got := written(t, document(table, Later(func() []Part { seen = read; return nil })), Options{Format: format})
			if read != 2500 || seen != 2500 {
				t.Errorf("%s: read %d rows, %d before the later part", format, read, seen)
			}
			wantLast := format == FormatJSON || !hidden && format != FormatJira
			if strings.Contains(got, "orders2499") != wantLast {
				t.Errorf("%s, hidden %t: the last row's presence is not %t", format, hidden, wantLast)
			}
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestErrorsEndTheReport(t *testing.T) {
	for _, format := range Formats() {
		read := 0
		err := document(streamed(addressTable(5000), &read)).Write(brokenWriter{}, Options{Format: format})
		if !errors.Is(err, io.ErrClosedPipe) || format != FormatJira && read == 5000 {
			t.Errorf("%s to a closed pipe: %v after %d rows", format, err, read)
		}

		failing := addressTable(1)
		failing.Stream = func(yield func([]Cell, error) bool) { yield(nil, io.ErrUnexpectedEOF) }
		var out strings.Builder
		err = document(failing).Write(&out, Options{Format: format})
		if !errors.Is(err, io.ErrUnexpectedEOF) || json.Valid([]byte(out.String())) {
			t.Errorf("%s with a failing stream: %v\n%s", format, err, &out)
		}

		ragged := addressTable(1)
		ragged.Rows[0] = ragged.Rows[0][:2]
		if document(ragged).Write(io.Discard, Options{Format: format}) == nil {
			t.Errorf("%s takes a row with too few cells", format)
		}
	}
}

func TestALongListingIsPlainRows(t *testing.T) {
	drawn := written(t, document(addressTable(drawnRows)), Options{Width: 200})
	if got := strings.Count(drawn, "│ DIRECT=TCP:"); got != drawnRows {
		t.Errorf("%d of %d rows are drawn", got, drawnRows)
	}
	const rows = drawnRows + 50
	lines := strings.Split(written(t, document(addressTable(rows)), Options{Width: 60}), "\n")
	if want := "Field\tAddress\tMessages\tShare\tBytes\tOldest\tNewest"; len(lines) != rows+3 || lines[1] != want {
		t.Fatalf("%d lines, beginning %q", len(lines), lines[:3])
	}
	if want := "destination\tDIRECT=TCP:192.0.2.37\\private$\\orders549\t550\t"; !strings.HasPrefix(lines[rows+1], want) {
		t.Errorf("the last row is %q", lines[rows+1])
	}
	markdown := written(t, document(addressTable(rows)), Options{Format: FormatMarkdown})
	if got := strings.Count(markdown, "\n|"); got != rows+2 || !strings.Contains(markdown, "|---|---|---|---|---|---|---|\n") {
		t.Errorf("%d lines of Markdown, beginning %.300s", got, markdown)
	}
}

func TestAHugeValueIsWholeAndPadsNoOtherRow(t *testing.T) {
	huge := strings.Repeat("x", 10*widestColumn)
	table := addressTable(20)
	table.Rows[3][1] = Text(huge)
	for _, format := range []Format{FormatText, FormatMarkdown} {
		if got := written(t, document(table), Options{Format: format}); !strings.Contains(got, huge) || len(got) > 2*len(huge) {
			t.Errorf("%s takes %d bytes", format, len(got))
		}
	}
}

func BenchmarkDrawnTable(b *testing.B) {
	doc := document(addressTable(150))
	for b.Loop() {
		if err := doc.Write(io.Discard, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTextFitsWithoutSplittingHosts(t *testing.T) {
	for columns := minWidth; columns <= 160; columns++ {
		hostile := hostileDocument()
		hostile.Parts = hostile.Parts[:len(hostile.Parts)-2] // Blocks are never wrapped.
		hostile.Add(addressTable(120))
		got := written(t, hostile, Options{Width: columns})
		for line := range strings.Lines(got) {
			if width(strings.TrimSuffix(line, "\n")) > columns {
				t.Fatalf("a line is wider than %d columns:\n%s", columns, line)
			}
		}
		if columns >= 30 && !strings.Contains(got, `DIRECT=TCP:192.0.2.119\`) {
			t.Errorf("a host is split at %d columns", columns)
		}
	}
}

func TestTextKeepsADigestWhole(t *testing.T) {
	digest := strings.Repeat("0123456789abcdef", 4)
	table := Table{Columns: []Column{{Title: "File"}, {Title: "SHA-256"}}, Rows: [][]Cell{{Text("exports/web01.mqa"), Text(digest)}}}
	for columns := 75; columns <= 100; columns++ {
		if got := written(t, document(table), Options{Width: columns}); !strings.Contains(got, digest) {
			t.Errorf("at %d columns:\n%s", columns, got)
		}
	}
}

func TestJiraHoldsNoMention(t *testing.T) {
	const text = `DIRECT=OS:a\private$\[~admin]`
	doc := document(Table{Columns: []Column{{Title: "Address"}}, Rows: [][]Cell{{Text(text)}}}, Block{Text: text})
	if got := written(t, doc, Options{Format: FormatJira}); strings.Contains(got, "[~") || strings.Count(got, "admin") != 2 {
		t.Error(got)
	}
}

func TestJiraStaysWithinItsLimit(t *testing.T) {
	long := strings.Repeat("|注", 100_000)
	longCells := addressTable(50)
	for _, cells := range longCells.Rows {
		cells[1] = Text(long)
	}
	for name, d := range map[string]*Document{
		"rows":     document(addressTable(20_000), addressTable(500), Note("the end")),
		"cells":    document(longCells, Block{Text: long}, Note("the end")),
		"findings": document(slices.Repeat(Findings{{Code: "a", Text: "a long text"}}, 5000), Note("the end")),
		"parts":    document(slices.Repeat([]Part{Block{Text: "the end"}}, 3000)...),
	} {
		got := written(t, d, Options{Format: FormatJira})
		if n := len(got) + strings.Count(got, "\n"); n >= jiraLimit {
			t.Errorf("%s: %d characters", name, n)
		}
		if !strings.Contains(got, "the end") || !strings.Contains(got, jiraCutNote) || strings.Count(got, "{noformat}")%2 != 0 {
			t.Errorf("%s: cut badly:\n%s", name, got)
		}
		if name != "rows" {
			continue
		}
		sum := 0
		for _, match := range regexp.MustCompile(`(?m)^\|\w+\|[^|]+\|([\d,]+)\|`).FindAllStringSubmatch(got, -1) {
			n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
			sum += n
		}
		if want := 20_000*20_001/2 + 500*501/2; sum != want || len(got) < jiraLimit*9/10 {
			t.Errorf("the rows of %d characters add up to %d, want %d", len(got), sum, want)
		}
	}
}

func TestJiraNeverShowsPartOfACommand(t *testing.T) {
	got := written(t, document(Block{Text: "# Send\nmqrescue replay" + strings.Repeat(" --allow 192.0.2.100", 5000)}), Options{Format: FormatJira})
	if want := "{noformat}\n# Send\n… (shortened)\n{noformat}\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestCSVOfOneTableHandsOnWhatItLeavesOut(t *testing.T) {
	var omitted []string
	d := document(Facts{{Key: "n", Label: "N", Value: Count(1)}}, addressTable(0), Findings{{Code: "expired", Messages: 1, Text: "Renew."}})
	got := written(t, d, Options{Format: FormatCSV, Omitted: func(s string) { omitted = append(omitted, s) }})
	if got != "field,address,messages,bytes,oldest,newest\n" || !slices.Equal(omitted, []string{"expired (1 message): Renew."}) {
		t.Errorf("wrote %q and omitted %q", got, omitted)
	}
}

func TestValuesForPeople(t *testing.T) {
	for want, cell := range map[string]Cell{
		"-123,456": Count(-123456), "1,000": Count(1000), "1000": Number(1000),
		"1023 B": Bytes(1023), "1.0 MiB": Bytes(1<<20 - 1), "8.0 EiB": Bytes(int64(1<<63 - 1)),
		"<0.1%": Share(1, 5000), ">99.9%": Share(4999, 5000), "0.0%": Share(0, 0),
		"1970-01-01 00:00:01.000002Z": PreciseTime(time.Unix(1, 2000).In(time.FixedZone("", 3600))),
	} {
		if got := cell.forPeople(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestChartsTakeAnyTimes(t *testing.T) {
	now := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, other := range []time.Time{now, now.Add(time.Second), now.AddDate(0, 0, 5), now.AddDate(-400, 0, 0), now.AddDate(90_000, 0, 0)} {
		got := written(t, document(Chart{Points: []Point{{now, 1}, {other, 1 << 40}, {}}}), Options{Format: FormatHTML})
		if labels := strings.Count(got, "<text"); labels < 4 || labels > 30 || strings.Contains(got, "NaN") {
			t.Errorf("to %v: %d labels:\n%s", other, labels, got)
		}
	}
}

// FuzzTextStaysText puts one string everywhere that a document takes text.
func FuzzTextStaysText(f *testing.F) {
	for _, text := range hostileTexts() {
		f.Add(text)
	}
	formula := regexp.MustCompile(`(^|[;\t\n])[\s"]*[-=+@]`)
	codeTag := regexp.MustCompile(`(?i)\[/?code`)
	tag := regexp.MustCompile(`<[^>]*>`)
	everywhere := func(s string) *Document {
		table := Table{Key: "rows", Title: "T" + s, Columns: []Column{{Key: "text", Title: "C" + s}}, Rows: [][]Cell{{Text(s)}}}
		return &Document{Title: "D" + s, Parts: []Part{
			Heading(s), Note(s), Steps{Items: []string{s}}, Facts{{Key: "fact", Label: "L" + s, Value: Text(s)}}, Block{Title: "B" + s, Text: s},
			Findings{{Code: s, Text: s}}, table, Table{Columns: table.Columns},
		}}
	}
	f.Fuzz(func(t *testing.T, s string) {
		out := map[Format]string{}
		for _, format := range Formats() {
			got := written(t, everywhere(s), Options{Format: format, Width: 40})
			if !utf8.ValidString(got) || safetext.Lines(got) != got {
				t.Errorf("%s holds a control character: %q", format, got)
			}
			out[format] = got
		}

		var decoded struct{ Fact string }
		if err := json.Unmarshal([]byte(out[FormatJSON]), &decoded); err != nil || decoded.Fact != string([]rune(s)) {
			t.Errorf("JSON gives back %q: %v", decoded.Fact, err)
		}
		records, err := csv.NewReader(strings.NewReader(out[FormatCSV])).ReadAll()
		if err != nil || slices.ContainsFunc(slices.Concat(records...), formula.MatchString) {
			t.Errorf("CSV is ragged or holds a formula: %v\n%s", err, out[FormatCSV])
		}
		if codeTag.MatchString(out[FormatServiceNow]) {
			t.Errorf("the work note holds a tag:\n%s", out[FormatServiceNow])
		}
		tame := written(t, everywhere("x"), Options{Format: FormatHTML})
		if got, want := len(tag.FindAllString(strings.ReplaceAll(out[FormatHTML], "<wbr>", ""), -1)), len(tag.FindAllString(tame, -1)); got != want {
			t.Errorf("HTML has %d tags, want %d", got, want)
		}
		if escaped := (&jiraMarkup{clip: len(s)}).escape(s); html.UnescapeString(escaped) != safetext.Terminal(s) || strings.ContainsAny(escaped, `\|{[!*<`) {
			t.Errorf("Jira markup is %q", escaped)
		}
	})
}

func BenchmarkWrite150Rows(b *testing.B) {
	d := document(addressTable(150))
	for _, format := range Formats() {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				if err := d.Write(io.Discard, Options{Format: format}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
