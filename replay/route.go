package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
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

var errSequenceOverrun = errors.New("the receiver has had more messages from this journal than it records, so the journal is an older copy; " +
	"put the newest one in its place, or compare the queue with the archive before you send the rest with a new journal")

// route is one destination during a run: the canary and the bookkeeping that
// both transports share. The journal's lane is what outlasts the run. run.mu guards it.
type route struct {
	run     *run
	options *Options
	id      ledger.LaneID
	lane    *ledger.Lane
	host    string
	// target is nil in a route that only takes acknowledgments.
	target *target
	wake   chan struct{}
	// others holds the run's routes by lane, with nil for a lane that the run leaves alone.
	others []*route

	// queue holds the positions still to be sent for the first time, out of planned.
	queue   []uint32
	planned int
	// unanswered holds those sent in this run since the last one that got its answer.
	unanswered []uint32
	// open counts the lane's messages, of any run, that still await an answer.
	open int
	// plain and transactional give the position for each id of a wire lane, less one.
	plain, transactional []uint32
	sequence             sequenceNews

	// inTransaction is set while the last message sent has more to follow in its transaction.
	inTransaction bool
	// walked saves [route.transactionOf] from going back through a long transaction for each message.
	walked struct{ number, start uint32 }

	canarySent, proven bool
	// brief is set on an earlier lane whose missing answers are probably lost, and not worth the whole timeout.
	brief bool
	// retrying is set if the queue has rejected the newest message before.
	retrying       bool
	rejectedInARow int
	// progress is when something was last sent for the first time, or learned. news counts the latter.
	progress time.Time
	news     int
	// stopped says why nothing more is sent.
	stopped error
}

// sequenceNews holds the highest transactional sequence numbers that the receiver has spoken of in this run.
type sequenceNews struct {
	// ordered is covered by an OrderAck. passed is ordered, or a later message that was confirmed.
	ordered, passed uint32
	// rejected is set back to 0 once the messages after it have been sent past it.
	rejected uint32
	// overrun is set once an OrderAck has covered a number that the journal never gave out.
	// The numbers were then used before, and an OrderAck says nothing about today's messages.
	overrun bool
}

// mayBeStalled reports whether the receiver may be dropping every message after a rejected one as out of order.
// MS-MQQB 3.1.5.8.2 rejects a message before the sequence advances, and 2.2.4 implies the opposite.
func (s sequenceNews) mayBeStalled() bool { return s.rejected > s.passed }

func newRoute(r *run, id ledger.LaneID, host string) *route {
	return &route{
		run: r, options: &r.Options, id: id, lane: r.journal.Lane(id), host: host,
		wake: make(chan struct{}, 1),
	}
}

// recall tells routes what earlier runs have left open.
func (r *run) recall(routes []*route) {
	byLane := make([]*route, r.journal.Lanes()+1)
	for _, rt := range routes {
		byLane[rt.id], rt.others = rt, byLane
		rt.plain, rt.transactional = make([]uint32, rt.lane.Plain), make([]uint32, rt.lane.Transactional)
	}
	for position := range r.journal.Len() {
		e := r.journal.Entry(position)
		rt := byLane[e.Lane]
		if rt == nil || e.State() < ledger.InDoubt {
			continue
		}
		// A transactional message that was stored may still have been dropped as out of order, so it is repeated.
		if rt.options.ConfirmBySession && e.State() == ledger.InDoubt && e.Stored() && e.Sequence() == 0 {
			r.journal.Settle(position, ledger.Accepted, ledger.Reason{})
		} else if rt.awaits(e) && e.ID != 0 { // A local send that never learned its id can get no answer.
			rt.open++
		}
		if rt.isTaken(r.journal.Entry(position)) {
			rt.target.take(uint32(position))
		}
		if !rt.lane.Local {
			*rt.slot(e.ID) = uint32(position)
		}
	}
}

// awaits reports whether more news of a message is to be expected.
func (rt *route) awaits(e ledger.Entry) bool {
	return e.State() == ledger.InDoubt || e.State() == ledger.Accepted && !e.Unprovable() && !rt.options.ConfirmBySession
}

// isTaken reports whether a message has all the proof of arrival that was asked for.
func (rt *route) isTaken(e ledger.Entry) bool { return e.State() != ledger.Rejected && !rt.awaits(e) }

