package rewrite_test

import (
	"fmt"
	"log"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

func Example() {
	rewriter, err := rewrite.New([]rewrite.Rule{
		{Old: "192.0.2.0/24", New: "198.51.100.0/24"},
		{Old: "192.0.2.7", New: "billing.example"},
	}, rewrite.Options{})
	if err != nil {
		log.Fatal(err)
	}
	summary := rewriter.NewSummary()
	for _, m := range []dump.Message{
		{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`},
		{Destination: `DIRECT=TCP:192.0.2.7\private$\invoices`},
		{Destination: `DIRECT=OS:archive.example\private$\audit`},
	} {
		moved, outcome := rewriter.Message(m)
		summary.Add(outcome)
		fmt.Println(moved.Destination)
	}
	fmt.Println(summary.Rewritten, "rewritten,", summary.Unchanged, "unchanged")
	// Output:
	// DIRECT=TCP:198.51.100.1\private$\orders
	// DIRECT=OS:billing.example\private$\invoices
	// DIRECT=OS:archive.example\private$\audit
	// 2 rewritten, 1 unchanged
}
