package replay_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/replay"
)

// Without Execute, Run only says what it would do.
func ExampleRun() {
	folder, err := os.MkdirTemp("", "replay")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "stuck.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	if err == nil {
		err = errors.Join(
			w.Write(dump.Message{Destination: `DIRECT=TCP:192.0.2.1\private$\orders`, Recoverable: true}),
			w.Write(dump.Message{Destination: `DIRECT=TCP:203.0.113.1\private$\audit`, Recoverable: true}),
			w.Close())
	}
	if err != nil {
		panic(err)
	}

	report, err := replay.Run(context.Background(), path, replay.Options{Allow: []string{"192.0.2.0/24"}})
	if err != nil {
		panic(err)
	}
	fmt.Println("would send:", report.Planned)
	for _, finding := range report.Findings {
		fmt.Println(finding.Code+":", finding.Messages)
	}
	// Output:
	// would send: 1
	// not-allowed: 1
}
