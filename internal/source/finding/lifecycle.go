package finding

import (
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// The codes of the findings about why a JMS message is pending.
const (
	StateUnknown       = "jms-state-unknown"
	Delayed            = "jms-delayed"
	DeliveryTimeAhead  = "jms-delivery-time-ahead"
	Ordered            = "jms-ordered"
	SendTransaction    = "jms-send-transaction"
	ReceiveTransaction = "jms-receive-transaction"
	Transaction        = "jms-transaction"
	Unacknowledged     = "jms-unacknowledged"
	Paused             = "jms-paused"
	MarkedExpired      = "jms-expired"
	PastExpiration     = "jms-past-expiration"
	LimitExceeded      = "jms-redelivery-limit-exceeded"
	BeyondLimit        = "jms-delivered-beyond-limit"
	OtherState         = "jms-other-state"
)

// JMSCodes lists them.
func JMSCodes() []string {
	return []string{StateUnknown, Delayed, DeliveryTimeAhead, Ordered, SendTransaction, ReceiveTransaction, Transaction,
		Unacknowledged, Paused, MarkedExpired, PastExpiration, LimitExceeded, BeyondLimit, OtherState}
}

// Pending is one reason why a message waits.
type Pending struct {
	Code string
	// Holder is the transaction, consumer, destination or state that holds it back, if known.
	Holder string
	// At is the time that matters to the reason, if any.
	At time.Time
}

// HasLifecycle reports whether [AppendPending] applies to messages with these traits.
func HasLifecycle(t *dump.Traits) bool { return t.JMS || t.State != "" }

// AppendPending appends why m is pending. A state comes only from a live
// destination. Without one, the reasons are what the headers show.
func AppendPending(reasons []Pending, m *dump.Message, now time.Time) []Pending {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(m.State), "_", "-"))
	delivery, _ := jms.Integer(m, jms.DeliveryTime)
	due := jms.Time(delivery)
	if len(words) == 0 {
		reasons = appendStateless(reasons, m, due, now)
	}
	reasons = appendHeld(reasons, m, words)
	for _, word := range words {
		switch word {
		case jms.Visible, jms.Send, jms.Receive, jms.Transaction:
		case jms.Ordered:
			reasons = append(reasons, Pending{Code: Ordered})
		case jms.Delayed:
			reasons = append(reasons, Pending{Code: Delayed, At: due})
		case jms.Paused:
			reasons = append(reasons, Pending{Code: Paused, Holder: m.Destination})
		case jms.Expired:
			reasons = append(reasons, Pending{Code: MarkedExpired, At: m.Expires})
		case jms.RedeliveryCountExceeded:
			reasons = append(reasons, Pending{Code: LimitExceeded})
		default:
			reasons = append(reasons, Pending{Code: OtherState, Holder: word})
		}
	}
	if m.JMS != nil && !m.Expires.IsZero() && !m.Expires.After(now) && !slices.Contains(words, jms.Expired) {
		reasons = append(reasons, Pending{Code: PastExpiration, At: m.Expires})
	}
	return reasons
}

func appendStateless(reasons []Pending, m *dump.Message, due, now time.Time) []Pending {
	reasons = append(reasons, Pending{Code: StateUnknown})
	if due.After(now) {
		reasons = append(reasons, Pending{Code: DeliveryTimeAhead, At: due})
	}
	count, _ := jms.Integer(m, jms.DeliveryCount)
	if limit, ok := jms.Integer(m, jms.RedeliveryLimit); ok && limit >= 0 && count > limit {
		reasons = append(reasons, Pending{Code: BeyondLimit})
	}
	return reasons
}

func appendHeld(reasons []Pending, m *dump.Message, words []string) []Pending {
	var consumer, xid string
	if m.JMS != nil {
		consumer, xid = m.JMS.Consumer, m.JMS.Transaction
	}
	switch received, transacted := slices.Contains(words, jms.Receive), slices.Contains(words, jms.Transaction); {
	case slices.Contains(words, jms.Send):
		return append(reasons, Pending{Code: SendTransaction, Holder: xid})
	case received && transacted:
		return append(reasons, Pending{Code: ReceiveTransaction, Holder: xid})
	case received:
		return append(reasons, Pending{Code: Unacknowledged, Holder: consumer})
	case transacted:
		return append(reasons, Pending{Code: Transaction, Holder: xid})
	}
	return reasons
}
