package rewrite_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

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

// Block by block, an archive is rewritten without decompressing what does not change.
func ExampleRewriter_Block() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)
	w, err := dump.Create(filepath.Join(folder, "fixed.mqa"), dump.WriterOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer w.Abort()

	rewriter, err := rewrite.New([]rewrite.Rule{{Old: "192.0.2.1", New: "198.51.100.1"}, {Old: "192.0.2.9", New: "198.51.100.9"}}, rewrite.Options{})
	if err != nil {
		log.Panic(err)
	}
	// An archive's blocks come from dump.Open and Reader.Blocks.
	block := dump.NewBlock("stuck.mqa", 0, []dump.Message{
		{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`},
		{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`},
		{Destination: `DIRECT=TCP:192.0.2.2\private$\audit`},
	})
	rewritten, outcomes, err := rewriter.Block(block)
	if err == nil {
		err = errors.Join(w.WriteBlock(rewritten), w.Close())
	}
	if err != nil {
		log.Panic(err)
	}

	summary := rewriter.NewSummary()
	for _, outcome := range outcomes {
		summary.Add(outcome)
	}
	for _, change := range summary.Changes() {
		fmt.Println(change.Messages, "moved to", change.New)
	}
	for _, address := range summary.Unmapped() {
		fmt.Println(address.Messages, "left at", address.Old)
	}
	for _, rule := range summary.UnusedRules() {
		fmt.Println("no message names", rule.Old)
	}
	// Output:
	// 2 moved to DIRECT=TCP:198.51.100.1\private$\orders
	// 1 left at DIRECT=TCP:192.0.2.2\private$\audit
	// no message names 192.0.2.9
}
