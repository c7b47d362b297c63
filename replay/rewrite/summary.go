package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/repair"
)

// Limits on each of a summary's tables. Messages beyond them are counted in a row for each field whose addresses read as otherRow.
const (
	maxTableRows  = 50_000
	maxTableBytes = 8 << 20
	otherRow      = "(not listed)"
)

// maxPending outcomes are counted by pointer before they are added to the tables.
const maxPending = 512

// Summary adds up outcomes. One goroutine may use it at a time.
type Summary struct {
	// Rewritten, Unchanged and Refused add up to Messages.
	Messages, Rewritten, Unchanged, Refused int64
	// LeftOut counts the refused messages that are not in the output, as they could not be repaired or returned to their source.
	LeftOut int64
	// NotRepaired and NotReturned hold the first 50,000 of each.
	NotRepaired, NotReturned []Omission
	// Repaired counts, for each of [Rewriter.Repairs], the changed messages that it applied to.
	Repaired []int64
	// StillOld counts the messages that name an old address in a field that was not chosen,
	// or in a bus header that is not known to route.
	StillOld int64
	// SignaturesDropped counts the messages that changed, and so lost MSMQ's transport signature.
	SignaturesDropped int64

	rewriter *Rewriter
	pending  map[*Outcome]int64
	used     []bool
	uses     []repair.Use

	changes, edits, unmapped, left, refusals table
	leftFields                               fieldSet
	unread, unlisted                         int64
	inOtherFields, inOtherHeaders            int64
	repaired, notRepaired                    int64
	poison, refusedSecured                   int64
}

// NewSummary returns an empty summary for the outcomes of r.
func (r *Rewriter) NewSummary() *Summary {
	return &Summary{
		Repaired: make([]int64, len(r.repairs)),
		rewriter: r, pending: map[*Outcome]int64{}, used: make([]bool, len(r.rules.Rules())), uses: make([]repair.Use, len(r.repairs)),
	}
}

// Add counts one message.
func (s *Summary) Add(o *Outcome) {
	s.Messages++
	switch o.Status {
	case Unchanged:
		s.Unchanged++
	case Rewritten:
		s.Rewritten++
	case Refused:
		s.Refused++
	}
	if len(o.left) > 0 {
		s.StillOld++
	}
	switch {
	case o.repaired != nil && o.repaired.refusal != nil:
		s.LeftOut++
		s.notRepaired++
		s.NotRepaired = appendOmission(s.NotRepaired, o.leftOut)
	case o.leftOut != nil:
		s.LeftOut++
		s.NotReturned = appendOmission(s.NotReturned, o.leftOut)
	}
	if o.repaired != nil {
		s.addRepair(o.repaired)
	}
	if o.breaksSignature {
		s.SignaturesDropped++
	}
	s.pending[o]++
	if len(s.pending) >= maxPending || len(o.Changes)+len(o.Unmapped)+len(o.left) > maxPending {
		s.flush()
	}
}

func (s *Summary) addRepair(r *repaired) {
	for i, use := range r.uses {
		s.uses[i] = max(s.uses[i], use)
		if use == repair.Applied && r.edits != nil {
			s.Repaired[i]++
		}
	}
	listed := true
	for _, c := range r.edits {
		listed = s.edits.add(c, 1) && listed
	}
	if r.edits != nil {
		s.repaired++
	}
	if !listed {
		s.unlisted++
	}
}

func appendOmission(list []Omission, m *Omission) []Omission {
	if len(list) == maxTableRows {
		return list
	}
	return append(list, Omission{clip(m.ID), clip(m.Label), m.Reason})
}

// clip copies text, which may be part of a whole block's, and keeps no more than a label can hold.
func clip(text string) string { return fmt.Sprintf("%.250s", text) }

func (s *Summary) flush() {
	for o, n := range s.pending {
		listed := true
		for _, c := range o.Changes {
			listed = s.changes.add(c, n) && listed
		}
		for _, a := range o.Unmapped {
			listed = s.unmapped.add(Change{Field: a.Field, Old: a.Value}, n) && listed
		}
		for _, a := range o.left {
			listed = s.left.add(Change{Field: a.Field, Old: a.Value}, n) && listed
			s.leftFields |= fieldNamed(a.Field)
		}
		if slices.ContainsFunc(o.left, func(a dump.Address) bool { return fieldNamed(a.Field) != 0 }) {
			s.inOtherFields += n
		}
		if slices.ContainsFunc(o.left, func(a dump.Address) bool { return fieldNamed(a.Field) == 0 }) {
			s.inOtherHeaders += n
		}
		for _, rule := range o.rules {
			s.used[rule] = true
		}
		if o.Status == Refused {
			listed = s.refusals.add(Change{Old: o.Reason}, n) && listed
		}
		if !listed {
			s.unlisted += n
		}
		if o.poison {
			s.poison += n
		}
		if o.secured && o.Status == Refused {
			s.refusedSecured += n
		}
		if o.unread {
			s.unread += n
		}
	}
	clear(s.pending)
}

// Tally is a number of messages with one address in one field. New is empty for an address that did not change.
type Tally struct {
	Change
	Messages int64
}

// Changes returns the changes that were made, by field and the most frequent first.
func (s *Summary) Changes() []Tally { return s.sorted(&s.changes) }

// Edits returns the values that were repaired, the most frequent first. Field is a value's path.
func (s *Summary) Edits() []Tally { return s.sorted(&s.edits) }

