package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

func messageCount(n int) string { return phrase.Count(n, "message") }

// parseCounts reads lines that start with a number and an address.
func parseCounts(output []byte) (map[string]int, error) {
	counts := map[string]int{}
	for line := range strings.Lines(string(output)) {
		var address string
		var n int
		if _, err := fmt.Sscan(line, &n, &address); err != nil {
			return nil, fmt.Errorf("%q is not a count and an address", line)
		}
		counts[address] = n
	}
	return counts, nil
}

func sameCounts(ours, theirs map[string]int) error {
	if len(theirs) == 0 || !maps.Equal(ours, theirs) {
		return fmt.Errorf("the answers differ: mqrescue has\n%v\nand there should be\n%v", ours, theirs)
	}
	return nil
}

// checkDistribution compares how often the bodies name each address.
func checkDistribution(b *bench, ours report, theirs []byte) (string, error) {
	counts, err := parseCounts(theirs)
	if err != nil {
		return "", err
	}
	named, destinations := ours.perAddress("via"), ours.perAddress("destination")
	for address, n := range ours.perAddress("to") {
		named[address] += n
	}
	for _, e := range b.corpus.endpoints {
		if n := destinations[e.formatName]; e.json && n > 0 {
			named[e.uri] = n
		}
	}
	return fmt.Sprintf("%d addresses", len(counts)), sameCounts(named, counts)
}

func checkDestinations(_ *bench, ours report, theirs []byte) (string, error) {
	counts, err := parseCounts(theirs)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d addresses", len(counts)), sameCounts(ours.perAddress("destination"), counts)
}

func checkExtraction(_ *bench, ours report, theirs []byte) (string, error) {
	values := strings.Fields(string(theirs))
	if err := agree("values", len(ours.Listing), len(values)); err != nil {
		return "", err
	}
	for i, row := range ours.Listing {
		if row.Order != values[i] {
			return "", fmt.Errorf("the answers differ: mqrescue has %q for message %d, and it should be %q", row.Order, i+1, values[i])
		}
	}
	return phrase.Count(len(values), "value"), nil
}

// checkSum adds the baseline's values up again as fractions, because awk rounds.
func checkSum(b *bench, ours report, _ []byte) (string, error) {
	listed, err := measure(b.shell(lineTotals))
	if err != nil {
		return "", err
	}
	var sum, term big.Rat
	values := strings.Fields(string(listed.stdout))
	for _, value := range values {
		if _, ok := term.SetString(value); !ok {
			return "", fmt.Errorf("%q is not a number", value)
		}
		sum.Add(&sum, &term)
	}
	if want := sum.FloatString(2); ours.Sum.String() != want {
		return "", fmt.Errorf("the answers differ: mqrescue has a sum of %s, and it should be %s", ours.Sum, want)
	}
	return phrase.Count(len(values), "value"), nil
}

// checkMatches asks ripgrep where its matches are, because its count is of
// lines, and a binary body holds any number of those.
func checkMatches(flags string, matches func(report) int) func(*bench, report, []byte) (string, error) {
	return func(b *bench, ours report, _ []byte) (string, error) {
		if err := b.provide("a.zst", "bodies.raw"); err != nil {
			return "", err
		}
		offsets, err := measure(b.shell("rg -z -a -o -b -F " + flags + " a.zst"))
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
		return messageCount(n), agree("matches", matches(ours), n)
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

// compareOutputs counts, by a shell pipeline, something in what both sides wrote. An archive is a
// zstd stream of bodies, so no code of ours takes part.
func (b *bench) compareOutputs(count string) (map[string]int, error) {
	var counts [2]map[string]int
	for i, name := range []string{"b.mqa", "b.zst"} {
		m, err := measure(b.shell("zstd -dc <" + name + " | " + count))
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
	counts, err := b.compareOutputs(countAddresses)
	if err != nil {
		return "", err
	}
	moved := 0
	for address, n := range counts {
		if strings.Contains(address, "/"+newHost+"/") {
			moved += n / 2 // As Via and as To.
		}
	}
	// Speed could be bought with a larger file, so the table shows the price.
	sizes, err := b.sizes("b.mqa", "b.zst")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s messages, in a file %.2f× the size", phrase.Number(moved), sizes[0]/sizes[1]), agree("messages rewritten", ours.Rewritten, moved)
}

func checkRepair(b *bench, ours report, _ []byte) (string, error) {
	counts, err := b.compareOutputs(`rg -a -o -r '$1' '(?:<b:City>|"city":")([^<"]*)' | sort | uniq -c`)
	if err != nil {
		return "", err
	}
	return messageCount(counts[newCity]), agree("messages repaired", ours.Rewritten, counts[newCity])
}

func checkDump(b *bench, ours report, _ []byte) (string, error) {
	if _, err := b.compareOutputs(countAddresses); err != nil {
		return "", err
	}
	return messageCount(b.corpus.count), agree("messages", ours.Messages, b.corpus.count)
}

// checkCapture holds our counts against the generator's, since tshark does not
// read the messages. It has one conversation for each destination, or a single one.
func checkCapture(single bool) func(*bench, report, []byte) (string, error) {
	return func(b *bench, ours report, theirs []byte) (string, error) {
		n, counts := b.corpus.captured(), map[string]int{}
		for m := range b.corpus.first(n) {
			counts[m.Destination]++
		}
		if err := sameCounts(ours.perAddress("destination"), counts); err != nil {
			return "", err
		}
		connections := len(counts)
		if single {
			connections = 1
		}
		return messageCount(n) + " in " + phrase.Count(connections, "connection"), agree("connections", connections, bytes.Count(theirs, []byte("<->")))
	}
}
