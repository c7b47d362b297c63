package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const ordersFile = "testdata/bodies/orders.jsonl"

// sampleOrder holds the values that went into a record of ordersFile.
type sampleOrder struct {
	OrderID, Total  json.Number
	Reference, Name string
	Sku             []string
}

type orderRecord struct {
	Label    string
	BodyType uint32 `json:"body_type"`
	Body     []byte
	Expected sampleOrder
}

func readOrderRecords(t *testing.T) (records []orderRecord) {
	t.Helper()
	text, err := os.ReadFile(ordersFile)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		records = append(records, decodeReport[orderRecord](t, line))
	}
	return records
}

func decodeReport[T any](t *testing.T, text string) (report T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return report
}

func TestTheSamePathsServeEveryFormat(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "a.mqa")
	runExpecting(t, exitDone, "dump", ordersFile, "-o", archive)
	records := readOrderRecords(t)
	for _, input := range []string{ordersFile, archive} {
		rows := decodeReport[struct {
			Listing []struct {
				OrderID, Reference, Total, Name string
				Sku                             json.RawMessage
			}
		}](t, runExpecting(t, exitDone, "show", input, "--format", "json", "--columns", "OrderId,Reference,Total,Name,Sku",
			"--extract", "OrderId", "--extract", "Reference", "--extract", "Total=total", "--extract", "Customer/Name", "--extract", "Sku")).Listing
		if len(rows) != len(records) {
			t.Fatalf("%d rows for %d records", len(rows), len(records))
		}
		for i, row := range rows {
			skus := string(row.Sku)
			if len(records[i].Expected.Sku) == 1 {
				skus = "[" + skus + "]"
			}
			got := sampleOrder{json.Number(row.OrderID), json.Number(row.Total), row.Reference, row.Name, decodeReport[[]string](t, skus)}
			if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", records[i].Expected) {
				t.Errorf("%s: got %v, want %v", records[i].Label, got, records[i].Expected)
			}
		}
	}
}

func countSelected(t *testing.T, path, selector string) int {
	t.Helper()
	return strings.Count(runExpecting(t, exitDone, "export", ordersFile, "--extract", "v="+path, "--where", selector), "\n")
}

func TestSelectingByAnExtractedValue(t *testing.T) {
	records := readOrderRecords(t)
	first := records[0].Expected
	total := func(o sampleOrder) float64 { f, _ := o.Total.Float64(); return f }
	for _, c := range []struct {
		path, selector string
		want           func(sampleOrder) bool
	}{
		{"OrderId", "v = " + string(first.OrderID), func(o sampleOrder) bool { return o.OrderID == first.OrderID }},
		{"OrderId", "v = '" + string(first.OrderID) + "'", func(o sampleOrder) bool { return o.OrderID == first.OrderID }},
		{"OrderId", "v NOT IN (-1, " + string(first.OrderID) + ")", func(o sampleOrder) bool { return o.OrderID != first.OrderID }},
		{"Total", "v > 1000", func(o sampleOrder) bool { return total(o) > 1000 }},
		{"Total", "v = 1560.20", func(o sampleOrder) bool { return o.Total == "1560.2" }},
		{"Total", "v * 2 BETWEEN 100 AND 3000", func(o sampleOrder) bool { return total(o) >= 50 && total(o) <= 1500 }},
		{"Name", "v <> 'Fabrikam & Sons'", func(o sampleOrder) bool { return o.Name != "Fabrikam & Sons" }},
		{"Name", "v >= 'M' AND v LIKE '%<EU>'", func(o sampleOrder) bool { return o.Name == "Northwind <EU>" }},
		{"Sku", "v = '" + first.Sku[2] + "'", func(o sampleOrder) bool { return slices.Contains(o.Sku, first.Sku[2]) }},
		{"Sku", "v <> '" + first.Sku[2] + "'", func(o sampleOrder) bool { return !slices.Contains(o.Sku, first.Sku[2]) }},
		{"Quantity", "v BETWEEN 2.5 AND 9", func(o sampleOrder) bool { return len(o.Sku) == 3 }},
		{"Quantity", "v NOT BETWEEN 1.2 AND 1.8", func(sampleOrder) bool { return true }},
	} {
		want := 0
		for _, r := range records {
			if c.want(r.Expected) {
				want++
			}
		}
		if got := countSelected(t, c.path, c.selector); got != want || want == 0 {
			t.Errorf("%s with v=%s keeps %d, want %d", c.selector, c.path, got, want)
		}
	}
}

func TestEveryListedPathFindsAsManyAsItSays(t *testing.T) {
	paths := decodeReport[struct {
		Paths []struct {
			Path     string
			Messages int
		}
	}](t, runExpecting(t, exitDone, "paths", ordersFile, "--format", "json")).Paths
	if len(paths) < 20 || paths[0].Messages != 35 {
		t.Fatalf("got %v", paths)
	}
	for _, p := range paths {
		if got := countSelected(t, p.Path, "v IS NOT NULL"); got != p.Messages {
			t.Errorf("%s finds a value in %d messages, and is listed with %d", p.Path, got, p.Messages)
		}
	}
}
