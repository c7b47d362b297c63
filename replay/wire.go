package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	// maxParallel destinations run side by side, and the rest wait their turn.
	maxParallel = 64
	// maxLargePackets are held at a time for sending, and as many for receiving.
	maxLargePackets = 3

	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// wire is a run's own MS-MQQB transport. run.mu guards its maps.
type wire struct {
	*run
	byGUID     map[msmq.GUID]*link
	bySequence map[uint64]*link
	running    []*link
	// listening holds the source addresses for which a listener has been tried.
	listening map[netip.Addr]bool
	listeners sync.WaitGroup
	// closing ends the listeners, which outlast an interruption.
	closing context.Context

	ackListen         netip.AddrPort
	batchSize         int
	largeOut, largeIn chan struct{}
	warnedOfStrangers bool
}

func (r *run) sendOnWire(ctx context.Context) {
	closing, closeListeners := context.WithCancel(context.WithoutCancel(ctx))
	w := &wire{
		run: r, byGUID: map[msmq.GUID]*link{}, bySequence: map[uint64]*link{}, listening: map[netip.Addr]bool{}, closing: closing,
		largeOut: make(chan struct{}, maxLargePackets), largeIn: make(chan struct{}, maxLargePackets),
	}
	w.ackListen, _ = parseAckListen(r.AckListen) // It was checked, or is empty.
	var links []*link
	for _, rt := range r.routes {
		l := &link{route: rt, wire: w}
		l.destination, _ = msmq.ParseQueue(rt.lane.Destination) // Only direct names get a wire lane.
		w.byGUID[rt.lane.GUID], w.bySequence[rt.lane.SequenceID] = l, l
		if len(rt.queue) > 0 || rt.open > 0 {
			links = append(links, l)
		}
	}
	w.batchSize = max(allBatches/max(len(links), 1), minBatch)
	// Messages in doubt go first, before others push them out of the receiver's duplicate history.
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(min(b.open, 1), min(a.open, 1)) })

	var sending sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for _, l := range alternateHosts(links) {
		slots <- struct{}{}
		sending.Go(func() {
			defer func() { <-slots }()
			l.deliver(ctx)
		})
	}
	sending.Wait()
	closeListeners()
	w.listeners.Wait()
}

// alternateHosts keeps the many queues of one dead host from taking every turn.
func alternateHosts(links []*link) []*link {
	seen, turn := map[string]int{}, map[*link]int{}
	for _, l := range links {
		turn[l] = seen[l.host]
		seen[l.host]++
	}
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(turn[a], turn[b]) })
	return links
}

func (w *wire) config(guid msmq.GUID) mqqb.Config {
	return mqqb.Config{GUID: guid, Window: mqqb.DefaultWindow, Widen: true, Timeout: w.Timeout, Large: w.largeIn}
}

// link is a route on the wire. Its fields are guarded by run.mu.
type link struct {
	*route
	wire        *wire
	destination msmq.Queue
	// peers are the addresses that were reached for it. Only their acknowledgments count.
	peers []netip.Addr
	// ordered is the highest sequence number that an OrderAck has covered in this run.
	ordered uint32
	// unstored holds, oldest first, the plain messages that may have to be sent again.
	unstored []uint32
	// failures counts the connections in a row that brought no progress.
	failures    int
	established bool
	// working is the queue manager that took messages until the last connection broke, or null.
	working msmq.GUID
}

// deliver connects and reconnects until the destination is finished or given up.
func (l *link) deliver(ctx context.Context) {
	l.enter()
	defer l.leave()
	for ctx.Err() == nil {
		err := l.connect(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		wait, retry := l.noteFailure(err)
		if !retry || !sleep(ctx, wait) {
			return
		}
	}
}

func (l *link) enter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress = time.Now()
	l.wire.running = append(l.wire.running, l)
	for id := range uint32(len(l.plain)) {
		if position, ok := l.find(id + 1); ok && l.mayRepeat(position) {
			l.unstored = append(l.unstored, uint32(position))
		}
	}
}

