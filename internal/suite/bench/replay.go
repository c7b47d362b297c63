package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// requiredRate is in confirmed messages a second.
const requiredRate = 20_000

// toOneQueue are replay's flags for an archive whose own destinations are not on loopback.
func toOneQueue(more ...string) []string {
	return append([]string{"--to", `DIRECT=TCP:127.0.0.1\private$\bench`, "--merge", "--allow-mismatch"}, more...)
}

// replayRates prints the table that sets a full window beside stop-and-wait, and few queues beside many.
func (b *bench) replayRates() error {
	if !b.wants("replay") {
		return nil
	}
	modes := []struct {
		title, archive string
		messages       int
		queues         int
		args           []string
		rates          sample
		peak           int64
	}{
		{title: "Full window", archive: "window.mqa", messages: min(b.messages, 100_000), args: toOneQueue()},
		// Each message waits for a sync of the journal and one of the receiver's archive.
		{title: "Stop and wait (`--window 1`)", archive: "single.mqa", messages: min(b.messages, 1000), args: toOneQueue("--window", "1")},
		{title: "64 queues", archive: "few.mqa", messages: min(b.messages, 60_000), queues: 64, args: []string{"--allow", "127.0.0.1"}},
		{title: "3,200 queues", archive: "many.mqa", messages: min(b.messages, 60_000), queues: 3200, args: []string{"--allow", "127.0.0.1"}},
	}
	for _, mode := range modes {
		defer os.Remove(b.path(mode.archive))
		if _, err := b.dumpStream(mode.archive, mode.messages, b.standard(shape{size: 1024, queues: mode.queues})); err != nil {
			return err
		}
	}
	progressf("replay: to listen on loopback")
	for range b.runs {
		for i := range modes {
			mode := &modes[i]
			if err := os.RemoveAll(b.path("state")); err != nil {
				return err
			}
			sender, _, err := b.replay(mode.archive, mode.messages, mode.args...)
			if err != nil {
				return fmt.Errorf("replay: %w", err)
			}
			mode.rates, mode.peak = append(mode.rates, float64(mode.messages)/sender.wall), max(mode.peak, sender.peak)
		}
	}
	table := [][]string{{"`replay`", "Messages of 1 KB", "Confirmed a second (lowest to highest)", "Required", "Peak memory"}}
	required := make([]string, len(modes))
	required[0] = b.require(modes[0].rates.median() >= requiredRate, "replay", phrase.Number(requiredRate))
	for i, mode := range modes {
		table = append(table, []string{mode.title, phrase.Number(mode.messages), mode.rates.spread(rounded, ""), required[i], b.memory("replay", mode.peak)})
	}
	printTable(table)
	return nil
}

// replay sends an archive to a new "mqrescue listen" on loopback, under a new
// journal, and checks that every message is both confirmed and stored.
func (b *bench) replay(archive string, messages int, args ...string) (sender, receiver measurement, err error) {
	dir, err := os.MkdirTemp(b.dir, "replay-")
	if err != nil {
		return sender, receiver, err
	}
	defer os.RemoveAll(dir)
	port, stop, err := b.listen(dir + "/received.mqa")
	if err != nil {
		return sender, receiver, err
	}
	sender, sent, err := measureReport(b.ours(append([]string{
		"replay", archive, "--execute", "--port", strconv.Itoa(port), "--ack-listen", "127.0.0.1:0",
		"--journal", dir + "/run.journal", "--format", "json", "--top", "20",
	}, args...)...))
	receiver, stopErr := stop()
	if err := errors.Join(err, stopErr); err != nil {
		return sender, receiver, err
	}
	_, stored, err := measureReport(b.ours("verify", dir+"/received.mqa", "--format", "json"))
	if err != nil {
		return sender, receiver, err
	}
	return sender, receiver, errors.Join(agree("messages confirmed", sent.Confirmed, messages), agree("messages stored", stored.Messages, messages))
}

// listen starts a receiver. Calling stop ends it as Ctrl-C does.
func (b *bench) listen(archive string) (port int, stop func() (measurement, error), err error) {
	cmd := b.ours("listen", "-o", archive, "--addr", "127.0.0.1:0")
	pipe, err := cmd.StderrPipe()
	if err != nil {
		return 0, nil, err
	}
	forgetOwnPeak()
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	stderr := bufio.NewReader(pipe)
	line, _ := stderr.ReadString('\n') // Without a port in it, it is reported below.
	rest := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(stderr) // It serves only to explain a failure.
		rest <- text
	}()
	stop = func() (measurement, error) {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // Wait reports how it ended.
		}
		text := <-rest
		if err := cmd.Wait(); err != nil {
			return measurement{}, fmt.Errorf("%s: %w\n%s%s", cmd, err, line, text)
		}
		return usage(cmd.ProcessState), nil
	}
	for word := range strings.FieldsSeq(line) {
		if _, digits, err := net.SplitHostPort(strings.TrimRight(word, ",;.")); err == nil {
			if port, err = strconv.Atoi(digits); err == nil {
				return port, stop, nil
			}
		}
	}
	_, err = stop()
	return 0, nil, errors.Join(fmt.Errorf("listen named no port: %q", line), err)
}
