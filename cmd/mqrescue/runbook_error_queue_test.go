package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// errorQueueChange is the runbook's saved change. All its queues are on loopback.
const errorQueueChange = "INC0043.mqa"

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
		}{fmt.Sprint(`11111111-2222-3333-4444-555555555555\`, i+1), `DIRECT=TCP:` + runbookLoopback + `112\private$\error`, r.BodyType, r.Body, []byte([]string{nServiceBus, rebus}[i%2])})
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
			values := strings.Replace(valuesOf(t, r.Body, r.BodyType), "City=Springfield\n", "City=Springfield, IL\n", 1)
			want = append(want, fmt.Sprintf(`DIRECT=TCP:%s%d\private$\orders %s`, runbookLoopback, 110+i%2, values))
		}
	}
	for _, m := range arrived {
		got = append(got, m.Destination+" "+valuesOf(t, m.Body, m.BodyType))
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) || !strings.Contains(fmt.Sprint(got), "Springfield, IL") {
		t.Errorf("arrived: %q\nwant: %q", got, want)
	}
}

// valuesOf lists a body's values, without the strings that only hold others.
func valuesOf(t *testing.T, body []byte, bodyType uint32) string {
	t.Helper()
	var d readable.Decoder
	var list strings.Builder
	err := d.Walk(d.Open(readable.Body{Data: body, Type: bodyType}), func(v bodypath.Value) bool {
		if !v.Document {
			fmt.Fprintf(&list, "%s=%s\n", v.Path, v.Text)
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return list.String()
}
