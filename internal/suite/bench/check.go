package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// parseCounts reads the output of countAddresses. Every body names its address
// twice, as Via and as To.
func parseCounts(output []byte) (map[string]int, error) {
	counts := map[string]int{}
	for line := range strings.Lines(string(output)) {
		var address string
		var n int
		if _, err := fmt.Sscan(line, &n, &address); err != nil || n%2 != 0 {
			return nil, fmt.Errorf("%q is not an even count and an address", line)
		}
		counts[address] = n / 2
	}
	return counts, nil
}

func sameCounts(ours, theirs map[string]int) error {
	if len(theirs) == 0 || !maps.Equal(ours, theirs) {
		return fmt.Errorf("the answers differ: mqrescue has\n%v\nand there should be\n%v", ours, theirs)
	}
	return nil
}

func checkDistribution(_ *bench, ours report, theirs []byte) (string, error) {
	counts, err := parseCounts(theirs)
	if err != nil {
		return "", err
	}
	if err := sameCounts(ours.perAddress("via"), counts); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d addresses", len(counts)), sameCounts(ours.perAddress("to"), counts)
}

// checkMatches asks ripgrep where its matches are, because its count is of
// lines, and a binary body holds any number of those.
func checkMatches(flags string, matches func(report) int) func(*bench, report, []byte) (string, error) {
	return func(b *bench, ours report, _ []byte) (string, error) {
		offsets, err := measure(b.shell("rg -z -a -o -b -r '' -F " + flags + " a.zst"))
		if err != nil {
			return "", err
		}
		bodies, err := os.Open(b.path("bodies.raw"))
		if err != nil {
			return "", err
		}
		defer bodies.Close()
		n, err := messagesAt(bodies, offsets.stdout)
		if err != nil {
			return "", err
		}
		return phrase.Number(n) + " messages", agree("matches", matches(ours), n)
	}
}

// messagesAt counts the messages of bodies.raw that hold any of the rising offsets, one to a line.
func messagesAt(bodies io.Reader, offsets []byte) (n int, err error) {
	r := bufio.NewReaderSize(bodies, 1<<20)
	var end int64
	for line := range bytes.Lines(offsets) {
		digits, _, _ := bytes.Cut(line, []byte(":"))
		offset, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil {
			return 0, err
		}
		if offset >= end {
			n++
		}
		for offset >= end {
			head, err := r.Peek(headSize)
			if err != nil {
				return 0, fmt.Errorf("looking for offset %d in bodies.raw: %w", offset, err)
			}
			size, err := r.Discard(headSize + int(binary.LittleEndian.Uint32(head)))
			if err != nil {
				return 0, err
			}
			end += int64(size)
		}
	}
	return n, nil
}

// compareOutputs counts the addresses in what both sides wrote. An archive is a
// zstd stream of bodies, so no code of ours takes part.
func (b *bench) compareOutputs() (map[string]int, error) {
	var counts [2]map[string]int
	for i, name := range []string{"b.mqa", "b.zst"} {
		m, err := measure(b.shell("zstd -dc <" + name + " | " + countAddresses))
		if err != nil {
			return nil, err
		}
		if counts[i], err = parseCounts(m.stdout); err != nil {
			return nil, err
		}
	}
	return counts[1], sameCounts(counts[0], counts[1])
}

func checkRewrite(b *bench, ours report, _ []byte) (string, error) {
	counts, err := b.compareOutputs()
	if err != nil {
		return "", err
	}
	moved := 0
	for address, n := range counts {
		if strings.Contains(address, "/"+newHost+"/") {
			moved += n
		}
	}
	// Speed could be bought with a larger file, so the table shows the price.
	sizes, err := b.sizes("b.mqa", "b.zst")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s messages, in a file %.2f× the size", phrase.Number(moved), sizes[0]/sizes[1]), agree("messages rewritten", ours.Rewritten, moved)
}

func checkDump(b *bench, ours report, _ []byte) (string, error) {
	if _, err := b.compareOutputs(); err != nil {
		return "", err
	}
	return phrase.Number(b.messages) + " messages", agree("messages", ours.Messages, b.messages)
}

// checkCapture holds our counts against the generator's, since tshark does not
// read the messages. It has one conversation for each destination.
func checkCapture(b *bench, ours report, theirs []byte) (string, error) {
	n, counts := min(b.messages, maxCaptured), map[string]int{}
	for m := range newGenerator(b.seed).messages(n, shape{}) {
		counts[m.Destination]++
	}
	if err := sameCounts(ours.perAddress("destination"), counts); err != nil {
		return "", err
	}
	conversations := bytes.Count(theirs, []byte("<->"))
	return fmt.Sprintf("%s messages in %d connections", phrase.Number(n), conversations), agree("destinations", len(counts), conversations)
}
