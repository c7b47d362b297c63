package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// measurement is one run of a command, with the processes that it waited for.
type measurement struct {
	cpu, wall float64 // seconds
	peak      int64   // resident bytes, or zero where the system does not say
	stdout    []byte
}

func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "LC_ALL=C", "RIPGREP_CONFIG_PATH=", "MQRESCUE="+b.mqrescue, "MQRESCUE_STATE="+b.path("state"))
	return cmd
}

func (b *bench) ours(args ...string) *exec.Cmd { return b.command(b.mqrescue, args...) }

func (b *bench) shell(line string) *exec.Cmd { return b.command("bash", "-o", "pipefail", "-c", line) }

// measure runs cmd. Exit code 1 without a diagnostic means that a search found nothing.
func measure(cmd *exec.Cmd) (measurement, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	forgetOwnPeak()
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && stderr.Len() == 0 {
		err = nil
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%.2000s%.2000s", cmd, err, stdout.Bytes(), stderr.Bytes())
	}
	if cmd.ProcessState == nil {
		return measurement{}, err
	}
	m := usage(cmd.ProcessState)
	m.wall, m.stdout = wall.Seconds(), stdout.Bytes()
	return m, err
}

func usage(state *os.ProcessState) measurement {
	return measurement{cpu: (state.UserTime() + state.SystemTime()).Seconds(), peak: peakMemory(state)}
}

// report holds the keys of every command's JSON that the checks read.
type report struct {
	Messages, Matches, Rewritten, Confirmed, Changed int

	Approval  string
	Sum       json.Number `json:"sum_total"`
	Addresses []addressRow
	Listing   []struct{ Order string }
}

type addressRow struct {
	Field, Address string
	Messages       int
}

// measureReport runs a command of ours that was given --format json.
func measureReport(cmd *exec.Cmd) (m measurement, r report, err error) {
	if m, err = measure(cmd); err != nil {
		return m, r, err
	}
	if err := json.Unmarshal(m.stdout, &r); err != nil {
		return m, r, fmt.Errorf("%s: %w", cmd, err)
	}
	return m, r, nil
}

func (r *report) perAddress(field string) map[string]int {
	counts := map[string]int{}
	for _, a := range r.Addresses {
		if a.Field == field {
			counts[a.Address] = a.Messages
		}
	}
	return counts
}

func agree(what string, ours, theirs int) error {
	if ours != theirs {
		return fmt.Errorf("the answers differ: mqrescue has %d %s, and there should be %d", ours, what, theirs)
	}
	return nil
}
