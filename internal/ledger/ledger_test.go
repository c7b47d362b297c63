package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

const orders = `DIRECT=TCP:192.0.2.1\private$\orders`

// desk is a state folder and the journal of an archive with three messages.
type desk struct {
	testing.TB
	state, journal string
}

func newDesk(t testing.TB) *desk {
	return &desk{t, t.TempDir(), filepath.Join(t.TempDir(), "a.mqa.journal")}
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) options() Options { return Options{State: d.state, Own: d.journal} }

func (d *desk) ask(q *Query) error {
	for i := range 3 {
		q.Add(&dump.Message{ID: fmt.Sprint("id", i)}, "", i)
	}
	return q.Read(d.Context())
}

// run records a run that leaves each of the first messages in a state, and returns its lane.
func (d *desk) run(why Reason, states ...State) Lane {
	l, err := Lock(d.Context(), d.options())
	d.must(err)
	defer l.Unlock()
	j, err := l.Journal(d.journal, Archive{Name: "a.mqa", Messages: 3})
	d.must(err)
	defer j.Close()
	q := j.Query()
	d.must(d.ask(q))
	d.must(j.Begin(q, "", false, nil))
	lane := j.AddLane(orders, false)
	for position, state := range states {
		if state == Skipped {
			j.Plan(position, lane, why)
		} else {
			j.Plan(position, lane, Reason{})
		}
	}
	d.must(j.EndPlan())
	for position, state := range states {
		if state >= InDoubt {
			j.Send(position, lane, Sending{Transactional: true})
			d.must(j.Commit())
			j.Settle(position, state, why)
		}
	}
	d.must(j.Seal())
	return *j.Lane(lane)
}

func (d *desk) read() (*Query, error) {
	l, err := Open(d.options())
	if err != nil {
		return nil, err
	}
	q := l.Query()
	return q, d.ask(q)
}

func (d *desk) states() (string, error) {
	q, err := d.read()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(q.Of(0).Delivery.State, q.Of(1).Delivery.State, q.Of(2).Delivery.State), nil
}

func (d *desk) content(path string) []byte {
	content, err := os.ReadFile(path)
	d.must(err)
	return content
}

func TestEveryAttemptIsKept(t *testing.T) {
	d := newDesk(t)
	quota := Reason{"quota", "the queue is full"}
	d.run(quota, Rejected, Skipped)
	d.run(Reason{Code: NotAllowedCode}, Skipped, Skipped)
	q, err := d.read()
	d.must(err)
	for n, state := range []State{Rejected, Skipped} {
		if h := q.Of(n); len(h.Attempts) != 2 || h.Delivery.State != state || h.Delivery.Reason != quota {
			t.Errorf("message %d: %+v", n, h)
		}
	}
	d.run(Reason{}, Confirmed)
	q, err = d.read()
	d.must(err)
	if h := q.Of(0); len(h.Attempts) != 3 || h.Attempts[0].Reason != quota || !h.Delivery.Delivered() || len(q.Runs()) != 3 {
		t.Errorf("%+v", h)
	}
}

func TestADamagedLedgerIsMendedOrRefused(t *testing.T) {
	const truth = "confirmed in_doubt unselected"
	d := newDesk(t)
	d.run(Reason{}, Confirmed, InDoubt)
	logs, err := filepath.Glob(filepath.Join(d.state, "ledger", "*"+logSuffix))
	d.must(err)
	whole, journal := d.content(logs[0]), d.content(d.journal)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			d.must(cmp.Or(os.WriteFile(logs[0], damaged, 0o600), os.Remove(d.journal)))
			if got, err := d.states(); !strings.Contains(fmt.Sprint(err), "the ledger is damaged") {
				t.Fatalf("byte %d, without the journal: %q, %v", i, got, err)
			}
			d.must(os.WriteFile(d.journal, journal, 0o600))
			if got, err := d.states(); got != truth {
				t.Fatalf("byte %d, with the journal: %q, %v", i, got, err)
			}
		}
	}
	d.must(os.Remove(logs[0]))
	d.run(Reason{})
	d.must(os.Remove(d.journal))
	if got, err := d.states(); got != truth {
		t.Errorf("after a run has mended it: %q, %v", got, err)
	}
}

func TestADamagedJournalIsRefusedUnlessOnlyItsEndIsTorn(t *testing.T) {
	d := newDesk(t)
	d.run(Reason{}, Confirmed, InDoubt)
	d.state = t.TempDir()
	whole := d.content(d.journal)
	lastFrame := bytes.LastIndex(whole, []byte(frameMagic))
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		d.must(os.WriteFile(d.journal, flipped, 0o600))
		if got, err := d.states(); (err != nil) != (i < lastFrame) || err == nil && got != "confirmed in_doubt unselected" {
			t.Fatalf("byte %d: %q, %v", i, got, err)
		}
	}
}

