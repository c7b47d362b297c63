package analyze

import (
	"math"
	"time"
	"unsafe"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// Options say what an [Analyzer] counts beside the addresses.
type Options struct {
	// By holds one grouping an element: a key such as "host", or several joined
	// by "+". The keys are host, queue, field, action, hour, size, class,
	// source, input, state and unit-of-order, the names that selectors know, and
	// those of Extract. A message with several values counts under each.
	By []string
	// Extract names values inside messages, each as NAME=PATH. A JMS property
	// is named as NAME=header:PROPERTY.
	Extract []string
	// Duplicates asks for [Result.Duplicates] and [Result.Repeats].
	Duplicates bool
	// Now is the time that expiry is judged by. Zero means the present.
	Now time.Time
	// Backlog asks for [Result.Backlog].
	Backlog bool
}

// Total sums up some messages.
type Total struct {
	Messages, Bytes int64
	// Oldest and Newest are times of sending, and zero if no message states one.
	Oldest, Newest time.Time
}

// Result is what an [Analyzer] found.
type Result struct {
	Total
	// Addresses has the keys field and address. A message counts once for each
	// distinct pair, and the rows come field by field.
	Addresses Grouping
	// Groupings follow [Options.By].
	Groupings []Grouping
	Findings  []dump.Finding
	// Backlog counts the messages by when they were sent, in order of time.
	Backlog []Period
	// Failures counts the messages that a service bus gave up on. Its keys are
	// message_type, exception and failed_queue.
	Failures Grouping
	// Duplicates counts the messages whose content equals an earlier one's. Repeats
	// lists the largest such groups, by the positions of the first and of those that repeat it.
	Duplicates int64
	Repeats    Grouping
	// Hints name the paths that found nothing, and count the messages that could not be looked into.
	Hints []string
}

// Analyzer adds up blocks from their rows, and reads bodies only if its options
// look inside them. Its memory is bounded however many blocks it is given,
// except for 16 bytes a message with [Options.Duplicates].
type Analyzer struct {
	now       int64
	total     tally
	addresses *table
	groupings []*table
	checks    checks
	lifecycle lifecycle
	backlog   *backlog
	failures  *table
	// names are the keys that columns reads from each message. columns and duplicates may be nil.
	names      []string
	columns    *filter.Columns
	duplicates *duplicates

	// Rows are first summed by their Traits, which costs one lookup each. fine
	// also tells them apart by hour or size, and is nil unless a grouping does.
	file           string
	coarse         map[*dump.Traits]*tally
	fine           map[cell]*tally
	byHour, bySize bool
	// recent answers most lookups in coarse, at a fifth of the cost.
	recent [1024]struct {
		traits *dump.Traits
		sum    *tally
	}
}

// maxPending bounds the sums that wait to be entered in the tables.
const maxPending = 2048

// NewAnalyzer fails only for a key that it does not know, or a faulty extraction.
func NewAnalyzer(o Options) (*Analyzer, error) {
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	a := &Analyzer{now: o.Now.UnixMilli(), total: emptyTally(), addresses: newAddressTable(), coarse: map[*dump.Traits]*tally{}}
	a.failures = newFailureTable()
	extractions, err := filter.ParseExtractions(o.Extract)
	if err != nil {
		return nil, err
	}
	for _, by := range o.By {
		t, err := a.newGroupingTable(by, extractions, len(o.By))
		if err != nil {
			return nil, err
		}
		a.groupings = append(a.groupings, t)
		a.byHour, a.bySize = a.byHour || t.has(keyHour), a.bySize || t.has(keySize)
	}
	if a.byHour || a.bySize {
		a.fine = map[cell]*tally{}
	}
	if len(a.names) > 0 {
		a.columns = filter.NewColumns(a.names, extractions, o.Now)
	}
	if o.Duplicates {
		a.duplicates = new(duplicates)
	}
	if o.Backlog {
		a.backlog = newBacklog()
	}
	return a, nil
}

// Add counts the messages of b. After a [dump.DamageError] none of them has
// been counted, and more blocks may follow.
func (a *Analyzer) Add(b *dump.Block) error {
	e, err := a.examine(b)
	if err != nil {
		return err
	}
	return a.count(e)
}

func (a *Analyzer) count(e examined) error {
	b := e.Block
	if err := a.lifecycle.add(b, a.now); err != nil {
		return err
	}
	if b.File() != a.file || len(a.coarse)+len(a.fine) > maxPending {
		a.flush()
		a.file = b.File()
	}
	rows := b.Rows()
	for i := range rows {
		row := &rows[i]
		// Traits lie a few hundred bytes apart in memory, so their address is a fair hash.
		recent := &a.recent[uintptr(unsafe.Pointer(row.Traits))>>7%uintptr(len(a.recent))]
		if recent.traits != row.Traits {
			recent.traits, recent.sum = row.Traits, a.sumOf(row.Traits)
		}
		recent.sum.count(row)
		if row.Expires != dump.NoTime && !row.Traits.JMS {
			a.checks.addExpiry(row.Expires, a.now)
		}
	}
	if a.fine != nil {
		a.addFine(rows)
	}
	a.backlog.add(rows)
	a.countInside(e)
	return a.duplicates.add(b, e.digests)
}

func (a *Analyzer) sumOf(traits *dump.Traits) *tally {
	if a.coarse[traits] == nil {
		a.coarse[traits] = new(emptyTally())
	}
	return a.coarse[traits]
}

func (a *Analyzer) addFine(rows []dump.Row) {
	for i := range rows {
		row := &rows[i]
		c := cell{traits: row.Traits}
		if a.byHour {
			c.hour = floorTime(row.Sent, time.Hour.Milliseconds())
		}
		if a.bySize {
			c.size = sizeClass(row.Size)
		}
		if a.fine[c] == nil {
			a.fine[c] = new(emptyTally())
		}
		a.fine[c].count(row)
	}
}

func (a *Analyzer) flush() {
	for traits, sum := range a.coarse {
		a.total.add(sum)
		a.addresses.add(cell{traits: traits}, nil, a.file, sum)
		a.checks.addTraits(traits, int(sum.messages))
	}
	for _, t := range a.groupings {
		if t.isNamed() {
			continue
		}
		if t.has(keyHour) || t.has(keySize) {
			for c, sum := range a.fine {
				t.add(c, nil, a.file, sum)
			}
			continue
		}
		for traits, sum := range a.coarse {
			t.add(cell{traits: traits}, nil, a.file, sum)
		}
	}
	clear(a.coarse)
	clear(a.fine)
	clear(a.recent[:])
}

// Result returns the totals of the blocks so far.
func (a *Analyzer) Result() Result {
	a.flush()
	r := Result{Total: a.total.export(), Addresses: a.addresses.export(), Backlog: a.backlog.export()}
	r.Findings = append(a.checks.findings(), a.lifecycle.findings()...)
	r.Findings = append(r.Findings, a.addresses.overflowFinding()...)
	for _, t := range a.groupings {
		r.Groupings = append(r.Groupings, t.export())
		r.Findings = append(r.Findings, t.overflowFinding()...)
	}
	r.Failures, r.Findings = a.failures.export(), append(r.Findings, a.failures.overflowFinding()...)
	if a.columns != nil {
		r.Hints = a.columns.Hints()
	}
	if a.duplicates != nil {
		r.Duplicates, r.Repeats = a.duplicates.export()
	}
	return r
}

// tally is a Total with its times in Unix milliseconds.
type tally struct{ messages, bytes, oldest, newest int64 }

func emptyTally() tally { return tally{oldest: math.MaxInt64, newest: dump.NoTime} }

func (t *tally) count(row *dump.Row) {
	t.messages++
	t.bytes += int64(row.Size)
	if row.Sent != dump.NoTime {
		t.oldest, t.newest = min(t.oldest, row.Sent), max(t.newest, row.Sent)
	}
}

func (t *tally) add(other *tally) {
	t.messages += other.messages
	t.bytes += other.bytes
	t.oldest, t.newest = min(t.oldest, other.oldest), max(t.newest, other.newest)
}

func (t *tally) export() Total {
	total := Total{Messages: t.messages, Bytes: t.bytes}
	if t.newest != dump.NoTime {
		total.Oldest, total.Newest = time.UnixMilli(t.oldest).UTC(), time.UnixMilli(t.newest).UTC()
	}
	return total
}

// floorTime rounds down, also before 1970.
func floorTime(ms, width int64) int64 {
	if ms == dump.NoTime {
		return ms
	}
	return ms - (ms%width+width)%width
}
