package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

const (
	// A batch is the packets that share a sync of the journal. The routes divide allBatches
	// bytes between them, and each has minBatch at least. A message over that is large.
	allBatches = 4 << 20
	minBatch   = 256 << 10

	// holdPoll is how often a connection that another route holds up looks again.
	holdPoll = 10 * time.Millisecond
	// repeatPause lets acknowledgments that are on their way arrive before anything is repeated.
	repeatPause = 50 * time.Millisecond
)

var errQuiet = errors.New("the connection went quiet")

// batchBuffers lets connections reuse buffers, since one run may have thousands of short ones.
var batchBuffers parallel.Pool[[]byte]

// connection is the sending side of one session with a receiver.
type connection struct {
	run     *run
	route   *route
	wire    *wireRoute
	session *mqqb.Session
	admin   msmq.Queue
	opened  time.Time
	// ended is closed when reading has stopped, with readErr.
	ended   chan struct{}
	readErr error

	// again holds the positions in doubt that go again under their old ids.
	again []uint32
	// previous is the sequence number that the next transactional message follows, or 0 if it starts a chain.
	previous uint32

	out        outgoing
	packets    []byte
	sent       []mqqb.Sent
	holdsLarge bool
	// begun is when the batch got its first packet, and lastSync how long the one before waited for the journal.
	begun    time.Time
	lastSync time.Duration
}

// step is what a connection does next: send some messages again or for the first time, or wait. The zero step ends it.
type step struct {
	again, fresh int
	wait         time.Duration
}