// Unmapped returns the addresses in the chosen fields that no rule matches, in the same order.
func (s *Summary) Unmapped() []Tally { return s.sorted(&s.unmapped) }

// Left returns the old addresses that stay, in the same order. The field of one in a bus
// header that is not known to route is header:NAME.
func (s *Summary) Left() []Tally { return s.sorted(&s.left) }

// Refusal is a number of messages that were refused for one reason.
type Refusal struct {
	Reason   string
	Messages int64
}

// Refusals returns the reasons for refusing, the most frequent first.
func (s *Summary) Refusals() []Refusal {
	var refusals []Refusal
	for _, t := range s.sorted(&s.refusals) {
		refusals = append(refusals, Refusal{t.Old, t.Messages})
	}
	return refusals
}

// Omission is a message that is missing from the output.
type Omission struct{ ID, Label, Reason string }

// UnusedRules returns the rules that matched no address in the chosen fields, and the repairs that found nothing to replace.
func (s *Summary) UnusedRules() []Rule {
	s.flush()
	var unused []Rule
	for i, rule := range s.rewriter.rules.Rules() {
		if !s.used[i] {
			unused = append(unused, Rule(rule))
		}
	}
	for i, rule := range s.rewriter.repairs {
		if s.uses[i] != repair.Applied && rule.Kind != repair.Set {
			unused = append(unused, Rule{rule.Old, rule.New, rule.String()})
		}
	}
	return unused
}

// Findings returns what the operator should know before replaying.
func (s *Summary) Findings() []dump.Finding {
	s.flush()
	var findings []dump.Finding
	add := func(code string, messages int64, text string) {
		if messages > 0 {
			findings = append(findings, dump.Finding{Code: code, Messages: int(messages), Text: text})
		}
	}
	add("old-address-left", s.inOtherFields, fmt.Sprintf(
		"These messages still name an old address in fields that were not chosen: %s. To change those too, use --fields %s.",
		strings.Join(s.leftFields.names(), ", "), strings.Join((s.rewriter.fields|s.leftFields).names(), ",")))
	add("old-address-in-other-header", s.inOtherHeaders,
		"These messages name an old address in a label or header whose name or form is not known to route, so it stays as it is. "+
			"Check whether the application sends there.")
	add("no-source", s.LeftOut-s.notRepaired,
		"These messages do not name the queue and machine where they failed, so they are left out of the output. "+
			"Where the machine is missing, name it with a rule such as --map localhost=app1 or --map .=app1; otherwise replay them from the input with --where and --to.")
	add("not-repaired", s.notRepaired,
		"These messages cannot be repaired as asked, so they are left out of the output. They are still in the input.")
	refused := "These messages are kept, with the part that could not be changed as it was."
	if s.refusedSecured > 0 {
		refused += fmt.Sprintf(" WCF signed or encrypted the body of %d of them. By its published source, a default service ignores the host in To and checks the path, "+
			"so it should accept those after a move to another host, but not after a queue is renamed.", s.refusedSecured)
	}
	add("refused", s.Refused-s.LeftOut, refused)
	add("poison", s.poison,
		"These WCF bodies are cut short or malformed, so they are poison: by its published source, a default service faults on the first one "+
			"and stays down until it is removed. replay holds them back.")
	add("signature-invalidated", s.SignaturesDropped,
		"MSMQ's transport signature covered what was changed, so it was dropped. The sender's SID stays, which is what a default WCF service checks. "+
			"Only a queue that demands authentication rejects an unsigned copy.")
	add("body-not-read", s.unread,
		"These bodies are encrypted or undecodable. They count as unchanged because no rule changes the addresses that can be seen.")
	add("table-cut", s.unlisted, fmt.Sprintf(
		"A table reached %d rows or %d MiB, and its further addresses or values are counted as %q. The totals are exact.", maxTableRows, maxTableBytes>>20, otherRow))
	return findings
}

// table counts messages in bounded memory.
type table struct {
	counts map[Change]int64
	size   int
}

// add reports whether c has a row of its own.
func (t *table) add(c Change, messages int64) (listed bool) {
	if t.counts == nil {
		t.counts = map[Change]int64{}
	}
	if _, listed = t.counts[c]; !listed && len(t.counts) < maxTableRows && t.size < maxTableBytes {
		t.size += len(c.Field) + len(c.Old) + len(c.New)
		listed = true
	}
	if !listed {
		c.Old = otherRow
		if c.New != "" {
			c.New = otherRow
		}
		// Headers and values can have any number of names.
		c.Field, _, _ = strings.Cut(c.Field, ":")
		if fieldNamed(c.Field) == 0 {
			c.Field = otherRow
		}
	}
	t.counts[c] += messages
	return listed
}

func (s *Summary) sorted(t *table) []Tally {
	s.flush()
	tallies := make([]Tally, 0, len(t.counts))
	for c, messages := range t.counts {
		tallies = append(tallies, Tally{c, messages})
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(fieldNamed(a.Field), fieldNamed(b.Field)), cmp.Compare(b.Messages, a.Messages), compareChanges(a.Change, b.Change))
	})
	return tallies
}

func compareChanges(a, b Change) int {
	return cmp.Or(cmp.Compare(a.Old, b.Old), cmp.Compare(a.Field, b.Field), cmp.Compare(a.New, b.New))
}
