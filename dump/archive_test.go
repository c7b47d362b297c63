package dump_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/mqrescue/mqrescue/dump"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func randomBytes(r *rand.Rand, size int) []byte {
	var b []byte
	for range size {
		b = append(b, byte(r.Uint32()))
	}
	return b
}

// randomMessage sets each field half of the time.
func randomMessage(r *rand.Rand, maxBody int) dump.Message {
	text := func() string { return string(randomBytes(r, r.IntN(2)*r.IntN(20))) }
	number := func() uint64 { return uint64(r.IntN(2)) * r.Uint64() }
	instant := func() time.Time {
		if r.IntN(2) == 0 {
			return time.Time{}
		}
		return time.Unix(r.Int64N(253e9)-1e9, int64(number()%1e9)).UTC()
	}
	m := dump.Message{
		ID: text(), Label: text(), Destination: text(), ResponseQueue: text(), AdminQueue: text(), Sent: instant(), Expires: instant(),
		Priority: uint8(number()), Recoverable: r.IntN(2) == 0, Transactional: r.IntN(2) == 0, CorrelationID: text(),
		AppSpecific: uint32(number()), BodyType: uint32(number()), Class: uint16(number()), State: text(),
		Acknowledged: dump.Acknowledgment(r.IntN(4)), Extension: randomBytes(r, r.IntN(2)*9), Body: randomBytes(r, r.IntN(maxBody)),
		Origin: dump.Origin{Carved: number()%7 == 1, Redacted: number()%7 == 1, Offset: int64(number()), Suspect: text(),
			File: text(), Line: int64(number()), Frame: int64(number()), Time: instant(), Sender: text(), Receiver: text(),
			Machine: text(), Queue: text(), Outgoing: r.IntN(2) == 0, LookupID: number(), BodySHA256: text()},
	}
	if m.ID == "" || r.IntN(2) == 0 {
		m.Origin.Fingerprint = dump.Fingerprint(randomBytes(r, len(dump.Fingerprint{})))
	}
	switch r.IntN(4) {
	case 0:
		m.MSMQ = &dump.MSMQ{Signature: randomBytes(r, r.IntN(3)), Hops: uint8(number())}
	case 1:
		m.JMS = &dump.JMS{Properties: []dump.JMSValue{{Name: "n", Type: "Long", Value: fmt.Sprint(int64(number()))}}}
	case 2:
		m.Unknown = map[string]json.RawMessage{"note": json.RawMessage(`{"a":["<",1.50]}`)}
	}
	return m
}

// writeBlocks returns an archive with one block for each group.
func writeBlocks(tb testing.TB, groups ...[]dump.Message) []byte {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "a.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	must(tb, err)
	for _, group := range groups {
		for _, m := range group {
			must(tb, w.Write(m))
		}
		must(tb, w.Sync())
	}
	must(tb, w.Close())
	content, err := os.ReadFile(path)
	must(tb, err)
	return content
}

func readerOf(content []byte) *dump.Reader {
	return dump.NewReader("a.mqa", bytes.NewReader(content), int64(len(content)))
}

type reading struct {
	messages     []dump.Message
	damage, lost int
	failure      error
}

func read(messages func(func(dump.Message, error) bool)) (r reading) {
	for m, err := range messages {
		if damage, ok := errors.AsType[*dump.DamageError](err); ok {
			r.damage, r.lost = r.damage+1, r.lost+damage.Lost
		} else if err != nil {
			r.failure = err
		} else {
			r.messages = append(r.messages, m)
		}
	}
	return r
}

func TestEveryFieldSurvives(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 1))
		messages := make([]dump.Message, []int{1, 2, 50, 900, 5000, 9000}[seed])
		var bodies []byte
		for i := range messages {
			messages[i] = randomMessage(r, []int{1, 3000}[seed%2]/max(1, int(seed)-2)+1)
			bodies = append(bodies, messages[i].Body...)
		}
		content := writeBlocks(t, messages)
		if got := read(readerOf(content).Messages()); got.damage > 0 || got.failure != nil || !reflect.DeepEqual(got.messages, messages) {
			t.Fatalf("seed %d: the messages changed (%d damaged, %v)", seed, got.damage, got.failure)
		}
		decoder, err := zstd.NewReader(bytes.NewReader(content))
		must(t, err)
		plain, err := io.ReadAll(decoder)
		decoder.Close()
		if err != nil || !bytes.Equal(plain, bodies) {
			t.Fatalf("seed %d: as a zstd stream it does not give the bodies: %v", seed, err)
		}
	}
}

