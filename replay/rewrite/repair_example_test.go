package rewrite_test

import (
	"fmt"
	"log"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// A repair changes values by their path. A message that cannot be repaired is refused, with the reason.
func ExampleSummary() {
	rewriter, err := rewrite.New(nil, rewrite.Options{Set: []string{"currency=EUR"}})
	if err != nil {
		log.Fatal(err)
	}
	summary := rewriter.NewSummary()
	for _, body := range []string{`{"currency":"EURO"}`, `{"currency":"EUR"}`, `{"currency":"EU`} {
		m, outcome := rewriter.Message(dump.Message{Body: []byte(body)})
		summary.Add(outcome)
		if outcome.Status == rewrite.Rewritten {
			fmt.Println(string(m.Body))
		}
	}
	// Err would say that a rule has applied to no message, which is most likely a slip.
	if err := summary.Err(); err != nil {
		log.Fatal(err)
	}
	for _, edit := range summary.Edits() {
		fmt.Println(edit.Messages, "changed from", edit.Old, "to", edit.New)
	}
	for _, refusal := range summary.Refusals() {
		fmt.Println(refusal.Messages, "refused")
	}
	fmt.Println(len(summary.Left()), "old addresses stay")
	// Output:
	// {"currency":"EUR"}
	// 1 changed from EURO to EUR
	// 1 refused
	// 0 old addresses stay
}
