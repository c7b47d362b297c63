package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second

	// A receiver remembers 10,000 ids (MS-MQQB note 25). Sending pauses when holdAfter
	// have followed a message that may need repeating, and it is not repeated after forgetAfter.
	holdAfter   = 2 * mqqb.MaxWindow
	forgetAfter = 5000
)

// wireRoute is what a route keeps from one connection to the next. run.mu guards it.
type wireRoute struct {
	run         *run
	route       *route
	sender      *wireSender
	destination msmq.Queue
	// unstored holds, oldest first, the plain messages that may have to be sent again.
	unstored []uint32
	// failures counts the connections in a row that brought no progress.
	failures    int
	established bool
}

// deliver connects and reconnects until the destination is finished or given up.
func (wr *wireRoute) deliver(ctx context.Context) {
	wr.enter()
	defer wr.leave()
	for ctx.Err() == nil {
		err := wr.connect(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		wait, retry := wr.noteFailure(err)
		if !retry || !sleep(ctx, wait) {
			return
		}
	}
}

func (wr *wireRoute) enter() {
	wr.run.mu.Lock()
	defer wr.run.mu.Unlock()
	wr.route.progress = time.Now()
	wr.sender.running = append(wr.sender.running, wr)
	for id := range uint32(len(wr.route.plain)) {
		if position, ok := wr.route.find(id + 1); ok && wr.mayRepeat(position, wr.route.progress) {
			wr.unstored = append(wr.unstored, uint32(position))
		}
	}
}

func (wr *wireRoute) leave() {
	wr.run.mu.Lock()
	defer wr.run.mu.Unlock()
	wr.sender.running = slices.DeleteFunc(wr.sender.running, func(other *wireRoute) bool { return other == wr })
}

// connect uses one connection for as long as it lasts. It returns nil when there is no reason for another.
func (wr *wireRoute) connect(ctx context.Context) error {
	options := wr.route.options
	conn, err := options.dial(ctx, wr.route.host)
	if err != nil {
		return err
	}
	local, remote := mqqb.Endpoint(conn.LocalAddr()).Addr(), mqqb.Endpoint(conn.RemoteAddr())
	wr.sender.listenFor(local, remote)
	session, err := shakeHands(ctx, conn, wr.sender.config(wr.route.lane.GUID))
	if err != nil {
		return err
	}
	wr.run.mu.Lock()
	wr.established = true
	if err = wr.run.meet(wr.route, mqqb.IsRehearsal(session.Peer())); err != nil {
		wr.route.stopped = err
	} else {
		wr.sender.trusted.add(wr.route.host, remote.Addr(), session.Peer())
	}
	wr.run.mu.Unlock()
	if err != nil {
		session.Abort()
		return nil //nolint:nilerr // The route has stopped for it, and another connection would not help.
	}

	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*linger, session.Abort) })()
	c := &connection{
		run: wr.run, route: wr.route, wire: wr, session: session,
		admin: adminQueue(cmp.Or(options.ackAddress, local)), ended: make(chan struct{}),
	}
	reader := &ackReader{sender: wr.sender, from: remote.Addr(), manager: session.Peer(), sending: wr.route}
	go func() {
		defer close(c.ended)
		c.readErr = session.Run(reader)
	}()
	err = c.send(ctx)
	if err == nil {
		session.Finish(reader)
	} else {
		// What the receiver sent before the break is still worth reading.
		time.AfterFunc(firstBackoff, session.Abort)
	}
	<-c.ended
	return err
}

func (wr *wireRoute) noteFailure(err error) (wait time.Duration, retry bool) {
	wr.run.mu.Lock()
	defer wr.run.mu.Unlock()
	rt := wr.route
	if rt.waitLimit() == 0 {
		return 0, false
	}
	wr.failures++
	if rt.news > 0 {
		wr.failures, rt.news = 1, 0
	}
	wait = min(firstBackoff<<min(wr.failures-1, 16), maxBackoff)
	refusedOutright := errors.Is(err, mqqb.ErrRefused) && !wr.established
	if wr.failures <= rt.options.Retries && !refusedOutright && time.Since(rt.progress)+wait < rt.waitLimit() {
		return wait, true
	}
	if errors.Is(err, errQuiet) {
		rt.giveUp()
	} else if rt.stopped == nil {
		rt.stopped = explainFailure(rt.options.endpoint(rt.host), wr.established, err)
	}
	return 0, false
}

