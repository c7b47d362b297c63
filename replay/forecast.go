package replay

import (
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Forecast says what a first [Run] would do with some messages, before they are in an archive.
// It takes about 24 bytes a message.
type Forecast struct {
	options  Options
	now      time.Time
	examiner *examiner
	approval proof.Approval
	inquiry  *proof.Inquiry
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
	// lose or cause, and Harmful is set if a WCF service is known to fault on them for that.
	Skipped, Harmful bool
	dump.Finding
}

// NewForecast starts a forecast for a run with the options o at the time now. It ignores To and Allow, which
// [Forecast.Prospects] takes instead.
func NewForecast(o Options, now time.Time) *Forecast {
	f := &Forecast{options: o, now: now, inquiry: proof.NewInquiry(nil), queues: map[*dump.Traits]msmq.Queue{}, numbers: map[forecastKind]uint32{}}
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
		f.inquiry.Add(m, "")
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

// Prospects returns what a run would skip, and what its copies would lose. Call it after the last Add. to and
// allow are as in [Options]; with neither, every host is allowed.
func (f *Forecast) Prospects(to string, allow []string) ([]Prospect, error) {
	places, err := f.places(to, allow)
	if err != nil {
		return nil, err
	}
	sizes, repeats := make([]int, len(f.kinds)), make([]int, len(f.kinds))
	for _, kind := range f.kindOf {
		sizes[kind]++
	}
	goes := func(n uint32) *target {
		if kind := f.kindOf[n]; places[kind].skipOf(f.kinds[kind].content) == noSkip {
			return places[kind].target
		}
		return nil
	}
	for group := range f.inquiry.Repeats() {
		markRepeats(group, func(uint32) *target { return nil }, goes, func(n uint32) { repeats[f.kindOf[n]]++ })
	}

	list := prospectList{rows: map[Prospect]int{}}
	for i, kind := range f.kinds {
		of := Prospect{File: kind.file, Destination: kind.addressing.destination}
		if why := places[i].skipOf(kind.content); why != noSkip {
			list.addSkip(of, why, sizes[i])
			continue
		}
		list.addSkip(of, skipRepeat, repeats[i])
		list.addConsequences(of, f.examiner.distinct[kind.consequences], sizes[i]-repeats[i])
	}
	return list.prospects, nil
}

// prospectList adds up the prospects that differ only in their numbers.
type prospectList struct {
	prospects []Prospect
	rows      map[Prospect]int
}

func (l *prospectList) add(p Prospect, messages int) {
	if p.Messages = 0; messages == 0 {
		return
	}
	row, seen := l.rows[p]
	if !seen {
		row = len(l.prospects)
		l.rows[p], l.prospects = row, append(l.prospects, p)
	}
	l.prospects[row].Messages += messages
}

func (l *prospectList) addSkip(p Prospect, why skip, messages int) {
	p.Skipped, p.Finding = true, skipFinding(why.reason(), messages)
	l.add(p, messages)
}

func (l *prospectList) addConsequences(p Prospect, c consequences, messages int) {
	var counts consequenceCounts
	counts.add(c)
	for _, finding := range counts.findings() {
		p.Finding, p.Harmful = finding, finding.Code == c.harm().reason().Code
		l.add(p, messages)
	}
}