// send repeats what is in doubt, and then sends the route's queue.
func (c *connection) send(ctx context.Context) error {
	c.opened = time.Now()
	spare := batchBuffers.Get()
	c.packets = *spare
	defer func() {
		*spare = c.packets
		batchBuffers.Put(spare, cap(c.packets))
	}()
	c.run.mu.Lock()
	resuming := c.route.open > 0
	c.run.mu.Unlock()
	if resuming {
		sleep(ctx, repeatPause)
	}
	c.run.mu.Lock()
	c.startChain(c.wire.inDoubt())
	c.run.mu.Unlock()
	for {
		if ctx.Err() != nil {
			return c.windDown()
		}
		next, err := c.decide()
		switch {
		case err != nil:
		case next.again > 0:
			err = c.sendAgain(next.again)
		case next.fresh > 0:
			err = c.sendFresh(ctx, next.fresh)
		case next.wait > 0:
			err = c.wait(ctx.Done(), next.wait)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// startChain has the next transactional message name no previous one. The receiver then takes it across
// any gap (MS-MQQB 3.1.5.8.6), as after a rejection, or when it has lost its record of the sequence.
// An OrderAck will cover the gap too, so every message in doubt must go again, and go first.
func (c *connection) startChain(inDoubt []uint32) {
	c.again, c.previous, c.route.sequence.rejected = inDoubt, 0, 0
}

func (c *connection) decide() (step, error) {
	size, used := c.session.Window()
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	select {
	case <-c.ended:
		return step{}, c.readErr
	default:
	}
	rt := c.route
	if rt.sequence.mayBeStalled() && !rt.options.ConfirmBySession {
		// The answers to what is in flight may yet show that the sequence has advanced.
		if pause := repeatPause - time.Since(rt.progress); used == 0 && pause > 0 {
			return step{wait: pause}, nil
		} else if used > 0 {
			return c.await(used)
		}
		c.startChain(c.wire.inDoubt())
		rt.progress = time.Now()
	}
	// A receiver that breaks off at some point of every burst gets smaller ones.
	room := min(size, rt.options.Window)
	if rt.news == 0 && c.wire.failures > 1 {
		room = max(room>>(2*(c.wire.failures-1)), 1)
	}
	room -= used
	if len(c.again) > 0 && room > 0 {
		return step{again: min(room, len(c.again))}, nil
	}
	// The canary goes alone, after the receiver has taken whatever was repeated.
	n := min(room, rt.allowance(size))
	if n <= 0 || !rt.canarySent && used > 0 {
		return c.await(used)
	}
	if n = min(n, c.wire.headroom()); n > 0 {
		return step{fresh: n}, nil
	}
	if used == 0 && len(c.wire.unstored) == 0 {
		rt.progress = time.Now() // Another route holds this one up, and has its own timeout.
	}
	next, err := c.await(used)
	return step{wait: min(next.wait, holdPoll)}, err
}

// await says how long is left to wait, or returns errQuiet if a new connection is worth trying.
func (c *connection) await(unacknowledged int) (step, error) {
	rt := c.route
	waitLimit, quiet := rt.waitLimit(), time.Since(rt.progress)
	// Leaving before the last session ack or OrderAck would leave those stuck at the receiver.
	if unacknowledged > 0 || c.previous > rt.sequence.ordered {
		waitLimit = max(waitLimit, min(linger, rt.options.Timeout))
	}
	left := waitLimit - quiet
	if left <= 0 {
		rt.giveUp()
		return step{}, nil
	}
	if untilRetry := max(rt.options.Timeout/2, linger) - min(quiet, time.Since(c.opened)); untilRetry > 0 {
		return step{wait: min(left, untilRetry)}, nil
	}
	// A new connection needs some time left to be of help.
	if c.wire.failures < rt.options.Retries && left > linger/2 && (unacknowledged > 0 || len(c.wire.inDoubt()) > 0) {
		return step{}, errQuiet
	}
	return step{wait: left}, nil
}

func (c *connection) wait(interrupted <-chan struct{}, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-c.ended:
		return c.readErr
	case <-c.route.wake:
	case <-timer.C:
	case <-interrupted:
	}
	return nil
}

// windDown gives the messages in flight a moment to be answered.
func (c *connection) windDown() error {
	for deadline := time.Now().Add(linger); time.Now().Before(deadline); {
		c.run.mu.Lock()
		waiting := len(c.route.unanswered) > 0 && c.run.failure == nil
		c.run.mu.Unlock()
		if !waiting || c.wait(nil, time.Until(deadline)) != nil {
			break
		}
	}
	return nil
}

func (c *connection) sendAgain(n int) error {
	defer c.release()
	for ; n > 0 && len(c.packets) < c.wire.sender.batchSize; n, c.again = n-1, c.again[1:] {
		position := int(c.again[0])
		m, err := c.load(position)
		if err != nil {
			return err
		}
		now := time.Now()
		c.run.mu.Lock()
		e, needed := c.run.journal.Entry(position), c.wire.mayRepeat(position, now)
		if needed && e.Lane <= c.run.earlierLanes {
			c.run.notes.repeated[position] = true
		}
		c.run.mu.Unlock()
		if needed {
			if err := c.encode(m, position, e, now); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *connection) sendFresh(ctx context.Context, n int) error {
	n = c.run.awaitTurn(ctx, n)
	defer c.release()
	for ; n > 0 && len(c.packets) < c.wire.sender.batchSize; n-- {
		position := int(c.route.queue[0]) // Only this goroutine changes the queue.
		m, err := c.load(position)
		if err != nil {
			return err
		}
		now := time.Now()
		c.run.mu.Lock()
		// Other routes to the host may have used the room since it was granted.
		if len(c.sent)%64 == 0 && c.wire.headroom() <= 0 || c.route.stopped != nil {
			c.run.mu.Unlock()
			break
		}
		e, goes := c.route.next(m, now)
		if goes && e.Sequence() == 0 {
			c.wire.unstored = append(c.wire.unstored, uint32(position))
		}
		c.run.mu.Unlock()
		if goes {
			if err := c.encode(m, position, e, now); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *connection) encode(m *dump.Message, position int, e ledger.Entry, now time.Time) (err error) {
	lane, options := c.route.lane, c.route.options
	sequence := msmq.Sequence{SequenceID: lane.SequenceID, Number: e.Sequence()}
	if sequence.Number > 0 {
		// A session acknowledgment also comes for a message that is dropped as out of order. Where it is
		// all the proof asked for, no message names a previous one, so that none can be dropped for that.
		if !options.ConfirmBySession {
			sequence.Previous = c.previous
		}
		c.previous = sequence.Number
	}
	if len(c.sent) == 0 {
		c.begun = now
	}
	c.out.prepare(m, options, sequence.Number > 0, now)
	c.run.mu.Lock()
	transaction := c.route.transactionOf(e, m)
	c.out.CorrelationID, _ = c.route.correlationID(position, m)
	c.run.mu.Unlock()
	transaction.Sequence = sequence
	c.packets, err = c.out.appendPacket(c.packets, c.wire.destination, c.admin, msmq.MessageID{Source: lane.GUID, Number: e.ID}, transaction)
	c.sent = append(c.sent, mqqb.Sent{Tag: e.ID, Recoverable: true})
	if err != nil {
		return c.run.fail(fmt.Errorf("message %d cannot be sent with these options: %w; run with those of the first run", position+1, err))
	}
	return nil
}

// load returns a message of the archive. If its block must first be decoded, the batch so far is sent before that.
// A batch that has taken less time to fill than the last sync of the journal took is not worth another sync, and
// waits. Only a few connections at a time may hold a large message.
func (c *connection) load(position int) (m *dump.Message, err error) {
	if m = c.run.source.cached(position); m == nil {
		if time.Since(c.begun) >= c.lastSync {
			if err := c.flush(); err != nil {
				return nil, err
			}
		}
		m, err = c.run.source.message(position)
	}
	if err == nil && weight(m) > minBatch && !c.holdsLarge {
		c.wire.sender.largeOut <- struct{}{}
		c.holdsLarge = true
		m, err = c.run.source.message(position)
	}
	return m, c.run.fail(err)
}

// flush syncs the journal, and only then sends.
func (c *connection) flush() error {
	if len(c.sent) == 0 {
		return nil
	}
	c.out = outgoing{} // It would pin a whole block while the write waits.
	started := time.Now()
	if err := c.run.commit(); err != nil {
		return err
	}
	c.lastSync = time.Since(started)
	if err := c.session.Send(c.packets, c.sent); err != nil {
		return err
	}
	c.packets, c.sent = c.packets[:0], c.sent[:0]
	// Time spent on a slow disk or network is not the receiver's silence.
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	if rt := c.route; !rt.progress.After(started) {
		rt.progress = rt.progress.Add(time.Since(started))
	}
	return nil
}

func (c *connection) release() {
	c.packets, c.sent, c.out = c.packets[:0], c.sent[:0], outgoing{}
	if c.holdsLarge {
		c.packets, c.holdsLarge = nil, false
		<-c.wire.sender.largeOut
	}
}
