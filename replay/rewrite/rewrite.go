// Package rewrite changes the addresses and repairs the values of messages offline. Make a [Rewriter]
// from rules, or from a map file that [ReadSheet] has read, and call
// [Rewriter.Archive]. For finer control, pass messages or blocks through the
// Rewriter, and add each [Outcome] to a [Summary].
//
// Each address is mapped once, by its most specific rule, so swaps work and
// chains do not cascade. Only parsed addresses change, and the lengths that
// cover them. A body that cannot be changed safely is kept byte for byte.
package rewrite

import (
	"errors"
	"slices"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/body/repair"
)

// Options say what to change. The zero value changes every field.
type Options struct {
	// Fields holds the names of [dump.Address.Field], or "all", which is the default.
	Fields []string
	// Sheets hold further rules. [Rewriter.Archive] records their files in the manifest.
	Sheets []Sheet
	// ReturnToSource addresses each message of an NServiceBus or Rebus error queue
	// to the queue in which it failed, before any rule applies. It needs no rule.
	// A message that names no such queue is refused, and left out of the output.
	ReturnToSource bool

	// Set, Replace and RenameType are repairs, written as for the flags of those names: PATH=VALUE,
	// PATH=OLD=NEW and OLD=NEW. They are made before all else, and need no rule. A message that
	// cannot be repaired as they ask is refused, and left out of the output.
	Set, Replace, RenameType []string
}

// Rewriter applies a set of rules. It is safe for concurrent use.
type Rewriter struct {
	rules          *addrmap.Map
	fields         fieldSet
	sheets         []dump.Input
	returnToSource bool
	repairs        []repair.Rule
	workers        sync.Pool
}

// New checks the rules. Its error has a line for each one that is invalid,
// ambiguous or in conflict with another.
func New(rules []Rule, o Options) (*Rewriter, error) {
	var sheets []dump.Input
	for _, sheet := range o.Sheets {
		rules, sheets = slices.Concat(rules, sheet.Rules), append(sheets, sheet.File)
	}
	repairs, err := parseRepairs(o)
	if err != nil {
		return nil, err
	}
	if len(rules)+len(repairs) == 0 && !o.ReturnToSource {
		return nil, errors.New("there is no rule to apply")
	}
	fields, err := parseFields(o.Fields)
	if err != nil {
		return nil, err
	}
	checked, err := addrmap.New(convertRules[addrmap.Rule](rules))
	if err != nil {
		return nil, err
	}
	return &Rewriter{rules: checked, fields: fields, sheets: sheets, returnToSource: o.ReturnToSource, repairs: repairs}, nil
}

// Rules returns the rules in their order, without repeats.
func (r *Rewriter) Rules() []Rule { return convertRules[Rule](r.rules.Rules()) }

// Fields returns the names of the fields that r changes.
func (r *Rewriter) Fields() []string { return r.fields.names() }

// Status says what became of a message.
type Status uint8

// Every message has one of these.
const (
	// Unchanged means that no rule changes a value, or an address in the chosen fields.
	Unchanged Status = iota
	// Rewritten means that every change the rules ask for was made.
	Rewritten
	// Refused means that some change could not be made safely. The others, such as the destination's, were made,
	// unless the message is one for [LeaveOut].
	Refused
)

// Change is one address that was replaced.
type Change struct{ Field, Old, New string }

// Outcome describes the rewriting of a message. Messages that fared alike may share one, so do not change it.
type Outcome struct {
	Status Status
	// Reason says why the message was refused.
	Reason string
	// Changes holds the changes that were made, once for each field and address.
	Changes []Change
	// Unmapped holds the addresses in the chosen fields that no rule matches.
	Unmapped []dump.Address

	// breaksSignature means that the message changed, and so lost MSMQ's transport signature.
	breaksSignature bool
	// leftOut names a message that could not be repaired, or returned to its source.
	leftOut *Omission
	// repaired is set if there are repairs.
	repaired *repaired
	// left holds the addresses, in the other fields or in no field, that a rule would change.
	left []dump.Address
	// rules holds the positions of the rules that matched.
	rules []int
	// unread marks a body that could not be read, in a message that shows no old address.
	unread bool
	// poison and secured are set for a WCF body that is malformed, and one that is signed or encrypted.
	poison, secured bool
}

// LeaveOut narrows a block that [Rewriter.Block] returned to the messages that belong in the output.
// One that could not be repaired or returned to its source does not: it would only fail again.
func LeaveOut(b *dump.Block, outcomes []*Outcome) *dump.Block {
	isLeftOut := func(o *Outcome) bool { return o != nil && o.leftOut != nil }
	if !slices.ContainsFunc(outcomes, isLeftOut) {
		return b
	}
	i := -1
	b.Keep(func(dump.Row) bool {
		i++
		return !isLeftOut(outcomes[i])
	})
	return b
}

// Message returns m with its values repaired and its addresses mapped. It changes nothing that m points to.
func (r *Rewriter) Message(m dump.Message) (dump.Message, *Outcome) {
	// A block in memory cannot be damaged.
	b, outcomes, _ := r.Block(dump.NewBlock("", 0, []dump.Message{m}))
	messages, _ := b.Messages()
	return messages[0], outcomes[0]
}

// Block returns the messages of b, repaired and mapped, and an outcome
// for each of b's rows. If nothing in b can change, it returns b itself without
// reading a body, which lets a [dump.Writer] copy it. The error may be a [dump.DamageError].
func (r *Rewriter) Block(b *dump.Block) (*dump.Block, []*Outcome, error) {
	w := r.worker()
	defer r.workers.Put(w)

	var err error
	var repairs []repaired
	if len(r.repairs) > 0 {
		if b, repairs, err = w.repairBlock(b); err != nil {
			return nil, nil, err
		}
	}
	var returns []returning
	if r.returnToSource {
		if b, returns, err = w.returnBlock(b); err != nil {
			return nil, nil, err
		}
	}
	mapped, outcomes, err := w.mapBlock(b)
	if err == nil {
		err = w.noteOtherHeaders(b, outcomes)
	}
	if err != nil {
		return nil, nil, err
	}
	for i, returned := range returns {
		outcomes[i] = w.after(returned, outcomes[i])
	}
	for i := range repairs {
		outcomes[i] = repairs[i].then(outcomes[i])
	}
	return mapped, outcomes, nil
}

func (w *worker) mapBlock(b *dump.Block) (*dump.Block, []*Outcome, error) {
	rows := b.Rows()
	outcomes := make([]*Outcome, len(rows))
	plans, needed := make([]*plan, len(rows)), false
	for i, row := range rows {
		plans[i] = w.plan(row.Traits)
		outcomes[i], needed = &plans[i].Outcome, needed || plans[i].needsMessage()
	}
	if !needed {
		return b, outcomes, nil
	}
	// An outcome says all that changed in a message's traits.
	ways := map[*Outcome]int{}
	edited, err := b.EditAlike(true, func(i int, m *dump.Message) int {
		if !plans[i].needsMessage() {
			return 0
		}
		if outcomes[i] = w.apply(plans[i], m); ways[outcomes[i]] == 0 {
			ways[outcomes[i]] = len(ways) + 1
		}
		return ways[outcomes[i]]
	})
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(outcomes, func(o *Outcome) bool { return len(o.Changes) > 0 }) {
		return b, outcomes, nil
	}
	return edited, outcomes, nil
}
