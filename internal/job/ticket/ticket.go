// Package ticket works out a change ticket: what a map will do to a set of
// exports and, given replay's journals, what became of every message in them.
//
// Make a [Ticket] with [New], let it [Ticket.Read] the inputs' blocks,
// [Ticket.Finish] it, and write its [Ticket.Document]. The package decides
// nothing itself: [replay.Forecast] says what will be sent, and package proof
// what was delivered.
package ticket

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Options say what the ticket is about.
type Options struct {
	// ID is the ticket number, and may be empty.
	ID string
	// Now dates the ticket, and decides what counts as expired.
	Now time.Time
	// Rewriter is nil when no address is to change. Sheets are the map files among its rules.
	Rewriter *rewrite.Rewriter
	Sheets   []rewrite.Sheet
	// Replay holds To, Approved and the options that decide which messages are sent.
	Replay replay.Options
	// Journals make the ticket a closing record, and Receipts tell it which originals were removed.
	Journals proof.Journals
	Receipts []Receipt
	// Labels and Bodies list messages with those. Otherwise no part of the ticket holds either.
	Labels, Bodies bool
	Command        Command
}

// Input is a file that messages are read from.
type Input struct {
	// Input.Messages is needed by Finish only, and so is the SHA256 of a pipe.
	dump.Input
	// Manifest is nil unless the file is an archive.
	Manifest *dump.Manifest
	// Body is set when the file is one message's body.
	Body bool
}

// source is the messages that blocks attribute to one file.
type source struct {
	name            string
	messages, bytes int64

	// originals counts the messages that were dumped from a live queue.
	originals originals

	// The rest is kept for a closing record, with an item for each message:
	// its position in the file, its identity, and its number in the inquiry.
	positions  []uint32
	identities []uint64
	numbers    []uint32
}

// Ticket gathers the figures of one change.
type Ticket struct {
	options Options
	inputs  []Input
	// copyOf names, for an input that is not counted, the one that holds its messages too.
	copyOf  map[string]string
	sources []*source
	byName  map[string]*source

	rules   *rules
	plan    plan
	summary *rewrite.Summary
	listing listing
	// A ticket has an outlook before the change, and a closing after it.
	outlook *outlook
	closing *closing
	// alreadyRewritten is set when the map is not applied, as it has been.
	alreadyRewritten bool
}

// New starts a ticket for the given inputs.
func New(inputs []Input, o Options) (*Ticket, error) {
	t := &Ticket{options: o, inputs: inputs, byName: map[string]*source{}}
	seen := map[string]bool{}
	for _, in := range inputs {
		if seen[in.Name] {
			return nil, fmt.Errorf("%s is given twice, so its messages would count twice; give it once", in.Name)
		}
		seen[in.Name] = true
	}
	t.copyOf = findCopies(inputs)
	var err error
	if t.rules, err = newRules(o.Rewriter, o.Sheets); err != nil {
		return nil, err
	}
	if len(o.Journals) > 0 {
		t.closing = newClosing(o)
	} else {
		t.outlook = &outlook{forecast: replay.NewForecast(o.Replay, o.Now)}
	}
	if o.Rewriter != nil && t.closing != nil && !slices.ContainsFunc(t.counted(), func(in Input) bool { return !in.isRewritten() }) {
		t.alreadyRewritten, t.options.Rewriter = true, nil
	}
	if t.options.Rewriter != nil {
		t.summary = o.Rewriter.NewSummary()
	}
	return t, nil
}

func (in Input) isRewritten() bool {
	return in.Manifest != nil && in.Manifest.Rewritten
}

