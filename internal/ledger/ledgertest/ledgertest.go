// Package ledgertest keeps tests out of the user's own state folder.
package ledgertest

import (
	"log"
	"os"
	"testing"

	"github.com/mqrescue/mqrescue/internal/ledger"
)

// Main is a TestMain that gives a package's tests, and the programs that they start, a temporary state folder.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to do. It returns the exit code.
func Run(m interface{ Run() int }) int {
	state, err := os.MkdirTemp("", "mqrescue-state")
	if err == nil {
		err = os.Setenv(ledger.StateVariable, state)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	return m.Run()
}

// Fresh gives one test an empty ledger, as tests that send equal messages need. The test must not be parallel.
func Fresh(t testing.TB) {
	t.Helper()
	t.Setenv(ledger.StateVariable, t.TempDir())
}
