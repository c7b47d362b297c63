package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func randomRecords(count int) []byte {
	r := rand.New(rand.NewPCG(1, 1))
	var b []byte
	for range count {
		b = append(b, `{"body":"`...)
		for range 64 {
			b = fmt.Appendf(b, "%016x", r.Uint64())
		}
		b = append(b, "\"}\n"...)
	}
	return b
}

func runInProcess(t *testing.T, args ...string) (code int, output string) {
	var out bytes.Buffer
	code = run(t.Context(), args, nil, &out, &out)
	return code, out.String()
}

func TestAStoppedDumpKeepsWhatItHad(t *testing.T) {
	// Ctrl-C saves every message, and kill -9 the whole blocks.
	for signal, want := range map[syscall.Signal]string{syscall.SIGINT: "Messages: +2,000", syscall.SIGKILL: `Messages: +1,3\d\d`} {
		archive := filepath.Join(t.TempDir(), "a.mqa")
		cmd := exec.CommandContext(t.Context(), "mqrescue", "dump", "-", "-o", archive)
		stdin, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := stdin.Write(randomRecords(2000)); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			if _, output := runInProcess(t, "verify", archive+".partial"); regexp.MustCompile(`Messages: +1,3`).MatchString(output) {
				break
			}
		}
		if err := cmd.Process.Signal(signal); err != nil || cmd.Wait() == nil {
			t.Fatalf("%v: the dump did not fail: %v", signal, err)
		}
		if _, err := os.Stat(archive); err == nil {
			t.Errorf("%v: an unfinished archive got its name", signal)
		}
		if code, output := runInProcess(t, "recover", archive+".partial", "-o", archive); code != exitIncomplete || !regexp.MustCompile(want).MatchString(output) {
			t.Errorf("%v: exit %d: %s", signal, code, output)
		}
	}
}

func TestAFullDiskOrClosedPipe(t *testing.T) {
	folder := t.TempDir()
	source := filepath.Join(folder, "in.jsonl")
	if err := os.WriteFile(source, randomRecords(3000), 0o600); err != nil {
		t.Fatal(err)
	}
	// A file size limit fails writes as a full disk does.
	for _, command := range []string{"dump", "export"} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 100; trap '' XFSZ; exec mqrescue "$@"`, "sh", command, source, "-o", filepath.Join(folder, "out"))
		output, _ := cmd.CombinedOutput()
		if left, _ := os.ReadDir(folder); cmd.ProcessState.ExitCode() != exitFailed || len(left) != 1 || !strings.Contains(string(output), "too large; free some space") {
			t.Errorf("%s: exit %d, %d files: %s", command, cmd.ProcessState.ExitCode(), len(left), output)
		}
	}

	cmd := exec.CommandContext(t.Context(), "mqrescue", "export", source)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.ReadFull(stdout, make([]byte, 10))
	_ = stdout.Close()
	if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
		t.Errorf("a closed pipe was not quiet: %v: %s", err, &stderr)
	}
}