func TestJoinedJournalsAreReadAndOneWithAGapIsRefused(t *testing.T) {
	d := newDesk(t)
	d.run(Reason{}, Confirmed)
	early := d.content(d.journal)
	d.run(Reason{}, Skipped, InDoubt)
	whole := d.content(d.journal)
	d.state = t.TempDir()
	d.must(os.WriteFile(d.journal, slices.Concat(early, whole, early), 0o600))
	if got, err := d.states(); got != "confirmed in_doubt unselected" {
		t.Errorf("joined: %q, %v", got, err)
	}
	frames := bytes.SplitAfter(whole, []byte(frameMagic))
	d.must(os.WriteFile(d.journal, slices.Concat(slices.Delete(frames, 2, 3)...), 0o600))
	if got, err := d.states(); !strings.Contains(fmt.Sprint(err), "a part of it is missing") {
		t.Errorf("with a gap: %q, %v", got, err)
	}
}

func TestARestoredCopyUsesNoIDAgain(t *testing.T) {
	d := newDesk(t)
	d.run(Reason{}, Confirmed)
	backup, journal := t.TempDir(), d.content(d.journal)
	d.must(os.CopyFS(backup, os.DirFS(d.state)))
	lost := d.run(Reason{}, Skipped, Confirmed)
	d.state = backup
	d.must(os.WriteFile(d.journal, journal, 0o600))
	if again := d.run(Reason{}, Skipped, Confirmed); again.GUID == lost.GUID || again.GUID == (msmq.GUID{}) {
		t.Errorf("both runs sent as %v", again.GUID)
	}
}

func TestALedgerThatCannotBeWrittenNamesTheVariable(t *testing.T) {
	d := newDesk(t)
	d.must(os.WriteFile(d.journal, nil, 0o600))
	if _, err := Lock(t.Context(), Options{State: d.journal}); !strings.Contains(fmt.Sprint(err), StateVariable) {
		t.Error(err)
	}
}

// The file was written by the first release. Every later one must read it.
func TestGoldenJournalOpensWhole(t *testing.T) {
	d := &desk{t, t.TempDir(), filepath.Join("testdata", "version1.journal")}
	l, err := Open(d.options())
	d.must(err)
	archive := l.logs[0].run.Archive
	j, err := l.Journal(d.journal, archive)
	d.must(err)
	var got []string
	for position := range j.Len() {
		e := j.Entry(position)
		got = append(got, strings.TrimSpace(fmt.Sprint(e.State(), " ", e.ID, " ", j.Reason(e).Code)))
	}
	const want = "confirmed 1, accepted 1000000001, in_doubt 2, rejected 1000000002 nack-8003, not_sent 0, not_sent 0, skipped 0 repeat, in_doubt 77, unselected 0"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if archive.Name != "a.mqa" || archive.Inputs[0].Messages != 9 || j.Resending != 1 || !j.Entry(2).Stored() || !j.Entry(7).Unprovable() {
		t.Errorf("%+v, %+v", archive, j)
	}
}

// FuzzJournal mends the checksums, so that the records of each version are reached.
func FuzzJournal(f *testing.F) {
	d := newDesk(f)
	d.run(Reason{"code", "text"}, Confirmed, Rejected, Skipped)
	f.Add(d.content(d.journal))
	released, err := filepath.Glob("../../cmd/mqrescue/testdata/proof/*/*" + Suffix)
	d.must(err)
	for _, path := range released {
		f.Add(d.content(path))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		d := &desk{t, d.state + "-none", d.journal}
		var sealed []byte
		for part := range bytes.SplitSeq(content, []byte(frameMagic)) {
			if frame := append([]byte(frameMagic), part...); len(frame) >= frameHeaderSize {
				sealed = append(sealed, seal(frame)...)
			}
		}
		for _, file := range [][]byte{content, sealed} {
			d.checkReading(file)
		}
	})
}

// checkReading holds that whatever is read from a file makes sense.
func (d *desk) checkReading(file []byte) {
	d.must(os.WriteFile(d.journal, file, 0o600))
	l, err := Open(d.options())
	if err != nil || len(l.logs) == 0 || l.logs[0].run.Archive.Messages > 1000 {
		return
	}
	if j, err := l.Journal(d.journal, l.logs[0].run.Archive); err == nil {
		for _, group := range j.Groups() {
			if group.State() >= InDoubt && j.Lane(group.Lane) == nil || group.State() > Confirmed {
				d.Errorf("%+v, for %+v", group, j.Reason(group.Entry))
			}
		}
	}
	if q, err := l.All(d.Context()); err == nil {
		for n := range q.Len() {
			if got := q.Of(n).Delivery; got.Delivered() && got.Run == nil {
				d.Errorf("no run delivered %+v", got)
			}
		}
	}
}
