package analyze_test

import (
	"fmt"

	. "github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/dump"
)

func ExampleAnalyzer() {
	block := dump.NewBlock("example", 0, []dump.Message{
		{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`},
		{Destination: `DIRECT=TCP:192.0.2.1\private$\billing`},
		{Destination: `DIRECT=OS:app7.example\private$\orders`},
	})
	analyzer, err := NewAnalyzer(Options{By: []string{"host"}})
	if err == nil {
		err = analyzer.Add(block)
	}
	if err != nil {
		panic(err)
	}
	for _, group := range analyzer.Result().Groupings[0].Groups {
		fmt.Println(group.Values[0], group.Messages)
	}
	// Output:
	// 192.0.2.1 2
	// app7.example 1
}
