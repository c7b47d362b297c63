package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// This file keeps the boundaries of transactions with several messages. One that does not go whole is split.

// transaction holds the positions of its messages.
type transaction []uint32

// transactionFinder takes each message once, in order, and finds the transactions that are whole in the archive.
type transactionFinder struct {
	whole []transaction
	open  map[stream]openTransaction
}

// stream is what one sender sends to one queue, where one transaction ends before the next begins.
type stream struct{ sender, destination string }

type openTransaction struct {
	transaction
	id, number uint32
}

func (f *transactionFinder) add(position int, m *dump.Message) {
	if !m.Transactional || m.MSMQ == nil || m.MSMQ.Transaction == nil {
		return
	}
	part := m.MSMQ.Transaction
	if len(f.open) == 0 && (part.Last || !part.First) {
		return
	}
	sender, _, _ := strings.Cut(m.ID, `\`)
	key := stream{sender, m.Destination}
	t, begun := f.open[key]
	delete(f.open, key)
	if part.First {
		t = openTransaction{id: part.ID}
	} else if !begun || part.ID != t.id || part.Number != 0 && part.Number != t.number+1 {
		return
	}
	t.transaction, t.number = append(t.transaction, uint32(position)), part.Number
	switch {
	case !part.Last:
		if f.open == nil {
			f.open = map[stream]openTransaction{}
		}
		f.open[key] = t
	case !part.First:
		f.whole = append(f.whole, t.transaction)
	}
}

// keepTransactions leaves those that go whole, without their messages that have gone already. The rest of one that an
// earlier run began goes on that run's lane, as a transaction has one sender.
func (s *triage) keepTransactions() {
	kept := s.transactions.whole[:0]
	for _, t := range s.transactions.whole {
		last := s.intents[t[len(t)-1]]
		start := slices.IndexFunc(t, func(position uint32) bool { return s.intents[position].goes() })
		strays := func(position uint32) bool {
			return !s.intents[position].goes() || s.intents[position].target != last.target
		}
		if start < 0 || slices.ContainsFunc(t[start:], strays) || s.options.splitsTransactions() {
			continue
		}
		if start > 0 {
			rt := s.leftOpenBy(t[:start], s.targets.numbered(last.target))
			if rt == nil {
				continue
			}
			rt.inTransaction = true
			for _, position := range t[start:] {
				s.run.finishing[position] = rt
			}
		}
		kept = append(kept, t[start:])
	}
	s.transactions = transactionFinder{whole: kept}
}

func (o *Options) splitsTransactions() bool { return o.Transactional != nil && !*o.Transactional }

// leftOpenBy returns the earlier route of a target whose last messages are the start of a transaction, or nil.
func (s *triage) leftOpenBy(start transaction, t *target) *route {
	j := s.run.journal
	last := j.Entry(int(start[len(start)-1]))
	i := slices.IndexFunc(t.earlier, func(rt *route) bool { return rt.id == last.Lane })
	if i < 0 || !last.Continued() || last.Sequence() == 0 || last.Sequence() != j.Lane(last.Lane).Transactional {
		return nil
	}
	for _, position := range start {
		if e := j.Entry(int(position)); e.Lane != last.Lane || !e.State().MayHaveArrived() || s.intents[position].due {
			return nil
		}
	}
	return t.earlier[i]
}

// routeOf returns the route that takes a message for a target.
func (r *run) routeOf(position int, t *target) *route {
	return cmp.Or(r.finishing[uint32(position)], t.route)
}

// joinTransactions marks the messages that others follow in their transaction, and keeps other senders' messages from
// coming between them. A limit may stop in the middle of a lane's last transaction, which the next run finishes.
// The local service cannot leave one open.
func (r *run) joinTransactions(transactions []transaction, intents []intent) {
	if len(transactions) == 0 {
		return
	}
	r.continued = make([]bool, len(intents))
	turns := make([]uint32, len(intents))
	for _, t := range transactions {
		going := t
		if cut := slices.IndexFunc(t, func(position uint32) bool { return !intents[position].goes() }); cut >= 0 {
			going = t[:cut]
		}
		if len(going) == 0 {
			continue
		}
		last := going[len(going)-1]
		rt := r.routeOf(int(last), r.targets.numbered(intents[last].target))
		if len(going) < len(t) && (rt.lane.Local || last != rt.queue[len(rt.queue)-1]) {
			continue
		}
		for _, position := range going {
			r.continued[position], turns[position] = position != t[len(t)-1], last
		}
		r.notes.differences[differsTransactionSplit] -= len(going)
	}
	for _, rt := range r.routes {
		slices.SortStableFunc(rt.queue, func(a, b uint32) int { return cmp.Compare(max(turns[a], a), max(turns[b], b)) })
	}
}

func (r *run) isContinued(position uint32) bool { return r.continued != nil && r.continued[position] }

// transactionOf returns the boundaries of a message that is sent on the wire, without its sequence. They come from the
// journal, so that a repeat has the same. A transaction's id is the sequence number of its first message.
func (rt *route) transactionOf(e ledger.Entry, m *dump.Message) msmq.Transaction {
	number := e.Sequence()
	start := number
	for start > 1 && m.MSMQ != nil && m.MSMQ.Transaction != nil && !m.MSMQ.Transaction.First {
		position, found := rt.find(ledger.TransactionalBase + start - 1)
		if !found || !rt.run.journal.Entry(position).Continued() {
			break
		}
		start--
		if start == rt.walked.number {
			start = rt.walked.start
			break
		}
	}
	rt.walked.number, rt.walked.start = number, start
	return msmq.Transaction{ID: start, First: start == number, Last: !e.Continued()}
}
