package capture

import (
	"net/netip"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// maxConversations bounds the conversations told apart. Further ones are added up as one.
const maxConversations = 20_000

// Conversation sums up the connections from one host to one server port.
type Conversation struct {
	// Both are invalid in the last conversation of a capture with too many to list.
	Client netip.Addr
	Server netip.AddrPort
	// First and Last are the times of its first and last frame.
	First, Last time.Time
	// Connections counts attempts too. Unanswered and Refused count those that failed.
	Connections, Unanswered, Refused int
	// Messages counts distinct whole messages, in either direction. Those that
	// are not among the next three have an unknown fate.
	Messages, Acknowledged, Unacknowledged, Rejected int
	// Resends counts further copies of messages, and Partial the places where one was not captured whole.
	Resends, Partial int
}

type conversationKey struct {
	client netip.Addr
	server netip.AddrPort
}

func (o *observation) conversationKey() conversationKey {
	client := o.client()
	return conversationKey{o.end(client).Addr(), o.end(client.Peer())}
}

// tally counts occurrences and remembers the earliest.
type tally struct {
	count int
	first tcpstream.Stamp
}

func (t *tally) add(at tcpstream.Stamp) { t.merge(tally{1, at}) }

func (t *tally) merge(other tally) {
	if other.count > 0 && (t.count == 0 || other.first.Frame < t.first.Frame) {
		t.first = other.first
	}
	t.count += other.count
}

type conversation struct {
	Conversation
	number uint16
	// first and last are Unix nanoseconds.
	first, last int64

	unanswered, refused, dropped, handshakeRefused tally
	pings, pingReplies, pingsRefused, resends      tally
	oneWay, truncated, contradicted                tally
	// resentAgain counts messages sent three times or more, and reusedIDs those with another's id.
	resentAgain, reusedIDs int
}

func (c *conversation) span(first, last tcpstream.Stamp) {
	if c.last == 0 || first.Time < c.first {
		c.first = first.Time
	}
	c.last = max(c.last, last.Time)
}

// Conversations returns the conversations that have to do with MSMQ, the earliest first.
func (c *Capture) Conversations() []Conversation {
	list := make([]Conversation, len(c.firstPass.conversations))
	for i, conversation := range c.firstPass.conversations {
		list[i] = conversation.Conversation
	}
	return list
}
