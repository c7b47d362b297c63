package reports_test

import (
	"log"
	"os"
	"time"

	"github.com/mqrescue/mqrescue/reports"
)

func ExampleDocument_Write() {
	doc := &reports.Document{Title: "Stuck messages"}
	doc.Add(reports.Table{
		Key:     "addresses",
		Columns: []reports.Column{{Key: "address", Title: "Address"}, {Key: "messages", Title: "Messages"}},
		Rows: [][]reports.Cell{
			{reports.Text(`DIRECT=TCP:192.0.2.1\private$\orders`), reports.Count(1200)},
			{reports.Text(`DIRECT=TCP:192.0.2.1\private$\billing`), reports.Count(30)},
			{reports.Text(`DIRECT=TCP:192.0.2.1\private$\audit`), reports.Count(4)},
		},
	})
	for _, format := range []reports.Format{reports.FormatText, reports.FormatCSV} {
		if err := doc.Write(os.Stdout, reports.Options{Format: format, Top: 1}); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	//  Address                              | Messages
	// --------------------------------------+---------
	//  DIRECT=TCP:192.0.2.1\private$\orders |    1,200
	//  other (2 rows)                       |       34
	// address,messages
	// DIRECT=TCP:192.0.2.1\private$\orders,1200
	// other,34
}

// One document serves people and programs. Each kind of cell knows how it is spelled for both.
func ExampleDocument() {
	sent := time.Date(2026, 3, 1, 22, 15, 0, 0, time.UTC)
	doc := &reports.Document{Title: "Backlog"}
	doc.Add(
		reports.Facts{
			{Key: "hosts", Label: "Hosts", Value: reports.List([]string{"app1", "app2"})},
			{Key: "paused", Label: "Paused", Value: reports.Bool(true)},
			{Key: "read", Label: "Read", Value: reports.Time(sent.Add(time.Hour))},
			{Key: "first_frame", Value: reports.Number(12)},
			{Key: "first_seen", Value: reports.PreciseTime(sent)},
			{Key: "order", Value: reports.Value("1001")},
			{Key: "settings", Value: reports.JSON([]byte(`{"port": 1801}`))},
		},
		reports.Heading("Queues"),
		reports.Table{Key: "queues", Total: true, Columns: []reports.Column{
			{Key: "queue", Title: "Queue"}, {Key: "bytes", Title: "Size"}, {Key: "amount", Title: "Amount"}, {Key: "share"}, {Key: "oldest"}, {Key: "newest"},
		}, Rows: [][]reports.Cell{
			{reports.Text("orders"), reports.Bytes(3072), reports.Sum("1200.50"), reports.Share(3, 4), reports.Oldest(sent), reports.Newest(sent)},
			{reports.Text("billing"), reports.Bytes(1024), reports.Sum("0.25"), reports.Share(1, 4), reports.Oldest(sent), reports.Newest(sent)},
		}},
		// Only HTML draws a chart.
		reports.Chart{Bars: []reports.Bar{{Label: "orders", Messages: 3}}, Points: []reports.Point{{Time: sent, Amount: 3}}},
		reports.Findings{{Code: "expiring", Messages: 1, Text: "Move it today."}},
		reports.Steps{Key: "steps", Title: "Next", Items: []string{"Pause the queues."}},
		reports.Block{Key: "command", Title: "Command", Text: "mqrescue queues pause --all"},
		reports.Later(func() []reports.Part {
			return []reports.Part{reports.Note("This was made once the table had been written.")}
		}),
	)
	format, err := reports.ParseFormat("text")
	if err == nil {
		err = doc.Write(os.Stdout, reports.Options{Format: format})
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// Hosts:  app1, app2
	// Paused: yes
	// Read:   2026-03-01 23:15:00Z
	//
	// Queues
	// ======
	//  Queue   |    Size |   Amount
	// ---------+---------+---------
	//  orders  | 3.0 KiB | 1,200.50
	//  billing | 1.0 KiB |     0.25
	// ---------+---------+---------
	//  Total   | 4.0 KiB | 1,200.75
	//
	// Findings:
	// * expiring (1 message): Move it today.
	//
	// Next:
	// 1. Pause the queues.
	//
	// Command:
	//   mqrescue queues pause --all
	//
	// This was made once the table had been written.
}
