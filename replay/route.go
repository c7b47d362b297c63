package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	// minUnanswered messages may be ahead of their acknowledgments, or two windows
	// if that is more. It bounds what a queue that vanishes midway leaves in doubt.
	minUnanswered = 4 * mqqb.DefaultWindow
	// maxRejectedInARow stops a destination that has begun to refuse everything.
	maxRejectedInARow = 100
	// linger is how long acknowledgments that are probably not coming are waited for.
	linger = 2 * time.Second
)

// route is one destination during a run: the canary and the bookkeeping that
// both transports share. run.mu guards it.
type route struct {
	*run
	id   journal.LaneID
	lane *journal.Lane
	host string
	wake chan struct{}

	// queue holds the positions still to be sent for the first time, out of planned.
	queue   []uint32
	planned int
	// unanswered holds those sent in this run since the last one that got its answer.
	unanswered []uint32
	// open counts the lane's messages, of any run, that still await an answer.
	open int
	// plain and transactional give the position for each id of a wire lane, less one.
	plain, transactional []uint32

	canarySent, proven bool
	rejectedInARow     int
	// progress is when something was last sent for the first time, or learned. news counts the latter.
	progress time.Time
	news     int
	// stopped says why nothing more is sent.
	stopped error
}

func newRoute(r *run, id journal.LaneID, host string, size int) *route {
	return &route{run: r, id: id, lane: r.journal.Lane(id), host: host, wake: make(chan struct{}, 1), queue: make([]uint32, 0, size)}
}

// recall tells the routes what earlier runs have left open.
func (r *run) recall() {
	byLane := make([]*route, r.journal.Lanes()+1)
	for _, rt := range r.routes {
		byLane[rt.id] = rt
		rt.plain, rt.transactional = make([]uint32, rt.lane.Plain), make([]uint32, rt.lane.Transactional)
	}
	for position := range r.journal.Len() {
		e := r.journal.Entry(position)
		rt := byLane[e.Lane]
		if rt == nil || e.State() < journal.InDoubt {
			continue
		}
		if r.ConfirmBySession && e.State() == journal.InDoubt && e.Stored() {
			r.journal.Settle(position, journal.Accepted, journal.Reason{})
		} else if r.awaits(e) && e.ID != 0 { // A local send that never learned its id can get no answer.
			rt.open++
		}
		if !rt.lane.Local {
			*rt.slot(e.ID) = uint32(position)
		}
	}
}

// awaits reports whether more news of a message is to be expected.
func (r *run) awaits(e journal.Entry) bool {
	return e.State() == journal.InDoubt || e.State() == journal.Accepted && !e.Unprovable() && !r.ConfirmBySession
}

// slot returns where the position of a wire id is kept, or nil if the id was never given out.
func (rt *route) slot(id uint32) *uint32 {
	positions := rt.plain
	if id > journal.TransactionalBase {
		positions, id = rt.transactional, id-journal.TransactionalBase
	}
	if id == 0 || int(id) > len(positions) {
		return nil
	}
	return &positions[id-1]
}

// find returns the position of the message that now stands under a wire id.
func (rt *route) find(id uint32) (position int, ok bool) {
	slot := rt.slot(id)
	if slot == nil {
		return 0, false
	}
	e := rt.journal.Entry(int(*slot))
	return int(*slot), e.Lane == rt.id && e.ID == id && e.State() >= journal.InDoubt
}

func (rt *route) signal() {
	select {
	case rt.wake <- struct{}{}:
	default:
	}
}

func (rt *route) learn() {
	rt.progress = time.Now()
	rt.news++
	rt.signal()
}

// allowance returns how many messages may now be sent for the first time.
func (rt *route) allowance(window int) int {
	switch {
	case rt.stopped != nil || rt.canarySent && !rt.proven:
		return 0
	case !rt.canarySent:
		return min(len(rt.queue), 1)
	}
	return max(min(len(rt.queue), max(minUnanswered, 2*window)-len(rt.unanswered)), 0)
}

// next takes the message at the head of the queue and records that it is being
// sent. It reports false for one that has expired while it waited its turn.
func (rt *route) next(m *dump.Message, f journal.Fingerprint, now time.Time) (journal.Entry, bool) {
	position := rt.queue[0]
	rt.queue, rt.progress = rt.queue[1:], now
	rt.done++
	old := rt.journal.Entry(int(position))
	if expired(m, now) && !rt.Renew {
		if old.State() < journal.InDoubt {
			rt.journal.Plan(int(position), rt.id, skipExpired.reason(), -1)
			rt.journal.EndPlan()
		}
		return old, false
	}
	if rt.awaits(old) && old.ID != 0 {
		if former := rt.routeOf(old.Lane); former != nil {
			former.open--
		}
	}
	e := rt.journal.Send(journal.Send{
		Position: int(position), Lane: rt.id, Fingerprint: f,
		Transactional: rt.isTransactional(m), Unprovable: rt.ConfirmBySession,
	})
	switch {
	case rt.lane.Local:
	case e.Sequence() > 0:
		rt.transactional = append(rt.transactional, position)
	default:
		rt.plain = append(rt.plain, position)
	}
	rt.open++
	rt.sent++
	rt.unanswered, rt.canarySent = append(rt.unanswered, position), true
	return e, true
}

