// Package ticket works out a change ticket: what a map will do to a set of
// exports and, given replay's journals, what became of every message in them.
//
// Make a [Ticket] with [New], let it [Ticket.Read] the inputs' blocks, for a
// closing record [Ticket.Close] it with the journals, and write its
// [Ticket.Document].
package ticket

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Options say what the ticket is about.
type Options struct {
	// ID is the ticket number, and may be empty.
	ID string
	// Now dates the ticket, and decides what counts as expired.
	Now time.Time
	// Rewriter is nil when no address is to change.
	Rewriter *rewrite.Rewriter
	Maps     []Map
	// Closing keeps what Close needs, about 16 bytes for each message.
	Closing bool
	// Labels and Bodies list messages with those. Otherwise no part of the ticket holds either.
	Labels, Bodies bool
	Command        Command
}

// Map identifies a file of rules.
type Map struct {
	dump.Input
	Rules int
}

// Input is a file that messages are read from.
type Input struct {
	// Input.Messages is needed by Close only, and so is the SHA256 of a pipe.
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

	// The rest is kept for a closing record, with an item for each message.
	positions  []uint32
	identities []uint64
	fates      []fateID
}

// Ticket gathers the figures of one change.
type Ticket struct {
	options Options
	inputs  []Input
	// copyOf names, for an input that is not counted, the one that holds its messages too.
	copyOf  map[string]string
	sources []*source
	byName  map[string]*source

	plan    plan
	summary *rewrite.Summary
	listing listing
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
	if o.Rewriter != nil && o.Closing && !slices.ContainsFunc(t.counted(), func(in Input) bool { return !in.isRewritten() }) {
		t.alreadyRewritten, t.options.Rewriter = true, nil
	}
	if t.options.Rewriter != nil {
		t.summary = o.Rewriter.NewSummary()
	}
	return t, nil
}

func (in Input) isRewritten() bool {
	return in.Manifest != nil && len(in.Manifest.Command) > 1 && in.Manifest.Command[1] == "rewrite"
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
	block    *dump.Block
	outcomes []*rewrite.Outcome
	kinds    []*kind
	// identities is parallel to the block's rows.
	identities []uint64
}

func (t *Ticket) survey(b *dump.Block) (*survey, error) {
	if t.copyOf[b.File()] != "" {
		return nil, nil
	}
	s := &survey{block: b, outcomes: make([]*rewrite.Outcome, b.Len())}
	// Rewriting would lose a damaged block, so it must not be counted here.
	err := b.Check()
	if err != nil {
		return nil, err
	}
	// The block keeps the headers that this reads, so rewriting need not read them again.
	if t.options.Closing {
		if s.identities, err = identities(b); err != nil {
			return nil, err
		}
	}
	if t.options.Rewriter != nil {
		if _, s.outcomes, err = t.options.Rewriter.Block(b); err != nil {
			return nil, err
		}
	}
	s.kinds = sortIntoKinds(b.Rows(), s.outcomes, t.options.Now)
	return s, nil
}

func (t *Ticket) add(s *survey) error {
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
		t.plan.add(from.name, k)
	}
	for i, row := range s.block.Rows() {
		if t.summary != nil {
			t.summary.Add(s.outcomes[i])
		}
		if t.options.Closing {
			from.positions = append(from.positions, uint32(s.block.First())+uint32(row.Index))
		}
	}
	from.identities = append(from.identities, s.identities...)
	return nil
}

// Identify replaces the inputs' sizes, hashes and counts by those that are known once they have been read.
func (t *Ticket) Identify(digests []dump.Input) {
	for i, digest := range digests {
		t.inputs[i].Input = digest
	}
}
