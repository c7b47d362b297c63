package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// Figures are comparable only while the corpus stays the same.
func TestCorpusIsStable(t *testing.T) {
	b := bench{messages: 2000, seed: 1}
	bodies, records := sha256.New(), sha256.New()
	if err := b.writeBodies(bodies); err != nil {
		t.Fatal(err)
	}
	if err := b.writeRecords(records, b.messages, shape{}); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%.8x %.8x", bodies.Sum(nil), records.Sum(nil)); got != "0d3fb75de135b011 0e5b6e661f069dcd" {
		t.Errorf("the corpus has changed: %s", got)
	}
}

func TestMessagesAt(t *testing.T) {
	// Three messages of 32 + 8 bytes.
	bodies := bytes.Repeat(append([]byte{8}, make([]byte, headSize+7)...), 3)
	for offsets, want := range map[string]int{"": 0, "32:\n39:\n": 1, "39:\n40:\n": 2, "32:\n112:\n119:\n": 2} {
		if got, err := messagesAt(bytes.NewReader(bodies), []byte(offsets)); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", offsets, got, err, want)
		}
	}
	if _, err := messagesAt(bytes.NewReader(bodies), []byte("120:\n")); err == nil {
		t.Error("an offset past the end was accepted")
	}
}

func TestDifferentAnswersFail(t *testing.T) {
	ours := report{Addresses: []addressRow{{"via", "net.msmq://a/q", 2}, {"to", "net.msmq://a/q", 2}}}
	if _, err := checkDistribution(nil, ours, []byte("4 net.msmq://a/q\n")); err != nil {
		t.Error(err)
	}
	for _, theirs := range []string{"", "6 net.msmq://a/q\n", "5 net.msmq://a/q\n", "4 net.msmq://a/q\n2 net.msmq://b/q\n"} {
		if _, err := checkDistribution(nil, ours, []byte(theirs)); err == nil {
			t.Errorf("%q was taken to agree", theirs)
		}
	}
}

func TestCells(t *testing.T) {
	if got := (sample{1234.5, 0.05, 2, 3}).spread(rounded, "×"); got != "2.50× (0.050 to 1,235)" {
		t.Error(got)
	}
	var b bench
	if b.memory("fits", maxMemory); len(b.missed) != 0 {
		t.Error(b.missed)
	}
	if cell := b.memory("too much", maxMemory+1); len(b.missed) != 1 || !strings.Contains(cell, "missed") {
		t.Error(cell, b.missed)
	}
}