func explainFailure(endpoint string, established bool, err error) error {
	failure := mqqb.FailureOf(err)
	switch {
	case failure == mqqb.Refused:
		return fmt.Errorf("%s refused the session; %s", endpoint, failure.Advice())
	case failure != mqqb.NotMSMQ:
		return fmt.Errorf("cannot connect to %s: %w; %s", endpoint, cmp.Or(errors.Unwrap(err), err), failure.Advice())
	case errors.Is(err, errForeignMessage):
		return fmt.Errorf("%s: %w; replay from another machine, or through the MSMQ service that the message is meant for", endpoint, err)
	case errors.Is(err, errNotKept):
		return fmt.Errorf("%s: %w", endpoint, err)
	case !established:
		return fmt.Errorf("the handshake with %s failed: %w; %s", endpoint, err, failure.Advice())
	case errors.Is(err, io.EOF):
		err = errors.New("the receiver closed it")
	}
	return fmt.Errorf("the connection to %s keeps breaking: %w; check the network and the receiver's quota, then run the same command again", endpoint, err)
}

// mayRepeat reports whether a message can go again under its old id with no risk of doubling.
// A plain one that the receiver has on disk gains nothing by it.
func (wr *wireRoute) mayRepeat(position int, now time.Time) bool {
	rt, e := wr.route, wr.run.journal.Entry(position)
	if e.Lane != rt.id || e.State() != ledger.InDoubt {
		return false
	}
	if e.Sequence() > 0 {
		return true
	}
	stamp, ok := wr.run.journal.Unstored(position)
	age := now.Sub(stamp.Time)
	history := rt.options.DuplicateHistory
	if history == 0 && rt.id > wr.run.earlierLanes {
		history = usualDuplicateHistory
	}
	// A clock that was set back hides how long ago it was.
	return ok && history > 0 && age > -time.Minute && age < history && *rt.lane.HostSends-stamp.HostSends < forgetAfter
}

// transactionalInDoubt lists the transactional messages that may go again, in the order of their sequence.
func (wr *wireRoute) transactionalInDoubt(now time.Time) (positions []uint32) {
	for number := wr.route.sequence.ordered; int(number) < len(wr.route.transactional); number++ {
		if position, ok := wr.route.find(ledger.TransactionalBase + number + 1); ok && wr.mayRepeat(position, now) {
			positions = append(positions, uint32(position))
		}
	}
	return positions
}

// inDoubt lists all messages that may go again, in the order in which they went.
func (wr *wireRoute) inDoubt() (merged []uint32) {
	now := time.Now()
	transactional := wr.transactionalInDoubt(now)
	for _, position := range wr.unstored {
		for ; len(transactional) > 0 && transactional[0] < position; transactional = transactional[1:] {
			merged = append(merged, transactional[0])
		}
		if wr.mayRepeat(int(position), now) {
			merged = append(merged, position)
		}
	}
	return append(merged, transactional...)
}

// headroom returns how many more messages the host may get before it forgets one that may need repeating.
func (wr *wireRoute) headroom() int {
	room, lane, now := holdAfter, wr.route.lane, time.Now()
	for _, other := range wr.sender.running {
		if other.route.lane.HostSends != lane.HostSends {
			continue
		}
		for len(other.unstored) > 0 && !other.mayRepeat(int(other.unstored[0]), now) {
			other.unstored = other.unstored[1:]
		}
		if len(other.unstored) > 0 {
			stamp, _ := wr.run.journal.Unstored(int(other.unstored[0]))
			room = min(room, holdAfter-int(*lane.HostSends-stamp.HostSends))
		}
	}
	return room
}