// findCopies finds the inputs that equal, or were made wholly from, other
// inputs. A folder often ends up with both an export and its rewritten form.
func findCopies(inputs []Input) map[string]string {
	copyOf, first := map[string]string{}, map[string]string{}
	for _, in := range inputs {
		if name, seen := first[in.SHA256]; seen && !in.Body {
			copyOf[in.Name] = name
		} else if in.SHA256 != "" {
			first[in.SHA256] = in.Name
		}
	}
	for _, in := range inputs {
		if in.Manifest == nil {
			continue
		}
		parents := withMessages(in.Manifest.Inputs)
		if len(parents) > 0 && !slices.ContainsFunc(parents, func(p dump.Input) bool { return first[p.SHA256] == "" }) {
			copyOf[in.Name] = first[parents[0].SHA256]
		}
	}
	return copyOf
}

// withMessages leaves out the inputs of an archive that gave it nothing, such as maps.
func withMessages(inputs []dump.Input) []dump.Input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in dump.Input) bool { return in.Messages == 0 })
}

// counted returns the inputs that are not copies.
func (t *Ticket) counted() []Input {
	return slices.DeleteFunc(slices.Clone(t.inputs), func(in Input) bool { return t.copyOf[in.Name] != "" })
}

// Read takes in every block. It passes errors to damaged, which returns nil
// for those that reading can go on after.
func (t *Ticket) Read(blocks iter.Seq2[*dump.Block, error], damaged func(error) error) error {
	for s, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, t.survey) {
		if err == nil && s != nil {
			err = t.add(s)
		}
		if err != nil {
			if err := damaged(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey is what can be learned of one block apart from the others.
type survey struct {
	// block is as it was read, and rewritten as it would be replayed.
	block, rewritten *dump.Block
	kinds            []*kind
	// The rest has an item for each row. Only a closing record has identities and messages, which are the rewritten ones.
	outcomes   []*rewrite.Outcome
	headers    []dump.Message
	identities []uint64
	messages   []dump.Message
}

func (t *Ticket) survey(b *dump.Block) (*survey, error) {
	if t.copyOf[b.File()] != "" {
		return nil, nil
	}
	s := &survey{block: b, rewritten: b, outcomes: make([]*rewrite.Outcome, b.Len())}
	// Rewriting would lose a damaged block, so it must not be counted here.
	err := b.Check()
	if err != nil {
		return nil, err
	}
	// The block keeps the headers that this reads, so rewriting need not read them again.
	if s.headers, err = b.Headers(); err != nil {
		return nil, err
	}
	if t.options.Rewriter != nil {
		if s.rewritten, s.outcomes, err = t.options.Rewriter.Block(b); err != nil {
			return nil, err
		}
	}
	s.kinds = sortIntoKinds(b.Rows(), s.outcomes, t.options.Now)
	if t.closing != nil {
		s.identities = identities(s.headers)
		s.messages, err = s.rewritten.Messages()
	}
	return s, err
}

func (t *Ticket) add(s *survey) error {
	if t.outlook != nil {
		if err := t.outlook.forecast.Add(rewrite.LeaveOut(s.rewritten, s.outcomes)); err != nil {
			return err
		}
	}
	from := t.byName[s.block.File()]
	if from == nil {
		from = &source{name: s.block.File()}
		t.sources, t.byName[from.name] = append(t.sources, from), from
	}
	if t.options.Labels || t.options.Bodies {
		if err := t.listing.add(from, s, t.options); err != nil {
			return err
		}
	}
	for _, k := range s.kinds {
		from.messages, from.bytes = from.messages+k.messages, from.bytes+k.bytes
		t.plan.add(from.name, k, t.rules)
	}
	for i := range s.headers {
		if t.summary != nil {
			t.summary.Add(s.outcomes[i])
		}
		if live.NamesOriginal(s.headers[i].Origin) {
			from.originals.exported++
		}
	}
	if t.closing != nil {
		t.closing.add(from, s)
	}
	return nil
}

// Finish takes the inputs' sizes, hashes and counts, which are known once they have been read, and draws
// the conclusions. For a closing record it consults the journals, and fails if none of them is about the inputs.
func (t *Ticket) Finish(ctx context.Context, digests []dump.Input) error {
	for i, digest := range digests {
		t.inputs[i].Input = digest
	}
	if t.closing != nil {
		return t.consultJournals(ctx)
	}
	return t.lookAhead()
}
