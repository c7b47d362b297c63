package replay

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

var schedules = flag.Int("schedules", 300, "the number of seeded schedules in each simulation")

func scheduleCount() uint64 {
	if testing.Short() {
		return uint64(*schedules) / 4
	}
	return uint64(*schedules)
}

var errDead = errors.New("the machine is off")

// machine is the sender's computer, which loses power at a chosen write or sync.
type machine struct {
	ledger.File
	mu       sync.Mutex
	random   *rand.Rand
	steps    int
	dead     bool
	graceful bool
	cancel   func()
	// unsynced is what the disk has been given but need not keep.
	unsynced []byte
	pipes    []*simPipe
}

// step is called with mu held.
func (m *machine) step() error {
	if m.steps--; m.steps == 0 {
		m.cancel()
		if !m.graceful {
			m.losePower()
		}
	}
	if m.dead {
		return errDead
	}
	return nil
}

// losePower leaves any part of the unsynced bytes, with or without a hole.
func (m *machine) losePower() {
	m.dead = true
	torn := m.unsynced[:m.random.IntN(len(m.unsynced)+1)]
	if m.random.IntN(2) == 0 {
		torn = m.unsynced
		clear(torn[m.random.IntN(len(torn)+1):])
	}
	if m.File != nil { // A run may ask who answers before it has made its journal.
		_, _ = m.File.Write(torn)
	}
	for _, p := range m.pipes {
		p.reset()
	}
}

func (m *machine) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsynced = append(m.unsynced, b...)
	return len(b), m.step()
}

func (m *machine) Sync() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.step(); err != nil {
		return err
	}
	_, err := m.File.Write(m.unsynced)
	m.unsynced = nil
	return err
}

// rig breaks about half of the connections, somewhere in either direction.
func (m *machine) rig(out, back *simPipe) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pipes = append(m.pipes, out)
	out.beforeWrite = func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.step()
	}
	// Late answers make the sender repeat messages that have arrived.
	delay := time.Duration(m.random.IntN(2)*m.random.IntN(300)) * time.Millisecond
	back.beforeWrite = func() error {
		time.Sleep(delay)
		return nil
	}
	switch fault := m.random.IntN(10); {
	case m.dead || fault == 0:
		return errRefused
	case fault <= 5:
		p := []*simPipe{out, back}[fault%2]
		p.budget, p.silent = m.random.IntN(6000), fault == 5 || fault == 4 && m.random.IntN(2) == 0
	}
	return nil
}

// schedule is one seeded story: an archive, receivers, and runs that are broken until the last.
type schedule struct {
	*world
	random    *rand.Rand
	messages  []dump.Message
	path      string
	receivers []*queues
	// boundaries is empty unless the messages are related.
	boundaries string

	mu sync.Mutex
	// refused holds the labels that a receiver rejects the first time, and whether it has.
	refused map[string]bool
}

func TestFaultSimulation(t *testing.T) {
	for seed := range scheduleCount() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, func(w *world) {
				s := &schedule{world: w, random: rand.New(rand.NewPCG(seed, 1801)), refused: map[string]bool{}}
				s.setUp()
				for range 1 + s.random.IntN(4) {
					s.brokenRun()
					s.check(false)
					time.Sleep(time.Duration(s.random.IntN(20)) * time.Second)
					// Another account has only the journal.
					if s.random.IntN(3) == 0 {
						s.state = s.TempDir()
					}
				}
				s.finish()
			})
		})
	}
}

func (s *schedule) setUp() {
	s.messages = numbered(1+s.random.IntN(120), false)
	destinations, kinds, rejects := 1+s.random.IntN(3), s.random.IntN(3), s.random.IntN(4) == 0
	for i := range s.messages {
		m := &s.messages[i]
		m.Destination = []string{orders, `DIRECT=TCP:` + hostB + `\private$\orders`, orders + "2"}[s.random.IntN(destinations)]
		m.Transactional = kinds == 1 || kinds == 2 && s.random.IntN(2) == 0
		if rejects && s.random.IntN(20) == 0 {
			s.refused[m.Label] = false
		}
	}
	if kinds == 1 && destinations == 1 && !rejects {
		s.relate()
	}
	s.path = s.archive("a.mqa", s.messages)
	for _, host := range []string{hostA, hostB} {
		window := []uint16{1, 2, 7, 64}[s.random.IntN(4)]
		s.receivers = append(s.receivers, s.receiver(host, peer.Options{Window: window, Judge: s.judge}))
	}
}

