package dump_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/dump"
)

func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "stuck.mqa")

	w, err := dump.Create(path, dump.WriterOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer w.Abort()
	if err := w.Write(dump.Message{Label: "order 17", Destination: `DIRECT=TCP:192.0.2.1\private$\orders`, Body: []byte("hello")}); err != nil {
		log.Panic(err)
	}
	if err := w.Close(); err != nil {
		log.Panic(err)
	}

	r, err := dump.Open(path)
	if err != nil {
		log.Panic(err)
	}
	defer r.Close()
	for m, err := range r.Messages() {
		if dump.IsDamage(err) {
			log.Print(err) // The intact messages still follow.
			continue
		} else if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s to %s: %s\n", m.Label, m.Destination, m.Body)
	}
	// Output: order 17 to DIRECT=TCP:192.0.2.1\private$\orders: hello
}

// The ledger knows a message by its identity, so a changed message must keep it to count as the same one.
func ExampleMessage_KeepIdentity() {
	m := dump.Message{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`, Priority: dump.DefaultPriority, Body: []byte("hello")}
	before := m.Identity()
	m.KeepIdentity()
	m.Destination = `DIRECT=TCP:198.51.100.1\private$\orders`
	fmt.Println(m.Identity() == before)
	// Output: true
}
