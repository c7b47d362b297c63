package live

import (
	"errors"
	"iter"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func confirmedCopies(t *testing.T, s mqrt.Service) []Copy {
	messages, _ := peekAll(t, s, stuck)
	var copies []Copy
	for _, m := range messages {
		copies = append(copies, Copy{ID: m.ID, Origin: m.Origin, Confirmed: true})
	}
	return copies
}

func each(copies []Copy) iter.Seq2[Copy, error] {
	return func(yield func(Copy, error) bool) {
		for _, c := range copies {
			if !yield(c, nil) {
				return
			}
		}
	}
}

func TestRemoveTakesOnlyConfirmedAndIdenticalOriginals(t *testing.T) {
	s := mqrttest.New()
	q := fill(s, stuck, 7)
	copies := confirmedCopies(t, s)
	copies[0].Confirmed = false
	q.Messages[1].Body = []byte("another body")
	q.Messages[2].ID[0]++
	copies[3].Origin.BodySHA256 = ""
	q.Messages = q.Messages[:6]

	for _, run := range []struct {
		execute       bool
		removed, gone int
		left          string
	}{{false, 2, 1, "m0m1m2m3m4m5"}, {true, 2, 1, "m0m1m2m3"}, {true, 0, 3, "m0m1m2m3"}} {
		got, err := Remove(t.Context(), s, each(copies), RemoveOptions{Execute: run.execute})
		left := ""
		for _, m := range q.Messages {
			left += m.Label
		}
		if want := (Removal{Removed: run.removed, Gone: run.gone, Unconfirmed: 1, Different: 2, NoOrigin: 1}); err != nil || got != want || left != run.left {
			t.Errorf("%+v: got %+v, left %s, %v", run, got, left, err)
		}
	}
}

func TestRemoveExclusivelyFailsBesideAnotherReceiver(t *testing.T) {
	s := mqrttest.New()
	q := fill(s, stuck, 2)
	if _, err := s.Open(stuck, mqrt.Mode{Access: mqrt.Receive, Outgoing: true}); err != nil {
		t.Fatal(err)
	}
	_, err := Remove(t.Context(), s, each(confirmedCopies(t, s)), RemoveOptions{Execute: true, Exclusive: true})
	if !errors.Is(err, mqrt.ErrSharingViolation) || len(q.Messages) != 2 {
		t.Errorf("%d left, %v", len(q.Messages), err)
	}
}

func TestRemoveGoesToNoOtherMachineUnasked(t *testing.T) {
	s := mqrttest.New()
	q := fill(s, stuck, 1)
	far := s.Far(stuck)
	far.Messages = append(far.Messages, q.Messages...)
	copies := confirmedCopies(t, s)
	for machine, outgoing := range map[string]bool{"APP02": true, "192.0.2.1": false} {
		copies[0].Origin.Machine, copies[0].Origin.Outgoing = machine, outgoing
		if got, err := Remove(t.Context(), s, each(copies), RemoveOptions{Execute: true, Remote: outgoing}); err != nil || got != (Removal{Elsewhere: 1}) {
			t.Errorf("%s: %+v, %v", machine, got, err)
		}
	}
	copies[0].Origin.Machine, copies[0].Origin.Outgoing = mqrttest.Computer, false
	if _, err := Remove(t.Context(), s, each(copies), RemoveOptions{Execute: true}); err == nil || !strings.Contains(err.Error(), "Options.Remote") {
		t.Errorf("an archive chose the machine: %v", err)
	}
	copies[0].Origin.Machine = "192.0.2.1"
	got, err := Remove(t.Context(), s, each(copies), RemoveOptions{Execute: true, Remote: true})
	if err != nil || got.Removed != 1 || len(far.Messages) != 0 || len(q.Messages) != 1 {
		t.Errorf("with Remote: %+v, %v", got, err)
	}
}

func TestRemoveNeedsAGenuineOriginOnThisMachine(t *testing.T) {
	for _, c := range []struct {
		change func(*dump.Origin)
		want   Removal
	}{
		{func(o *dump.Origin) { o.Carved = true }, Removal{NotGenuine: 1}},
		{func(o *dump.Origin) { o.Redacted = true }, Removal{NotGenuine: 1}},
		{func(o *dump.Origin) { o.LookupID = 0 }, Removal{NoOrigin: 1}},
		{func(o *dump.Origin) { o.Queue = "" }, Removal{NoOrigin: 1}},
		{func(o *dump.Origin) { o.Queue += "-vanished" }, Removal{Gone: 1}},
		{func(o *dump.Origin) { o.Machine = "192.0.2.1" }, Removal{Elsewhere: 1}},
		{func(o *dump.Origin) { o.Machine, o.Outgoing = "APP02", false }, Removal{Elsewhere: 1}},
	} {
		s := mqrttest.New()
		q := fill(s, stuck, 1)
		copies := confirmedCopies(t, s)
		c.change(&copies[0].Origin)
		if got, err := Remove(t.Context(), s, each(copies), RemoveOptions{Execute: true, Remote: true}); err != nil || got != c.want || len(q.Messages) != 1 {
			t.Errorf("%+v: %+v, %v", copies[0].Origin, got, err)
		}
	}
}
