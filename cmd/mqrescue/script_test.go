package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
)

func TestMain(m *testing.M) {
	testscript.Main(withOwnState{m}, map[string]func(){"mqrescue": main})
}

// withOwnState keeps what replay stores for its user out of the developer's home.
type withOwnState struct{ tests *testing.M }

func (w withOwnState) Run() int { return ledgertest.Run(w.tests) }

// TestScripts runs testdata/script. A script finds the repository at $ROOT,
// and checks an exact exit code with "exits CODE mqrescue ARG...".
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv(ledger.StateVariable, filepath.Join(t.TempDir(), "state"))
			// The race detector otherwise waits a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "flip": scriptFlip, "cut": scriptCut},
	})
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Exec does not wrap it.
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// scriptFlip is "flip FILE OFFSET": it inverts a byte, counted from the end if negative.
func scriptFlip(ts *testscript.TestScript, _ bool, args []string) {
	editFile(ts, args, func(b []byte, at int) []byte {
		b[at] ^= 0xff
		return b
	})
}

// scriptCut is "cut FILE OFFSET": it ends the file there.
func scriptCut(ts *testscript.TestScript, _ bool, args []string) {
	editFile(ts, args, func(b []byte, at int) []byte { return b[:at] })
}

func editFile(ts *testscript.TestScript, args []string, edit func([]byte, int) []byte) {
	content := []byte(ts.ReadFile(args[0]))
	at, err := strconv.Atoi(args[1])
	ts.Check(err)
	if at < 0 {
		at += len(content)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), edit(content, at), 0o600))
}
