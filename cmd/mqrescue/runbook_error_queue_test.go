package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"
)

// writeErrorQueue gives each order the headers of NServiceBus or Rebus, by turns.
func writeErrorQueue(t *testing.T, records []orderRecord) {
	t.Helper()
	const nServiceBus = `<ArrayOfHeaderInfo><HeaderInfo><Key>NServiceBus.FailedQ</Key><Value>orders@` + runbookLoopback + `110</Value></HeaderInfo>` +
		`<HeaderInfo><Key>NServiceBus.ExceptionInfo.ExceptionType</Key><Value>System.TimeoutException</Value></HeaderInfo></ArrayOfHeaderInfo>`
	const rebus = `{"rbs2-source-queue":"orders@` + runbookLoopback + `111","rbs2-error-details":"System.IO.IOException: the disk is full"}`
	var lines []byte
	for i, r := range records {
		line, err := json.Marshal(struct {
			ID          string `json:"id"`
			Destination string `json:"destination"`
			BodyType    uint32 `json:"body_type"`
			Body        []byte `json:"body"`
			Extension   []byte `json:"extension"`
		}{fmt.Sprint(`11111111-2222-3333-4444-555555555555\`, i+1), `DIRECT=TCP:192.0.2.9\private$\error`, r.BodyType, r.Body, []byte([]string{nServiceBus, rebus}[i%2])})
		if err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	if err := os.WriteFile("error.jsonl", lines, 0o600); err != nil {
		t.Fatal(err)
	}
	runExpecting(t, exitDone, "dump", "error.jsonl", "-o", "error.mqa")
}

func TestErrorQueueRunbook(t *testing.T) {
	records := readOrderRecords(t)
	arrived := followRunbook(t, "error-queue", func() { writeErrorQueue(t, records) })

	book, err := excelize.OpenFile("affected.xlsx")
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	rows, err := book.GetRows(book.GetSheetName(0))
	if err != nil || len(rows) != 1+len(records) {
		t.Fatalf("the workbook has %d rows: %v", len(rows), err)
	}
	var want, got []string
	for i, r := range records {
		if order := r.Expected; !slices.Equal(rows[1+i][:3], []string{string(order.OrderID), order.Name, string(order.Total)}) {
			t.Errorf("row %d is %q, want %v", i+2, rows[1+i], order)
		}
		if r.Expected.Name != "Contoso" {
			want = append(want, fmt.Sprintf(`DIRECT=TCP:%s%d\private$\orders %x`, runbookLoopback, 110+i%2, r.Body))
		}
	}
	for _, m := range arrived {
		got = append(got, fmt.Sprintf("%s %x", m.Destination, m.Body))
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("arrived: %.60q\nwant: %.60q", got, want)
	}
}
