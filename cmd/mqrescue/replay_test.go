package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/replay"
)

// A script cannot read the port of a listener that is still running, so this story is told in Go.
func TestReplayToListen(t *testing.T) {
	folder := t.TempDir()
	sent, received := filepath.Join(folder, "sent.mqa"), filepath.Join(folder, "received.mqa")
	expect := func(code int, stdin string, args []string, says ...string) {
		t.Helper()
		var out bytes.Buffer
		if got := run(t.Context(), args, strings.NewReader(stdin), &out, &out); got != code {
			t.Fatalf("%q: exit code %d, want %d\n%s", args, got, code, &out)
		}
		for _, text := range says {
			if !strings.Contains(out.String(), text) {
				t.Errorf("%q does not say %q:\n%s", args, text, &out)
			}
		}
	}
	expect(exitDone, `{"body":"YQ==","label":"first"}`+"\n"+`{"body":"Yg==","label":"second"}`, []string{"dump", "-", "-o", sent})

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	diagnostics, stderr := io.Pipe()
	ended := make(chan int)
	var summary bytes.Buffer
	go func() {
		code := run(ctx, []string{"listen", "-o", received, "--addr", "127.0.0.1:0", "--transactional-queue", `private$\orders`, "--format", "json"}, nil, &summary, stderr)
		_ = stderr.Close()
		ended <- code
	}()
	line, _ := bufio.NewReader(diagnostics).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, diagnostics) }()
	port, listening := strings.CutPrefix(strings.TrimSpace(line), "listening on 127.0.0.1:")
	if !listening {
		t.Fatal(line)
	}

	replay := func(flags ...string) []string {
		return append([]string{"replay", sent, "--to", `DIRECT=TCP:127.0.0.1\private$\orders`, "--port", port, "--ack-listen", "127.0.0.1:0", "--execute"}, flags...)
	}
	expect(exitIncomplete, "", replay("--format", "json"), `"rejected": 1`, `"not_sent": 1`, "--transactional=yes")
	expect(exitDone, "", replay("--transactional=yes", "--limit", "1"), "--pilot: 1 message")
	expect(exitDone, "", replay("--transactional=yes", "--list", "--format", "csv"), "2,confirmed,,", `\1000000001,,second`)
	expect(exitDone, "", replay(), "nothing new to send")

	interrupt()
	if code := <-ended; code != exitIncomplete || !strings.Contains(summary.String(), `"messages": 2`) {
		t.Errorf("listen: exit code %d\n%s", code, &summary)
	}
	expect(exitDone, "", []string{"export", received}, `"label":"first"`, `"label":"second"`, `"transactional":true`)
}

func TestAStoppedDestinationGetsTheFlagsThatMayHelp(t *testing.T) {
	for want, counts := range map[string]replay.Counts{
		"--ack-address": {InDoubt: 1, NotSent: 9},
		"--where":       {Rejected: 1, NotSent: 9},
		"":              {Confirmed: 1, InDoubt: 1, NotSent: 8},
	} {
		findings := stopFindings(&replay.Report{Destinations: []replay.Destination{{Counts: counts, Stopped: "why"}, {Counts: counts}}})
		if advice := findings[1:]; len(advice) != min(len(want), 1) || want != "" && !strings.Contains(advice[0].Text, want) {
			t.Errorf("%+v: %+v", counts, advice)
		}
	}
}
