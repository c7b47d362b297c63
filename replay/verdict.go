package replay

import (
	"errors"
	"math"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// This file decides why a message is not sent, and what will follow if it is, for both Run and Forecast. Reasons
// that depend on other messages or on journals are added in survey.go and neighbours.go.

// maxRememberedTraits bounds a cache that is keyed by traits.
const maxRememberedTraits = 4096

// addressing is the part of a message's traits that decides where it may go.
type addressing struct {
	destination, via, to string
	// sealed is set for a WCF body whose addresses cannot be rewritten.
	wcf, sealed                                   bool
	jms, redacted, carved, orderAck, acknowledged bool
}

func addressingOf(t *dump.Traits) addressing {
	return addressing{
		destination: t.Destination, via: t.Via, to: t.To,
		wcf: t.WCF, sealed: t.BodySigned || t.Encrypted || t.Undecodable != "",
		jms: t.JMS, redacted: t.Redacted, carved: t.Carved,
		orderAck: msmq.Class(t.Class) == msmq.ClassOrderAck, acknowledged: t.Acknowledged == dump.AckSeen,
	}
}

// placement is where the messages with some addressing go, or why they do not.
type placement struct {
	// target may be nil if there is a refusal.
	target *target
	// refusal rules them out. caution is a reason that an option would overrule.
	refusal, caution skip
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
	switch {
	case a.orderAck:
		p.refusal = skipOrderAck
	case a.carved && !o.IncludeCarved:
		p.caution = skipCarved
	case a.acknowledged && !o.IncludeAcknowledged:
		p.caution = skipAcknowledged
	case o.AllowMismatch || !a.wcf || !address.NamesOtherPath(a.via, a.to, p.target.Address):
	case a.sealed:
		p.caution = skipSealedMismatch
	default:
		p.caution = skipMismatch
	}
	return p, nil
}

// skipOf returns the first reason not to send a message, given the one that its content has.
func (p placement) skipOf(content skip) skip {
	switch {
	case p.refusal != noSkip:
		return p.refusal
	case content != noSkip && p.caution != skipCarved:
		return content
	}
	return p.caution
}

// consequences are what sending a copy entails.
type consequences struct {
	differences differenceSet
	poison      bool
}

// harm returns the way in which a WCF service is known to fault on the copy.
// A message that never had a SID is taken to be for a service that needs none.
func (c consequences) harm() skip {
	has := func(d difference) bool { return c.differences&(1<<d) != 0 }
	switch {
	case c.poison:
		return skipPoison
	case has(differsCertificate):
		return skipLosesCertificate
	case has(differsNoSender) && has(differsSenderRemoved):
		return skipLosesSender
	}
	return noSkip
}

// examiner judges the content of one message after another.
type examiner struct {
	options *Options
	preview preview
	// distinct numbers the consequences met so far, as millions of messages each keep one.
	distinct []consequences
	numbers  map[consequences]consequencesID
}

type consequencesID uint16

func newExaminer(o *Options) *examiner {
	return &examiner{options: o, distinct: []consequences{{}}, numbers: map[consequences]consequencesID{{}: 0}}
}

// examine returns why a message cannot go to a queue as it is, and what follows if it does.
func (x *examiner) examine(m *dump.Message, t *dump.Traits, to msmq.Queue, now time.Time) (skip, consequencesID) {
	differences, err := x.options.foresee(&x.preview, m, t.WCF, to, now)
	c := consequences{differences, t.Poison}
	why := noSkip
	switch {
	case m.MSMQ != nil && m.MSMQ.Encrypted:
		why = skipEncrypted
	case errors.Is(err, msmq.ErrTooLarge):
		why = skipTooLarge
	case err != nil:
		why = skipProperty
	case expired(m, now) && !x.options.Renew:
		why = skipExpired
	case x.options.SkipHarmful:
		why = c.harm()
	}
	return why, x.number(c)
}

func (x *examiner) number(c consequences) consequencesID {
	id, seen := x.numbers[c]
	switch {
	case seen:
	case len(x.distinct) > math.MaxUint16:
		// The last number stands for all that the rest entail, so that no warning is lost.
		id = math.MaxUint16
		x.distinct[id] = consequences{x.distinct[id].differences | c.differences, x.distinct[id].poison || c.poison}
	default:
		id = consequencesID(len(x.distinct))
		x.numbers[c], x.distinct = id, append(x.distinct, c)
	}
	return id
}

// consequenceCounts holds the number of messages with each consequence.
type consequenceCounts struct {
	differences differenceCounts
	poison      int
}

func (n *consequenceCounts) add(c consequences) {
	if n.differences.add(c.differences); c.poison {
		n.poison++
	}
}

func (n *consequenceCounts) findings() (list []dump.Finding) {
	if n.poison > 0 {
		list = append(list, dump.Finding{Code: skipPoison.reason().Code, Messages: n.poison, Text: "Poison: these WCF bodies are cut short or malformed. " +
			"MSMQ will confirm them, but a service with the default settings faults on the first and stays down until it is removed. " +
			"'mqrescue analyze' says what is wrong; leave them out with --where."})
	}
	return append(list, n.differences.findings()...)
}

// markRepeats lets one of a group of equal messages go to each target: the one that is there already, or else the first.
// stands returns the target that a message has been sent to, and goes the one that it is about to be sent to; either may be nil.
func markRepeats(group []uint32, stands, goes func(n uint32) *target, skip func(n uint32)) {
	taken := map[*target]bool{}
	for _, n := range group {
		taken[stands(n)] = true
	}
	for _, n := range group {
		if t := goes(n); t != nil && taken[t] {
			skip(n)
		} else {
			taken[t] = true
		}
	}
}
