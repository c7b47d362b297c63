package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	// A batch is the packets that share a sync of the journal. The links divide allBatches
	// bytes between them, and each has minBatch at least. A message over that is large.
	allBatches = 4 << 20
	minBatch   = 256 << 10

	// A receiver remembers 10,000 ids (MS-MQQB note 25). Sending pauses when holdAfter
	// have followed a message that may need repeating, and it is not repeated after forgetAfter.
	holdAfter   = 2 * mqqb.MaxWindow
	forgetAfter = 5000
	holdPoll    = 10 * time.Millisecond

	// reconnectPause lets the acknowledgments that waited for a new connection arrive before anything is repeated.
	reconnectPause = 50 * time.Millisecond
)

var errQuiet = errors.New("the connection went quiet")

// conversation is the sending side of one connection.
type conversation struct {
	*link
	session *mqqb.Session
	admin   msmq.Queue
	opened  time.Time
	// ended is closed when reading has stopped, with readErr.
	ended   chan struct{}
	readErr error

	// again holds the positions in doubt that go again under their old ids.
	again []uint32
	// previous is the last sequence number sent on this connection.
	previous uint32
	// unbroken is set when the last connection showed that the receiver knows the sequence.
	unbroken bool

	out        outgoing
	packets    []byte
	sent       []mqqb.Sent
	holdsLarge bool
	// begun is when the batch got its first packet, and lastSync how long the one before waited for the journal.
	begun    time.Time
	lastSync time.Duration
}

// mayRepeat reports whether a message can go again under its old id with no risk of doubling.
// A plain one that the receiver has on disk gains nothing by it.
func (l *link) mayRepeat(position int) bool {
	e := l.journal.Entry(position)
	if e.Lane != l.id || e.State() != journal.InDoubt {
		return false
	}
	if e.Sequence() > 0 {
		return true
	}
	stamp, ok := l.journal.Unstored(position)
	age := time.Since(stamp.Time)
	// A clock that was set back hides how long ago it was.
	return ok && age > -time.Minute && age < l.DuplicateHistory && l.lane.HostSends()-stamp.HostSends < forgetAfter
}

// inDoubt lists the messages that may go again, in the order in which they went.
func (l *link) inDoubt() (positions []uint32) {
	for number := l.ordered; int(number) < len(l.transactional); number++ {
		if position, ok := l.find(journal.TransactionalBase + number + 1); ok && l.mayRepeat(position) {
			positions = append(positions, uint32(position))
		}
	}
	var merged []uint32
	for _, position := range l.unstored {
		for ; len(positions) > 0 && positions[0] < position; positions = positions[1:] {
			merged = append(merged, positions[0])
		}
		if l.mayRepeat(int(position)) {
			merged = append(merged, position)
		}
	}
	return append(merged, positions...)
}

// headroom returns how many more messages the link's host may get before one that may need repeating is forgotten there.
func (l *link) headroom() int {
	room := holdAfter
	for _, other := range l.wire.running {
		if !other.lane.SharesHost(l.lane) {
			continue
		}
		for len(other.unstored) > 0 && !other.mayRepeat(int(other.unstored[0])) {
			other.unstored = other.unstored[1:]
		}
		if len(other.unstored) > 0 {
			stamp, _ := l.journal.Unstored(int(other.unstored[0]))
			room = min(room, holdAfter-int(l.lane.HostSends()-stamp.HostSends))
		}
	}
	return room
}

func (c *conversation) converse(ctx context.Context) error {
	c.mu.Lock()
	c.opened, c.established = time.Now(), true
	c.unbroken = !c.working.IsZero() && c.working == c.session.Peer()
	c.working = c.session.Peer()
	resuming := c.open > 0
	c.mu.Unlock()
	if resuming {
		sleep(ctx, reconnectPause)
		c.mu.Lock()
		c.again = c.inDoubt()
		c.mu.Unlock()
	}
	for {
		if ctx.Err() != nil {
			return c.windDown()
		}
		again, fresh, wait, err := c.decide()
		switch {
		case again > 0:
			err = c.sendAgain(again)
		case fresh > 0:
			err = c.sendFresh(ctx, fresh)
		case err == nil && wait <= 0:
			return nil
		case err == nil:
			err = c.wait(ctx.Done(), wait)
		}
		if err != nil {
			return err
		}
	}
}

// decide says how many messages to send again or for the first time, or else how long to wait. No wait means the end.
func (c *conversation) decide() (again, fresh int, wait time.Duration, err error) {
	size, used := c.session.Window()
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.ended:
		return 0, 0, 0, c.readErr
	default:
	}
	// A receiver that breaks off at some point of every burst gets smaller ones.
	room := min(size, c.Window)
	if c.news == 0 && c.failures > 1 {
		room = max(room>>(2*(c.failures-1)), 1)
	}
	room -= used
	if len(c.again) > 0 && room > 0 {
		return min(room, len(c.again)), 0, 0, nil
	}
	// The canary goes alone, after the receiver has taken whatever was repeated.
	if n := min(room, c.allowance(size)); n > 0 && len(c.again) == 0 && (c.canarySent || used == 0) {
		if n = min(n, c.headroom()); n > 0 {
			return 0, n, 0, nil
		}
		if used == 0 && len(c.unstored) == 0 {
			c.progress = time.Now() // Another link holds this one up, and has its own timeout.
		}
		wait, err = c.remaining(used)
		return 0, 0, min(wait, holdPoll), err
	}
	wait, err = c.remaining(used)
	return 0, 0, wait, err
}

