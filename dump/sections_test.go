package dump

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

const sampleBody = "\x00\x01\x00\x01\x04\x02\x16net.msmq://192.0.2.1/q\x03\x07\x56\x02\x0b\x01s\x04\x56\x0e\x01\x01"

// withSection returns a one-block archive whose section id holds what edit
// returns, under valid checksums.
func withSection(tb testing.TB, id archive.SectionID, edit func([]byte) []byte) *Reader {
	record, err := encodeBlock(batch{messages: []Message{
		{ID: "a", Label: "b", Body: []byte(sampleBody), Extension: []byte("c"), Sent: time.Unix(5, 6), MSMQ: &MSMQ{Hops: 1}},
		{Destination: "d", CorrelationID: "e", JMS: &JMS{}, Origin: Origin{File: "f", Line: 7}},
	}}, archive.Small)
	if err != nil {
		tb.Fatal(err)
	}
	if s := record.Section(id); s != nil {
		content, err := s.Read(bytes.NewReader(s.Stored), nil)
		if err != nil {
			tb.Fatal(err)
		}
		*s = archive.Plain(id, edit(content))
	}
	file := record.Append((&archive.Record{Kind: archive.Header}).Append(nil))
	file = archive.NewIndex(archive.ID{}, 2, archive.Plain(archive.Manifest, []byte("{}"))).Append(file)
	return NewReader("a.mqa", bytes.NewReader(file), int64(len(file)))
}

// FuzzSections reaches the column decoders, which checksums shield from FuzzReader.
func FuzzSections(f *testing.F) {
	for id := archive.Bodies; id <= archive.Origins; id++ {
		withSection(f, id, func(content []byte) []byte {
			f.Add(uint16(id), content)
			f.Add(uint16(id), content[:len(content)/2])
			return content
		})
	}
	f.Fuzz(func(t *testing.T, id uint16, content []byte) {
		accounted := 0
		for _, err := range withSection(t, archive.SectionID(id), func([]byte) []byte { return content }).Messages() {
			if damage, ok := err.(*DamageError); ok { //nolint:errorlint // The reader yields it bare.
				accounted += damage.Lost
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			accounted++
		}
		if accounted != 2 {
			t.Errorf("%d messages are accounted for", accounted)
		}
	})
}

func FuzzTraits(f *testing.F) {
	distinct, _ := deriveTraits([]Message{{Destination: "d", Body: []byte(sampleBody)}}, nil)
	f.Add([]byte(distinct[0]))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if traits, err := parseTraits(stored); err == nil && len(traits.Addresses) > len(stored) {
			t.Errorf("%d addresses from %d bytes", len(traits.Addresses), len(stored))
		}
	})
}

func TestTraitsOfAnOlderInspectorAreDerivedAgain(t *testing.T) {
	r := withSection(t, archive.Rows, func(rows []byte) []byte {
		rows[0] = 1
		return rows
	})
	blocks := 0
	for b, err := range r.Blocks() {
		blocks++
		if err != nil || b.stored != nil || b.Rows()[0].Traits.Via != "net.msmq://192.0.2.1/q" {
			t.Fatalf("the stored traits were used: %v", err)
		}
	}
	if blocks != 1 {
		t.Errorf("%d blocks", blocks)
	}
}

func TestHugeDerivedTextDoesNotSwellABlock(t *testing.T) {
	stored := appendTraits(nil, &Message{Body: []byte("small")}, &inspect.Result{WCF: true, Action: make([]byte, 1<<20)})
	if traits, err := parseTraits(stored); err != nil || len(stored) > 100 || !strings.Contains(traits.Undecodable, "too long") {
		t.Errorf("%d bytes, %v", len(stored), err)
	}
}
