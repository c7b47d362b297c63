// Package ticket works out a change ticket: what a map or a repair will do to some exports and, later,
// what became of every message in them.
//
// [Draft] makes a ticket from inputs, and can save it as a change. [Open] reads a saved change and asks the
// ledger where it stands. The package decides nothing itself: [replay.Forecast] says what will be sent, and
// the ledger what was delivered.
package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Options say what the ticket is about.
type Options struct {
	// ID is the ticket number, and may be empty.
	ID string
	// Now dates the ticket, and decides what counts as expired.
	Now time.Time
	// Rewriter is nil when nothing is to change. Sheets are the map files among its rules.
	Rewriter       *rewrite.Rewriter
	Sheets         []rewrite.Sheet
	ReturnToSource bool
	// SheetColumns are repeated in the table of hosts. WaveColumn names the waves, if Wave is not its header.
	SheetColumns []string
	WaveColumn   string
	// Wave, unless empty, narrows the ticket to the messages of that wave.
	Wave string
	// Replay holds To, Approved and the decisions.
	Replay replay.Options

	// Output, unless empty, is where the change is saved.
	Output string
	Writer dump.WriterOptions
	// Journals make a draft a closing record. Receipts are read beside those that lie with the other files.
	Journals, Receipts []string

	// IncludePending writes the JMS messages too that are otherwise left out of the file for the import.
	IncludePending bool
	// Labels and Bodies list messages with those. Otherwise no part of the ticket holds either.
	Labels, Bodies bool
	Command        Command
}

// Ticket is the plan of one change and, once it has begun, its record.
type Ticket struct {
	stored
	options Options
	// path is that of the saved change, if there is one.
	path string
	// record is nil unless the ledger was asked what became of the messages.
	record  *record
	listing listing
}

// stored is all that a ticket shows before the change. A saved change holds its JSON.
type stored struct {
	change.Plan
	Inputs []input `json:"inputs"`
	// Originals is set if some message was dumped from a live queue, and Damaged if some could not be read.
	Originals      bool `json:"originals,omitempty"`
	Damaged        bool `json:"damaged,omitempty"`
	IncludePending bool `json:"include_pending,omitempty"`
	// Rewriting is nil if the messages are as they were read.
	Rewriting *rewriting `json:"rewriting,omitempty"`

	// Columns are those of the sheet that are repeated. Cells has them for each old host, new host and wave.
	Columns []string            `json:"columns,omitempty"`
	Cells   map[string][]string `json:"cells,omitempty"`

	// Changes has every part of a key, and Unmapped no new address. Without a map, Unmapped holds the destinations.
	Changes  []entry `json:"changes,omitempty"`
	Unmapped []entry `json:"unmapped,omitempty"`
	// Warnings are about messages that go: those rewritten only in part, and harms that were allowed. Differences
	// are what the copies lose otherwise. Both have a finding's code as the field, and its text as old.
	Warnings    []entry        `json:"warnings,omitempty"`
	Differences []entry        `json:"differences,omitempty"`
	Findings    []dump.Finding `json:"findings,omitempty"`
}

// Open returns the ticket of the saved change that in holds, with its record.
func Open(ctx context.Context, in Inputs, o Options) (*Ticket, error) {
	t, numbers, err := readSaved(in)
	if err != nil {
		return nil, err
	}
	if o.Replay.Approved != "" && o.Replay.Approved != t.Code {
		return nil, change.Mismatch(o.Replay.Approved, t.path)
	}
	if o.Wave, err = t.FindWave(o.Wave); err != nil {
		return nil, err
	}
	t.options, t.ID = o, cmp.Or(t.ID, o.ID)
	if t.record, err = newRecord(t, in); err != nil {
		return nil, err
	}
	v := blockReader{wave: o.Wave, earlier: &t.Plan, numbers: numbers, route: func(k *kind) { k.course, k.group = t.Groups[k.earlier].Course, uint32(k.earlier) }}
	err = v.read(ctx, in.Blocks(), in.Damaged, func(s *blockFacts) error {
		for _, it := range s.items {
			t.record.add(it)
			t.listing.add(o, it)
		}
		return nil
	})
	if err == nil {
		err = t.record.finish(ctx, in)
	}
	if err == nil {
		err = t.listing.finish(ctx, o, in, &v, t.record.outcomeOf)
	}
	t.keepWave()
	return t, err
}

// IsSaved reports whether the one input is a saved change.
func IsSaved(in Inputs) bool {
	files := describe(in)
	return len(files) == 1 && files[0].manifest != nil && files[0].manifest.Plan != nil
}

// readSaved also returns the group of each message. The ticket is nil unless the one input is a saved change.
func readSaved(in Inputs) (t *Ticket, numbers []uint32, err error) {
	if !IsSaved(in) {
		return nil, nil, nil
	}
	file := describe(in)[0]
	if _, err := change.Read(file.Name, *file.manifest); err != nil {
		return nil, nil, err
	}
	t = &Ticket{path: file.Name}
	if err = json.Unmarshal(file.manifest.Plan, &t.stored); err == nil {
		numbers, err = t.GroupNumbers(file.manifest.Messages)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return t, numbers, nil
}

// keepWave drops the rows of the other waves.
func (t *Ticket) keepWave() {
	wave := t.options.Wave
	t.Groups = slices.DeleteFunc(slices.Clone(t.Groups), func(g change.Group) bool { return !g.InWave(wave) })
	for _, entries := range []*[]entry{&t.Changes, &t.Unmapped, &t.Warnings, &t.Differences} {
		*entries = slices.DeleteFunc(*entries, func(e entry) bool { return wave != "" && e.Wave != wave })
	}
}

// sum adds up the groups that a test accepts.
func (t *Ticket) sum(accepts func(change.Course) bool) (sum change.Figures) {
	for _, g := range t.Groups {
		if accepts(g.Course) {
			sum.Add(g.Figures)
		}
	}
	return sum
}

func isAny(change.Course) bool        { return true }
func isJMS(c change.Course) bool      { return c.JMS }
func isLeft(c change.Course) bool     { return c.Left.Code != "" }
func isSent(c change.Course) bool     { return !isLeft(c) }
func isImported(c change.Course) bool { return c.JMS && !isLeft(c) }