// slot returns where the position of a wire id is kept, or nil if the id was never given out.
func (rt *route) slot(id uint32) *uint32 {
	positions := rt.plain
	if id > ledger.TransactionalBase {
		positions, id = rt.transactional, id-ledger.TransactionalBase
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
	e := rt.run.journal.Entry(int(*slot))
	return int(*slot), e.Lane == rt.id && e.ID == id && e.State() >= ledger.InDoubt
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
// sent. It reports false for one that has come to be held while it waited its turn, or whose earlier copy has been acknowledged.
func (rt *route) next(m *dump.Message, now time.Time) (ledger.Entry, bool) {
	position := rt.queue[0]
	rt.queue, rt.progress = rt.queue[1:], now
	rt.run.done++
	old, continued := rt.run.journal.Entry(int(position)), rt.run.isContinued(position)
	former, resend := rt.others[old.Lane], rt.options.Resend
	wentHere := former != nil && former.target == rt.target
	if old.State().MayHaveArrived() && !old.Rehearsed() && !resend.includes(old.State()) && (wentHere || !resend.Repeated) {
		rt.run.planned, rt.run.done = rt.run.planned-1, rt.run.done-1
		rt.inTransaction = rt.inTransaction && continued
		return old, false
	}
	if why := rt.lateHold(int(position), m, now); why != noSkip {
		rt.run.journal.Plan(int(position), rt.id, why.reason())
		return old, false
	}
	rt.inTransaction = continued
	if former != nil && rt.awaits(old) && old.ID != 0 {
		former.open--
	}
	rt.retrying = old.State() == ledger.Rejected && wentHere
	e := rt.run.journal.Send(int(position), rt.id, ledger.Sending{
		Transactional: rt.options.isTransactional(m), Continued: continued, Unprovable: rt.options.ConfirmBySession,
	})
	switch {
	case rt.lane.Local:
	case e.Sequence() > 0:
		rt.transactional = append(rt.transactional, position)
	default:
		rt.plain = append(rt.plain, position)
	}
	rt.open++
	rt.run.sent++
	rt.unanswered, rt.canarySent = append(rt.unanswered, position), true
	return e, true
}

// lateHold returns a hold that has come about since the triage. A transaction that has begun is finished all the same.
func (rt *route) lateHold(position int, m *dump.Message, now time.Time) skip {
	if rt.inTransaction {
		return noSkip
	}
	_, broken := rt.correlationID(position, m)
	return skipFor(hold.Expired.If(expired(m, now) && !rt.options.renews()) | hold.LinkBroken.If(broken))
}

// hearAck takes an acknowledgment of something that was sent on the wire.
func (rt *route) hearAck(ack msmq.Ack) {
	defer rt.signal()
	if ack.Kind == msmq.OrderAck {
		rt.hearOrder(ack.Number)
		return
	}
	position, ok := rt.find(ack.Of.Number)
	if !ok {
		return
	}
	if number := rt.run.journal.Entry(position).Sequence(); ack.Class.Arrived() {
		rt.sequence.passed = max(rt.sequence.passed, number)
	} else {
		rt.sequence.rejected = max(rt.sequence.rejected, number)
	}
	rt.hear(position, ack.Class)
}

// hearOrder takes an OrderAck, which also covers messages that were rejected or had expired.
func (rt *route) hearOrder(number uint32) {
	s := &rt.sequence
	if int64(number) > int64(len(rt.transactional)) {
		s.overrun, rt.stopped = true, errSequenceOverrun
	}
	if s.overrun {
		return
	}
	for ; s.ordered < number; s.ordered++ {
		if position, ok := rt.find(ledger.TransactionalBase + s.ordered + 1); ok {
			rt.settle(position, ledger.Accepted, ledger.Reason{})
		}
	}
	s.passed = max(s.passed, s.ordered)
}

// hear takes what a receiver has reported about one message.
func (rt *route) hear(position int, class msmq.Class) {
	switch {
	case class.Arrived():
		rt.settle(position, ledger.Confirmed, ledger.Reason{})
	case class.Negative():
		wrongKind := class == msmq.NackNotTransactionalQueue || class == msmq.NackNotTransactionalMessage
		why := rejection(class)
		if class == msmq.NackBadQueue {
			why.Text += rt.wrongMachineAdvice()
		}
		if rt.settle(position, ledger.Rejected, why) && !wrongKind && class != msmq.NackReachQueueTimeout {
			rt.noteRejection(class.String())
		}
	}
}

func (rt *route) noteRejection(why string) {
	if rt.rejectedInARow++; rt.rejectedInARow >= maxRejectedInARow && rt.stopped == nil {
		rt.stopped = fmt.Errorf("%d messages in a row were rejected: %s", rt.rejectedInARow, why)
	}
}

// settle records what is now known of a message, and reports whether that is news. Knowledge only grows: nothing
// undoes a confirmation, and only a confirmation undoes a rejection.
func (rt *route) settle(position int, state ledger.State, why ledger.Reason) bool {
	j := rt.run.journal
	old := j.Entry(position)
	if state <= old.State() {
		return false
	}
	j.Settle(position, state, why)
	rt.learn()
	if rt.awaits(j.Entry(position)) {
		return true
	}
	if rt.awaits(old) {
		rt.open--
	}
	if state != ledger.Rejected {
		rt.rejectedInARow = 0
		rt.target.take(uint32(position))
	}
	rt.answered(uint32(position), state, why)
	return true
}

// answered takes a message off the unanswered ones, which makes room for more. The canary's answer also decides
// whether the route goes on.
func (rt *route) answered(position uint32, state ledger.State, why ledger.Reason) {
	i := slices.Index(rt.unanswered, position)
	if i < 0 {
		return
	}
	rt.unanswered = rt.unanswered[i+1:]
	switch {
	case state != ledger.Rejected:
		rt.proven = true
	case rt.proven || rt.stopped != nil:
	case rt.retrying && position < rt.target.lastTaken:
		// The queue took later messages when it first rejected this one, so the fault lies with this message. The next is
		// the canary.
		rt.canarySent = len(rt.queue) == 0
	default:
		cause, _, _ := strings.Cut(why.Text, ";") // The report gives the advice with the rejection.
		rt.stopped = errors.New("the first message was rejected: " + cause)
	}
}
