//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is how long a program may take before its test gives up on it.
const patience = 3 * time.Minute

// outcome is what a finished program left behind.
type outcome struct {
	command        string
	stdout, stderr string
	code           int
}

// expect stops the test unless the program ended with this exit code.
func (o outcome) expect(t testing.TB, code int) outcome {
	t.Helper()
	if o.code != code {
		t.Fatalf("%s: exit code %d, want %d\nstdout: %s\nstderr: %s", o.command, o.code, code, o.stdout, o.stderr)
	}
	return o
}

// decode reads standard output as one JSON value.
func (o outcome) decode(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), into); err != nil {
		t.Fatalf("%s: %v\nstdout: %s", o.command, err, o.stdout)
	}
}

// runCommand runs a program to its end.
func runCommand(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	return startCommand(t, cmd).wait(t)
}

// runTool runs a program from PATH to its end.
func runTool(t testing.TB, name string, args ...string) outcome {
	t.Helper()
	return runCommand(t, exec.Command(needTool(t, name), args...))
}

// process is a program running beside a test.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr sharedBuffer
	done           chan struct{}
	err            error // set before done is closed
}

// startCommand starts a program, and kills it when the test ends.
func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It has usually ended already.
		<-p.done
	})
	return p
}

// waitLine returns the first whole line of either output that contains text.
func (p *process) waitLine(t testing.TB, text string) string {
	t.Helper()
	deadline := time.After(patience)
	for last := false; ; {
		for _, output := range []string{p.stdout.String(), p.stderr.String()} {
			for line := range strings.Lines(output) {
				if strings.Contains(line, text) && strings.HasSuffix(line, "\n") {
					return strings.TrimSpace(line)
				}
			}
		}
		if last {
			t.Fatalf("%s never printed %q\nstdout: %s\nstderr: %s", p.cmd, text, &p.stdout, &p.stderr)
		}
		select {
		case <-p.done:
			last = true
		case <-deadline:
			last = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// wait returns when the program has ended. A program killed by a signal has code -1.
func (p *process) wait(t testing.TB) outcome {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("%s is still running after %s\nstdout: %s\nstderr: %s", p.cmd, patience, &p.stdout, &p.stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](p.err); p.err != nil && !exited {
		t.Fatalf("%s: %v", p.cmd, p.err)
	}
	return outcome{p.cmd.String(), p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// sharedBuffer may be read while a program writes to it.
type sharedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
