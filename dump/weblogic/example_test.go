package weblogic_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mqrescue/mqrescue/dump/weblogic"
)

func ExampleRead() {
	file, err := os.Open("testdata/made-all-types.xml")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	for m, err := range weblogic.Read(file.Name(), file) {
		if err != nil {
			fmt.Println(err) // After damage the loop goes on.
		} else if unit := m.JMS.UnitOfOrder(); unit != "" {
			fmt.Println(m.ID, unit)
		}
	}
	// Output:
	// ID:<100200.1700000001000.0> customer-42
	// ID:<100200.1700000002000.0> customer-42
}

// This counts a live queue's messages by state.
func ExampleDestination_Open() {
	ctx := context.Background()
	server, err := weblogic.NewServer("https://wls1.example:7002/jolokia", weblogic.ServerOptions{User: "weblogic", Password: os.Getenv("PASSWORD")})
	if err != nil {
		log.Fatal(err)
	}
	all, err := server.Destinations(ctx)
	if err != nil {
		log.Fatal(err)
	}
	members, err := weblogic.Match(all, "Orders!In")
	if err != nil {
		log.Fatal(err)
	}
	cursor, err := members[0].Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer cursor.Close()
	states := map[string]int{}
	for m, err := range cursor.Messages(ctx) {
		if err != nil {
			fmt.Println(err)
			continue
		}
		states[m.State]++
	}
	fmt.Println(states, "of", cursor.Size())
}
