package proof

import (
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// Inquiry finds out what journals say of some messages. Add every message, then
// consult each journal, then ask. It takes 20 bytes a message, however large the journals are.
type Inquiry struct {
	fingerprinter fingerprinter
	messages      table
	// old is kept only if a journal has the first release's fingerprints.
	old *table

	// answers has an index into distinct for each message.
	answers  []uint32
	distinct []answer
	// blank holds the answer that a message starts with, for each spelling of a queue.
	blank map[string]uint32
	known map[string]int
}

// answer is all that has been heard so far of a message. Messages that fare alike share one.
type answer struct {
	// meant is the key of the queue that the message should be in, or "" if the journals are to say.
	meant string
	// heard, unless nil, comes on top of the answer with the number before.
	heard  *testimony
	before uint32
	// delivery is nil until it has been asked for.
	delivery *Delivery
}

const (
	// RepeatCode is the reason for skipping a message that its archive holds twice for one queue.
	RepeatCode = "repeat"
	// NotAllowedCode is the reason for skipping one whose host the run may not send to.
	NotAllowedCode = "not-allowed"
)

// Link returns the number of the message that stands at a position of a journal's archive, or -1.
type Link func(position int) int

// SamePosition is the Link for messages that were added in the order of the journal's archive.
func SamePosition(position int) int { return position }

// NewInquiry starts an inquiry that will consult js.
func NewInquiry(js Journals) *Inquiry {
	q := &Inquiry{distinct: []answer{{}}, blank: map[string]uint32{"": 0}, known: map[string]int{}}
	if slices.ContainsFunc(js, func(j summary) bool { return j.hasOldFingerprints }) {
		q.old = &table{}
	}
	return q
}

// Grow makes room for n messages at once, which spares the memory that growing by steps takes.
func (q *Inquiry) Grow(n int) {
	q.messages.prints, q.answers = slices.Grow(q.messages.prints, n), slices.Grow(q.answers, n)
}

// Add takes a message with its body, and returns its number, from 0. The message should be in the queue
// meant; with "" that is the queue where a real run last wanted it. A nil message only takes up a number.
func (q *Inquiry) Add(m *dump.Message, meant string) int {
	var f, old journal.Fingerprint
	if m != nil {
		f = q.fingerprinter.of(m)
	}
	q.messages.prints = append(q.messages.prints, f)
	if q.old != nil {
		if m != nil {
			old = oldFingerprint(m)
		}
		q.old.prints = append(q.old.prints, old)
	}
	blank, seen := q.blank[meant]
	if !seen {
		blank = q.number(answer{meant: address.KeyOf(meant)})
		q.blank[meant] = blank
	}
	q.answers = append(q.answers, blank)
	return len(q.answers) - 1
}

func (q *Inquiry) number(a answer) uint32 {
	q.distinct = append(q.distinct, a)
	return uint32(len(q.distinct) - 1)
}

func (q *Inquiry) answerOf(n int) *answer { return &q.distinct[q.answers[n]] }

// Of returns what the journals consulted say of a message.
func (q *Inquiry) Of(n int) Delivery {
	last := q.answerOf(n)
	if last.delivery == nil {
		var all []testimony
		for a := last; a.heard != nil; a = &q.distinct[a.before] {
			all = append(all, *a.heard)
		}
		slices.Reverse(all)
		last.delivery = new(weigh(all, last.meant))
	}
	return *last.delivery
}

// Known returns how many of the messages a journal that was consulted says anything about.
func (q *Inquiry) Known(path string) int { return q.known[path] }

// Fingerprints returns each message's fingerprint, for a journal to record.
func (q *Inquiry) Fingerprints() []journal.Fingerprint { return q.messages.prints }

// Repeats yields the numbers of each group of messages that are one and the same. Messages
// without an id are never that: nothing says that two equal ones were not both meant.
func (q *Inquiry) Repeats() iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		t := &q.messages
		t.sort()
		for rest := t.order; len(rest) > 0; {
			f := t.prints[rest[0]]
			group := t.leading(rest, f)
			if rest = rest[len(group):]; len(group) > 1 && hasID(f) && !yield(group) {
				return
			}
		}
	}
}

// Consult takes in all that a journal says, and returns how many of the messages that concerns.
// Without a link it learns only of messages that were sent, as only those have fingerprints there.
func (q *Inquiry) Consult(j Journal, link Link) (known int, err error) {
	h := q.newHearing(j, link)
	for position := 0; link != nil && position < j.Len(); position++ {
		if n, e := h.linked(position), j.Entry(position); n >= 0 && e.State() < journal.InDoubt {
			if h.tell(n, word{entry: e}); sourceOf(q.messages.prints[n]) != 0 && j.Reason(e).Code == RepeatCode {
				h.repeats[n] = e.Lane
			}
		}
	}
	err = j.Sends(j.Path, h.hear)
	q.known[j.Path] = h.known
	return h.known, err
}

// ConsultSuperseded takes in only the real sends that the journal's ledger no longer shows.
func (q *Inquiry) ConsultSuperseded(j Journal, link Link) error {
	if j.Superseded == 0 {
		return nil
	}
	h := q.newHearing(j, link)
	return j.Sends(j.Path, func(s journal.Sent) {
		if s.Superseded && !s.Entry.Rehearsed() {
			h.hear(s)
		}
	})
}
