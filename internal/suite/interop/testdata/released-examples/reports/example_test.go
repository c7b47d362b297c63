package reports_test

import (
	"log"
	"os"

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
