package weblogic_test

import (
	"fmt"
	"log"
	"os"

	"github.com/mqrescue/mqrescue/internal/source/weblogic"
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
