package main

import (
	"io"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func TestPauseTakesNamesHostsOrAll(t *testing.T) {
	names := []string{`DIRECT=TCP:192.0.2.1\private$\a`, `DIRECT=TCP:192.0.2.1\private$\b`, `DIRECT=TCP:192.0.2.15\private$\c`, `DIRECT=OS:App\private$\d`}
	for _, c := range []struct {
		args          []string
		refusedPauses int
		// paused holds the last letters of the queues' names.
		paused, failure string
		incomplete      bool
	}{
		{args: names[1:2], paused: "b"},
		{args: []string{"192.0.2.1"}, paused: "ab"},
		{args: []string{"app", names[3], "192.0.2.15"}, paused: "cd"},
		{paused: "abcd"},
		// The service lists the OS: name first, so that is the one refused.
		{refusedPauses: 1, paused: "abc", incomplete: true},
		{refusedPauses: 4, failure: "administrator"},
		{args: []string{"192.0.2.1", "192.0.2.9"}, failure: "no outgoing queue for the host 192.0.2.9"},
	} {
		s := mqrttest.New()
		for _, name := range names {
			s.Put(s.Queue(name), mqrt.NewMessage())
		}
		s.Before = func(call string) error {
			if call == "Pause" && c.refusedPauses > 0 {
				c.refusedPauses--
				return mqrt.ErrAccessDenied
			}
			return nil
		}
		a := &app{stdout: io.Discard, stderr: io.Discard}
		err := runPause(a, s, pauseOptions{act: mqrt.Service.Pause, all: c.args == nil}, c.args)
		paused := ""
		for _, name := range names {
			if s.Queue(name).Paused {
				paused += name[len(name)-1:]
			}
		}
		if paused != c.paused || a.unfinished.Load() != c.incomplete && err == nil || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%q paused %q: %v", c.args, paused, err)
		}
	}
}
