package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

// headSize is the length of what precedes each body in bodies.raw. It starts with the body's size.
const headSize = 32

// backlog yields messages, each with its head.
type backlog = iter.Seq2[dump.Message, []byte]

// corpus is a backlog, and the files that hold it.
type corpus struct {
	name      string
	count     int
	endpoints []endpoint // the busiest first
	// word is in a few payloads, and in no address.
	word  string
	first func(n int) backlog
	// dir keeps the files between runs.
	dir string
}

// corpora returns a standard corpus of n messages, and orders of about half its size in bytes.
func corpora(dir string, n int, seed int64) []*corpus {
	all := []*corpus{
		{name: "standard", count: n, endpoints: newGenerator(seed).endpoints, word: "SKU-01234",
			first: func(n int) backlog { return newGenerator(seed).messages(n, shape{}) }},
		{name: "orders", count: max(n/10, 1), endpoints: orderEndpoints(), word: "SKU-025900",
			first: func(n int) backlog { return orders(seed, n) }},
	}
	for _, c := range all {
		c.dir = filepath.Join(dir, fmt.Sprintf("%s-%d-%d", c.name, c.count, seed))
	}
	return all
}

// captured is the number of messages in a capture.
func (c *corpus) captured() int { return max(c.count/5, 1) }

// files says how to write each file that a row may read.
func (b *bench) files() map[string]func(io.Writer) error {
	c := b.corpus
	output := func(line string, inputs ...string) func(io.Writer) error {
		return func(w io.Writer) error {
			if err := b.provide(inputs...); err != nil {
				return err
			}
			cmd := b.shell(line)
			cmd.Stdout, cmd.Stderr = w, os.Stderr
			return cmd.Run()
		}
	}
	return map[string]func(io.Writer) error{
		"messages.jsonl":      func(w io.Writer) error { return writeRecords(w, c.first(c.count)) },
		"bodies.raw":          func(w io.Writer) error { return writeBodies(w, c.first(c.count)) },
		"headers.csv":         func(w io.Writer) error { return writeHeaders(w, c.first(c.count)) },
		"capture.pcap":        func(w io.Writer) error { return writeCapture(w, c.first(c.captured()), false) },
		"one-connection.pcap": func(w io.Writer) error { return writeCapture(w, c.first(c.captured()), true) },
		"guid.txt":            func(w io.Writer) error { return writeGUID(w, c.first(c.count), c.count/2) },
		"disk.img":            func(w io.Writer) error { return writeDisk(w, c.count) },
		"word-and-tag.txt":    func(w io.Writer) error { _, err := fmt.Fprintf(w, "%s\n</Absent>\n", c.word); return err },
		"first-64.txt":        addressList(c.endpoints[:64], ""),
		"last-64.txt":         addressList(c.endpoints[addressCount-64:], ""),
		"last-64-bare.txt":    addressList(c.endpoints[addressCount-64:], "net.msmq://"),
		"a.zst":               output("zstd -3 -c bodies.raw", "bodies.raw"),
		"headers.parquet": output(`duckdb -c "copy (from 'headers.csv') to 'made.parquet' (compression zstd)" && cat made.parquet`,
			"headers.csv"),
	}
}

// derived holds the commands that write the files which depend on the program, so that each run writes them anew.
func (b *bench) derived() map[string][]string {
	return map[string][]string{
		"a.mqa":          {"dump", "messages.jsonl", "-o", "a.mqa"},
		"rewritten.mqa":  {"rewrite", "a.mqa", "--map", b.corpus.endpoints[0].host + "=" + newHost, "-o", "rewritten.mqa"},
		"exported.jsonl": {"export", "a.mqa", "-o", "exported.jsonl"},
	}
}

