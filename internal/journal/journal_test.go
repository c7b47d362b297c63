package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// memoryFile notes where each sync ended.
type memoryFile struct {
	bytes.Buffer
	synced []int
}

func (f *memoryFile) Close() error { return nil }

func (f *memoryFile) Sync() error {
	f.synced = append(f.synced, f.Len())
	return nil
}

// story writes every kind of record, and returns the summary after each frame.
func story(t testing.TB) (*memoryFile, *Journal, []Summary) {
	t.Helper()
	file := &memoryFile{}
	j := New(Header{GUID: msmq.GUID{1}, ArchiveName: "a.mqa", ArchiveSHA256: [32]byte{2}, Messages: 9, InputSHA256: []string{"ab"}, InputMessages: []int64{9}})
	j.File = file
	var summaries []Summary
	commit := func() {
		if err := j.Commit(); err != nil {
			t.Fatal(err)
		}
		summaries = append(summaries, j.Summary())
	}
	j.BeginRun("7K3M-Q9XD-2TPA")
	wire, local := j.AddLane(`DIRECT=TCP:192.0.2.1\private$\orders`, false), j.AddLane(`DIRECT=OS:app.example\q`, true)
	for position := range 6 {
		j.Plan(position, wire, Reason{})
	}
	j.Plan(6, wire, Reason{"repeat", "a repeat"})
	j.EndPlan()
	commit()
	for position := range 4 {
		j.Send(Send{Position: position, Lane: wire, Transactional: position%2 == 1, Fingerprint: Fingerprint{byte(position)}})
	}
	commit()
	j.Store(2)
	j.Settle(0, Confirmed, Reason{})
	j.Settle(1, Accepted, Reason{})
	j.Settle(3, Rejected, Reason{"nack-8003", "over quota"})
	commit()
	j.SetResending(1)
	j.Claim(wire)
	j.Meet(wire, Rehearsal, 1801)
	j.CloseLanes()
	j.Send(Send{Position: 7, Lane: local, Unprovable: true})
	j.Identify(7, msmq.MessageID{Source: msmq.GUID{3}, Number: 77})
	commit()
	return file, j, summaries
}

func TestReadingGivesWhatWasWritten(t *testing.T) {
	file, j, _ := story(t)
	if l, end, err := load(bytes.NewReader(file.Bytes()), nil); err != nil || int(end) != file.Len() || !reflect.DeepEqual(l, j.Ledger) {
		t.Fatalf("%v\n got %+v\nwant %+v", err, l, j.Ledger)
	}
}

