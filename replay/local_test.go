package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// localStandIn stands in for the MSMQ service and its admin queue.
type localStandIn struct {
	sent            []string
	acks            []Ack
	failures        map[string]error
	paused, settled bool
	localAccount    bool
}

func (s *localStandIn) Open(string) error { return nil }

func (s *localStandIn) SendsSID(string) bool { return !s.localAccount }

func (s *localStandIn) Send(_ string, m *dump.Message) (string, error) {
	if err := s.failures[m.Label]; err != nil {
		delete(s.failures, m.Label)
		return "", err
	}
	s.sent = append(s.sent, m.Label)
	id := msmq.MessageID{Source: msmq.GUID{7}, Number: uint32(100 + len(s.sent))}.String()
	s.acks = append(s.acks, Ack{ID: id, Class: uint16(msmq.ClassReachQueue)})
	return id, nil
}

func (s *localStandIn) Acks() ([]Ack, error) {
	if s.paused {
		return nil, nil
	}
	return slices.Clone(s.acks), nil
}

func (s *localStandIn) Forget(acks []Ack) error {
	s.acks = s.acks[len(acks):]
	return nil
}

func (s *localStandIn) Close(settled bool) error {
	s.settled = settled
	return nil
}

func TestLocalTransportNeverRepeats(t *testing.T) {
	simulate(t, func(w *world) {
		path := w.archive("a.mqa", numbered(6, true))
		service := &localStandIn{paused: true, failures: map[string]error{
			"2": fmt.Errorf("out of resources: %w", ErrNotQueued), "4": errors.New("the service went away"),
		}}
		o := Options{Local: service}
		w.send(path, o, Counts{InDoubt: 1, NotSent: 5})
		service.paused = false
		report := w.send(path, o, Counts{Confirmed: 3, Rejected: 1, InDoubt: 1, NotSent: 1})
		w.expectIn(report.Destinations[0].Stopped, "message 5", "may or may not")
		w.send(path, o, Counts{Confirmed: 5, InDoubt: 1})
		w.expect("sent", strings.Join(service.sent, " "), "0 1 3 2 5")
		if service.settled || w.network.dials() > 0 {
			w.Errorf("settled: %v, dials: %d", service.settled, w.network.dials())
		}
		o.Resend.InDoubt = true
		if w.send(path, o, Counts{Confirmed: 6}); !service.settled || len(service.acks) > 0 {
			w.Errorf("settled: %v, acks left: %v", service.settled, service.acks)
		}
	})
}