// relate puts the messages into transactions, in which each names the first.
func (s *schedule) relate() {
	for first := 0; first < len(s.messages); {
		var positions []int
		for position := range min(1+s.random.IntN(9), len(s.messages)-first) {
			positions = append(positions, first+position)
		}
		asTransaction(s.messages, positions...)
		s.boundaries += "["
		for _, position := range positions {
			s.boundaries += s.messages[position].Label
			if position > first {
				s.messages[position].CorrelationID = hexOf(s, s.messages[first].ID)
			}
		}
		s.boundaries += "]"
		first += len(positions)
	}
}

func (s *schedule) checkRelations() {
	s.expect("the transactions", s.receivers[0].boundaries(), s.boundaries)
	var first string
	for _, m := range s.receivers[0].messages() {
		if m.MSMQ.Transaction.First {
			first = hexOf(s, m.ID)
		} else {
			s.expect("the correlation id of "+m.Label, m.CorrelationID, first)
		}
	}
}

func (s *schedule) judge(m *msmq.UserMessage) msmq.Class {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done, marked := s.refused[m.Label.String()]; marked && !done {
		s.refused[m.Label.String()] = true
		return msmq.NackQuota
	}
	return msmq.ClassNormal
}

func (s *schedule) options() Options {
	return Options{Allow: []string{"198.51.100.0/24"}, Execute: true, Timeout: 10 * time.Second, DuplicateHistory: usualDuplicateHistory}
}

func (s *schedule) brokenRun() {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	m := &machine{
		random: rand.New(rand.NewPCG(s.random.Uint64(), 0)), cancel: cancel,
		steps: 1 + s.random.IntN(1+s.random.IntN(300)), graceful: s.random.IntN(5) == 0,
	}
	s.network.tamper = m.rig
	o := s.options()
	o.wrapFile = func(f ledger.File) ledger.File {
		m.File = f
		return m
	}
	if _, err := s.try(ctx, s.path, o); err != nil && !errors.Is(err, errDead) {
		s.Fatal(err)
	}
}

// finish needs one more run for each rejection that is still to come.
func (s *schedule) finish() {
	s.network.tamper = nil
	for range len(s.refused) + 1 {
		if _, err := s.try(s.ctx, s.path, s.options()); err != nil {
			s.Fatal(err)
		}
	}
	s.check(true)
	if s.boundaries != "" {
		s.checkRelations()
	}
	dials := s.network.dials()
	s.send(s.path, s.options(), Counts{Confirmed: len(s.messages)})
	if s.network.dials() != dials {
		s.Error("a finished journal dialled")
	}
}

// check compares the journal on disk with what the receivers hold.
func (s *schedule) check(finished bool) {
	time.Sleep(2 * time.Second) // The receivers finish with what has reached them.
	held := s.held()
	report, err := s.try(s.ctx, s.path, Options{Select: positions(0, 0)})
	if err != nil {
		s.Fatal(err)
	}
	for position := range s.messages {
		state, newID := report.journal.Entry(position).State(), report.outcome(position, &s.messages[position]).NewID
		m, arrived := held[position]
		switch {
		case state == ledger.Confirmed && !arrived:
			s.Errorf("message %d is confirmed, but no receiver holds it", position)
		case arrived && (!state.MayHaveArrived() || newID != m.ID):
			s.Errorf("message %d arrived as %s, but the journal says %v as %s", position, m.ID, state, newID)
		case finished && state != ledger.Confirmed:
			s.Errorf("message %d ends as %v", position, state)
		}
	}
}

// held returns the messages that have arrived, having checked that each came once, whole and in order.
func (s *schedule) held() map[int]dump.Message {
	held, last := map[int]dump.Message{}, map[string]int{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range append(s.receivers[0].messages(), s.receivers[1].messages()...) {
		position, _ := strconv.Atoi(m.Label)
		if _, twice := held[position]; twice {
			s.Errorf("message %d arrived twice", position)
		}
		held[position] = m
		if want := s.messages[position]; string(m.Body) != string(want.Body) || m.Destination != want.Destination || m.Transactional != want.Transactional {
			s.Errorf("message %d arrived as %+v", position, m)
		}
		if m.Transactional && !s.refused[m.Label] {
			if position < last[m.Destination] {
				s.Errorf("message %d arrived after message %d", position, last[m.Destination])
			}
			last[m.Destination] = position
		}
	}
	return held
}