func (r *run) routeOf(id journal.LaneID) *route {
	for _, rt := range r.routes {
		if rt.id == id {
			return rt
		}
	}
	return nil
}

// hear takes a receiver's word on one message.
func (rt *route) hear(position int, class msmq.Class) {
	switch {
	case class.Arrived():
		rt.settle(position, journal.Confirmed, journal.Reason{})
	case class.Negative():
		wrongKind := class == msmq.NackNotTransactionalQueue || class == msmq.NackNotTransactionalMessage
		if rt.settle(position, journal.Rejected, rejection(class)) && !wrongKind && class != msmq.NackReachQueueTimeout {
			rt.noteRejection(class.String())
		}
	}
}

func (rt *route) noteRejection(why string) {
	if rt.rejectedInARow++; rt.rejectedInARow >= maxRejectedInARow && rt.stopped == nil {
		rt.stopped = fmt.Errorf("%d messages in a row were rejected: %s", rt.rejectedInARow, why)
	}
}

// settle records what is now known of a message, and reports whether that is news.
// Knowledge only grows: nothing undoes a confirmation, and only that undoes a rejection.
func (rt *route) settle(position int, state journal.State, why journal.Reason) bool {
	old := rt.journal.Entry(position)
	if state <= old.State() {
		return false
	}
	rt.journal.Settle(position, state, why)
	rt.learn()
	if rt.awaits(rt.journal.Entry(position)) {
		return true
	}
	if rt.awaits(old) {
		rt.open--
	}
	if state != journal.Rejected {
		rt.rejectedInARow = 0
	}
	rt.answered(uint32(position), state, why)
	return true
}

// answered lets the canary decide, and then every answer make room for more.
func (rt *route) answered(position uint32, state journal.State, why journal.Reason) {
	i, fresh := slices.BinarySearch(rt.unanswered, position)
	if !fresh {
		return
	}
	rt.unanswered = rt.unanswered[i+1:]
	if state != journal.Rejected {
		rt.proven = true
	} else if !rt.proven && rt.stopped == nil {
		rt.stopped = errors.New("the first message was rejected: " + why.Text)
	}
}

// patience returns how long after the last progress the route still has reason to wait.
func (rt *route) patience() time.Duration {
	switch {
	case len(rt.unanswered) > 0 || len(rt.queue) > 0 && rt.stopped == nil:
		return rt.Timeout
	case rt.open == 0:
		return 0
	case rt.canarySent:
		// Acknowledgments come in order, so those missing before the last one are probably lost.
		return min(linger, rt.Timeout)
	}
	return rt.Timeout
}

// giveUp notes why a route that has run out of patience is not finished.
func (rt *route) giveUp() {
	switch {
	case rt.stopped != nil:
	case len(rt.unanswered) > 0 && !rt.proven:
		rt.stopped = rt.canaryFailure()
	case len(rt.unanswered) > 0 || len(rt.queue) > 0:
		rt.stopped = fmt.Errorf("no acknowledgment came for %v; check the receiver and the network, then run the same command again", rt.Timeout)
	}
}

func (rt *route) canaryFailure() error {
	const causes = "no such queue; no permission for the sender (ANONYMOUS LOGON needs Send Message); the wrong kind of queue (transactional or not); " +
		"or acknowledgments are blocked on their way back (open port 1801 to this machine, or use --confirm session)"
	e := rt.journal.Entry(int(rt.unanswered[0]))
	switch {
	case rt.lane.Local:
		return fmt.Errorf("the first message was not confirmed within %v. Possible causes: it still waits in this machine's outgoing queue "+
			"(see 'mqrescue queues'); %s", rt.Timeout, causes)
	case !e.Stored() && e.State() == journal.InDoubt:
		return fmt.Errorf("the first message got no acknowledgment of any kind within %v. Possible causes: the receiver is stalled; %s", rt.Timeout, causes)
	}
	return fmt.Errorf("the first message was taken but not confirmed within %v. Possible causes: %s", rt.Timeout, causes)
}
