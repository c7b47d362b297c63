package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// doubts are the names and paths that may be slips. Only the messages can tell,
// and mostly the first few do. It is safe for concurrent use.
type doubts struct {
	extractions Extractions

	mutex    sync.Mutex
	messages int64
	// strangers are the slips of naming something that only a JMS message can have.
	strangers []error
	// unclaimed are the selector's built-in names that may yet turn out to be an application's JMS properties,
	// and claimed those that have. A message without the property is then null, as it is to a broker.
	unclaimed, claimed []string
	// paths are those at which no message has had a value so far.
	paths  []*doubtfulPath
	sample content.Survey
}

type doubtfulPath struct {
	bodypath.Pattern
	// column is set for an unknown name in a report, which is taken for a header.
	column string
	// lacking counts the messages that certainly have no value there, and unread the others.
	lacking, unread int64
}

func newDoubts(e Extractions, identifiers []string, tests []selector.Test, unknownColumns []string) *doubts {
	d := &doubts{extractions: e}
	for _, name := range identifiers {
		switch m, known := lookUp(name); {
		case e.Has(name):
		case !known:
			d.strangers = append(d.strangers, fmt.Errorf("no MSMQ message can have %s; %w", name, d.adviceOnName(name)))
		case m.shared:
			d.unclaimed = append(d.unclaimed, name)
		}
	}
	for _, test := range tests {
		if slip := strangeValue(test, false); slip != "" && !e.Has(test.Identifier) {
			d.strangers = append(d.strangers, errors.New(slip))
		}
	}
	for _, name := range e.names {
		for _, p := range e.patterns[name] {
			d.paths = append(d.paths, &doubtfulPath{Pattern: p})
		}
	}
	for _, name := range unknownColumns {
		if p, err := bodypath.Parse(bodypath.HeaderPath(name)); err == nil {
			d.paths = append(d.paths, &doubtfulPath{Pattern: p, column: name})
		}
	}
	return d
}

func (d *doubts) settled() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return len(d.strangers)+len(d.unclaimed)+len(d.paths) == 0
}

func (d *doubts) claimedNames() []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Clip(d.claimed)
}

// probe settles what the messages of b can.
func (d *doubts) probe(b *dump.Block) error {
	if d.settled() {
		return nil
	}
	if err := d.probeNames(b); err != nil {
		return err
	}
	return d.probePaths(b)
}

func (d *doubts) probeNames(b *dump.Block) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.messages += int64(b.Len())
	if !slices.ContainsFunc(b.Rows(), func(row dump.Row) bool { return row.Traits.JMS }) {
		d.unclaimed = nil
		return nil
	}
	d.strangers, d.paths = nil, slices.DeleteFunc(slices.Clone(d.paths), (*doubtfulPath).isBrokerProperty)
	if len(d.unclaimed) == 0 {
		return nil
	}
	messages, err := b.Headers()
	for i := range messages {
		d.unclaimed = slices.DeleteFunc(d.unclaimed, func(name string) bool {
			_, has := messages[i].JMS.Property(name)
			if has {
				d.claimed = append(d.claimed, name)
			}
			return has
		})
	}
	return err
}

// isBrokerProperty tells a property that JMS or WebLogic sets, and that is no slip even where no message has it.
func (p *doubtfulPath) isBrokerProperty() bool {
	name, _ := p.Header()
	return strings.HasPrefix(name, "JMSX") || strings.HasPrefix(name, "JMS_")
}

// Some messages are surveyed for paths to suggest: the first of each block, and every so many after those.
const (
	sampledFirst = 32
	sampledEvery = 61 // a prime, so as not to fall in step with a mix of messages
	maxSampled   = 5000
)

