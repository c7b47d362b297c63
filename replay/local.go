package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// LocalTransport sends through a machine's own MSMQ service. That service chooses
// the ids, so a message that may have been sent is never sent again. One goroutine calls it.
type LocalTransport interface {
	// Open prepares to send, and to read the acknowledgments of every run that has used the same token.
	Open(token string) error
	// Send queues m with the transport's own admin queue, if m.MSMQ.Acknowledge asks for
	// acknowledgments, and returns its new id as GUID\number. It must not keep m.
	// m.MSMQ.Authenticated asks the service to sign the message.
	// m.MSMQ.Transaction is set for each message of a transaction of several, and none is queued before the last.
	// The error wraps ErrNotQueued if the message, or its whole transaction, was certainly not queued.
	Send(destination string, m *dump.Message) (id string, err error)
	// SendsSID reports whether a message for a destination gets a sender SID if it asks for one. It needs no Open.
	SendsSID(destination string) bool
	// Acks returns acknowledgments that have arrived, without waiting and without removing them.
	Acks() ([]Ack, error)
	// Forget removes acknowledgments that are now in the journal.
	Forget([]Ack) error
	// Close ends the run. Settled means that no acknowledgment is outstanding.
	Close(settled bool) error
}

// Ack is an administration acknowledgment.
type Ack struct {
	// ID is that of the message concerned, and Class the acknowledgment's own.
	ID    string
	Class uint16
	// Rehearsal is set if it came from 'mqrescue listen', and not from a real queue manager.
	Rehearsal bool
	// Handle is for the transport's own use.
	Handle uint64
}

// ErrNotQueued marks a failure of [LocalTransport.Send] that certainly queued nothing.
var ErrNotQueued = errors.New("the message was not queued")

const (
	localBurst = 32
	localPoll  = 20 * time.Millisecond
)

// localSender takes the routes in turns.
type localSender struct {
	run     *run
	options *Options
	routes  map[ledger.LaneID]*route
	awaited map[msmq.MessageID]int
	out     outgoing
	notice  waitNotice
}

// service is the transport that hands messages to [Options.Local].
type service struct{}

func (service) reaches(address.Address) bool { return true }

// probe cannot tell: where the service delivers shows only in an acknowledgment.
func (service) probe(context.Context, *Options, string) (rehearsal, known bool) { return false, false }

// hasTaken assumes so, as the service does not say.
func (service) hasTaken(ledger.Entry) bool { return true }

func (service) explainSilence(rt *route, _ ledger.Entry) error {
	return fmt.Errorf("the first message was not confirmed within %v. Possible causes: it still waits in this machine's outgoing queue "+
		"(see 'mqrescue queues'); %s", rt.waitLimit(), rt.causesOfSilence("open port 1801 to it, and check that the server resolves its name"))
}

func (service) deliver(ctx context.Context, r *run) {
	// Even with nothing to do: a crash may have kept the last run from cleaning up.
	if r.earlierLanes == 0 && r.planned == 0 {
		return
	}
	s := &localSender{run: r, options: &r.Options, routes: map[ledger.LaneID]*route{}, awaited: map[msmq.MessageID]int{}}
	s.recallAwaited()
	if r.fail(s.options.Local.Open(r.journal.ID.String())) != nil {
		return
	}
	_ = r.fail(s.deliver(ctx))
	// After a failure the journal on disk may lack what the run has heard.
	_ = r.fail(s.options.Local.Close(s.recallAwaited() == 0 && r.failure == nil))
}

// recallAwaited indexes, and counts, the messages of every local lane that still await an acknowledgment.
func (s *localSender) recallAwaited() (n int) {
	for position := range s.run.journal.Len() {
		e := s.run.journal.Entry(position)
		if e.State() == ledger.InDoubt && s.run.journal.Lane(e.Lane).Local {
			n++
			s.awaited[msmq.MessageID{Source: s.run.journal.Lane(e.Lane).Source, Number: e.ID}] = position
		}
	}
	return n
}

func (s *localSender) deliver(ctx context.Context) error {
	for _, rt := range s.run.routes {
		s.routes[rt.id], rt.progress = rt, time.Now()
	}
	for {
		// Silence counts only up to the start of a look at the admin queue.
		looked := time.Now()
		busy, err := s.collect()
		waiting := false
		for i := 0; i < len(s.run.routes) && err == nil; i++ {
			var sent bool
			sent, err = s.turn(ctx, s.run.routes[i])
			busy, waiting = busy || sent, s.waits(ctx, s.run.routes[i], looked) || waiting
		}
		if err != nil || !busy && !waiting {
			return err
		}
		if !busy {
			time.Sleep(localPoll)
		}
	}
}