func TestStoredRowsEqualDerivedRows(t *testing.T) {
	names, err := filepath.Glob("../internal/body/wcf/testdata/bodies/*.bin")
	if err != nil || len(names) == 0 {
		t.Fatal("no sample bodies", err)
	}
	var messages []dump.Message
	for _, name := range names {
		body, err := os.ReadFile(name)
		must(t, err)
		messages = append(messages, dump.Message{Body: body, Destination: `DIRECT=OS:a.example\q`, Sent: time.Unix(1e9, 0)})
	}
	want := dump.NewBlock("", 0, messages).Rows()
	if want[0].Traits.Via == "" || want[0].Traits.To != want[0].Traits.Via {
		t.Fatalf("the first body's addresses were not found: %+v", want[0].Traits)
	}
	// The second block is answered from the hashes of its traits, and the third partly.
	blocks := 0
	for b, err := range readerOf(writeBlocks(t, messages[:20], messages[:20], messages)).Blocks() {
		must(t, err)
		blocks++
		if !reflect.DeepEqual(b.Rows(), want[:b.Len()]) {
			t.Errorf("block %d has other rows", blocks)
		}
	}
	if blocks != 3 {
		t.Errorf("%d blocks", blocks)
	}
}

func threeBlocks(tb testing.TB) (groups [][]dump.Message, content []byte) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 3 {
		groups = append(groups, []dump.Message{randomMessage(r, 30), randomMessage(r, 30)})
	}
	return groups, writeBlocks(tb, groups...)
}

func TestEveryFlippedOrMissingByteIsNoticedAndCostsOneBlock(t *testing.T) {
	groups, content := threeBlocks(t)
	for at := range content {
		flipped := bytes.Clone(content)
		flipped[at] ^= 1 << (at % 8)
		for name, damaged := range map[string][]byte{"flipped": flipped, "missing": append(content[:at:at], content[at+1:]...)} {
			for _, got := range []reading{read(dump.Messages(readerOf(damaged).Verify())), read(readerOf(damaged).Messages())} {
				if got.failure != nil || got.damage == 0 || len(got.messages) < 4 || len(got.messages)+got.lost != 6 {
					t.Fatalf("byte %d %s: %d messages, %d lost in %d places, %v", at, name, len(got.messages), got.lost, got.damage, got.failure)
				}
				requireWholeGroups(t, groups, got.messages)
			}
		}
	}
}

func requireWholeGroups(t *testing.T, groups [][]dump.Message, got []dump.Message) {
	t.Helper()
	for _, group := range groups {
		if len(got) >= len(group) && reflect.DeepEqual(got[:len(group)], group) {
			got = got[len(group):]
		}
	}
	if len(got) > 0 {
		t.Fatalf("a damaged message was presented as good: %+v", got[0])
	}
}

func TestACutFileGivesEveryWholeBlock(t *testing.T) {
	groups, content := threeBlocks(t)
	// Each record but the header starts where a block has ended.
	var blockEnds []int
	for at := bytes.Index(content, []byte("MQAB")) + 1; at < len(content)-4; at++ {
		if kind := string(content[at : at+4]); kind == "MQAB" || kind == "MQAI" {
			blockEnds = append(blockEnds, at-8)
		}
	}
	for size := range content {
		want := 0
		for _, end := range blockEnds {
			if end <= size {
				want += 2
			}
		}
		got := read(readerOf(content[:size]).Messages())
		if len(got.messages) != want || got.damage == 0 && got.failure == nil {
			t.Fatalf("cut at %d: %d messages, want %d; %d damaged places", size, len(got.messages), want, got.damage)
		}
		requireWholeGroups(t, groups, got.messages)
	}
}

func TestAMissingOrRepeatedBlockIsNoticed(t *testing.T) {
	_, content := threeBlocks(t)
	second := bytes.Index(content, []byte("MQAB")) + 1
	second += bytes.Index(content[second:], []byte("MQAB")) - 8
	third := bytes.LastIndex(content, []byte("MQAB")) - 8
	if got := read(readerOf(append(content[:second:second], content[third:]...)).Messages()); len(got.messages) != 4 || got.lost != 2 {
		t.Errorf("missing block: %d messages, %d lost", len(got.messages), got.lost)
	}
	if got := read(readerOf(append(content[:third:third], content[second:]...)).Messages()); len(got.messages) != 6 || got.damage != 1 {
		t.Errorf("repeated block: %d messages, %d damaged places", len(got.messages), got.damage)
	}
	first := bytes.Index(content, []byte("MQAB")) - 8
	if got := read(readerOf(append(content[:first:first], content...)).Messages()); len(got.messages) != 6 || got.damage != 1 {
		t.Errorf("repeated header: %d messages, %d damaged places", len(got.messages), got.damage)
	}
	if got := read(readerOf(append(bytes.Clone(content), content...)).Messages()); len(got.messages) != 12 || got.damage != 1 {
		t.Errorf("joined archives: %d messages, %d damaged places", len(got.messages), got.damage)
	}
}

func TestAnArchiveInsideABodyIsNotTakenForBlocks(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	inner := writeBlocks(t, []dump.Message{{Label: "inner", Body: randomBytes(r, 100_000)}})
	content := writeBlocks(t, []dump.Message{{Body: inner}}, []dump.Message{{Label: "outer"}})
	if bytes.Count(content, []byte("MQAB")) != 3 {
		t.Fatal("the inner archive was not stored verbatim")
	}
	content[0] ^= 1
	content[bytes.Index(content, []byte("MQAB"))] ^= 1
	if got := read(readerOf(content).Messages()); len(got.messages) != 1 || got.messages[0].Label != "outer" || got.lost != 1 {
		t.Errorf("%d messages, %d lost", len(got.messages), got.lost)
	}
}

