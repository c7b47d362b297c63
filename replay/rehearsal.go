package replay

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// findRehearsals settles, for each target at which the journal has rehearsed, whether this run rehearses too. The
// real receiver may have taken the place of 'mqrescue listen' since, so the host is asked. Without an answer, the
// receiver is taken for listen only on loopback and at the same port.
func (s *triage) findRehearsals(ctx context.Context) {
	byHost := map[string][]*target{}
	for id, t := range s.laneTargets {
		if lane := s.run.journal.Lane(ledger.LaneID(id)); t != nil && !t.barred && lane.Receiver == ledger.Rehearsal {
			t.rehearsal = t.rehearsal || lane.Port == s.options.Port && isLoopback(t.Host)
			byHost[t.Host] = append(byHost[t.Host], t)
		}
	}
	if !s.options.Execute {
		return
	}
	var asking sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for host, targets := range byHost {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			if rehearsal, known := s.options.transport().probe(ctx, s.options, host); known {
				for _, t := range targets {
					t.rehearsal = rehearsal
				}
			}
		})
	}
	asking.Wait()
}

func isLoopback(host string) bool {
	ip, _ := address.ParseIP(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// meet records what has answered on a route. It is called with mu held, before anything is sent
// or believed. An error means that this receiver's answers would be mistaken for another's.
func (r *run) meet(rt *route, rehearsal bool) error {
	met, lane := ledger.Real, rt.lane
	if rehearsal {
		met = ledger.Rehearsal
	}
	switch {
	case lane.Local || lane.Receiver == met:
	case lane.Receiver == ledger.Rehearsal:
		return errors.New("a real receiver now answers in place of 'mqrescue listen'; run the same command again to send everything to it")
	case lane.Receiver == ledger.Real && rt.open > 0:
		return errors.New("'mqrescue listen' now answers in place of the real receiver, whose answers are still awaited; rehearse with another journal")
	}
	r.journal.Meet(rt.id, met, r.Options.Port)
	return nil
}
