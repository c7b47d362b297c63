package queue_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mqrescue/mqrescue/dump/queue"
)

// This example needs Windows with MSMQ, so tests compile it but do not run it.
func ExampleMessages() {
	const name = `DIRECT=TCP:192.0.2.1\private$\orders`
	for m, err := range queue.Messages(context.Background(), name, queue.Options{Pause: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(m.ID, m.Label, len(m.Body))
	}
}
