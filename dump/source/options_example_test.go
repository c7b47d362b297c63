package source_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/dump/source"
)

// Messages of your own are read, selected and reported on like those of a file.
func ExampleOptions() {
	own := source.Queue{Name: "table", Messages: func(yield func(dump.Message, error) bool) {
		yield(dump.Message{Label: "from a table", Body: []byte(`{"total":250}`)}, nil)
	}}
	lines := `{"label":"small","body_text":"{\"total\":5}"}
{"label":"no body"}
{"label":"large","body_text":"{\"total\":900}"}`
	in, err := source.Open(context.Background(), []string{"-"}, source.Options{
		Stdin: strings.NewReader(lines), Queues: []source.Queue{own},
		Extract: []string{"total"}, Where: "total > 100", And: []string{"label <> 'test'"},
	})
	check(err)
	defer in.Close()
	for m, err := range dump.Messages(in.Blocks()) {
		if damage, ok := errors.AsType[*dump.DamageError](err); ok {
			fmt.Println("damage at", damage.Place)
			continue
		}
		check(err)
		fmt.Println(m.Label)
	}
	// Output:
	// from a table
	// damage at line 2
	// large
}
