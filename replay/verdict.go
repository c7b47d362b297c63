package replay

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// This file decides why a message is not sent, and what will follow if it is, for both Run and Forecast. Reasons
// that depend on other messages or on the ledger are added in earlier.go.

// maxRememberedTraits bounds a cache that is keyed by traits.
const maxRememberedTraits = 4096

// addressing is the part of a message's traits that decides where it may go.
type addressing struct {
	destination, via, to         string
	wcf, jms, redacted, orderAck bool
}

func addressingOf(t *dump.Traits) addressing {
	return addressing{
		destination: t.Destination, via: t.Via, to: t.To,
		wcf: t.WCF, jms: t.JMS, redacted: t.Redacted, orderAck: msmq.Class(t.Class) == msmq.ClassOrderAck,
	}
}

// placement is where the messages with some addressing go, or why they do not.
type placement struct {
	// target may be nil if there is a refusal.
	target *target
	// refusal rules them out. held is a reason that a decision would overrule.
	refusal, held skip
}

func (o *Options) place(a addressing, targets *targets) (p placement, err error) {
	switch {
	case a.redacted:
		return placement{refusal: skipRedacted}, nil
	case a.jms:
		return placement{refusal: skipJMS}, nil
	}
	if p.target, p.refusal, err = targets.find(a.destination); p.refusal != noSkip || err != nil {
		return p, err
	}
	if a.orderAck {
		p.refusal = skipOrderAck
	}
	p.held = skipFor(hold.Mismatch.If(a.wcf && address.NamesOtherPath(a.via, a.to, p.target.Address)) &^ o.released())
	return p, nil
}

// skipOf returns the first reason not to send a message, given the one that its content has.
func (p placement) skipOf(content skip) skip { return cmp.Or(p.refusal, content, p.held) }

// holdsOf returns the holds that apply to a message wherever it goes, given how its copy differs.
func holdsOf(m *dump.Message, differences differenceSet, now time.Time) hold.Set {
	return differences.holds() |
		hold.Carved.If(m.Origin.Carved) |
		hold.Expired.If(expired(m, now)) |
		hold.Acknowledged.If(m.Acknowledged == dump.AckSeen) |
		hold.FateUnknown.If(m.Origin.Unacknowledged || m.Acknowledged == dump.AckUnknown && m.Origin.Frame > 0 && !m.Origin.Carved)
}

// isAcknowledgment tells MSMQ's own messages from dead letters and journal copies, which have the same classes.
func isAcknowledgment(m *dump.Message) bool {
	class := msmq.Class(m.Class)
	switch {
	case class == msmq.ClassNormal:
		return false
	case m.Origin.Frame > 0 || m.Origin.Outgoing:
		return true // A dead letter never travels.
	case m.Transactional || strings.Contains(m.Origin.Queue, ";") || m.MSMQ != nil && (m.MSMQ.DeadLetter || m.MSMQ.Journal):
		return false
	}
	// A negative one has its original's body, and names that one's id and destination.
	return !class.Negative() || strings.Trim(m.CorrelationID, "0") != "" && m.ResponseQueue != ""
}

// examiner judges the content of one message after another.
type examiner struct {
	options *Options
	preview preview
	// distinct numbers the sets of differences met so far, as millions of messages each keep one.
	distinct []differenceSet
	numbers  map[differenceSet]differencesID
}

type differencesID uint16

func newExaminer(o *Options) *examiner {
	return &examiner{options: o, distinct: []differenceSet{0}, numbers: map[differenceSet]differencesID{0: 0}}
}

// examine returns why a message cannot go to a queue as it is, and what follows if it does.
func (x *examiner) examine(m *dump.Message, t *dump.Traits, to msmq.Queue, now time.Time) (skip, differencesID) {
	differences, err := x.options.foresee(&x.preview, m, t.WCF, to, now)
	differences.add(differsPoison, t.Poison)
	why := skipFor(holdsOf(m, differences, now) &^ x.options.released())
	switch {
	case m.MSMQ != nil && m.MSMQ.Encrypted:
		why = skipEncrypted
	case errors.Is(err, msmq.ErrTooLarge):
		why = skipTooLarge
	case err != nil:
		why = skipProperty
	}
	return why, x.number(differences)
}

func (x *examiner) number(c differenceSet) differencesID {
	id, seen := x.numbers[c]
	switch {
	case seen:
	case len(x.distinct) > math.MaxUint16:
		// The last number stands for all that the rest entail, so that no warning is lost.
		id = math.MaxUint16
		x.distinct[id] |= c
	default:
		id = differencesID(len(x.distinct))
		x.numbers[c], x.distinct = id, append(x.distinct, c)
	}
	return id
}
