package capture_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture"
)

func Example() {
	const path = "../../../samples/incident.pcap"
	ctx := context.Background()
	c, err := capture.Read(ctx, nil, capture.Source{Name: path, Open: func() (io.ReadCloser, error) { return os.Open(path) }})
	if err != nil {
		log.Fatal(err)
	}
	for _, damage := range c.Damage() {
		log.Print(damage)
	}
	for m, err := range c.Messages(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		if m.Acknowledged == dump.AckMissing {
			fmt.Println("the first message never acknowledged went to", m.Origin.Receiver)
			break
		}
	}
	// Output: the first message never acknowledged went to 192.0.2.10:1801
}
