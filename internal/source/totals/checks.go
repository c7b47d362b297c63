package totals

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

// checks counts what would make a message fail again after a replay.
type checks struct {
	judge finding.Judge
	found []finding.Found
	// byCode holds the findings of traits, and undecodable the reasons for one of them.
	byCode            map[string]counted
	undecodable       map[string]int
	expired, expiring int
	firstExpiry       int64
}

// counted keeps the least example, so that the report does not depend on map order.
type counted struct {
	messages int
	example  [2]string
}

func (c *checks) addExpiry(expires, now int64) {
	switch finding.OfExpiry(expires, now) {
	case finding.Expired:
		c.expired++
	case finding.Expiring:
		if c.expiring++; c.expiring == 1 || expires < c.firstExpiry {
			c.firstExpiry = expires
		}
	}
}

func (c *checks) addTraits(t *dump.Traits, messages int) {
	if c.byCode == nil {
		c.byCode, c.undecodable = map[string]counted{}, map[string]int{}
	}
	c.found = c.judge.Append(c.found[:0], t)
	for _, found := range c.found {
		sum := c.byCode[found.Code]
		if sum.messages == 0 || slices.Compare(found.Addresses[:], sum.example[:]) < 0 {
			sum.example = found.Addresses
		}
		sum.messages += messages
		c.byCode[found.Code] = sum
	}
	if t.Undecodable != "" {
		c.undecodable[t.Undecodable] += messages
	}
}

func (c *checks) findings() []dump.Finding {
	via, path := c.byCode[finding.ViaDiffers], c.byCode[finding.PathDiffers]
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(c.undecodable)) {
		reasons = append(reasons, fmt.Sprintf("%s (%d)", reason, c.undecodable[reason]))
	}
	all := []dump.Finding{
		{Code: finding.ViaDiffers, Messages: c.byCode[finding.ViaDiffers].messages, Text: fmt.Sprintf(
			"Via differs from To, as in Via %s and To %s. The sender may have gone through a router or set ClientVia. "+
				"A service goes by To, so check that your map covers both.", via.example[0], via.example[1])},
		{Code: finding.PathDiffers, Messages: c.byCode[finding.PathDiffers].messages, Text: fmt.Sprintf(
			"To names another queue path than the destination does, as in To %s and destination %s. A WCF service refuses "+
				"a To with another path than its own. Replay them to the queue that To names, or change To with 'rewrite --map' and whole queue addresses.",
			path.example[0], path.example[1])},
		{Code: finding.Expired, Messages: c.expired, Text: "These messages have expired, and a receiver would discard them. " +
			"Replay skips them unless --renew gives them a new life; ask their owner whether they are still wanted."},
		{Code: finding.Expiring, Messages: c.expiring, Text: fmt.Sprintf(
			"These messages expire within a day, the first at %s. Replay them before then, or later with --renew.",
			time.UnixMilli(c.firstExpiry).UTC().Format(time.RFC3339))},
		{Code: finding.Signed, Messages: c.byCode[finding.Signed].messages, Text: "These bodies hold an XML signature, so rewrite leaves them as they are. A default WCF " +
			"service ignores the host in To, so after a change of host replay them unchanged."},
		{Code: finding.TransportSigned, Messages: c.byCode[finding.TransportSigned].messages, Text: "These messages carry MSMQ's transport signature, as a default WCF sender's do. " +
			"It does not stand in the way of rewrite. Copies go without it, which matters only to a queue that demands authentication."},
		{Code: finding.Encrypted, Messages: c.byCode[finding.Encrypted].messages, Text: "These messages are encrypted, so only the intended receiver can read them, and " +
			"addresses inside stay hidden. Those that MSMQ itself encrypted cannot be replayed; have their sender send them again."},
		{Code: finding.Undecodable, Messages: c.byCode[finding.Undecodable].messages, Text: fmt.Sprintf(
			"These messages are undecodable, so their values and addresses may be incomplete and rewrite leaves their bodies as they are: %s. "+
				"Look at them with 'show --body --where undecodable'.", strings.Join(reasons, "; "))},
		{Code: finding.Poison, Messages: c.byCode[finding.Poison].messages, Text: "These bodies are cut short or malformed, so they are poison: their reader fails on them, " +
			"and a default WCF service stays down until the first is removed. Replay holds them back; look at them with 'show --body --where poison'."},
	}
	return slices.DeleteFunc(all, func(f dump.Finding) bool { return f.Messages == 0 })
}
