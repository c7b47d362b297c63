package proof

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	here  = `DIRECT=TCP:192.0.2.1\private$\orders`
	there = `DIRECT=TCP:192.0.2.2\private$\orders`
)

func message() dump.Message {
	return dump.Message{ID: `11111111-2222-3333-4444-55555555555a\7`, Label: "order", Body: []byte("body"), Destination: here}
}

func fingerprintOf(m dump.Message) journal.Fingerprint { return new(fingerprinter).of(&m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// event is what a journal says of the first message of its archive.
type event struct {
	state     journal.State
	queue     string
	rehearsal bool
}

func writeJournal(t *testing.T, m dump.Message, events ...event) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.journal")
	file, _, err := journal.Open(path, true)
	if err != nil {
		t.Fatal(err)
	}
	j := journal.New(journal.Header{GUID: msmq.NewGUID(), Messages: 2})
	j.File = file
	defer j.Close()
	j.BeginRun("")
	for _, e := range events {
		lane := j.AddLane(e.queue, false)
		if e.rehearsal {
			j.Meet(lane, journal.Rehearsal, msmq.Port)
		}
		if e.state < journal.InDoubt {
			j.Plan(0, lane, journal.Reason{})
			j.EndPlan()
			continue
		}
		j.Send(journal.Send{Lane: lane, Fingerprint: fingerprintOf(m)})
		if e.state > journal.InDoubt {
			j.Settle(0, e.state, journal.Reason{})
		}
	}
	j.Plan(1, 1, journal.Reason{Code: RepeatCode})
	j.EndPlan()
	if err := j.EndRun(); err != nil {
		t.Fatal(err)
	}
	return path
}

func ask(messages []dump.Message, meant string, link Link, paths ...string) *Inquiry {
	js := must(Open(paths))
	q := NewInquiry(js)
	for i := range messages {
		q.Add(&messages[i], meant)
	}
	for j, err := range js.All() {
		must(q.Consult(must(j, err), link))
	}
	return q
}

// Each case is tried with its journals in both orders.
func TestTheWeightiestWordStands(t *testing.T) {
	confirmed, rehearsed := event{journal.Confirmed, here, false}, event{journal.Confirmed, here, true}
	for _, c := range []struct {
		journals           [][]event
		want               event
		delivered, doubled bool
	}{
		{[][]event{{confirmed}}, confirmed, true, false},
		{[][]event{{rehearsed}}, rehearsed, false, false},
		{[][]event{{{journal.Accepted, here, false}}}, event{journal.Accepted, here, false}, false, false},
		{[][]event{{{journal.Confirmed, there, false}}}, event{journal.Confirmed, there, false}, false, false},
		{[][]event{{rehearsed}, {confirmed}}, confirmed, true, false},
		{[][]event{{confirmed, rehearsed}}, confirmed, true, false},
		{[][]event{{confirmed}, {confirmed}}, confirmed, true, true},
		{[][]event{{confirmed, {journal.Confirmed, there, false}}}, confirmed, true, true},
		{[][]event{{rehearsed}, {{journal.Rejected, here, false}}}, event{journal.Rejected, here, false}, false, false},
		{[][]event{{{journal.Rejected, here, false}, rehearsed}}, event{journal.Rejected, here, false}, false, false},
		{[][]event{{rehearsed}, {{journal.NotSent, here, false}}}, event{journal.NotSent, here, false}, false, false},
		{[][]event{{{journal.InDoubt, there, false}}, {{journal.Rejected, here, false}}}, event{journal.InDoubt, there, false}, false, false},
		{[][]event{{{journal.InDoubt, here, false}}, {{journal.Confirmed, there, false}}}, event{journal.InDoubt, here, false}, false, true},
	} {
		var paths []string
		for _, events := range c.journals {
			paths = append(paths, writeJournal(t, message(), events...))
		}
		for range 2 {
			d := ask([]dump.Message{message()}, here, SamePosition, paths...).Of(0)
			if (event{d.State, d.Destination, d.Rehearsal}) != c.want || d.Delivered() != c.delivered || d.Doubled != c.doubled {
				t.Errorf("%v: %+v", c.journals, d)
			}
			slices.Reverse(paths)
		}
	}
}

func TestARepeatSharesItsTwinsFate(t *testing.T) {
	for _, state := range []journal.State{journal.NotSent, journal.InDoubt, journal.Accepted, journal.Rejected, journal.Confirmed} {
		path := writeJournal(t, message(), event{state, here, false})
		d := ask([]dump.Message{message(), message()}, "", SamePosition, path).Of(1)
		if d.Delivered() != (state == journal.Confirmed) || d.Repeat != (state != journal.NotSent) {
			t.Errorf("the twin is %v: %+v", state, d)
		}
	}
}

func TestAJournalSaysNothingOfOtherMessages(t *testing.T) {
	path, other := writeJournal(t, message(), event{journal.Confirmed, here, false}), message()
	other.Body = []byte("another")
	if q := ask([]dump.Message{other}, "", nil, path); q.Known(path) != 0 || q.Of(0) != (Delivery{}) {
		t.Errorf("%+v", q.Of(0))
	}
	// A link that is wrong does not outvote the fingerprint.
	if q := ask([]dump.Message{other, message()}, "", SamePosition, path); q.Of(0).Delivered() || !q.Of(1).Delivered() {
		t.Errorf("%+v, %+v", q.Of(0), q.Of(1))
	}
}

func TestEqualMessagesWithoutIDsAreNotOne(t *testing.T) {
	m := dump.Message{Body: []byte("x"), Origin: dump.Origin{File: "-", Line: 1}}
	path, next := writeJournal(t, m, event{journal.Confirmed, here, false}), m
	if next.Origin.Line++; ask([]dump.Message{next}, "", nil, path).Of(0).MayHaveArrived() {
		t.Error("the next line is taken for the same message")
	}
	if q := ask([]dump.Message{m, m}, "", SamePosition, path); !q.Of(0).Delivered() || q.Of(1).MayHaveArrived() {
		t.Errorf("%+v, %+v", q.Of(0), q.Of(1))
	}
	q := ask([]dump.Message{m, m}, "", nil, path)
	if q.Of(0).State != journal.InDoubt || q.Of(1).State != journal.InDoubt || len(slices.Collect(q.Repeats())) > 0 {
		t.Errorf("%+v, %+v", q.Of(0), q.Of(1))
	}
}

func TestOneMessageInTwoOutgoingQueuesNeedsTwoCopies(t *testing.T) {
	a, b := message(), message()
	a.Origin, b.Origin = dump.Origin{Machine: "web1", Queue: here}, dump.Origin{Machine: "web1", Queue: there}
	path := writeJournal(t, a, event{journal.Confirmed, here, false})
	if q := ask([]dump.Message{a, b}, "", nil, path); !q.Of(0).Delivered() || q.Of(1).MayHaveArrived() {
		t.Errorf("%+v, %+v", q.Of(0), q.Of(1))
	}
	// This journal has skipped the second as a repeat for the same queue.
	if d := ask([]dump.Message{a, b}, "", SamePosition, path).Of(1); !d.Delivered() {
		t.Errorf("%+v", d)
	}
	addRun(t, path, func(j *journal.Journal) {
		j.Plan(1, 1, journal.Reason{Code: "expired"})
		j.EndPlan()
	})
	if ask([]dump.Message{a, b}, "", SamePosition, path).Of(1).Delivered() {
		t.Error("a message that was skipped for another reason counts as a repeat")
	}
	path = writeJournal(t, a, event{journal.Rejected, there, false}, event{journal.Confirmed, here, false})
	if d := ask([]dump.Message{a, b}, "", SamePosition, path).Of(1); d.MayHaveArrived() {
		t.Errorf("%+v", d)
	}
}

func TestAnOlderCopyOfAJournalIsLeftOut(t *testing.T) {
	path := writeJournal(t, message(), event{journal.Confirmed, here, false})
	content, older := must(os.ReadFile(path)), path+".old"
	if err := os.WriteFile(older, content[:len(content)-1], 0o600); err != nil {
		t.Fatal(err)
	}
	for _, paths := range [][]string{{path, older}, {older, path}} {
		if kept := must(Open(paths)).Paths(); !slices.Equal(kept, []string{path}) {
			t.Errorf("kept %q", kept)
		}
	}
}

func TestCopiesOfAJournalThatWentDifferentWaysBothCount(t *testing.T) {
	first := writeJournal(t, message(), event{journal.Confirmed, here, false})
	paths := []string{first, first + ".copy"}
	if err := os.WriteFile(paths[1], must(os.ReadFile(first)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, ledger, err := journal.Open(path, false)
		j := journal.Journal{Ledger: must(ledger, err), File: file}
		j.BeginRun(filepath.Base(path))
		if err := errors.Join(j.EndRun(), j.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if d := ask([]dump.Message{message()}, here, nil, paths...).Of(0); len(must(Open(paths))) != 2 || !d.Delivered() || d.Doubled {
		t.Errorf("%+v", d)
	}
}

func TestARehearsalHoldsOnlyAtItsOwnQueue(t *testing.T) {
	paths := []string{writeJournal(t, message(), event{journal.Confirmed, here, true}), writeJournal(t, message(), event{journal.Rejected, here, false})}
	for meant, want := range map[string]journal.State{here: journal.Confirmed, there: journal.Unselected} {
		if d := ask([]dump.Message{message()}, meant, nil, paths...).Of(0); d.Rehearsed != want {
			t.Errorf("%s: %+v", meant, d)
		}
	}
}

// The first release sent one of five messages that differ only in their extensions.
func TestAJournalOfTheFirstRelease(t *testing.T) {
	const archive = "../../../cmd/mqrescue/testdata/proof/released/five.mqa"
	r := must(dump.Open(archive))
	defer r.Close()
	var five []dump.Message
	for b, err := range r.Blocks() {
		five = append(five, must(must(b, err).Messages())...)
	}
	states := func(q *Inquiry) (list []string) {
		for n := range q.Fingerprints() {
			list = append(list, q.Of(n).State.String())
		}
		return list
	}
	path, other := journal.PathFor(archive), slices.Repeat([]dump.Message{message()}, 5)
	stranger := NewInquiry(must(Open([]string{path})))
	for i := range other {
		stranger.Add(&other[i], "")
	}
	if err := stranger.ConsultAll(t.Context(), must(Open([]string{path})), [32]byte{}, dump.Manifest{Messages: 5}); err != nil {
		t.Fatal(err)
	}
	for want, q := range map[string]*Inquiry{
		"[confirmed skipped skipped skipped skipped]": must(OfArchive(t.Context(), archive, []string{path})),
		"[confirmed confirmed]":                       ask([]dump.Message{five[0], five[0]}, "", SamePosition, path),
		"[in_doubt in_doubt]":                         ask(five[:2], "", nil, path),
		"[confirmed]":                                 ask(five[:1], "", nil, path),
		"[unselected unselected unselected unselected unselected]": stranger,
	} {
		if got := fmt.Sprint(states(q)); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestInOrder(t *testing.T) {
	own, parent := [32]byte{1}, [32]byte{2}
	hex := func(sum [32]byte) string { return fmt.Sprintf("%x", sum) }
	from := func(messages int64, sum [32]byte) dump.Manifest {
		return dump.Manifest{Messages: 5, Inputs: []dump.Input{{SHA256: "a map"}, {Name: "an empty pipe"}, {SHA256: hex(sum), Messages: messages}}}
	}
	h := journal.Header{ArchiveSHA256: own, Messages: 5, InputSHA256: []string{hex(parent)}, InputMessages: []int64{5}}
	for name, c := range map[string]struct {
		sum      [32]byte
		manifest dump.Manifest
		want     bool
	}{
		"itself":          {own, dump.Manifest{Messages: 5}, true},
		"its parent":      {parent, dump.Manifest{Messages: 5}, true},
		"its child":       {[32]byte{3}, from(5, own), true},
		"its sibling":     {[32]byte{3}, from(5, parent), true},
		"a part of other": {[32]byte{3}, from(6, parent), false},
		"a stranger":      {[32]byte{3}, from(5, [32]byte{4}), false},
		"its own part":    {own, dump.Manifest{Messages: 4}, false},
		"no lineage":      {[32]byte{3}, dump.Manifest{Messages: 5}, false},
	} {
		if InOrder(h, c.sum, c.manifest) != c.want {
			t.Errorf("%s: not %v", name, c.want)
		}
	}
	if InOrder(journal.Header{Messages: 5}, own, dump.Manifest{Messages: 5}) {
		t.Error("two archives without lineage count as one")
	}
}

// contentChanges each make another message of one.
func contentChanges() map[string]func(*dump.Message) {
	return map[string]func(*dump.Message){
		"id":           func(m *dump.Message) { m.ID += "0" },
		"body":         func(m *dump.Message) { m.Body = []byte("other") },
		"extension":    func(m *dump.Message) { m.Extension = []byte("x") },
		"label":        func(m *dump.Message) { m.Label += "x" },
		"correlation":  func(m *dump.Message) { m.CorrelationID = strings.Repeat("ab", 20) },
		"priority":     func(m *dump.Message) { m.Priority = 7 },
		"app specific": func(m *dump.Message) { m.AppSpecific = 1 },
		"body type":    func(m *dump.Message) { m.BodyType = 8 },
	}
}

func TestFingerprintsTellMessagesApart(t *testing.T) {
	// Journals hold these, so this value must never change.
	if got := fmt.Sprintf("%x", fingerprintOf(message())); got != "197f5591e8506819bf510000" {
		t.Errorf("the fingerprint has become %s", got)
	}
	for name, change := range contentChanges() {
		m := message()
		if change(&m); fingerprintOf(m) == fingerprintOf(message()) {
			t.Errorf("the %s does not count", name)
		}
	}
	m := message()
	m.ID, m.Destination, m.ResponseQueue, m.CorrelationID = strings.ToUpper(m.ID), there, there, strings.Repeat("0", 40)
	m.Origin, m.Class = dump.Origin{File: "second.pcap", Frame: 9}, 0x8002
	if fingerprintOf(m) != fingerprintOf(message()) {
		t.Error("an address, a spelling or the origin counts")
	}
}

func TestFingerprintsSurviveRewriting(t *testing.T) {
	paths := must(filepath.Glob("../../body/wcf/testdata/bodies/*.bin"))
	var splicer wcf.Splicer
	spliced, seen := 0, map[journal.Fingerprint]bool{}
	for _, path := range paths {
		m := message()
		m.Body = must(os.ReadFile(path))
		want := fingerprintOf(m)
		for _, host := range []string{"a", strings.Repeat("long", 80), "b.example"} {
			body, _ := splicer.Splice(m.Body, func(field string, _ []byte) []byte { return []byte("net.msmq://" + host + "/private/" + field) })
			if body == nil {
				continue
			}
			if m.Body, spliced = body, spliced+1; fingerprintOf(m) != want {
				t.Errorf("%s: rewriting to %s changes the fingerprint", path, host)
			}
		}
		seen[want] = true
	}
	if spliced < 60 || len(seen) < len(paths)/2 {
		t.Errorf("%d bodies gave %d rewrites and %d fingerprints", len(paths), spliced, len(seen))
	}

	m := message()
	header := `<ArrayOfHeaderInfo><HeaderInfo><Key>NServiceBus.ReplyToAddress</Key><Value>%s</Value></HeaderInfo></ArrayOfHeaderInfo>`
	m.Extension = fmt.Appendf(nil, header, "orders@old")
	want := fingerprintOf(m)
	if m.Extension = fmt.Appendf(nil, header, "renamed@new.example"); fingerprintOf(m) != want {
		t.Error("an address in a bus header counts")
	}
	failed := m
	failed.Label += "<FailedQ>orders@old</FailedQ>"
	failed.Extension = bytes.Replace(m.Extension, []byte("<HeaderInfo>"),
		[]byte("<HeaderInfo><Key>NServiceBus.FailedQ</Key><Value>orders@old</Value></HeaderInfo><HeaderInfo>"), 1)
	if fingerprintOf(failed) != want {
		t.Error("returning a failed message changes its fingerprint")
	}
	if m.Extension = bytes.Replace(m.Extension, []byte("ReplyTo"), []byte("Other"), 1); fingerprintOf(m) == want {
		t.Error("a bus header does not count")
	}
}

// No byte of a body may go unnoticed, unless it is part of an address or of how the body is wrapped.
func TestFingerprintsCoverWhatABodySays(t *testing.T) {
	for _, path := range must(filepath.Glob("../../body/wcf/testdata/bodies/*.bin")) {
		m := message()
		m.Body = must(os.ReadFile(path))
		original, err := wcf.Render(m.Body)
		if err != nil || len(m.Body) > 2000 {
			continue
		}
		want, addresses := fingerprintOf(m), fmt.Sprint(new(wcf.Parser).Parse(m.Body).Addresses)
		for at := range m.Body {
			m.Body[at] ^= 1
			if fingerprintOf(m) == want && fmt.Sprint(new(wcf.Parser).Parse(m.Body).Addresses) == addresses {
				if changed, err := wcf.Render(m.Body); err != nil || !reflect.DeepEqual(changed, original) || strings.Contains(path, "mtom") {
					t.Errorf("%s: byte %d does not count: %q", path, at, m.Body[max(at-20, 0):at+1])
					break
				}
			}
			m.Body[at] ^= 1
		}
	}
}

func TestApprovalCoversContentAndDestinations(t *testing.T) {
	code := func(to string, messages ...dump.Message) string {
		var a Approval
		for i := range messages {
			a.Add(&messages[i], messages[i].Destination)
		}
		return a.Code(to, false)
	}
	first, second := message(), message()
	second.Label, second.Destination = "second", there
	want := code("", first, second)
	changes := contentChanges()
	changes["destination"] = func(m *dump.Message) { m.Destination += "2" }
	changes["response queue"] = func(m *dump.Message) { m.ResponseQueue = there }
	changes["expiry"] = func(m *dump.Message) { m.Expires = time.Unix(1e9, 0) }
	changes["kind"] = func(m *dump.Message) { m.Transactional = true }
	changes["sender"] = func(m *dump.Message) { m.MSMQ = &dump.MSMQ{SenderID: []byte("sid")} }
	for name, change := range changes {
		m := first
		if change(&m); code("", m, second) == want {
			t.Errorf("the %s does not count", name)
		}
	}
	swappedFirst, swappedSecond, respelled := first, second, first
	swappedFirst.Destination, swappedSecond.Destination = there, here
	respelled.Destination, respelled.Origin.File = "net.msmq://192.0.2.1/private/Orders", "elsewhere.jsonl"
	for i, other := range []string{code("", first), code("", first, first, first, second), code(here, first, second), code("", swappedFirst, swappedSecond)} {
		if other == want {
			t.Errorf("change %d keeps the code", i)
		}
	}
	if code("", second, respelled) != want || code(here, first, second) != code("", first, swappedSecond) {
		t.Error("the order, a spelling or the way to name the queue counts")
	}
}

func TestCodesAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{"7k3m q9xd\u20132tpo\r\n": "7K3M-Q9XD-2TP0", "7K3M-Q?XD-2TP0": "", "7K3M-Q9XD": "", "": ""} {
		if code, ok := ReadCode(typed); code != want || ok != (want != "") {
			t.Errorf("%q reads as %q", typed, code)
		}
	}
}

func FuzzReadCode(f *testing.F) {
	f.Add("7k3m-q9xd-2tpo")
	f.Fuzz(func(t *testing.T, typed string) {
		if code, ok := ReadCode(typed); ok {
			if again, _ := ReadCode(code); again != code {
				t.Errorf("%q reads as %q, and that as %q", typed, code, again)
			}
		}
	})
}
