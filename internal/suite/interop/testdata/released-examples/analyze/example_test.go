package analyze_test

import (
	"fmt"
	"log"

	"github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/dump"
)

func ExampleSearcher() {
	// An archive's blocks come from dump.Open and Reader.Blocks.
	blocks := func(yield func(*dump.Block, error) bool) {
		yield(dump.NewBlock("stuck.mqa", 0, []dump.Message{
			{Label: "first", Body: []byte("<Order>A-1041</Order>")},
			{Label: "second", Body: []byte("<Order>A-1042</Order>")},
			{Label: "third", Destination: `DIRECT=TCP:192.0.2.15\private$\orders`},
		}), nil)
	}

	searcher, err := analyze.NewSearcher([]string{"a-1042", "192.0.2.15"}, analyze.SearchOptions{IgnoreCase: true})
	if err != nil {
		log.Fatal(err)
	}
	for result, err := range searcher.Search(blocks) {
		if err != nil {
			log.Print(err) // After damage, the search goes on.
		}
		for _, match := range result.Matches {
			hit := match.Hits[0]
			fmt.Printf("%s: %s at %d: %s\n", match.Label, hit.Field, hit.Offset, hit.Context)
		}
	}
	// Output:
	// second: body at 7: <Order>A-1042</Order>
	// third: destination at 11: DIRECT=TCP:192.0.2.15\private$\orders
}
