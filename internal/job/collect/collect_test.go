package collect

import (
	"context"
	"errors"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func twoOutgoingQueues() (*mqrttest.Service, *mqrttest.Store) {
	s := mqrttest.New()
	first, second := s.Queue(`DIRECT=TCP:192.0.2.1\private$\a`), s.Queue(`DIRECT=TCP:192.0.2.2\private$\b`)
	for _, q := range []*mqrttest.Store{first, first, second} {
		s.Put(q, mqrt.NewMessage())
	}
	return s, first
}

func TestDumpResumesItsQueueOnCtrlC(t *testing.T) {
	s, first := twoOutgoingQueues()
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	errInterrupted := errors.New("interrupted")
	sources, err := Queues{Pause: true}.Open(ctx, s, []string{first.Name})
	if err != nil {
		t.Fatal(err)
	}
	pausedWhileRead := false
	for _, err = range sources[0].Messages {
		pausedWhileRead = pausedWhileRead || first.Paused
		interrupt(errInterrupted)
	}
	if !errors.Is(err, errInterrupted) || !pausedWhileRead || first.Paused {
		t.Errorf("%v; paused while read %t, afterwards %t", err, pausedWhileRead, first.Paused)
	}
}

func TestDumpOfAllOutgoingGoesOnPastAQueueThatWillNotOpen(t *testing.T) {
	s, _ := twoOutgoingQueues()
	s.Before = func(call string) error {
		if call != "Open" {
			return nil
		}
		s.Before = nil
		return mqrt.Code(0xC00E0020)
	}
	sources, err := Queues{AllOutgoing: true}.Open(t.Context(), s, nil)
	read, skipped := 0, 0
	for _, source := range sources {
		for _, err := range source.Messages {
			if err == nil {
				read++
			} else if dump.IsDamage(err) {
				skipped++
			}
		}
	}
	if err != nil || read != 1 || skipped != 1 {
		t.Errorf("read %d, skipped %d, %v", read, skipped, err)
	}
}
