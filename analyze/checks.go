package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

const expiryWarning = 24 * time.Hour

// checks counts what would make a message fail again after a replay.
type checks struct {
	viaDiffers, pathDiffers mismatch
	expired, expiring       int
	firstExpiry             int64
	bodySigned              int
	transportSigned         int
	encrypted, poison       int
	undecodable             map[string]int

	// Many Traits differ only in their action, and parsing addresses is slow.
	judged map[[3]string]verdict
}

type verdict struct{ viaDiffers, pathDiffers bool }

// mismatch keeps the least example, so that the report does not depend on map order.
type mismatch struct {
	messages int
	example  [2]string
}

func (m *mismatch) add(messages int, example [2]string) {
	if m.messages == 0 || slices.Compare(example[:], m.example[:]) < 0 {
		m.example = example
	}
	m.messages += messages
}

func (c *checks) addExpiry(expires, now int64) {
	switch {
	case expires <= now:
		c.expired++
	case expires <= now+expiryWarning.Milliseconds():
		if c.expiring++; c.expiring == 1 || expires < c.firstExpiry {
			c.firstExpiry = expires
		}
	}
}

func (c *checks) addTraits(t *dump.Traits, messages int) {
	var found verdict
	for _, a := range t.Addresses {
		if a.Field != addrfield.To {
			continue
		}
		v := c.judge(t.Destination, t.Via, a.Value)
		if v.viaDiffers && !found.viaDiffers {
			c.viaDiffers.add(messages, [2]string{t.Via, a.Value})
		}
		if v.pathDiffers && !found.pathDiffers {
			c.pathDiffers.add(messages, [2]string{a.Value, t.Destination})
		}
		found = verdict{found.viaDiffers || v.viaDiffers, found.pathDiffers || v.pathDiffers}
	}
	if t.BodySigned {
		c.bodySigned += messages
	}
	if t.TransportSigned {
		c.transportSigned += messages
	}
	if t.Poison {
		c.poison += messages
	}
	if t.Encrypted {
		c.encrypted += messages
	}
	if t.Undecodable != "" {
		if c.undecodable == nil {
			c.undecodable = map[string]int{}
		}
		c.undecodable[t.Undecodable] += messages
	}
}

func (c *checks) judge(destination, via, to string) verdict {
	key := [3]string{destination, via, to}
	v, known := c.judged[key]
	if known {
		return v
	}
	parsedTo, toErr := address.Parse(to)
	if via != "" && via != to {
		parsedVia, err := address.Parse(via)
		v.viaDiffers = err != nil || toErr != nil || parsedVia.Key() != parsedTo.Key() || parsedVia.Port != parsedTo.Port
	}
	// A destination given by GUID does not show its path, so nothing is known.
	if queue, err := address.Parse(destination); err == nil && toErr == nil && queue.HasQueue() && parsedTo.HasQueue() && !queue.IsSystem {
		v.pathDiffers = !address.SamePath(queue, parsedTo)
	}
	if c.judged == nil || len(c.judged) > maxPending {
		c.judged = map[[3]string]verdict{}
	}
	c.judged[key] = v
	return v
}

func (c *checks) findings() []dump.Finding {
	undecodable := 0
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(c.undecodable)) {
		undecodable += c.undecodable[reason]
		reasons = append(reasons, fmt.Sprintf("%s (%d)", reason, c.undecodable[reason]))
	}
	all := []dump.Finding{
		{Code: "via-differs-from-to", Messages: c.viaDiffers.messages, Text: fmt.Sprintf(
			"Via differs from To, as in Via %s and To %s. The sender may have gone through a router or set ClientVia. "+
				"A service goes by To, so check that your map covers both.", c.viaDiffers.example[0], c.viaDiffers.example[1])},
		{Code: "to-path-differs", Messages: c.pathDiffers.messages, Text: fmt.Sprintf(
			"To names another queue path than the destination does, as in To %s and destination %s. A WCF service refuses "+
				"a To with another path than its own. Replay them to the queue that To names, or change To with 'rewrite --map' and whole queue addresses.",
			c.pathDiffers.example[0], c.pathDiffers.example[1])},
		{Code: "expired", Messages: c.expired, Text: "These messages have expired, and a receiver would discard them. " +
			"Replay skips them unless --renew gives them a new life; ask their owner whether they are still wanted."},
		{Code: "expiring", Messages: c.expiring, Text: fmt.Sprintf(
			"These messages expire within a day, the first at %s. Replay them before then, or later with --renew.",
			time.UnixMilli(c.firstExpiry).UTC().Format(time.RFC3339))},
		{Code: "signed", Messages: c.bodySigned, Text: "These bodies hold an XML signature, so rewrite leaves them as they are. A default WCF " +
			"service ignores the host in To, so after a change of host replay them unchanged."},
		{Code: "transport-signed", Messages: c.transportSigned, Text: "These messages carry MSMQ's transport signature, as a default WCF sender's do. " +
			"It does not stand in the way of rewrite. Copies go without it, which matters only to a queue that demands authentication."},
		{Code: "encrypted", Messages: c.encrypted, Text: "These messages are encrypted, so only the intended receiver can read them, and " +
			"addresses inside stay hidden. Those that MSMQ itself encrypted cannot be replayed; have their sender send them again."},
		{Code: "undecodable", Messages: undecodable, Text: fmt.Sprintf(
			"These messages are undecodable, so their addresses may be incomplete and rewrite leaves their bodies as they are: %s. "+
				"Look at them with 'show --body'.", strings.Join(reasons, "; "))},
		{Code: "poison", Messages: c.poison, Text: "These WCF bodies are cut short or malformed, so they are poison: by its published source, " +
			"a default service faults on the first one and stays down until it is removed. Leave them out of a replay."},
	}
	return slices.DeleteFunc(all, func(f dump.Finding) bool { return f.Messages == 0 })
}
