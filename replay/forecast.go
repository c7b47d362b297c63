package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Forecast says what a [Run] would do with some messages, before they are in an archive.
// It takes about 24 bytes a message.
type Forecast struct {
	options  Options
	now      time.Time
	examiner *examiner
	query    *ledger.Query
	queues   map[*dump.Traits]msmq.Queue

	linkFinder   *linkFinder
	transactions transactionFinder

	// kindOf has an index into kinds for each message.
	kindOf  []uint32
	kinds   []forecastKind
	numbers map[forecastKind]uint32
}

// forecastKind is what messages that fare alike have in common.
type forecastKind struct {
	addressing  addressing
	content     skip
	differences differencesID
}

// NewForecast starts a forecast for a run with the options o at the time now. It ignores To and Allow, which
// [Forecast.Verdicts] takes instead. It asks the ledger, and the journals that lie beside some files.
func NewForecast(o Options, now time.Time, beside []string) (*Forecast, error) {
	l, err := ledger.Open(ledger.Options{State: o.State, Beside: beside})
	if err = cmp.Or(err, l.Unread); err != nil {
		return nil, err
	}
	f := &Forecast{options: o, now: now, query: l.Query(), queues: map[*dump.Traits]msmq.Queue{}, numbers: map[forecastKind]uint32{}}
	f.examiner, f.linkFinder = newExaminer(&f.options), newLinkFinder()
	return f, nil
}

// Grow makes room for n messages at once, which takes less memory than growing by steps.
func (f *Forecast) Grow(n int) {
	f.query.Grow(n)
	f.kindOf = slices.Grow(f.kindOf, n)
}

// Add takes the next block, with the position that each of its rows had in its file before any editing.
// The error may be a [dump.DamageError], and then none of the block is taken.
func (f *Forecast) Add(b *dump.Block, positions []int) error {
	messages, err := b.Messages()
	if err != nil {
		return err
	}
	for i, row := range b.Rows() {
		m, kind := &messages[i], forecastKind{addressing: addressingOf(row.Traits)}
		kind.content, kind.differences = f.examiner.examine(m, row.Traits, f.queueOf(row.Traits), f.now)
		number, seen := f.numbers[kind]
		if !seen {
			number = uint32(len(f.kinds))
			f.numbers[kind], f.kinds = number, append(f.kinds, kind)
		}
		f.linkFinder.add(len(f.kindOf), m)
		f.transactions.add(len(f.kindOf), m)
		f.kindOf = append(f.kindOf, number)
		f.query.Add(m, b.File(), positions[i])
	}
	return nil
}

// queueOf returns the destination as a packet holds it, which counts towards the limit on its size.
func (f *Forecast) queueOf(t *dump.Traits) msmq.Queue {
	queue, seen := f.queues[t]
	if !seen {
		if len(f.queues) >= maxRememberedTraits {
			clear(f.queues)
		}
		queue, _ = msmq.ParseQueue(formatNameOf(t.Destination))
		f.queues[t] = queue
	}
	return queue
}

// places returns the placement of each kind of message.
func (f *Forecast) places(to string, allow []string) ([]placement, error) {
	o := f.options
	o.To, o.Allow = to, allow
	targets, err := newTargets(&o)
	if err != nil {
		return nil, err
	}
	targets.unbounded = true
	places := make([]placement, len(f.kinds))
	for i, kind := range f.kinds {
		if places[i], err = o.place(kind.addressing, targets); err != nil {
			return nil, err
		}
	}
	return places, nil
}

// Verdict is what a run would do with a message. Its findings count no messages.
type Verdict struct {
	// Skip says why the message is not sent. Its code is empty if it is.
	Skip dump.Finding
	// Delivered is set if that is because a real queue has confirmed it before.
	Delivered bool
	// Differences say what the copy of a message that is sent loses or causes.
	Differences []dump.Finding
	// Harms has the codes of those that would hold it back, had they not been allowed.
	Harms []string

	differences differenceSet
}

