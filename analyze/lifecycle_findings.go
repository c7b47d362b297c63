package analyze

import (
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

const lookAtTransactions = "Look for it under the server's Monitoring, JTA, and for a stuck thread or a failed resource in its log."

func (l *lifecycle) findings() []dump.Finding {
	all := []dump.Finding{
		{Code: "jms-state-unknown", Messages: l.stateless, Text: "The state of these JMS messages is unknown, because an export holds none: " +
			"any of them may be pending. To learn it, dump the live queue with --jolokia."},
		l.delayed.finding("jms-delayed", "", "These messages are delayed by a time to deliver or a redelivery delay"+l.delayed.span(", until", "")+". "+
			"Look at the producer's time to deliver and the destination's overrides."+l.overdueText()),
		l.scheduled.finding("jms-delivery-time-ahead", "", "By their delivery time these messages are delayed"+l.scheduled.span(" until", "")+". "+
			"Look at the producer's time to deliver and the destination's overrides."),
		l.units.orderedFinding(),
		l.units.statelessFinding(),
		l.sending.finding("jms-send-transaction", "Transactions", "A send transaction holds these messages: their producer has not committed. "+
			"A commit makes them visible, and a rollback removes them. "+lookAtTransactions),
		l.receiving.finding("jms-receive-transaction", "Transactions", "A receive transaction holds these messages: a consumer has them and has not committed. "+
			"A commit removes them, and a rollback returns them to the queue. "+lookAtTransactions),
		l.inTransaction.finding("jms-transaction", "Transactions", "A transaction holds these messages until it commits or rolls back. "+lookAtTransactions),
		l.unacknowledged.finding("jms-unacknowledged", "Consumers", "These messages were received but are unacknowledged. Look for a consumer that is stuck, "+
			"or that never acknowledges or commits; closing its connection returns them. A reported cause is two WebLogic servers with the same name, "+
			"one consuming from the other: give each server and domain a name of its own."),
		l.paused.finding("jms-paused", "Destinations", "These messages are paused. Look at whether production, insertion or consumption is paused on the "+
			"destination or its JMS server, and find out why before you resume it."),
		l.expired.finding("jms-expired", "", "WebLogic marks these messages expired"+l.expired.span(" (expiration:", ")")+", and no consumer will get them. "+
			"Look at the destination's expiration policy, which discards, logs or redirects them, and keep this dump if they are still wanted."),
		l.pastExpiry.finding("jms-past-expiration", "", "By their JMSExpiration these messages have expired"+l.pastExpiry.span(" (expiration:", ")")+". "+
			"WebLogic may discard them, on import too. Ask their owner whether they are still wanted."),
		l.exceeded.finding("jms-redelivery-limit-exceeded", "", "These messages have exceeded their redelivery limit, so a consumer failed on them each time. "+
			"Look in its log for the cause, and at the error destination: without one, WebLogic deletes them."),
		l.retried.finding("jms-delivered-beyond-limit", "", "By their JMSXDeliveryCount these messages have reached or exceeded their redelivery limit. "+
			"Look in the consumer's log for why it fails, before you import them again."),
		l.other.finding("jms-other-state", "States", "These messages are in a state that this version cannot explain, and consumers probably do not see them. "+
			"Look at them in WebLogic's console."),
	}
	return slices.DeleteFunc(all, func(f dump.Finding) bool { return f.Messages == 0 })
}

func (l *lifecycle) overdueText() string {
	if l.overdue.messages == 0 {
		return ""
	}
	return fmt.Sprintf(" For %d of them that time has passed: the dump is older, or a redelivery delay holds them.", l.overdue.messages)
}

func (c *cause) finding(code, holders, text string) dump.Finding {
	return dump.Finding{Code: code, Messages: c.messages, Text: text + c.holders.sentence(holders) + c.ids.sentence("Ids")}
}

// span words the cause's times between two texts, or is empty if there are none.
func (c *cause) span(before, after string) string {
	first, last := c.first.UTC().Format(time.RFC3339), c.last.UTC().Format(time.RFC3339)
	switch {
	case c.first.IsZero():
		return ""
	case first == last:
		return before + " " + first + after
	}
	return fmt.Sprintf("%s %s for the first and %s for the last%s", before, first, last, after)
}
