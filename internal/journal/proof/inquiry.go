package proof

import (
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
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
	numbers  map[answer]uint32
	// blank holds the answer that a message starts with, for each spelling of a queue.
	blank map[string]uint32
	known map[string]int
}

// answer is what is known so far of a message.
type answer struct {
	// meant is the key of the queue that the message should be in, or "" for any.
	meant    string
	delivery Delivery
	// by is the journal that delivery comes from. Its copies share it.
	by msmq.GUID
}

// RepeatCode is the journal's reason for skipping a message that its archive holds twice for one queue.
const RepeatCode = "repeat"

// Link returns the number of the message that stands at a position of a journal's archive, or -1.
type Link func(position int) int

// SamePosition is the Link for messages that were added in the order of the journal's archive.
func SamePosition(position int) int { return position }

// NewInquiry starts an inquiry that will consult js.
func NewInquiry(js Journals) *Inquiry {
	q := &Inquiry{distinct: []answer{{}}, numbers: map[answer]uint32{{}: 0}, blank: map[string]uint32{"": 0}, known: map[string]int{}}
	if slices.ContainsFunc(js, func(j summary) bool { return j.hasOldFingerprints }) {
		q.old = &table{}
	}
	return q
}

// Grow makes room for n messages at once, which spares the memory that growing by steps takes.
func (q *Inquiry) Grow(n int) {
	q.messages.prints, q.answers = slices.Grow(q.messages.prints, n), slices.Grow(q.answers, n)
}

// Add takes a message with its body, and returns its number, from 0. The message should be in the
// queue meant; with "" any queue will do. A nil message only takes up a number.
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
	n, seen := q.numbers[a]
	if !seen {
		n = uint32(len(q.distinct))
		q.numbers[a], q.distinct = n, append(q.distinct, a)
	}
	return n
}

// Of returns what the journals consulted say of a message.
func (q *Inquiry) Of(n int) Delivery { return q.distinct[q.answers[n]].delivery }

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

// hearing is the reading of one journal.
type hearing struct {
	inquiry *Inquiry
	journal Journal
	link    Link
	told    []bool
	known   int
	// repeats holds the lane of each live message that the journal has skipped as a repeat.
	repeats map[int]journal.LaneID
	// inEarnest is as in Delivery.
	inEarnest bool
	// steps remembers the answer that a word leads to from another, as most messages fare alike.
	steps map[step]uint32
}

// word is what a journal says of one message.
type word struct {
	entry journal.Entry
	// repeat is as in Delivery. unsure means that it may have been said of another message.
	repeat, unsure bool
}

type step struct {
	from uint32
	word word
}

func (q *Inquiry) newHearing(j Journal, link Link) *hearing {
	if q.messages.sort(); q.old != nil {
		q.old.sort()
	}
	return &hearing{
		inquiry: q, journal: j, link: link, told: make([]bool, len(q.answers)),
		steps: map[step]uint32{}, repeats: map[int]journal.LaneID{}, inEarnest: !j.HasMetRehearsal(),
	}
}

func (h *hearing) linked(position int) int {
	if h.link == nil {
		return -1
	}
	if n := h.link(position); n < len(h.told) {
		return n
	}
	return -1
}

// hear passes the word on a sending to every message that was, or may have been, the one sent.
func (h *hearing) hear(s journal.Sent) {
	linked := h.linked(s.Position)
	group, unsure := h.identify(s, linked)
	source := sourceOf(s.Fingerprint)
	if linked >= 0 && slices.Contains(group, uint32(linked)) {
		source = sourceOf(h.inquiry.messages.prints[linked])
	} else if s.OldFingerprint {
		source = 0
	}
	for _, n := range group {
		if h.awaitsOwnCopy(int(n), source, s.Entry.Lane) {
			continue
		}
		repeat := len(group) > 1 && !unsure && (linked >= 0 && int(n) != linked || linked < 0 && n != group[0])
		h.tell(int(n), word{s.Entry, repeat, unsure})
	}
}

// awaitsOwnCopy reports whether a copy from another live queue proves nothing about a message. With no
// queue that it is meant for, only a journal that skipped it as that copy's repeat shows them bound for the same one.
func (h *hearing) awaitsOwnCopy(n int, source uint16, sentOn journal.LaneID) bool {
	q := h.inquiry
	if own := sourceOf(q.messages.prints[n]); own == 0 || source == 0 || own == source || q.distinct[q.answers[n]].meant != "" {
		return false
	}
	lane := h.repeats[n]
	return lane == 0 || address.KeyOf(h.journal.Lane(lane).Destination) != address.KeyOf(h.journal.Lane(sentOn).Destination)
}

// identify returns the messages that a sending is about. It is unsure if they differ, and only one was sent.
func (h *hearing) identify(s journal.Sent, linked int) (group []uint32, unsure bool) {
	messages, old := &h.inquiry.messages, h.inquiry.old
	if !s.OldFingerprint {
		group = messages.matching(s.Fingerprint)
	}
	switch {
	case len(group) > 0 && hasID(s.Fingerprint):
		return group, false
	case linked >= 0 && hasID(messages.prints[linked]):
		return messages.matching(messages.prints[linked]), false
	case linked >= 0:
		return []uint32{uint32(linked)}, false
	case s.OldFingerprint && old != nil:
		group = old.matching(s.Fingerprint)
		return group, slices.ContainsFunc(group, func(n uint32) bool { return messages.prints[n] != messages.prints[group[0]] })
	}
	return group, len(group) > 1
}

func (h *hearing) tell(n int, w word) {
	q := h.inquiry
	if !h.told[n] {
		h.told[n] = true
		h.known++
	}
	w.entry.ID = 0
	s := step{q.answers[n], w}
	next, seen := h.steps[s]
	if !seen {
		next = q.number(h.weigh(q.distinct[s.from], w))
		h.steps[s] = next
	}
	q.answers[n] = next
}

// weigh returns the answer once a word has been heard.
func (h *hearing) weigh(a answer, w word) answer {
	j, e := h.journal, w.entry
	d := Delivery{State: e.State(), Reason: j.Reason(e), Journal: j.Path, Rehearsal: e.Rehearsed(), Repeat: w.repeat, inEarnest: h.inEarnest}
	if e.Lane != 0 {
		d.Destination = j.Lane(e.Lane).Destination
		d.inEarnest = d.inEarnest || j.Lane(e.Lane).Receiver == journal.Real
		d.Elsewhere = d.State >= journal.InDoubt && a.meant != "" && address.KeyOf(d.Destination) != a.meant
	}
	if w.unsure && d.State.MayHaveArrived() {
		d.State = journal.InDoubt
	}
	// Two copies of one journal tell of the same sending.
	fromCopy := a.by == j.GUID && a.delivery.Journal != j.Path
	doubled := a.delivery.Doubled || a.delivery.MayHaveArrived() && d.MayHaveArrived() && !w.unsure && !fromCopy
	rehearsed := a.delivery.Rehearsed
	if d.Rehearsal && !d.Elsewhere && d.State.MayHaveArrived() {
		rehearsed = max(rehearsed, d.State)
	}
	if a.delivery.Journal == "" || d.outweighs(a.delivery) {
		a.delivery, a.by = d, j.GUID
	}
	a.delivery.Doubled, a.delivery.Rehearsed = doubled, rehearsed
	return a
}
