package live

import (
	"errors"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func TestFind(t *testing.T) {
	s := mqrttest.New()
	fill(s, stuck, 1)
	s.Queue(local)
	here := func(name string) Target { return Target{Name: name, Machine: mqrttest.Computer} }
	outgoing := Target{Name: stuck, Machine: mqrttest.Computer, Outgoing: true}
	for name, want := range map[string]Target{
		stuck: outgoing,
		`FormatName:Direct=tcp:192.0.2.1\PRIVATE$\Orders`: outgoing,
		`192.0.2.1\private$\orders`:                       outgoing,
		`net.msmq://192.0.2.1/private/orders`:             outgoing,

		`.\private$\inbox`:                here(local),
		`app01.example\private$\inbox`:    here(local),
		`.\private$\inbox;poison`:         here(local + ";poison"),
		`.\private$\inbox\Journal$`:       here(local + ";JOURNAL"),
		`.\XactDeadletter$`:               here(`DIRECT=OS:.\system$;DEADXACT`),
		`DIRECT=OS:APP01\SYSTEM$;JOURNAL`: here(`DIRECT=OS:APP01\SYSTEM$;JOURNAL`),
	} {
		if got, err := Find(s, name, false); err != nil || got != want || !IsQueueName(name) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := Find(s, stuck, true); err != nil || got != (Target{Name: stuck, Machine: "192.0.2.1", Remote: true}) {
		t.Errorf("remote: got %+v, %v", got, err)
	}
	for name, want := range map[string]error{`192.0.2.9\private$\orders`: ErrNotHere, `.\private$\absent`: mqrt.ErrQueueNotFound} {
		if _, err := Find(s, name, false); !errors.Is(err, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFindRefusesToGuessBetweenOutgoingQueues(t *testing.T) {
	s := mqrttest.New()
	const overHTTP = `DIRECT=HTTP://192.0.2.1/msmq/private$/orders`
	fill(s, stuck, 1)
	fill(s, overHTTP, 1)
	if _, err := Find(s, `192.0.2.1\private$\orders`, false); err == nil || !strings.Contains(err.Error(), overHTTP) {
		t.Errorf("got %v", err)
	}
	if got, err := Find(s, stuck, false); err != nil || got.Name != stuck {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFileNamesAreNotQueueNames(t *testing.T) {
	for _, name := range []string{"a.mqa", "-", `C:\cases\a.mqa`, `C:\cases`, `.\a.mqa`, `cases\a.pcap`, `\\server\share\a`, "/tmp/a", "me@host"} {
		if IsQueueName(name) {
			t.Errorf("%s was taken for a queue", name)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{stuck, `.\private$\inbox;poison`, `.\Deadletter$`, `a\b\journal$`, `PRIVATE=00112233-4455-6677-8899-aabbccddeeff\1f`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		s := mqrttest.New()
		fill(s, stuck, 1)
		fill(s, local, 1)
		IsQueueName(name)
		if target, err := Find(s, name, false); err == nil && (target.Remote || target.Outgoing != (target.Name == stuck)) {
			t.Errorf("%q is taken for %+v", name, target)
		}
		if to, err := SendName(name); err == nil && strings.Contains(to, ";") {
			t.Errorf("%q may be sent to, as %q", name, to)
		}
	})
}

func TestHoldRestoresOnlyWhatItChanged(t *testing.T) {
	for _, paused := range []bool{false, true} {
		s := mqrttest.New()
		q := fill(s, stuck, 1)
		q.Paused = paused
		restore, err := Pause(s, Target{Name: stuck, Outgoing: true})
		if err != nil || !q.Paused {
			t.Fatalf("paused %t, %v", q.Paused, err)
		}
		if err := restore(); err != nil || q.Paused != paused {
			t.Errorf("was %t, is %t, %v", paused, q.Paused, err)
		}
	}
	if _, err := Pause(mqrttest.New(), Target{Name: local}); err == nil {
		t.Error("a local queue was paused")
	}
}

func TestListGivesLikelyCauses(t *testing.T) {
	for want, status := range map[string]mqrt.Status{
		"does not resolve":              {State: mqrt.StateWaiting},
		"not connected to IP=192.0.2.1": {State: mqrt.StateWaiting, NextHops: []string{"IP=192.0.2.1"}},
		"is paused":                     {State: mqrt.StatePaused},
		"may have arrived":              {State: mqrt.StateConnected, Unacknowledged: 1},
		"do not send them again":        {State: mqrt.StateInactive, Unread: 2},
		"Active Directory":              {State: mqrt.StateNeedValidation},
	} {
		s := mqrttest.New()
		status.Outgoing = true
		fill(s, stuck, 2).Status = status
		fill(s, local, 3)
		s.Queue(local + "-idle")
		list, err := List(s)
		if err != nil || len(list) != 3 {
			t.Fatalf("%+v, %v", list, err)
		}
		if !strings.Contains(list[0].Cause, want) || list[1].Name != `APP01\private$\inbox` || list[1].Messages != 3 || list[2].State != mqrt.StateInactive {
			t.Errorf("%s: %+v", want, list)
		}
	}
}

func TestHoldResumesAfterALostAnswer(t *testing.T) {
	s := mqrttest.New()
	q := s.Queue(stuck)
	s.After = func(call string) error {
		if call == "Pause" {
			return mqrt.ErrServiceNotAvailable
		}
		return nil
	}
	if _, err := Pause(s, Target{Name: stuck, Outgoing: true}); err == nil || q.Paused {
		t.Errorf("%v, paused %t", err, q.Paused)
	}
}

func TestReleaseWakesAQueueThatHasEmptied(t *testing.T) {
	s := mqrttest.New()
	q, opened := s.Queue(stuck), false
	q.Paused = true
	s.Before = func(call string) error {
		if opened = opened || call == "Open"; !opened {
			return mqrt.ErrQueueNotActive
		}
		return nil
	}
	if err := Resume(s, stuck); err != nil || q.Paused {
		t.Errorf("%v, paused %t", err, q.Paused)
	}
}

func TestReadingRestoresThePauseHoweverTheLoopEnds(t *testing.T) {
	for stopAfter, wantFindings := range map[int]int{1: 0, 9: 1} {
		s := mqrttest.New()
		q := s.Queue(stuck)
		q.Status.Unacknowledged = 1
		s.Put(q, mqrt.NewMessage())
		s.Put(q, mqrt.NewMessage())
		r, read := Reader{Service: s, Target: Target{Name: stuck, Outgoing: true}, Pause: true}, 0
		for m, err := range r.Messages(t.Context()) {
			if err != nil || !q.Paused || m.Destination != stuck {
				t.Fatalf("paused %t, %+v, %v", q.Paused, m, err)
			}
			read++
			if read == stopAfter {
				break
			}
		}
		if findings := r.Export.Findings(); q.Paused || read != min(stopAfter, 2) || len(findings) != wantFindings || len(q.Messages) != 2 {
			t.Errorf("paused %t, read %d, findings %v, %d left", q.Paused, read, findings, len(q.Messages))
		}
	}
}
