package replay

import (
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Forecast says what a first [Run] would do with some messages, before they are in an archive.
// It takes about 24 bytes a message.
type Forecast struct {
	options  Options
	now      time.Time
	examiner *examiner
	approval proof.Approval
	query    *ledger.Query
	queues   map[*dump.Traits]msmq.Queue

	// kindOf has an index into kinds for each message.
	kindOf  []uint32
	kinds   []forecastKind
	numbers map[forecastKind]uint32
}

// forecastKind is what messages that fare alike have in common.
type forecastKind struct {
	file         string
	addressing   addressing
	content      skip
	consequences consequencesID
}

// Prospect is one reason for skipping, or one loss in the copies. It counts the messages of one file to one
// destination that this applies to.
type Prospect struct {
	File, Destination string
	// Skipped messages are not sent, each for one reason. Otherwise the finding says what their copies
	// lose or cause, and Harmful is set if they go only because that harm was allowed.
	Skipped, Harmful bool
	dump.Finding
}

// NewForecast starts a forecast for a run with the options o at the time now. It ignores To and Allow, which
// [Forecast.Prospects] takes instead.
func NewForecast(o Options, now time.Time) *Forecast {
	f := &Forecast{options: o, now: now, query: new(ledger.Ledger).Query(), queues: map[*dump.Traits]msmq.Queue{}, numbers: map[forecastKind]uint32{}}
	f.examiner = newExaminer(&f.options)
	return f
}

// Add takes the next block. The error may be a [dump.DamageError], and then none of the block is taken.
func (f *Forecast) Add(b *dump.Block) error {
	messages, err := b.Messages()
	if err != nil {
		return err
	}
	for i, row := range b.Rows() {
		m, kind := &messages[i], forecastKind{file: b.File(), addressing: addressingOf(row.Traits)}
		kind.content, kind.consequences = f.examiner.examine(m, row.Traits, f.queueOf(row.Traits), f.now)
		number, seen := f.numbers[kind]
		if !seen {
			number = uint32(len(f.kinds))
			f.numbers[kind], f.kinds = number, append(f.kinds, kind)
		}
		f.kindOf = append(f.kindOf, number)
		f.query.Add(m, "", 0)
		f.approval.Add(m, m.Destination)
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

// Approval returns the code that [Options.Approved] takes. It stands for exactly these messages, with this
// content, going to their own destinations or to one queue. to and allow are as in [Forecast.Prospects].
func (f *Forecast) Approval(to string, allow []string) (string, error) {
	places, err := f.places(to, allow)
	partial := slices.ContainsFunc(places, func(p placement) bool { return p.refusal == skipNotAllowed })
	return f.approval.Code(to, partial), err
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

// Verdict is what a first run would do with a message. Its findings count no messages.
type Verdict struct {
	// Skip says why the message is not sent. Its code is empty if it is.
	Skip dump.Finding
	// Differences say what the copy of a message that is sent loses or causes.
	Differences []dump.Finding
	// Harms has the codes of those that would hold it back, had they not been allowed.
	Harms []string
}

// Verdicts returns the verdict on each message, in the order of adding. Messages that fare alike share one.
// Call it after the last Add. to and allow are as in [Options]; with neither, every host is allowed.
func (f *Forecast) Verdicts(to string, allow []string) ([]*Verdict, error) {
	places, err := f.places(to, allow)
	if err != nil {
		return nil, err
	}
	ofKind := make([]*Verdict, len(f.kinds))
	for i, kind := range f.kinds {
		ofKind[i] = newVerdict(places[i].skipOf(kind.content), f.examiner.distinct[kind.consequences].differences)
	}
	verdicts := make([]*Verdict, len(f.kindOf))
	repeat, taken := newVerdict(skipRepeat, 0), make([]bool, len(f.kindOf))
	for n, kind := range f.kindOf {
		verdicts[n] = ofKind[kind]
		if first := f.query.First(n); verdicts[n].Skip.Code == "" {
			if taken[first] {
				verdicts[n] = repeat
			}
			taken[first] = true
		}
	}
	return verdicts, nil
}

func newVerdict(why skip, differences differenceSet) *Verdict {
	if why != noSkip {
		return &Verdict{Skip: skipFinding(why.reason(), 0)}
	}
	v := &Verdict{Harms: (differences.holds() & hold.AllowHarmful).Codes()}
	for d := range differenceKinds {
		if differences.has(d) {
			v.Differences = append(v.Differences, d.finding(0))
		}
	}
	return v
}

// Prospects adds up [Forecast.Verdicts].
func (f *Forecast) Prospects(to string, allow []string) (list []Prospect, err error) {
	verdicts, err := f.Verdicts(to, allow)
	rows := map[Prospect]int{}
	add := func(p Prospect) {
		if _, seen := rows[p]; !seen {
			rows[p], list = len(list), append(list, p)
		}
		list[rows[p]].Messages++
	}
	for n, v := range verdicts {
		kind := &f.kinds[f.kindOf[n]]
		if v.Skip.Code != "" {
			add(Prospect{File: kind.file, Destination: kind.addressing.destination, Skipped: true, Finding: v.Skip})
		}
		for _, d := range v.Differences {
			add(Prospect{File: kind.file, Destination: kind.addressing.destination, Harmful: slices.Contains(v.Harms, d.Code), Finding: d})
		}
	}
	return list, err
}
