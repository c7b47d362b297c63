package analyze

import (
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/totals"
)

// Options say what an [Analyzer] counts.
type Options struct {
	// By holds one grouping an element: a name that selectors know, such as "host" or "15m",
	// or several joined by "+". A message with several values counts under each.
	By []string
	// Extract names values inside messages for By, each as NAME=PATH. A JMS property is NAME=header:PROPERTY.
	Extract []string
}

// Result is what an [Analyzer] found.
type Result struct {
	Messages int64
	// Groupings follow [Options.By].
	Groupings []Grouping
	Findings  []dump.Finding
}

// Grouping is a table of totals. Its rows come in order of time or size if it is by one of those, and otherwise the largest first.
type Grouping struct{ Groups []Group }

// Group is the total of the messages that have Values, one for each name.
// "(none)" stands for no value, and "(unknown)" for one that could not be read.
type Group struct {
	Values          []string
	Messages, Bytes int64
	// Oldest and Newest are times of sending, and zero if no message states one.
	Oldest, Newest time.Time
}

// Analyzer adds up blocks in bounded memory, and reads bodies only if a name looks inside them.
type Analyzer struct{ counter *totals.Counter }

// NewAnalyzer fails only for a name that it does not know, or a faulty extraction.
func NewAnalyzer(o Options) (*Analyzer, error) {
	scope, err := filter.NewScope(o.Extract, time.Now())
	if err != nil {
		return nil, err
	}
	counter, err := totals.NewCounter(scope, totals.Options{By: o.By})
	if err != nil {
		return nil, err
	}
	return &Analyzer{counter}, nil
}

// Add counts the messages of b. After a [dump.DamageError] none of them has
// been counted, and more blocks may follow.
func (a *Analyzer) Add(b *dump.Block) error { return a.counter.Add(b) }

// Result returns the totals of the blocks so far.
func (a *Analyzer) Result() Result {
	counted := a.counter.Result()
	r := Result{Messages: counted.Messages, Findings: counted.Findings, Groupings: make([]Grouping, len(counted.Groupings))}
	for i, grouping := range counted.Groupings {
		for _, g := range grouping.Groups {
			r.Groupings[i].Groups = append(r.Groupings[i].Groups, Group{g.Values, g.Messages, g.Bytes, g.Oldest, g.Newest})
		}
	}
	return r
}
