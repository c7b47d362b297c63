package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

// headSize is the length of what precedes each body in bodies.raw. It starts with the body's size.
const headSize = 32

// maxCaptured is the number of messages in the capture, unless the backlog has fewer.
const maxCaptured = 100_000

// writeRecords writes a backlog as JSON Lines.
func (b *bench) writeRecords(w io.Writer, n int, s shape) error {
	encoder := json.NewEncoder(w)
	for m := range newGenerator(b.seed).messages(n, s) {
		err := encoder.Encode(struct {
			Body        []byte    `json:"body"`
			Destination string    `json:"destination"`
			ID          string    `json:"id"`
			Sent        time.Time `json:"sent"`
		}{m.Body, m.Destination, m.ID, m.Sent})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeBodies writes the standard backlog for the baselines.
func (b *bench) writeBodies(w io.Writer) error {
	for m, head := range newGenerator(b.seed).messages(b.messages, shape{}) {
		if _, err := w.Write(slices.Concat(head, m.Body)); err != nil {
			return err
		}
	}
	return nil
}

// writeCapture writes the start of the standard backlog as one MSMQ session for each destination.
func (b *bench) writeCapture(w io.Writer) error {
	capture := synthcap.NewWriter(w, time.Unix(1.7e9, 0))
	numbers := map[string]int{}
	var sessions []*synthcap.Session
	var sent []int
	for m := range newGenerator(b.seed).messages(min(b.messages, maxCaptured), shape{}) {
		i, open := numbers[m.Destination]
		if !open {
			i = len(sessions)
			numbers[m.Destination], sent = i, append(sent, 0)
			sessions = append(sessions, capture.Session(
				netip.AddrPortFrom(netip.AddrFrom4([4]byte{203, 0, 113, 1}), uint16(50000+i)),
				netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + i)}), 1801)))
		}
		sessions[i].Send(m)
		if sent[i]++; sent[i]%32 == 0 {
			sessions[i].Acknowledge()
		}
	}
	for _, session := range sessions {
		session.Acknowledge()
		session.Close()
	}
	return capture.Flush()
}

// create writes a file of the corpus, unless an earlier run has finished it.
func (b *bench) create(name string, write func(io.Writer) error) error {
	path := b.path(name)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	progressf("writing %s", path)
	f, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	if err := errors.Join(buffered(f, write), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<20)
	return errors.Join(write(buffer), buffer.Flush())
}

// prepareCorpus writes the standard backlog in the forms that the comparisons
// read. The archive is written anew by each run, since the program may have changed.
func (b *bench) prepareCorpus() error {
	if b.prepared {
		return nil
	}
	b.prepared = true
	endpoints := newGenerator(b.seed).endpoints
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{"messages.jsonl", func(w io.Writer) error { return b.writeRecords(w, b.messages, shape{}) }},
		{"bodies.raw", b.writeBodies},
		{"capture.pcap", b.writeCapture},
		{"first-64.txt", addressList(endpoints[:64], "")},
		{"last-64.txt", addressList(endpoints[addressCount-64:], "")},
		{"last-64-bare.txt", addressList(endpoints[addressCount-64:], "net.msmq://")},
		{"all-but-5.txt", addressList(endpoints[5:], "")},
		{"a.zst", func(w io.Writer) error {
			cmd := b.command("zstd", "-3", "-c", "bodies.raw")
			cmd.Stdout, cmd.Stderr = w, os.Stderr
			return cmd.Run()
		}},
	} {
		if err := b.create(file.name, file.write); err != nil {
			return err
		}
	}
	_, err := measure(b.ours("dump", "messages.jsonl", "-o", "a.mqa", "--force"))
	return err
}

func addressList(endpoints []endpoint, without string) func(io.Writer) error {
	return func(w io.Writer) error {
		var list strings.Builder
		for _, e := range endpoints {
			list.WriteString(strings.TrimPrefix(e.uri, without) + "\n")
		}
		_, err := io.WriteString(w, list.String())
		return err
	}
}

// dumpStream has mqrescue write a backlog that is too large to keep as JSON Lines.
func (b *bench) dumpStream(archive string, n int, s shape) (measurement, error) {
	cmd := b.ours("dump", "-", "-o", archive, "--force", "--format", "json")
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return measurement{}, err
	}
	go func() {
		defer pipe.Close()
		// If this fails, so does the command or its count.
		_ = buffered(pipe, func(w io.Writer) error { return b.writeRecords(w, n, s) })
	}()
	m, r, err := measureReport(cmd)
	if err != nil {
		return m, err
	}
	return m, agree("messages dumped", r.Messages, n)
}
