package queue

import (
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/mqrt"
	"github.com/mqrescue/mqrescue/internal/mqrt/mqrttest"
)

func TestMessagesRestoresThePauseHoweverTheLoopEnds(t *testing.T) {
	const name = `DIRECT=TCP:192.0.2.1\private$\orders`
	for stopAfter, wantFindings := range map[int]int{1: 0, 9: 1} {
		s := mqrttest.New()
		q := s.Queue(name)
		q.Status.Unacknowledged = 1
		s.Put(q, mqrt.NewMessage())
		s.Put(q, mqrt.NewMessage())
		read, findings := 0, 0
		o := Options{Pause: true, Finding: func(dump.Finding) { findings++ }}
		for m, err := range messages(t.Context(), func() (mqrt.Service, error) { return s, nil }, name, o) {
			if err != nil || !q.Paused || m.Destination != name {
				t.Fatalf("paused %t, %+v, %v", q.Paused, m, err)
			}
			if read++; read == stopAfter {
				break
			}
		}
		if q.Paused || read != min(stopAfter, 2) || findings != wantFindings || len(q.Messages) != 2 {
			t.Errorf("paused %t, read %d, %d findings, %d left", q.Paused, read, findings, len(q.Messages))
		}
	}
}
