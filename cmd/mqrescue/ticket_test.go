package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
)

// closingScene has two exports of four messages each, with bodies of 1 to 4 bytes, and a receiver.
type closingScene struct {
	*testing.T
	fleet *loopbackFleet
}

const closingMap = "--map 192.0.2.1=127.0.9.1"

func newClosingScene(t *testing.T) closingScene {
	t.Chdir(t.TempDir())
	ledgertest.Fresh(t)
	s := closingScene{t, startLoopbackFleet(t, "127.0.9.1")}
	for _, name := range []string{"a", "b"} {
		var lines strings.Builder
		for size := 1; size <= 4; size++ {
			body, _ := json.Marshal([]byte(strings.Repeat(name, size)))
			fmt.Fprintf(&lines, `{"body":%s,"destination":"DIRECT=TCP:192.0.2.1\\private$\\q"}`+"\n", body)
		}
		s.must(os.WriteFile(name+".jsonl", []byte(lines.String()), 0o600))
		s.run(0, "dump "+name+".jsonl -o "+name+".mqa")
	}
	return s
}

func (s closingScene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s closingScene) run(code int, line string) string {
	s.Helper()
	return runExpecting(s.T, code, splitCommand(line)...)
}

func (s closingScene) replay(line string) {
	s.Helper()
	runExpecting(s.T, 0, slices.Concat(splitCommand("replay --execute --allow 127.0.9.1 "+line), s.fleet.flags())...)
}

// expect checks a closing record: for each source its confirmed and not sent messages, and the findings.
func (s closingScene) expect(code int, line string, want map[string][2]int, findings ...string) {
	s.Helper()
	var record struct {
		Messages, Total int
		Findings        []struct{ Code string }
		Sources         []struct {
			Source              string
			Messages, Confirmed int
			NotSent             int `json:"not_sent"`
		}
	}
	s.must(json.Unmarshal([]byte(s.run(code, "ticket --format json "+line)), &record))
	got, sum := map[string][2]int{}, 0
	for _, r := range record.Sources {
		got[r.Source], sum = [2]int{r.Confirmed, r.NotSent}, sum+r.Messages
	}
	var codes []string
	for _, f := range record.Findings {
		codes = append(codes, f.Code)
	}
	if !maps.Equal(got, want) || !slices.Equal(codes, findings) || sum != record.Messages || sum != record.Total {
		s.Errorf("ticket %s: %v of %d with findings %v, want %v with %v", line, got, record.Messages, codes, want, findings)
	}
}

func TestClosingRecordFollowsAPartialReplay(t *testing.T) {
	s := newClosingScene(t)
	s.run(0, "rewrite a.mqa b.mqa -o new.mqa "+closingMap)
	s.replay("new.mqa --limit 5")
	s.expect(3, "a.mqa b.mqa --journal .", map[string][2]int{"a.mqa": {4, 0}, "b.mqa": {1, 3}}, "stopped")
	s.expect(3, "b.mqa --journal .", map[string][2]int{"b.mqa": {1, 3}}, "stopped")
	s.expect(3, "b.mqa --where 'size > 1' --journal .", map[string][2]int{"b.mqa": {0, 3}}, "stopped")
	s.expect(3, "a.jsonl b.jsonl --journal .", map[string][2]int{"a.jsonl": {4, 0}, "b.jsonl": {1, 3}}, "stopped")
	s.expect(3, "new.mqa --journal . "+closingMap, map[string][2]int{"new.mqa": {5, 3}}, "stopped")

	// An earlier copy of a journal neither hides later results nor counts as a second send.
	early, err := os.ReadFile("new.mqa.journal")
	s.must(err)
	s.replay("new.mqa")
	s.must(os.WriteFile("a-copy", early, 0o600))
	s.expect(0, "b.mqa a.mqa --journal . --journal new.mqa.journal", map[string][2]int{"a.mqa": {4, 0}, "b.mqa": {4, 0}})
}

func TestClosingRecordCountsWhatAFilterLeftOut(t *testing.T) {
	s := newClosingScene(t)
	// The archive has as many messages as a.mqa, which must not be taken to mean all of those.
	s.run(0, "rewrite a.mqa b.mqa --where 'size > 2' -o new.mqa "+closingMap)
	s.replay("new.mqa")
	s.expect(3, "a.mqa b.mqa --journal .", map[string][2]int{"a.mqa": {2, 2}, "b.mqa": {2, 2}}, "no-journal")
	s.expect(3, "a.mqa --journal .", map[string][2]int{"a.mqa": {2, 2}}, "no-journal")
	s.expect(3, "a.mqa --where 'size < 3' --journal .", map[string][2]int{"a.mqa": {0, 2}}, "no-journal")
	s.expect(0, "new.mqa --journal .", map[string][2]int{"new.mqa": {4, 0}}, "left-out-by-rewrite")
	s.must(os.Remove("new.mqa"))
	s.expect(3, "a.mqa b.mqa --journal .", map[string][2]int{"a.mqa": {2, 2}, "b.mqa": {2, 2}}, "no-journal")
}

func TestClosingRecordJoinsSeveralJournals(t *testing.T) {
	s := newClosingScene(t)
	s.must(os.Mkdir("journals", 0o700))
	s.must(os.WriteFile("other.csv", []byte("192.0.2.1,192.0.2.2\n"), 0o600))
	for _, name := range []string{"a", "b"} {
		s.run(0, "rewrite "+name+".mqa -o new-"+name+".mqa "+closingMap)
		s.replay("new-" + name + ".mqa --journal journals/" + name)
	}
	both := map[string][2]int{"a.mqa": {4, 0}, "b.mqa": {4, 0}}
	s.expect(0, "a.mqa b.mqa --journal journals", both)
	s.expect(3, "a.mqa b.mqa --journal journals --map-file other.csv", map[string][2]int{"a.mqa": {0, 4}, "b.mqa": {0, 4}}, "sent-elsewhere")
	s.expect(0, "a.mqa b.mqa --journal journals/a", both) // The ledger knows the rest.
	s.expect(3, "a.mqa --journal journals", map[string][2]int{"a.mqa": {4, 0}}, "journal-unrelated")
	s.run(2, "ticket a.mqa --journal journals/b")

	s.replay("new-a.mqa --limit 2 --journal again.journal --resend")
	s.expect(0, "a.mqa b.mqa --journal .", both, "sent-twice")
}
