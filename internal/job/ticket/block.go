package ticket

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// blockFacts are what can be learned of one block apart from the others.
type blockFacts struct {
	items []item
	// block is as it would be sent, and digest stands for it in a plan.
	block  *dump.Block
	digest *change.Digest
}

// item is one message of the ticket.
type item struct {
	// Row is as it was read.
	dump.Row
	kind *kind
	// position is its place in its file.
	position int
	// message is as it would be sent, and nil if the rewriting leaves it out.
	message *dump.Message
}

// kind is the messages of a block that are treated alike.
type kind struct {
	treatment
	course change.Course
	// group is its index in the groups of a ticket that has a record.
	group uint32
	// cells are those of its row in the sheet that the ticket repeats.
	cells   []string
	figures change.Figures
	// leftOut is set if the rewriting leaves the messages out.
	leftOut bool
}

type treatment struct {
	source, sender string
	traits         *dump.Traits
	// arrived is set if the original lies in a queue that MSMQ delivers no further from.
	arrived bool
	// outcome is nil without a rewriter.
	outcome *rewrite.Outcome
	// earlier is its group, if the input is a saved change.
	earlier int
}

// blockReader holds what the reading of all blocks shares.
type blockReader struct {
	rewriter *rewrite.Rewriter
	wave     string
	// copies names the inputs that are not counted.
	copies map[string]bool
	// earlier is the input's own plan, if it has one, and numbers has the group of each message in it.
	earlier *change.Plan
	numbers []uint32
	// route gives a kind its course.
	route   func(*kind)
	digests bool
}

// read examines the blocks side by side, and hands them to use in their order.
func (v *blockReader) read(ctx context.Context, blocks iter.Seq2[*dump.Block, error], damaged func(error) error, use func(*blockFacts) error) error {
	for s, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, v.examine) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil && len(s.items) > 0 {
			err = use(s)
		}
		if err := damaged(err); err != nil {
			return err
		}
	}
	return nil
}

func (v *blockReader) examine(b *dump.Block) (*blockFacts, error) {
	if v.copies[b.File()] {
		return &blockFacts{}, nil
	}
	s, rows, outcomes := &blockFacts{block: b}, slices.Clone(b.Rows()), make([]*rewrite.Outcome, b.Len())
	// Saving would lose a damaged block, so it must not be counted here.
	if err := b.Check(); err != nil {
		return nil, err
	}
	headers, err := b.Headers()
	if err == nil && v.rewriter != nil {
		s.block, outcomes, err = v.rewriter.Block(b)
	}
	if err != nil {
		return nil, err
	}
	// The rewritten block numbers its rows afresh.
	byIndex, kinds := map[int]int{}, map[treatment]*kind{}
	for i, row := range rows {
		origin, position := &headers[i].Origin, int(b.First())+int(row.Index)
		t := treatment{source: b.File(), sender: origin.SendingMachine(), traits: row.Traits, arrived: origin.Queue != "" && !origin.Outgoing, outcome: outcomes[i]}
		if position < len(v.numbers) {
			t.earlier = int(v.numbers[position])
		} else if v.earlier != nil {
			return nil, fmt.Errorf("%s holds more messages than its plan; save the change again with 'mqrescue ticket -o'", b.File())
		}
		if kinds[t] == nil {
			kinds[t] = &kind{treatment: t, leftOut: true}
			v.route(kinds[t])
		}
		if kinds[t].course.InWave(v.wave) {
			byIndex[int(s.block.Rows()[i].Index)] = len(s.items)
			s.items = append(s.items, item{Row: row, kind: kinds[t], position: position})
		}
	}
	rewrite.LeaveOut(s.block, outcomes)
	if len(s.items) < len(rows) {
		s.block.Keep(func(row dump.Row) bool {
			_, inWave := byIndex[int(row.Index)]
			return inWave
		})
	}
	if s.block.Len() == 0 {
		return s, nil
	}
	messages, err := s.block.Messages()
	if err != nil {
		return nil, err
	}
	for i, row := range s.block.Rows() {
		it := &s.items[byIndex[int(row.Index)]]
		it.message, it.kind.leftOut = &messages[i], false
	}
	if v.digests {
		s.digest = change.DigestOf(messages)
	}
	return s, nil
}
