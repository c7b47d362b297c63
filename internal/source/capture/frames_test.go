package capture_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture"
)

func fieldCase(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWrappedCapturesHoldTheMessagesOfThePlainOne(t *testing.T) {
	plain := readSources(t, source("plain", fieldCase(t, "plain.pcap")))
	for _, name := range []string{"pppoe.pcap", "espnull.pcap", "pktmon-wifi.pcap"} {
		r := readSources(t, source(name, fieldCase(t, name)))
		same := slices.EqualFunc(r.messages, plain.messages, func(a, b dump.Message) bool { return a.ID == b.ID && bytes.Equal(a.Body, b.Body) })
		if !same || len(r.messages) != 2 || r.TCPFrames() != plain.TCPFrames() {
			t.Errorf("%s: %d messages in %d TCP frames, %v", name, len(r.messages), r.TCPFrames(), r.Findings())
		}
	}
}

func TestUndecodedFramesAreNotTakenForSilence(t *testing.T) {
	// Without its trailer, ESP is as good as encrypted.
	encrypted := source("esp", bytes.ReplaceAll(fieldCase(t, "espnull.pcap"), []byte{6, 0x11, 0x11}, []byte{0x77, 0x11, 0x11}))
	for damaged, sources := range [][]capture.Source{{encrypted, source("clear", record(t, threeMessages))}, {encrypted}} {
		r := readSources(t, sources...)
		r.wantText("undecoded-frames", "24 with IPsec ESP")
		if len(r.Damage()) != damaged || slices.ContainsFunc(r.Findings(), func(f dump.Finding) bool { return f.Code == "no-msmq" }) {
			t.Errorf("got %v and %v", r.Damage(), r.Findings())
		}
	}
}
