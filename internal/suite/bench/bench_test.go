package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Figures are comparable only while the corpus stays the same.
func TestCorporaAreStable(t *testing.T) {
	want := map[string]string{"standard": "0d3fb75de135b011 0e5b6e661f069dcd", "orders": "5c2d0dec7b733213 95a7dcff39ea4298"}
	for _, c := range corpora("", 2000, 1) {
		bodies, records := sha256.New(), sha256.New()
		if err := errors.Join(writeBodies(bodies, c.first(c.count)), writeRecords(records, c.first(c.count))); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%.8x %.8x", bodies.Sum(nil), records.Sum(nil)); got != want[c.name] {
			t.Errorf("the %s corpus has changed: %s", c.name, got)
		}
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
	b := &bench{corpus: &corpus{}}
	ours := report{Addresses: []addressRow{{"via", "net.msmq://a/q", 2}, {"to", "net.msmq://a/q", 2}}}
	if _, err := checkDistribution(b, ours, []byte("4 net.msmq://a/q\n")); err != nil {
		t.Error(err)
	}
	for _, theirs := range []string{"", "6 net.msmq://a/q\n", "5 net.msmq://a/q\n", "4 net.msmq://a/q\n2 net.msmq://b/q\n"} {
		if _, err := checkDistribution(b, ours, []byte(theirs)); err == nil {
			t.Errorf("%q was taken to agree", theirs)
		}
	}
}

func TestCells(t *testing.T) {
	if got := (sample{1234.5, 0.05, 2, 3}).spread(rounded, "×"); got != "2.50× (0.050 to 1,235)" {
		t.Error(got)
	}
	var b bench
	b.memory("fits", maxMemory)
	if len(b.missed) != 0 {
		t.Error(b.missed)
	}
	if cell := b.memory("too much", maxMemory+1); len(b.missed) != 1 || !strings.Contains(cell, "missed") {
		t.Error(cell, b.missed)
	}
}