func (d *doubts) probePaths(b *dump.Block) error {
	d.mutex.Lock()
	paths, sampling := d.paths, d.sample.Messages < maxSampled
	d.mutex.Unlock()
	if len(paths) == 0 {
		return nil
	}
	patterns := make([][]bodypath.Pattern, len(paths))
	for i, p := range paths {
		patterns[i] = []bodypath.Pattern{p.Pattern}
	}
	var sample content.Survey
	extractor, rows := content.NewExtractor(patterns), b.Rows()
	found, held, unread := make([]content.Found, len(paths)), make([]bool, len(paths)), make([]int64, len(paths))
	err := content.Each(b, extractor.ReadsBodies(b), func(r *content.Reader, position int, m *dump.Message) {
		if !slices.Contains(held, false) {
			return
		}
		r.Find(extractor, m, rows[position].Traits, found)
		for i, f := range found {
			held[i] = held[i] || f.Values != nil || f.Null
			if f.Unknown != nil {
				unread[i]++
			}
		}
		if sampling && slices.Contains(held, false) && (position < sampledFirst || position%sampledEvery == 0) {
			r.Survey(&sample, m, rows[position].Traits)
		}
	})
	if err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.sample.Merge(&sample)
	for i, p := range paths {
		p.unread, p.lacking = p.unread+unread[i], p.lacking+int64(len(rows))-unread[i]
		if held[i] {
			d.paths = slices.DeleteFunc(slices.Clone(d.paths), func(other *doubtfulPath) bool { return other == p })
		}
	}
	return nil
}

// conclude returns the slips, once every message has been probed. Where no message could be read, nothing shows one.
func (d *doubts) conclude() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.messages == 0 {
		return nil
	}
	var slips []error
	if len(d.strangers) > 0 {
		slips = append(slips, option.Errorf("%s: %w", whereOption, d.strangers[0]))
	}
	for _, p := range d.paths {
		if p.lacking > 0 {
			slips = append(slips, d.pathSlip(p))
		}
	}
	if len(slips) == 0 {
		d.unclaimed, d.paths = nil, nil
	}
	return errors.Join(slips...)
}

func (d *doubts) adviceOnName(name string) error {
	if near := d.extractions.suggest(name); near != "" {
		return errors.New(didYouMean(name, near))
	}
	return option.Errorf("if it is text, write '%s' and see that the shell keeps the quotes; if it is in the body or a header, name it with %s NAME=PATH\nhint: the names are %s",
		name, extractOption, strings.Join(plainNames(), ", "))
}

func didYouMean(typed, known string) string {
	if strings.EqualFold(typed, known) {
		return "names are case-sensitive; did you mean " + known + "?"
	}
	return "did you mean " + known + "?"
}

func (d *doubts) pathSlip(p *doubtfulPath) error {
	advice := "'mqrescue paths' lists what they hold"
	if nearest := d.sample.Nearest(p.String()); len(nearest) > 0 {
		advice = "the nearest paths are " + strings.Join(nearest, ", ")
	}
	if p.unread > 0 {
		advice += "\nhint: " + phrase.Count(p.unread, "message") + " could not be read to the end, and may have one"
	}
	if p.column == "" {
		return fmt.Errorf("no message has a value at %s; %s", p, advice)
	}
	if near := d.extractions.suggest(p.column); near != "" {
		return fmt.Errorf("%q is not a known name; %s", p.column, didYouMean(p.column, near))
	}
	return option.Errorf("%q is not a known name, and no message has such a JMS property or header; for a value in the body, add %s NAME=PATH\nhint: the names are %s",
		p.column, extractOption, strings.Join(plainNames(), ", "))
}

// suggest returns a known name that the typed one may be a slip for, or "".
func (e Extractions) suggest(typed string) string {
	return firstAlike(typed, slices.Concat(e.names, plainNames(), jms.Headers()))
}

func firstAlike(typed string, known []string) string {
	if i := slices.IndexFunc(known, func(name string) bool { return name != typed && alike(typed, name) }); i >= 0 {
		return known[i]
	}
	return ""
}

// alike forgives case, a missing JMS prefix, and one wrong, missing, extra or swapped letter.
func alike(typed, known string) bool {
	bare := func(name string) string {
		return strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", ""), "jms"), "bea")
	}
	a, b := bare(typed), bare(known)
	if a == b || a == "kind" && b == "bodykind" {
		return true
	}
	if min(len(a), len(b)) < 3 {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && b == a[1:]+a[:1]
}
