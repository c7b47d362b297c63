package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Query finds out what became of some messages. Add each of them, call Read once, and then ask.
// It takes 22 bytes a message, however large the ledger is.
type Query struct {
	ledger     *Ledger
	identities table
	importer   importer
	// journal is nil unless the query is a replay's.
	journal *Journal
	// all makes Read add each message that the ledger names.
	all bool

	// historyOf has an index into histories for each message that is the first with its identity.
	// For any other it has repeatBit and the number of that first one. It stays empty while all would be 0.
	historyOf []uint32
	length    int
	histories []*History
	// steps holds where each step has led, since most messages have the same history.
	steps  map[stepFrom]stepTo
	copies map[int]copyID
	// asked gives one more than the number of the message at each position of the run that is being read, or is empty.
	asked     []uint32
	positions int
}

const repeatBit = 1 << 31

type (
	stepFrom struct {
		step
		history uint32
	}
	stepTo struct {
		history    uint32
		isLastCopy bool
	}
	copyID struct {
		lane   *Lane
		number uint32
	}
)

// Query starts a query with no messages.
func (l *Ledger) Query() *Query {
	return &Query{ledger: l, importer: newImporter(l), histories: []*History{{}}, steps: map[stepFrom]stepTo{}, copies: map[int]copyID{}}
}

// Query starts a query to which each message of the journal's archive is added, in order.
func (j *Journal) Query() *Query {
	q := j.ledger.Query()
	q.journal = j
	q.Grow(j.Len())
	return q
}

// All reads the history of every message in the ledger, for [Query.Find]. Its memory grows with the ledger.
func (l *Ledger) All(ctx context.Context) (*Query, error) {
	q := l.Query()
	q.all = true
	// Archives of one length mostly hold the same messages.
	expected, counted := 0, map[int]bool{}
	for _, g := range l.logs {
		if n := g.run.Archive.Messages; !counted[n] {
			expected, counted[n] = min(expected+n, MaxMessages), true
		}
	}
	q.Grow(expected)
	return q, q.Read(ctx)
}

// Grow makes room for n messages at once, which takes less memory than growing by steps.
func (q *Query) Grow(n int) { q.identities.grow(n) }

func (q *Query) history(n int) uint32 {
	if n >= len(q.historyOf) {
		return 0
	}
	return q.historyOf[n]
}

func (q *Query) setHistory(n int, value uint32) {
	if n >= len(q.historyOf) {
		room := max(q.length, cap(q.identities.keys))
		q.historyOf = slices.Grow(q.historyOf, room-len(q.historyOf))[:room]
	}
	q.historyOf[n] = value
}

// Add takes a message with its body, and returns its number, from 0. The earlier releases knew some messages only by
// their place, so give the path of the file that it was read from, and its position there, if you know them.
func (q *Query) Add(m *dump.Message, file string, position int) int {
	n, isFirst := q.add(keyOf(m.Identity()))
	q.importer.add(n, m, isFirst, file, position)
	return n
}

func (q *Query) add(k key) (n int, isFirst bool) {
	n, first := q.Len(), q.identities.find(k)
	q.identities.put(n, k, first < 0)
	q.length++
	if first >= 0 {
		q.setHistory(n, repeatBit|uint32(first))
	}
	return n, first < 0
}

// Len returns the number of messages added.
func (q *Query) Len() int { return q.length }

// First returns the number of the first message that has the identity of message n. It needs no Read.
func (q *Query) First(n int) int {
	if first := q.history(n); first&repeatBit != 0 {
		return int(first &^ repeatBit)
	}
	return n
}

// WantCopy lets [Query.Copy] answer for message n. Call it before Read.
func (q *Query) WantCopy(n int) { q.copies[q.First(n)] = copyID{} }

// Read goes through the ledger.
func (q *Query) Read(ctx context.Context) error {
	for _, g := range q.ledger.logs {
		q.asked, q.positions = q.asked[:0], g.run.Archive.Messages
		err := cmp.Or(context.Cause(ctx), q.link(g))
		if err == nil {
			err = q.ledger.read(g, q.take, func() bool { return len(q.asked)+len(q.importer.unsure) > 0 })
		}
		if err != nil {
			return err
		}
	}
	if q.journal != nil {
		for _, n := range q.journal.early {
			q.advance(q.First(n.position), n.step, 0)
		}
	}
	q.asked, q.steps = nil, nil
	// The identities take most of the memory. Only Find looks one up from here on, and a replay records them.
	if q.journal != nil {
		q.identities = table{keys: q.identities.keys}
	} else if !q.all {
		q.identities = table{}
	}
	for _, h := range q.histories {
		h.finish()
	}
	return nil
}

