package proof

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
)

// addRun adds a run to the journal at path.
func addRun(t *testing.T, path string, run func(*journal.Journal)) string {
	t.Helper()
	file, ledger, err := journal.Open(path, false)
	j := &journal.Journal{Ledger: must(ledger, err), File: file}
	j.BeginRun("")
	run(j)
	if err := errors.Join(j.EndRun(), j.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWithoutAQueueTheLatestRealRunNamesIt(t *testing.T) {
	// said is what a run at some second says of a queue. Second 0 is for a word that asks for nothing.
	said := func(second int64, state journal.State, queue string) testimony {
		t := testimony{Delivery: Delivery{State: state, Destination: queue, Journal: "j"}, queue: queue, inEarnest: true}
		if second > 0 {
			t.asked = time.Unix(second, 0)
		}
		return t
	}
	twin := func(t testimony) testimony {
		t.Repeat = true
		return t
	}
	for name, c := range map[string]struct {
		all        []testimony
		in, wanted string
	}{
		"a failure came first":       {[]testimony{said(1, journal.Rejected, there), said(2, journal.Confirmed, here)}, here, ""},
		"a failure came last":        {[]testimony{said(2, journal.Rejected, there), said(1, journal.Confirmed, here)}, here, there},
		"both in one second":         {[]testimony{said(1, journal.Rejected, there), said(1, journal.Confirmed, here)}, here, ""},
		"nothing was asked":          {[]testimony{said(0, journal.Confirmed, there), said(0, journal.InDoubt, here)}, there, ""},
		"only its twin was sent":     {[]testimony{twin(said(1, journal.Confirmed, here)), twin(said(2, journal.NotSent, there))}, here, there},
		"its twin has another queue": {[]testimony{said(1, journal.Confirmed, here), twin(said(2, journal.Confirmed, there))}, here, ""},
		"its own word asks nothing":  {[]testimony{said(0, journal.Confirmed, here), twin(said(2, journal.NotSent, there))}, here, there},
	} {
		for range 2 {
			if d := weigh(c.all, ""); d.Destination != c.in || d.Wanted != c.wanted || d.Delivered() != (c.wanted == "") {
				t.Errorf("%s: %+v", name, d)
			}
			slices.Reverse(c.all)
		}
	}
	if d := weigh([]testimony{said(1, journal.Skipped, there), twin(said(1, journal.Confirmed, there))}, here); !d.Elsewhere || !d.MayHaveArrived() {
		t.Errorf("a repeat does not follow its twin to a wrong queue: %+v", d)
	}
}

func TestOnlyTheLastWordOfARealRunAsks(t *testing.T) {
	confirmed, rehearsed := event{journal.Confirmed, here, false}, event{journal.Confirmed, there, true}
	want := func(j *journal.Journal) { j.Want(0, j.AddLane(there, false)) }
	write := func(events ...event) string { return writeJournal(t, message(), events...) }
	for name, c := range map[string]struct {
		paths     []string
		delivered bool
	}{
		"wanted elsewhere":    {[]string{addRun(t, write(confirmed), want)}, false},
		"and taken back":      {[]string{addRun(t, addRun(t, write(confirmed), want), func(j *journal.Journal) { j.Want(0, 0) })}, true},
		"its old lane in use": {[]string{addRun(t, addRun(t, write(confirmed), want), func(j *journal.Journal) { j.Ask(1) })}, false},
		"sent anew since":     {[]string{addRun(t, write(event{journal.Rejected, there, false}, confirmed), func(j *journal.Journal) { j.Ask(1) })}, true},
		"rehearsed since":     {[]string{write(confirmed), write(rehearsed)}, true},
		"left by a rehearsal": {[]string{write(confirmed), write(event{journal.NotSent, there, true})}, true},
		"rejected after one":  {[]string{write(confirmed), addRun(t, write(rehearsed, event{journal.Rejected, there, false}), func(j *journal.Journal) { j.Meet(2, journal.Real, 1) })}, false},
		"unreached after one": {[]string{write(confirmed), addRun(t, write(rehearsed), want)}, false},
	} {
		if d := ask([]dump.Message{message()}, "", SamePosition, c.paths...).Of(0); d.Delivered() != c.delivered {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestACopyCountsForAnotherSourceOnlyInItsOwnQueue(t *testing.T) {
	a, b := message(), message()
	a.Origin, b.Origin = dump.Origin{Machine: "web1", Queue: here}, dump.Origin{Machine: "web1", Queue: there}
	path := writeJournal(t, a, event{journal.Confirmed, here, false})
	if !ask([]dump.Message{b}, here, nil, path).Of(0).Delivered() {
		t.Error("it would be sent to the same queue again")
	}
	if !ask([]dump.Message{b}, "", nil, writeJournal(t, message(), event{journal.Confirmed, here, false})).Of(0).Delivered() {
		t.Error("a copy that was sent from a capture does not count")
	}
}