// The file was written by the first release. Every later one must read it.
func TestGoldenJournalOpensWhole(t *testing.T) {
	l, err := Read(filepath.Join("testdata", "version1.journal"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for position := range l.Len() {
		o := l.Outcome(position)
		_, number, _ := strings.Cut(o.NewID, `\`)
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(o.State, " ", number, " ", o.Reason.Code)), " "))
	}
	const want = "confirmed 1, accepted 1000000001, in_doubt 2, rejected 1000000002 nack-8003, not_sent, not_sent, skipped repeat, in_doubt 77, unselected"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if l.ArchiveName != "a.mqa" || l.InputMessages[0] != 9 || l.Runs != 1 || l.Resending != 1 || !l.Entry(2).Stored() || !l.Entry(7).Unprovable() ||
		l.Summary().Counts != (Counts{8, 1, 1, 1, 2, 1, 2}) {
		t.Errorf("%+v, %+v", l, l.Summary())
	}
}

func TestATornEndLosesOnlyItsFrame(t *testing.T) {
	file, _, summaries := story(t)
	frames := 0
	for cut := range file.Len() {
		if cut == file.synced[frames] {
			frames++
		}
		zeroed := append(bytes.Clone(file.Bytes()[:cut]), make([]byte, file.synced[frames]-cut)...)
		for _, torn := range [][]byte{file.Bytes()[:cut], zeroed} {
			if bytes.Equal(torn, file.Bytes()[:file.synced[frames]]) {
				continue // The frame ends in zeros anyway.
			}
			l, _, err := load(bytes.NewReader(torn), nil)
			if frames == 0 && errors.Is(err, ErrEmpty) {
				continue
			}
			if err != nil || !reflect.DeepEqual(l.Summary(), summaries[frames-1]) {
				t.Fatalf("cut at %d: %v", cut, err)
			}
		}
	}
}

func TestDamageBeforeTheEndIsRefused(t *testing.T) {
	file, j, _ := story(t)
	end := file.Len()
	if err := j.EndRun(); err != nil {
		t.Fatal(err)
	}
	for at := range end {
		damaged := bytes.Clone(file.Bytes())
		damaged[at] ^= 0x40
		if _, _, err := load(bytes.NewReader(damaged), nil); err == nil || !strings.Contains(err.Error(), "damaged at offset") {
			t.Fatalf("byte %d: %v", at, err)
		}
	}
}

func TestOpenCutsTheTornEndAndLocks(t *testing.T) {
	file, _, _ := story(t)
	path := filepath.Join(t.TempDir(), "a.journal")
	if err := os.WriteFile(path, file.Bytes()[:file.Len()-3], 0o600); err != nil {
		t.Fatal(err)
	}
	f, l, err := Open(path, false)
	if err != nil {
		t.Fatal(err)
	}
	j := &Journal{Ledger: l, File: f}
	defer j.Close()
	j.Settle(2, Confirmed, Reason{})
	if err := j.Commit(); err != nil {
		t.Fatal(err)
	}
	if l, err := Read(path); err != nil || l.Summary().Confirmed != 2 || l.Outcome(7).State != Unselected {
		t.Errorf("%+v, %v", l, err)
	}
	for _, create := range []bool{false, true} {
		if _, _, err := Open(path, create); !errors.Is(err, errInUse) {
			t.Errorf("a second replay got %v", err)
		}
	}
}

func TestASentMessageCannotBecomeUnsent(t *testing.T) {
	file, j, _ := story(t)
	size := file.Len()
	j.Plan(0, 1, Reason{})
	j.EndPlan()
	if err := j.Commit(); err == nil || file.Len() != size || j.Entry(0).State() != Confirmed {
		t.Errorf("%v; the message is %v", err, j.Entry(0).State())
	}
}

// The records are sealed here, since a fuzzer would never get past the checksum.
func FuzzLoad(f *testing.F) {
	file, _, _ := story(f)
	start := 0
	for _, end := range file.synced {
		f.Add(file.Bytes()[start+frameHeaderSize : end])
		start = end
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		_, _, _ = load(bytes.NewReader(records), nil)
		frame := seal(append(make([]byte, frameHeaderSize), records...))
		l, _, err := load(bytes.NewReader(append(bytes.Clone(file.Bytes()[:file.synced[1]]), frame...)), nil)
		if err != nil {
			return
		}
		selected := 0
		for position := range l.Len() {
			if l.Outcome(position).State != Unselected {
				selected++
			}
		}
		if total := l.Summary().Total; total != selected {
			t.Fatalf("the counts add up to %d, not %d", total, selected)
		}
	})
}

func TestWhatCountsAsRehearsed(t *testing.T) {
	j := New(Header{Messages: 4})
	wire, local := j.AddLane("a", false), j.AddLane("b", true)
	j.Send(Send{Position: 0, Lane: wire})
	j.Send(Send{Position: 1, Lane: wire})
	j.Meet(wire, Rehearsal, 1801)
	j.Meet(local, Rehearsal, 1801)
	j.Send(Send{Position: 2, Lane: wire})
	j.Send(Send{Position: 3, Lane: local})
	j.Identify(3, msmq.MessageID{Number: 1})
	j.Settle(1, Confirmed, Reason{})
	for position, want := range []bool{false, true, true, false} {
		if j.Entry(position).Rehearsed() != want {
			t.Errorf("message %d: not %v", position, want)
		}
	}
	if j.Settle(3, Confirmed, Reason{}); !j.Entry(3).Rehearsed() {
		t.Error("a rehearsal's answer through the local service counts as real")
	}
}
