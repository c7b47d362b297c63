package replay

import (
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// redialTimeout is the default wait for the acknowledgments of messages that a receiver has taken.
// Windows may let 60 seconds pass before it calls a sender back (KB 909401).
const redialTimeout = 75 * time.Second

// patience returns how long after the last progress the route still has reason to wait.
func (rt *route) patience() time.Duration {
	switch {
	case rt.awaitsCallBack():
		return rt.options.ackTimeout
	case len(rt.unanswered) > 0 || len(rt.queue) > 0 && rt.stopped == nil:
		return rt.options.Timeout
	case rt.open == 0:
		return 0
	case rt.canarySent:
		// Acknowledgments come in order, so those missing before the last one are probably lost.
		return min(linger, rt.options.Timeout)
	}
	return rt.options.Timeout
}

// awaitsCallBack reports whether the receiver has taken the newest message, and only its acknowledgment is missing.
// The local service does not say what was taken, so there it is assumed.
func (rt *route) awaitsCallBack() bool {
	received := func(e journal.Entry) bool { return rt.awaits(e) && (e.Stored() || e.State() == journal.Accepted) }
	switch {
	case rt.options.ConfirmBySession:
		return false
	case len(rt.unanswered) > 0:
		return rt.lane.Local || received(rt.run.journal.Entry(int(rt.unanswered[len(rt.unanswered)-1])))
	case rt.open == 0 || rt.canarySent || len(rt.queue) > 0:
		return false
	}
	// This run only settles an earlier one.
	for _, positions := range [][]uint32{rt.plain, rt.transactional} {
		if len(positions) > 0 && received(rt.run.journal.Entry(int(positions[len(positions)-1]))) {
			return true
		}
	}
	return rt.lane.Local
}

// waitNotice tells the operator, once in a run, why nothing seems to happen.
type waitNotice struct{ given bool }

// consider is called with run.mu held. place is where the acknowledgment is expected.
func (n *waitNotice) consider(rt *route, place string) {
	if n.given || time.Since(rt.progress) < linger || rt.options.ackTimeout <= linger || !rt.awaitsCallBack() {
		return
	}
	n.given = true
	rt.run.warnf("waiting up to %v for %s to acknowledge that a message reached its queue; Windows can take a minute to call back to %s",
		rt.options.ackTimeout, rt.lane.Destination, place)
}

// giveUp notes why a route that has run out of patience is not finished.
func (rt *route) giveUp() {
	switch {
	case rt.stopped != nil:
	case len(rt.unanswered) > 0 && !rt.proven:
		rt.stopped = rt.canaryFailure()
	case len(rt.unanswered) > 0 || len(rt.queue) > 0:
		rt.stopped = fmt.Errorf("no acknowledgment came for %v; check the receiver, its outgoing queues and the network, "+
			"then run the same command again", rt.patience())
	}
}

func (rt *route) canaryFailure() error {
	wayBack := "open port 1801 to it"
	if rt.lane.Local {
		wayBack += ", and check that the server resolves its name"
	}
	causes := "no such queue; no permission (" + msmq.NackAccessDenied.Fix() + "); " +
		"the wrong kind of queue (transactional or not); or acknowledgments are blocked on their way back, and wait in the server's outgoing queue " +
		"for this machine (" + wayBack + ")" + rt.wrongMachineAdvice()
	e := rt.run.journal.Entry(int(rt.unanswered[0]))
	switch {
	case rt.lane.Local:
		return fmt.Errorf("the first message was not confirmed within %v. Possible causes: it still waits in this machine's outgoing queue "+
			"(see 'mqrescue queues'); %s", rt.patience(), causes)
	case !e.Stored() && e.State() == journal.InDoubt:
		return fmt.Errorf("the first message got no acknowledgment of any kind within %v. Possible causes: the receiver is stalled; %s", rt.patience(), causes)
	}
	return fmt.Errorf("the first message was taken but not confirmed within %v. Possible causes: %s", rt.patience(), causes)
}

const clusterAdvice = "A queue in a cluster role is reached by the role's own name or address, not by a node's"

// wrongMachineAdvice names the causes that make a receiver deny a queue that exists.
func (rt *route) wrongMachineAdvice() string {
	if a, err := address.Parse(rt.lane.Destination); err == nil && a.Form == address.Direct && a.Protocol == address.OS {
		return ". MSMQ drops a message whose DIRECT=OS: name is a DNS alias and not the machine's own name; use DIRECT=TCP: with its IP address. " + clusterAdvice
	}
	return ". " + clusterAdvice
}