func TestWriteBlockCopiesOrRepacks(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var large, small []dump.Message
	for range 40 {
		large, small = append(large, randomMessage(r, 4000)), append(small[:len(small)%3], randomMessage(r, 10))
	}
	path := filepath.Join(t.TempDir(), "b.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	must(t, err)
	for b, err := range readerOf(writeBlocks(t, small, large, large)).Blocks() {
		must(t, err)
		if b.First() > 40 {
			b.Keep(func(row dump.Row) bool { return row.Index >= 38 })
		}
		must(t, w.WriteBlock(b))
	}
	must(t, w.Close())
	copied, err := dump.Open(path)
	must(t, err)
	defer copied.Close()
	want := append(append(small, large...), large[38:]...)
	if got := read(copied.Messages()); got.damage > 0 || !reflect.DeepEqual(got.messages, want) || copied.Manifest().Messages != int64(len(want)) {
		t.Errorf("%d messages, want %d", len(got.messages), len(want))
	}
}

func TestUnfinishedFiles(t *testing.T) {
	for _, onlyCopy := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "a.mqa")
		w, err := dump.Create(path, dump.WriterOptions{OnlyCopy: onlyCopy})
		must(t, err)
		must(t, w.Write(dump.Message{Label: "one"}))
		if _, err := dump.Create(path, dump.WriterOptions{Force: true}); err == nil {
			t.Fatal("two writers shared a file")
		}
		w.Abort()
		content, err := os.ReadFile(path + ".partial")
		if (err == nil) != onlyCopy || onlyCopy && len(read(readerOf(content).Messages()).messages) != 1 {
			t.Fatalf("only copy %v: after Abort: %v", onlyCopy, err)
		}
		if _, err := os.Stat(path); err == nil {
			t.Fatal("an aborted archive got its name")
		}
		if !onlyCopy {
			w, err = dump.Create(path, dump.WriterOptions{})
			must(t, err)
			must(t, errors.Join(w.Write(dump.Message{}), w.Suspend()))
		}
		w, err = dump.Create(path, dump.WriterOptions{Force: true})
		if onlyCopy != (err != nil && strings.Contains(err.Error(), "only copy")) {
			t.Fatalf("only copy %v: writing over the leftover: %v", onlyCopy, err)
		}
		if err == nil {
			must(t, w.Close())
			if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("mode %v", info.Mode())
			}
		}
	}
}

func TestAnOversizedMessageIsRefused(t *testing.T) {
	w, err := dump.Create(filepath.Join(t.TempDir(), "a.mqa"), dump.WriterOptions{})
	must(t, err)
	defer w.Abort()
	if err := w.Write(dump.Message{Body: make([]byte, dump.MaxMessageSize+1)}); err == nil || w.Count() != 0 {
		t.Error("it was taken")
	}
}

func FuzzReader(f *testing.F) {
	_, content := threeBlocks(f)
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		verified, plain := read(dump.Messages(readerOf(content).Verify())), read(readerOf(content).Messages())
		if len(verified.messages) > len(plain.messages) {
			t.Errorf("verifying gave %d messages, reading %d", len(verified.messages), len(plain.messages))
		}
	})
}

func TestPiecesJoinedInTheWrongOrderGiveEveryWholeBlock(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	groups := make([][]dump.Message, 12)
	for i := range groups {
		groups[i] = []dump.Message{randomMessage(r, 300), randomMessage(r, 300)}
	}
	content := writeBlocks(t, groups...)
	var starts []int // of each block, and of the index
	for at := range content {
		if bytes.HasPrefix(content[at:], []byte("MQAB")) || bytes.HasPrefix(content[at:], []byte("MQAI")) {
			starts = append(starts, at-8)
		}
	}
	for round := range 400 {
		cuts := []int{0, len(content)}
		for range 3 {
			// Half of the rounds cut between blocks, and lose nothing. None cuts the index, which counts the losses.
			cuts = append(cuts, []int{starts[r.IntN(len(starts))], r.IntN(starts[len(groups)])}[round%2])
		}
		slices.Sort(cuts)
		var joined []byte
		for _, piece := range r.Perm(len(cuts) - 1) {
			joined = append(joined, content[cuts[piece]:cuts[piece+1]]...)
		}
		var want []dump.Message
		for i, group := range groups {
			if bytes.Contains(joined, content[starts[i]:starts[i+1]]) {
				want = append(want, group...)
			}
		}
		got := read(dump.Messages(readerOf(joined).Verify()))
		if !reflect.DeepEqual(got.messages, want) || len(want)+got.lost != 2*len(groups) || got.failure != nil || (got.damage == 0) != bytes.Equal(joined, content) {
			t.Fatalf("round %d: %d messages, want %d; %d lost in %d places, %v", round, len(got.messages), len(want), got.lost, got.damage, got.failure)
		}
	}
}
