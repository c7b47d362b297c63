package replay

import (
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// redialTimeout is the default wait for the acknowledgments of messages that a receiver has taken.
// Windows may let 60 seconds pass before it calls a sender back (KB 909401).
const redialTimeout = 75 * time.Second

// waitLimit returns how long after the last progress the route still has reason to wait.
func (rt *route) waitLimit() time.Duration {
	switch {
	case rt.awaitsCallBack():
		return rt.options.ackTimeout
	case len(rt.unanswered) > 0 || len(rt.queue) > 0 && rt.stopped == nil:
		return rt.options.Timeout
	case rt.open == 0:
		return 0
	case rt.canarySent || rt.brief:
		// Acknowledgments come in order, so those missing before the last one are probably lost.
		return min(linger, rt.options.Timeout)
	}
	return rt.options.Timeout
}

// awaitsCallBack reports whether the receiver has taken the newest message, and only its acknowledgment is missing.
func (rt *route) awaitsCallBack() bool {
	received := func(e ledger.Entry) bool { return rt.awaits(e) && rt.options.transport().hasTaken(e) }
	switch {
	case rt.options.ConfirmBySession:
		return false
	case len(rt.unanswered) > 0:
		return received(rt.run.journal.Entry(int(rt.unanswered[len(rt.unanswered)-1])))
	case rt.open == 0 || rt.canarySent || rt.brief || len(rt.queue) > 0:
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

// giveUp notes why a route that has waited in vain is not finished.
func (rt *route) giveUp() {
	switch {
	case rt.stopped != nil:
	case len(rt.unanswered) > 0 && !rt.proven:
		rt.stopped = rt.options.transport().explainSilence(rt, rt.run.journal.Entry(int(rt.unanswered[0])))
	case len(rt.unanswered) > 0 || len(rt.queue) > 0:
		rt.stopped = fmt.Errorf("no acknowledgment came for %v; check the receiver, its outgoing queues and the network, "+
			"then run the same command again", rt.waitLimit())
	}
}

func (rt *route) causesOfSilence(wayBack string) string {
	return "no such queue; no permission (" + msmq.NackAccessDenied.Fix() + "); " +
		"the wrong kind of queue (transactional or not); or acknowledgments are blocked on their way back, and wait in the server's outgoing queue " +
		"for this machine (" + wayBack + ")" + rt.wrongMachineAdvice()
}

const clusterAdvice = "A queue in a cluster role is reached by the role's own name or address, not by a node's"

// wrongMachineAdvice names the causes that make a receiver deny a queue that exists.
func (rt *route) wrongMachineAdvice() string {
	if a, err := address.Parse(rt.lane.Destination); err == nil && a.Form == address.Direct && a.Protocol == address.OS {
		return ". MSMQ drops a message whose DIRECT=OS: name is a DNS alias and not the machine's own name; use DIRECT=TCP: with its IP address. " + clusterAdvice
	}
	return ". " + clusterAdvice
}