func (l *link) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wire.running = slices.DeleteFunc(l.wire.running, func(other *link) bool { return other == l })
}

func (l *link) noteFailure(err error) (wait time.Duration, retry bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.patience() == 0 {
		return 0, false
	}
	if l.failures++; l.news > 0 {
		l.failures, l.news = 1, 0
	}
	if l.failures > 1 || !l.proven || errors.Is(err, errQuiet) || l.ConfirmBySession {
		l.working = msmq.GUID{}
	}
	wait = min(firstBackoff<<min(l.failures-1, 16), maxBackoff)
	refusedOutright := errors.Is(err, mqqb.ErrRefused) && !l.established
	if l.failures <= l.Retries && !refusedOutright && time.Since(l.progress)+wait < l.patience() {
		return wait, true
	}
	if errors.Is(err, errQuiet) {
		l.giveUp()
	} else if l.stopped == nil {
		l.stopped = l.explain(err)
	}
	return 0, false
}

func (l *link) endpoint() string {
	host := l.host
	if ip, ok := address.ParseIP(host); ok {
		host = ip.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(l.Port))
}

func (l *link) explain(err error) error {
	var dial *net.OpError
	switch {
	case errors.Is(err, mqqb.ErrRefused):
		return fmt.Errorf("%s refused the session; it may be at its limit of connections, or in hardened mode, which admits only HTTP", l.endpoint())
	case errors.As(err, &dial) && dial.Op == "dial":
		return fmt.Errorf("cannot connect to %s: %w; check the address, that MSMQ runs there, and that no firewall blocks the port", l.endpoint(), dial.Err)
	case errors.Is(err, errForeignMessage):
		return fmt.Errorf("%s: %w; start MSMQ here to receive it, and use --transport local or another machine", l.endpoint(), err)
	case !l.established:
		return fmt.Errorf("the handshake with %s failed: %w; check that MSMQ is what listens on that port", l.endpoint(), err)
	case errors.Is(err, io.EOF):
		err = errors.New("the receiver closed it")
	}
	return fmt.Errorf("the connection to %s keeps breaking: %w; check the network and the receiver's quota, then run the same command again", l.endpoint(), err)
}

// connect holds one conversation. It returns nil when there is no reason for another.
func (l *link) connect(ctx context.Context) error {
	dialling, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	conn, err := l.network.dial(dialling, l.sourceAddress(), l.endpoint())
	if err != nil {
		return err
	}
	local, remote := mqqb.Endpoint(conn.LocalAddr()).Addr(), mqqb.Endpoint(conn.RemoteAddr()).Addr()
	l.reached(local, remote)

	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	session, err := mqqb.Initiate(conn, l.wire.config(l.lane.GUID))
	stopWatching()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*linger, session.Abort) })()
	c := &conversation{link: l, session: session, admin: adminQueue(local), ended: make(chan struct{})}
	handler := &ackReader{wire: l.wire, from: remote, link: l}
	go func() {
		defer close(c.ended)
		c.readErr = session.Run(handler)
	}()
	err = c.converse(ctx)
	if err == nil {
		session.Finish(handler)
	} else {
		// What the receiver sent before the break is still worth reading.
		time.AfterFunc(firstBackoff, session.Abort)
	}
	<-c.ended
	return err
}

// sourceAddress is that of --ack-listen if it can be, as receivers call back the address that they see.
func (l *link) sourceAddress() netip.Addr {
	from := l.wire.ackListen.Addr()
	to, isIP := address.ParseIP(l.host)
	if !from.IsValid() || from.IsUnspecified() || !isIP || from.Is4() != to.Is4() || from.IsLoopback() != to.IsLoopback() {
		return netip.Addr{}
	}
	return from
}

func (l *link) reached(local, remote netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.peers, remote) {
		l.peers = append(l.peers, remote)
	}
	l.wire.listen(local)
}
