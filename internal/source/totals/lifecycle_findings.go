package totals

import (
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

const lookAtTransactions = "Look for it under the server's Monitoring, JTA, and for a stuck thread or a failed resource in its log."

func (l *lifecycle) findings() []dump.Finding {
	all := []dump.Finding{
		{Code: finding.StateUnknown, Messages: l.cause(finding.StateUnknown).messages, Text: "The state of these JMS messages is unknown, because an export holds none: " +
			"any of them may be pending. To learn it, dump the live queue with --jolokia."},
		l.finding(finding.Delayed, "", "These messages are delayed by a time to deliver or a redelivery delay"+l.cause(finding.Delayed).span(", until", "")+". "+
			"Look at the producer's time to deliver and the destination's overrides."+l.overdueText()),
		l.finding(finding.DeliveryTimeAhead, "", "By their delivery time these messages are delayed"+l.cause(finding.DeliveryTimeAhead).span(" until", "")+". "+
			"Look at the producer's time to deliver and the destination's overrides."),
		l.units.orderedFinding(),
		l.units.statelessFinding(),
		l.finding(finding.SendTransaction, "Transactions", "A send transaction holds these messages: their producer has not committed. "+
			"A commit makes them visible, and a rollback removes them. "+lookAtTransactions),
		l.finding(finding.ReceiveTransaction, "Transactions", "A receive transaction holds these messages: a consumer has them and has not committed. "+
			"A commit removes them, and a rollback returns them to the queue. "+lookAtTransactions),
		l.finding(finding.Transaction, "Transactions", "A transaction holds these messages until it commits or rolls back. "+lookAtTransactions),
		l.finding(finding.Unacknowledged, "Consumers", "These messages were received but are unacknowledged. Look for a consumer that is stuck, "+
			"or that never acknowledges or commits; closing its connection returns them. A reported cause is two WebLogic servers with the same name, "+
			"one consuming from the other: give each server and domain a name of its own."),
		l.finding(finding.Paused, "Destinations", "These messages are paused. Look at whether production, insertion or consumption is paused on the "+
			"destination or its JMS server, and find out why before you resume it."),
		l.finding(finding.MarkedExpired, "", "WebLogic marks these messages expired"+l.cause(finding.MarkedExpired).span(" (expiration:", ")")+", and no consumer will get them. "+
			"Look at the destination's expiration policy, which discards, logs or redirects them, and keep this dump if they are still wanted."),
		l.finding(finding.PastExpiration, "", "By their JMSExpiration these messages have expired"+l.cause(finding.PastExpiration).span(" (expiration:", ")")+". "+
			"WebLogic may discard them, on import too. Ask their owner whether they are still wanted."),
		l.finding(finding.LimitExceeded, "", "These messages have exceeded their redelivery limit, so a consumer failed on them each time. "+
			"Look in its log for the cause, and at the error destination: without one, WebLogic deletes them."),
		l.finding(finding.BeyondLimit, "", "By their JMSXDeliveryCount these messages have reached or exceeded their redelivery limit. "+
			"Look in the consumer's log for why it fails, before you import them again."),
		l.finding(finding.OtherState, "States", "These messages are in a state that this version cannot explain, and consumers probably do not see them. "+
			"Look at them in WebLogic's console."),
	}
	return slices.DeleteFunc(all, func(f dump.Finding) bool { return f.Messages == 0 })
}

func (l *lifecycle) overdueText() string {
	if l.overdue == 0 {
		return ""
	}
	return fmt.Sprintf(" For %d of them that time has passed: the dump is older, or a redelivery delay holds them.", l.overdue)
}

func (l *lifecycle) finding(code, holders, text string) dump.Finding {
	c := l.cause(code)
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
