package peer

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	// maxReplies bounds the acknowledgments that wait on one connection, and
	// maxParked those that wait for senders to connect again.
	maxReplies = 16_384
	maxParked  = 100_000
	// maxAdminName is in bytes, well above the longest host and queue name.
	maxAdminName = 1024
)

var errRepliesUnread = errors.New("the sender does not acknowledge what is sent back to it")

// route is a sender, across its connections.
type route struct {
	address netip.Addr
	manager msmq.GUID
}

// reply is an acknowledgment on its way back.
type reply struct {
	route       route
	id          uint32
	ack         msmq.Ack
	to          msmq.Queue
	recoverable bool
}

func orderReply(r route, ack msmq.Ack) reply {
	return reply{route: r, ack: ack, to: msmq.OrderQueue(r.address), recoverable: ack.Kind == msmq.FinalAck}
}

// outgoingQueue keeps each acknowledgment until its sender has taken it, as an outgoing queue does.
type outgoingQueue struct {
	lastID    uint32
	connected map[route][]*connection
	parked    []reply
}

// add gives a reply to the sender's newest connection, or keeps it for the next.
func (p *outgoingQueue) add(r reply) {
	if r.id == 0 {
		p.lastID++
		r.id = p.lastID
	}
	connections := p.connected[r.route]
	if len(connections) == 0 {
		p.parked = append(p.parked[max(len(p.parked)+1-maxParked, 0):], r)
		return
	}
	c := connections[len(connections)-1]
	c.outbox = append(c.outbox, r)
	c.signal()
}

func (p *outgoingQueue) open(c *connection) {
	if p.connected == nil {
		p.connected = map[route][]*connection{}
	}
	p.connected[c.route] = append(p.connected[c.route], c)
	p.parked = slices.DeleteFunc(p.parked, func(r reply) bool {
		if r.route == c.route {
			c.outbox = append(c.outbox, r)
		}
		return r.route == c.route
	})
}

func (p *outgoingQueue) close(c *connection) {
	p.connected[c.route] = slices.DeleteFunc(p.connected[c.route], func(other *connection) bool { return other == c })
	if len(p.connected[c.route]) == 0 {
		delete(p.connected, c.route)
	}
	unanswered := slices.SortedFunc(maps.Values(c.inFlight), func(a, b reply) int { return cmp.Compare(a.id, b.id) })
	for _, r := range append(unanswered, c.outbox...) {
		p.add(r)
	}
}