// ask says that the message at a position of the run that is being read is message n.
func (q *Query) ask(position, n int) {
	if len(q.asked) == 0 {
		q.asked = append(q.asked, make([]uint32, q.positions)...)
	}
	q.asked[position] = uint32(q.First(n) + 1)
}

// at returns the number of the message at a position of the run that is being read, or -1.
func (q *Query) at(position int) int {
	if len(q.asked) == 0 {
		return -1
	}
	return int(q.asked[position]) - 1
}

func (q *Query) take(note *note) {
	switch note.kind {
	case resendRecord:
	case identityRecord:
		n := q.identities.find(note.key)
		if n < 0 && q.all {
			n, _ = q.add(note.key)
		}
		if n >= 0 {
			q.ask(note.position, n)
		}
	case aliasRecord, firstHashRecord:
		q.recognise(note.position, note.kind, note.key)
	default:
		if n := q.at(note.position); n >= 0 {
			q.advance(n, note.step, note.id)
		} else if len(q.importer.unsure) > 0 {
			q.takeUnsure(note)
		}
	}
}

func (q *Query) advance(n int, s step, id uint32) {
	s.bits &= stateBits | rehearsedBit
	from := stepFrom{s, q.history(n)}
	to, known := q.steps[from]
	if !known {
		next, isLastCopy := q.histories[from.history].with(s)
		to = stepTo{uint32(len(q.histories)), isLastCopy}
		q.steps[from], q.histories = to, append(q.histories, next)
	}
	q.setHistory(n, to.history)
	if _, wanted := q.copies[n]; wanted && to.isLastCopy && id != 0 {
		q.copies[n] = copyID{s.lane, id}
	}
}

// Of returns the history of message n, which the caller must not change. It is never nil.
func (q *Query) Of(n int) *History { return q.histories[q.history(q.First(n))] }

// Find returns the history of a message with its body, in a query from [Ledger.All]. Any goroutine may call it.
func (q *Query) Find(m *dump.Message) *History {
	h := q.histories[0]
	if n := q.identities.find(keyOf(m.Identity())); n >= 0 {
		h = q.Of(n)
	}
	for _, n := range q.importer.find(m) {
		if !h.Delivery.MayHaveArrived() {
			h = &History{Attempts: slices.Concat(q.Of(n).Attempts, h.Attempts)}
			h.finish()
		}
	}
	return h
}

// Copy returns the id under which message n last went to a real queue, if that copy may have arrived and its id is known.
func (q *Query) Copy(n int) (id msmq.MessageID, known bool) {
	c := q.copies[q.First(n)]
	if c.lane == nil || !slices.ContainsFunc(q.Of(n).Attempts, func(a Attempt) bool { return a.lane == c.lane && a.MayHaveArrived() }) {
		return id, false
	}
	return msmq.MessageID{Source: c.lane.Source, Number: c.number}, true
}

// Runs returns every run on the journals that know any of the messages, oldest first.
func (q *Query) Runs() (runs []*Run) {
	journals := map[msmq.GUID]bool{}
	for _, h := range q.histories {
		for _, a := range h.Attempts {
			journals[a.Run.JournalID] = true
		}
	}
	return slices.DeleteFunc(q.ledger.Runs(), func(r *Run) bool { return !journals[r.JournalID] })
}

// Runs returns every run, oldest first. Call it after [Query.Read].
func (l *Ledger) Runs() []*Run {
	return slices.SortedFunc(maps.Values(l.runs), func(a, b *Run) int { return cmp.Or(cmp.Compare(a.order, b.order), slices.Compare(a.id[:], b.id[:])) })
}

// OfArchive asks about every message of an archive. Their numbers are their positions. Damage to the archive is an error.
func (l *Ledger) OfArchive(ctx context.Context, path string) (*Query, error) {
	r, err := dump.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	q := l.Query()
	q.Grow(int(min(max(r.Manifest().Messages, 0), MaxMessages)))
	for m, err := range r.Messages() {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		q.Add(&m, path, q.Len())
	}
	return q, q.Read(ctx)
}