// provide puts into the working folder each of the words that names a file of the corpus.
func (b *bench) provide(words ...string) error {
	for _, name := range words {
		if _, err := os.Stat(b.path(name)); err == nil {
			continue
		}
		if args, ok := b.derived()[name]; ok {
			if err := b.provide(args[1]); err != nil {
				return err
			}
			if _, err := measure(b.ours(args...)); err != nil {
				return err
			}
		} else if write, ok := b.files()[name]; ok {
			kept := filepath.Join(b.corpus.dir, name)
			if err := create(kept, write); err != nil {
				return err
			}
			if err := os.Link(kept, b.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// create writes a file, unless an earlier run has finished it.
func create(path string, write func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	progressf("writing %s", path)
	f, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(buffered(f, write), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<20)
	return errors.Join(write(buffer), buffer.Flush())
}

func writeRecords(w io.Writer, messages backlog) error {
	encoder := json.NewEncoder(w)
	for m := range messages {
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

func writeBodies(w io.Writer, messages backlog) error {
	for m, head := range messages {
		if _, err := w.Write(slices.Concat(head, m.Body)); err != nil {
			return err
		}
	}
	return nil
}

func writeHeaders(w io.Writer, messages backlog) error {
	_, err := io.WriteString(w, "id,destination,sent,size\n")
	for m := range messages {
		if err == nil {
			_, err = fmt.Fprintf(w, "%s,%s,%s,%d\n", m.ID, m.Destination, m.Sent.Format(time.RFC3339), len(m.Body))
		}
	}
	return err
}

// writeGUID writes the first GUID that a body spells out, from message number start on.
func writeGUID(w io.Writer, messages backlog, start int) error {
	shape := regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	for m := range messages {
		start--
		if start >= 0 {
			continue
		}
		if found := shape.Find(m.Body); found != nil {
			_, err := fmt.Fprintf(w, "%s\n", found)
			return err
		}
	}
	return errors.New("the corpus is too small to hold a GUID as text")
}

// writeCapture writes one MSMQ session for each destination, or a single one for all.
func writeCapture(w io.Writer, messages backlog, single bool) error {
	capture := synthcap.NewWriter(w, time.Unix(1.7e9, 0))
	numbers := map[string]int{}
	var sessions []*synthcap.Session
	var sent []int
	for m := range messages {
		i, open := numbers[m.Destination]
		if !open && (!single || sessions == nil) {
			i = len(sessions)
			numbers[m.Destination], sent = i, append(sent, 0)
			sessions = append(sessions, capture.Session(
				netip.AddrPortFrom(netip.AddrFrom4([4]byte{203, 0, 113, 1}), uint16(50000+i)),
				netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + i)}), 1801)))
		}
		sessions[i].Send(m)
		sent[i]++
		if sent[i]%32 == 0 {
			sessions[i].Acknowledge()
		}
	}
	for _, session := range sessions {
		session.Acknowledge()
		session.Close()
	}
	return capture.Flush()
}

// planted is the number of messages in disk.img.
const planted = 20

// writeDisk writes about a kilobyte for each message of the corpus: random bytes, a few packets, and zeros.
func writeDisk(w io.Writer, messages int) error {
	half := int64(messages) * 512
	if _, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), half); err != nil {
		return err
	}
	// A message this small is not split over frames, so its packet lies whole in the capture.
	if err := writeCapture(w, newGenerator(1).messages(planted, shape{size: 400}), true); err != nil {
		return err
	}
	zeros := make([]byte, 512)
	for range messages {
		if _, err := w.Write(zeros); err != nil {
			return err
		}
	}
	return nil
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

func (b *bench) standard(s shape) func(n int) backlog {
	return func(n int) backlog { return newGenerator(b.seed).messages(n, s) }
}

// dumpStream has mqrescue write a backlog that is too large to keep as JSON Lines.
func (b *bench) dumpStream(archive string, n int, first func(n int) backlog) (measurement, error) {
	cmd := b.ours("dump", "-", "-o", archive, "--force", "--format", "json")
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return measurement{}, err
	}
	go func() {
		defer pipe.Close()
		// If this fails, so does the command or its count.
		_ = buffered(pipe, func(w io.Writer) error { return writeRecords(w, first(n)) })
	}()
	m, r, err := measureReport(cmd)
	if err != nil {
		return m, err
	}
	return m, agree("messages dumped", r.Messages, n)
}