// remaining returns how long is left to wait, or errQuiet if a new connection is worth trying.
func (c *conversation) remaining(unacknowledged int) (time.Duration, error) {
	patience, quiet := c.patience(), time.Since(c.progress)
	// Leaving before the last session ack or OrderAck would leave those stuck at the receiver.
	if unacknowledged > 0 || c.previous > c.ordered {
		patience = max(patience, min(linger, c.Timeout))
	}
	if quiet >= patience {
		c.giveUp()
		return 0, nil
	}
	untilRetry := max(c.Timeout/2, linger) - min(quiet, time.Since(c.opened))
	if untilRetry > 0 {
		return min(patience-quiet, untilRetry), nil
	}
	// A new connection needs some time left to be of help.
	if c.failures < c.Retries && patience-quiet > linger/2 && (unacknowledged > 0 || len(c.inDoubt()) > 0) {
		return 0, errQuiet
	}
	return patience - quiet, nil
}

func (c *conversation) wait(interrupted <-chan struct{}, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-c.ended:
		return c.readErr
	case <-c.wake:
	case <-timer.C:
	case <-interrupted:
	}
	return nil
}

// windDown gives the messages in flight a moment to be answered.
func (c *conversation) windDown() error {
	for deadline := time.Now().Add(linger); time.Now().Before(deadline); {
		c.mu.Lock()
		waiting := len(c.unanswered) > 0 && c.failure == nil
		c.mu.Unlock()
		if !waiting || c.wait(nil, time.Until(deadline)) != nil {
			break
		}
	}
	return nil
}

func (c *conversation) sendAgain(n int) error {
	defer c.release()
	for ; n > 0 && len(c.packets) < c.wire.batchSize; n, c.again = n-1, c.again[1:] {
		position := int(c.again[0])
		m, err := c.load(position)
		if err != nil {
			return err
		}
		c.mu.Lock()
		e, needed := c.journal.Entry(position), c.mayRepeat(position)
		c.mu.Unlock()
		if needed {
			if err := c.encode(m, position, e, time.Now()); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *conversation) sendFresh(ctx context.Context, n int) error {
	n, at := c.pace.take(n)
	if !sleep(ctx, time.Until(at)) {
		return nil
	}
	defer c.release()
	for ; n > 0 && len(c.packets) < c.wire.batchSize; n-- {
		position := int(c.queue[0]) // Only this goroutine changes the queue.
		m, err := c.load(position)
		if err != nil {
			return err
		}
		f, now := fingerprint(m), time.Now()
		c.mu.Lock()
		// Other links to the host may have used the room since it was granted.
		if len(c.sent)%64 == 0 && c.headroom() <= 0 || c.stopped != nil {
			c.mu.Unlock()
			break
		}
		c.journal.Tick()
		e, goes := c.next(m, f, now)
		if goes && e.Sequence() == 0 {
			c.unstored = append(c.unstored, uint32(position))
		}
		c.mu.Unlock()
		if goes {
			if err := c.encode(m, position, e, now); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *conversation) encode(m *dump.Message, position int, e journal.Entry, now time.Time) (err error) {
	sequence := msmq.Sequence{SequenceID: c.lane.SequenceID, Number: e.Sequence(), Previous: c.previous}
	if sequence.Number > 0 {
		// Everything before a connection's first message is settled. Naming no previous one bridges
		// a gap (MS-MQQB 3.1.7.1), as when the receiver has lost its record of the sequence.
		if c.previous == 0 && c.unbroken {
			sequence.Previous = sequence.Number - 1
		}
		c.previous = sequence.Number
	}
	if len(c.sent) == 0 {
		c.begun = now
	}
	c.out.prepare(m, &c.Options, sequence.Number > 0, now)
	c.packets, err = c.out.appendPacket(c.packets, c.destination, c.admin, msmq.MessageID{Source: c.lane.GUID, Number: e.ID}, sequence)
	c.sent = append(c.sent, mqqb.Sent{Tag: e.ID, Recoverable: true})
	if err != nil {
		return c.fail(fmt.Errorf("message %d cannot be sent with these options: %w; run with those of the first run", position+1, err))
	}
	return nil
}

// load sends what the batch holds before it waits for a block, unless syncs are slower
// than filling it has been. It takes a token before it holds on to a large message.
func (c *conversation) load(position int) (m *dump.Message, err error) {
	if m = c.source.cached(position); m == nil {
		if time.Since(c.begun) >= c.lastSync {
			if err := c.flush(); err != nil {
				return nil, err
			}
		}
		m, err = c.source.message(position)
	}
	if err == nil && weight(m) > minBatch && !c.holdsLarge {
		c.wire.largeOut <- struct{}{}
		c.holdsLarge = true
		m, err = c.source.message(position)
	}
	return m, c.fail(err)
}

// flush syncs the journal, and only then sends.
func (c *conversation) flush() error {
	if len(c.sent) == 0 {
		return nil
	}
	c.out = outgoing{} // It would pin a whole block while the write waits.
	started := time.Now()
	if err := c.commit(); err != nil {
		return err
	}
	c.lastSync = time.Since(started)
	if err := c.session.Send(c.packets, c.sent); err != nil {
		return err
	}
	c.packets, c.sent = c.packets[:0], c.sent[:0]
	// Time spent on a slow disk or link is not the receiver's silence.
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.progress.After(started) {
		c.progress = c.progress.Add(time.Since(started))
	}
	return nil
}

func (c *conversation) release() {
	c.packets, c.sent, c.out = c.packets[:0], c.sent[:0], outgoing{}
	if c.holdsLarge {
		c.packets, c.holdsLarge = nil, false
		<-c.wire.largeOut
	}
}