// Verdicts returns the verdict on each message, in the order of adding. Messages that fare alike share one.
// Call it after the last Add. to and allow are as in [Options]; with neither, every host is allowed.
func (f *Forecast) Verdicts(ctx context.Context, to string, allow []string) ([]*Verdict, error) {
	links := f.linkFinder.links(f.query.First)
	for _, l := range links {
		f.query.WantCopy(int(l.to))
	}
	places, err := f.places(to, allow)
	if err == nil {
		err = f.query.Read(ctx)
	}
	if err != nil {
		return nil, err
	}
	ofKind := make([]*Verdict, len(f.kinds))
	for i, kind := range f.kinds {
		ofKind[i] = newVerdict(places[i].skipOf(kind.content), f.examiner.distinct[kind.differences])
	}
	verdicts := make([]*Verdict, len(f.kindOf))
	repeat, taken := newVerdict(skipRepeat, 0), make([]bool, len(f.kindOf))
	sentBefore := copyVerdicts{f.options.Resend, map[historyAt]*Verdict{}, map[skip]*Verdict{}}
	for n, kind := range f.kindOf {
		verdicts[n] = cmp.Or(sentBefore.of(f.query.Of(n), places[kind].target), ofKind[kind])
		if first := f.query.First(n); verdicts[n].Skip.Code == "" {
			if taken[first] {
				verdicts[n] = repeat
			}
			taken[first] = true
		}
	}
	f.relate(verdicts, places, links)
	return verdicts, nil
}

// relate changes the verdicts on messages that are linked to others, or share a transaction with them.
func (f *Forecast) relate(verdicts []*Verdict, places []placement, links []link) {
	goesTo := func(n uint32) *target {
		if verdicts[n].Skip.Code != "" {
			return nil
		}
		return places[f.kindOf[n]].target
	}
	shared := map[differenceSet]*Verdict{}
	revise := func(n uint32, d differenceSet) {
		if shared[d] == nil {
			shared[d] = newVerdict(skipFor(d.holds()&^f.options.released()), d)
		}
		verdicts[n] = shared[d]
	}
	for _, l := range links {
		if t := goesTo(l.from); t != nil {
			_, known := f.query.Copy(int(l.to))
			before := f.query.Of(int(l.to)).At(t.formatName)
			follows := goesTo(l.to) == t || known && isOnlyCopy(&before)
			revise(l.from, verdicts[l.from].differences|l.difference(follows, goesTo(l.to) != nil || before.MayHaveArrived()))
		}
	}
	for _, t := range f.transactions.whole {
		strays := func(n uint32) bool { return goesTo(n) == nil || goesTo(n) != goesTo(t[0]) }
		if slices.ContainsFunc(t, strays) || f.options.splitsTransactions() {
			continue
		}
		for _, n := range t {
			revise(n, verdicts[n].differences&^(1<<differsTransactionSplit))
		}
	}
}

func newVerdict(why skip, differences differenceSet) *Verdict {
	if why != noSkip {
		return &Verdict{Skip: skipFinding(why.reason(), 0)}
	}
	v := &Verdict{differences: differences, Harms: (differences.holds() & hold.AllowHarmful).Codes()}
	for d := range differenceKinds {
		if differences.has(d) {
			v.Differences = append(v.Differences, d.finding(0))
		}
	}
	return v
}

// copyVerdicts are those on messages that have gone before. Each names the first such copy.
type copyVerdicts struct {
	resend    Resend
	byHistory map[historyAt]*Verdict
	bySkip    map[skip]*Verdict
}

// of returns nil unless the ledger keeps a message from going to a target.
func (c copyVerdicts) of(h *ledger.History, t *target) *Verdict {
	key := historyAt{h, t}
	v, known := c.byHistory[key]
	if known || t == nil {
		return v
	}
	if c.resend.keepsBack(new(h.At(""))) {
		d := h.At(t.formatName)
		why := skipForCopy(&d)
		if c.bySkip[why] == nil {
			c.bySkip[why] = newVerdict(why, 0)
			c.bySkip[why].Skip.Text += " The first of them went " + d.Describe() + "."
			c.bySkip[why].Delivered = d.State == ledger.Confirmed
		}
		v = c.bySkip[why]
	}
	c.byHistory[key] = v
	return v
}