func (s *localSender) waits(ctx context.Context, rt *route, looked time.Time) bool {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	if ctx.Err() != nil {
		return len(rt.unanswered) > 0 && looked.Sub(rt.progress) < linger
	}
	s.notice.consider(rt, "this machine's MSMQ service")
	if rt.allowance(0) > 0 || looked.Sub(rt.progress) < rt.waitLimit() {
		return true
	}
	rt.giveUp()
	return false
}

func (s *localSender) turn(ctx context.Context, rt *route) (sent bool, err error) {
	for range localBurst {
		s.run.mu.Lock()
		allowed := rt.allowance(0) > 0
		s.run.mu.Unlock()
		if !allowed {
			break
		}
		if s.run.awaitTurn(ctx, 1) == 0 {
			break
		}
		if err := s.sendNext(rt); err != nil {
			return sent, err
		}
		sent = true
	}
	return sent, s.run.commit()
}

// sendNext sends one message or one transaction. It writes only that ahead, so that a crash leaves no more without their ids.
func (s *localSender) sendNext(rt *route) error {
	first, err := s.run.source.message(int(rt.queue[0]))
	if err != nil {
		return err
	}
	now := time.Now()
	var positions []int
	s.run.mu.Lock()
	for more := true; more; more = rt.inTransaction {
		position := int(rt.queue[0])
		if _, goes := rt.next(first, now); goes {
			positions = append(positions, position)
		}
	}
	s.run.mu.Unlock()
	if err := s.run.commit(); err != nil {
		return err
	}
	var failure error
	for i := 0; i < len(positions) && failure == nil; i++ {
		m, err := s.run.source.message(positions[i])
		if err != nil {
			return err
		}
		s.out.prepare(m, s.options, s.options.isTransactional(m), now)
		if len(positions) > 1 {
			s.out.MSMQ.Transaction = &dump.MSMQTransaction{First: i == 0, Last: i == len(positions)-1}
		}
		failure = s.handOver(rt, positions[i], m)
	}
	s.recordOutcome(rt, positions, failure)
	return nil
}

// handOver gives the prepared copy of m to the service, and records its id.
func (s *localSender) handOver(rt *route, position int, m *dump.Message) error {
	s.out.Destination = rt.lane.Destination
	s.out.CorrelationID, _ = rt.correlationID(position, m)
	text, err := s.options.Local.Send(rt.lane.Destination, &s.out.Message)
	if err != nil {
		return err
	}
	id, err := msmq.ParseMessageID(text)
	if err != nil {
		return err
	}
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	s.run.journal.Identify(position, id)
	if !s.options.ConfirmBySession {
		s.awaited[id] = position
	}
	return nil
}

func (s *localSender) recordOutcome(rt *route, positions []int, failure error) {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	rt.progress = time.Now()
	switch {
	case errors.Is(failure, ErrNotQueued):
		for _, position := range positions {
			rt.settle(position, ledger.Rejected, ledger.Reason{Code: "not-queued", Text: failure.Error()})
		}
		rt.noteRejection(failure.Error())
	case failure != nil:
		rt.unanswered, rt.open = rt.unanswered[:len(rt.unanswered)-len(positions)], rt.open-len(positions)
		rt.stopped = fmt.Errorf("sending message %d failed, and it may or may not have been queued: %w", positions[0]+1, failure)
	case s.options.ConfirmBySession:
		for _, position := range positions {
			rt.settle(position, ledger.Accepted, ledger.Reason{})
		}
	}
}

// collect moves acknowledgments from the admin queue into the journal, and reports whether any was news.
func (s *localSender) collect() (news bool, err error) {
	acks, err := s.options.Local.Acks()
	if err != nil || len(acks) == 0 {
		return false, err
	}
	s.run.mu.Lock()
	for _, ack := range acks {
		news = s.hear(ack) || news
	}
	s.run.mu.Unlock()
	if err := s.run.commit(); err != nil {
		return news, err
	}
	return news, s.options.Local.Forget(acks)
}

func (s *localSender) hear(ack Ack) bool {
	id, err := msmq.ParseMessageID(ack.ID)
	position, awaited := s.awaited[id]
	class := msmq.Class(ack.Class)
	if err != nil || !awaited || !class.Arrived() && !class.Negative() {
		return false
	}
	delete(s.awaited, id)
	e := s.run.journal.Entry(position)
	if e.ID != id.Number || s.run.journal.Lane(e.Lane).Source != id.Source {
		return false // It has been sent anew since.
	}
	rt := s.routes[e.Lane]
	if rt == nil {
		// The admin queue serves the whole journal, also destinations that this run leaves alone.
		rt = newRoute(s.run, e.Lane, "")
	}
	if s.run.meet(rt, ack.Rehearsal) != nil {
		return false
	}
	rt.hear(position, class)
	return true
}
