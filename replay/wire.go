package replay

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

const (
	// maxParallel routes run side by side, and the rest wait their turn. Routes with few messages
	// spend their time waiting for answers, so three of those take the place of a busy one.
	maxParallel = 64
	busySlots   = 3
	// maxLargePackets are held at a time for sending, and as many for receiving.
	maxLargePackets = 3
)

// wire is the transport that speaks MS-MQQB itself.
type wire struct{}

func (wire) reaches(a address.Address) bool {
	return a.HasQueue() && a.Host != "." && (a.Form != address.Direct || a.Protocol == address.TCP || a.Protocol == address.OS)
}

func (wire) hasTaken(e ledger.Entry) bool { return e.Stored() || e.State() == ledger.Accepted }

func (w wire) explainSilence(rt *route, e ledger.Entry) error {
	causes := rt.causesOfSilence("open port 1801 to it")
	if w.hasTaken(e) {
		return fmt.Errorf("the first message was taken but not confirmed within %v. Possible causes: %s", rt.waitLimit(), causes)
	}
	return fmt.Errorf("the first message got no acknowledgment of any kind within %v. Possible causes: the receiver is stalled; %s", rt.waitLimit(), causes)
}

func (wire) deliver(ctx context.Context, r *run) {
	r.finishEarlierLanes(ctx)
	r.sendOnWire(ctx)
}

// wireSender is one pass of the wire transport over a run's routes. run.mu guards what changes in it.
type wireSender struct {
	run     *run
	options *Options
	// owners gives the route that an acknowledgment is meant for.
	owners  map[ackstore.Owner]*route
	running []*wireRoute
	trusted *trustedSenders
	inbox   ackInbox
	notice  waitNotice
	// keepsFiles is set while the journal cannot be written, so that kept acknowledgments must stay.
	keepsFiles bool

	batchSize         int
	largeOut, largeIn chan struct{}
}

func (r *run) sendOnWire(ctx context.Context) {
	w := &wireSender{
		run: r, options: &r.Options, owners: ownersOf(r.routes), trusted: newTrustedSenders(&r.Options),
		largeOut: make(chan struct{}, maxLargePackets), largeIn: make(chan struct{}, maxLargePackets),
	}
	if r.fail(w.trusted.resolve(ctx, w.options)) != nil {
		return
	}
	var routes []*wireRoute
	for _, rt := range r.routes {
		if len(rt.queue) > 0 || rt.open > 0 {
			destination, _ := msmq.ParseQueue(rt.lane.Destination) // Only direct names get a wire lane.
			routes = append(routes, &wireRoute{run: r, route: rt, sender: w, destination: destination})
		}
	}
	w.batchSize = max(allBatches/max(len(routes), 1), minBatch)
	// Messages in doubt go first, before others push them out of the receiver's duplicate history.
	slices.SortStableFunc(routes, func(a, b *wireRoute) int { return cmp.Compare(min(b.route.open, 1), min(a.route.open, 1)) })

	defer w.receiveAcks(ctx)()
	var sending sync.WaitGroup
	slots := make(chan struct{}, maxParallel*busySlots)
	for _, wr := range alternateHosts(routes) {
		need := 1
		if wr.route.planned > mqqb.DefaultWindow {
			need = busySlots
		}
		for range need {
			slots <- struct{}{}
		}
		sending.Go(func() {
			wr.deliver(ctx)
			for range need {
				<-slots
			}
		})
	}
	sending.Wait()
}

// alternateHosts keeps the many queues of one dead host from taking every turn.
func alternateHosts(routes []*wireRoute) []*wireRoute {
	seen, turn := map[string]int{}, map[*wireRoute]int{}
	for _, wr := range routes {
		turn[wr] = seen[wr.route.host]
		seen[wr.route.host]++
	}
	slices.SortStableFunc(routes, func(a, b *wireRoute) int { return cmp.Compare(turn[a], turn[b]) })
	return routes
}

func (w *wireSender) config(guid msmq.GUID) mqqb.Config {
	return mqqb.Config{GUID: guid, Window: mqqb.DefaultWindow, Widen: true, Timeout: w.options.Timeout, Large: w.largeIn}
}

func (wire) probe(ctx context.Context, o *Options, host string) (rehearsal, known bool) {
	conn, err := o.dial(ctx, host)
	if err != nil {
		return false, false
	}
	session, err := shakeHands(ctx, conn, mqqb.Config{GUID: msmq.NewGUID(), Window: mqqb.DefaultWindow, Timeout: o.Timeout})
	if err != nil {
		return false, false
	}
	session.Abort()
	return mqqb.IsRehearsal(session.Peer()), true
}

func shakeHands(ctx context.Context, conn net.Conn, c mqqb.Config) (*mqqb.Session, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return mqqb.Initiate(conn, c)
}

func (o *Options) endpoint(host string) string {
	if ip, ok := address.ParseIP(host); ok {
		host = ip.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(o.Port))
}

// dial connects from the address of AckListen if it can, as receivers call back the address that they see.
func (o *Options) dial(ctx context.Context, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	from := o.ackListen.Addr()
	if to, isIP := address.ParseIP(host); !isIP || from.IsUnspecified() || from.Is4() != to.Is4() || from.IsLoopback() != to.IsLoopback() {
		from = netip.Addr{}
	}
	return o.network.dial(ctx, from, o.endpoint(host))
}
