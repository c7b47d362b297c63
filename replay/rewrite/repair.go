package rewrite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/repair"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

func parseRepairs(o Options) (rules []repair.Rule, err error) {
	for _, given := range []struct {
		field option.Name
		kind  repair.Kind
		texts []string
	}{{"Set", repair.Set, o.Set}, {"Replace", repair.Replace, o.Replace}, {"RenameType", repair.RenameType, o.RenameType}} {
		for _, text := range given.texts {
			rule, ruleErr := repair.Parse(given.kind, text)
			if ruleErr != nil {
				err = errors.Join(err, option.Errorf("%s %s: %w", given.field, address.Quote(text), ruleErr))
			} else if !slices.ContainsFunc(rules, func(r repair.Rule) bool { return r.String() == rule.String() }) {
				rules = append(rules, rule)
			}
		}
	}
	return rules, errors.Join(err, repair.Check(rules))
}

// Repairs returns the repairs as they would be typed on the command line.
func (r *Rewriter) Repairs() (texts []string) {
	for _, rule := range r.repairs {
		texts = append(texts, rule.String())
	}
	return texts
}

// repaired is what the repairs did to one message.
type repaired struct {
	// edits holds a value's path in place of a field, and no repeats.
	edits     []Change
	uses      []repair.Use
	wasSigned bool
	refusal   *Omission
}

// repairBlock returns the messages of b with their values repaired.
func (r *Rewriter) repairBlock(b *dump.Block) (*dump.Block, []repaired, error) {
	rows, results := b.Rows(), make([]repaired, b.Len())
	mender, pooled := r.menders.Get().(*repair.Mender)
	if !pooled {
		mender = repair.NewMender(r.repairs)
	}
	defer r.menders.Put(mender)
	edited, err := b.Edit(func(i int, m *dump.Message) bool {
		results[i] = repairMessage(mender, m, rows[i].Traits)
		return results[i].edits != nil
	})
	return edited, results, err
}

func repairMessage(mender *repair.Mender, m *dump.Message, t *dump.Traits) repaired {
	mender.Reset()
	after, err := mend(mender, *m, t)
	r := repaired{uses: slices.Clone(mender.Uses)}
	if err != nil {
		r.refusal = &Omission{m.ID, m.Label, err.Error()}
		return r
	}
	seen := map[Change]bool{}
	for _, changed := range mender.Changed {
		if c := (Change{changed.Path, changed.Old, changed.New}); !seen[c] {
			r.edits, seen[c] = append(r.edits, c), true
		}
	}
	if r.edits == nil {
		return r
	}
	r.wasSigned = m.TransportSigned()
	if r.wasSigned {
		after.MSMQ = withoutSignature(*m.MSMQ)
	}
	*m = after
	return r
}

func mend(mender *repair.Mender, m dump.Message, t *dump.Traits) (dump.Message, error) {
	switch {
	case t.Redacted:
		return m, errors.New(reasonRedacted)
	case t.Encrypted && mender.ReadsBodies():
		return m, errors.New("the body is encrypted")
	}
	wasTooLarge := exceedsPacket(&m)
	parts, err := mender.Message(busheader.Parts{Label: m.Label, Body: m.Body, Extension: m.Extension}, content.Body(&m))
	m.Label, m.Body, m.Extension = parts.Label, parts.Body, parts.Extension
	switch {
	case err != nil:
		return m, err
	case m.JMS != nil:
		m.JMS, err = mendProperties(mender, *m.JMS)
	case !wasTooLarge && exceedsPacket(&m):
		err = errors.New(reasonTooLarge)
	}
	return m, err
}

func mendProperties(mender *repair.Mender, jms dump.JMS) (_ *dump.JMS, err error) {
	jms.Properties = slices.Clone(jms.Properties)
	for i, p := range jms.Properties {
		if p.Type != "" && err == nil {
			jms.Properties[i].Value, err = mender.Property(p.Name, p.Type, p.Value)
		}
	}
	return &jms, err
}

// then adds the repair to the outcome of the steps that followed it.
func (r *repaired) then(later *Outcome) *Outcome {
	if r.refusal != nil {
		return &Outcome{Status: Refused, Reason: r.refusal.Reason, leftOut: r.refusal, rules: later.rules, repaired: r}
	}
	o := *later
	o.repaired = r
	if o.leftOut != nil {
		r.edits = nil
	}
	if r.edits != nil {
		o.Status, o.BreaksSignature = max(o.Status, Rewritten), o.BreaksSignature || r.wasSigned
	}
	return &o
}

// Err says that no message holds the path of a repair, which is most often a slip in typing it.
// It is nil if every message was refused, since they may hold it where they cannot be read.
func (s *Summary) Err() (err error) {
	if s.notRepaired > 0 && s.notRepaired == s.Messages {
		return nil
	}
	among := "no message"
	if s.notRepaired > 0 {
		among = "no message that can be read"
	}
	for i, rule := range s.rewriter.repairs {
		if rule.Kind != repair.RenameType && s.uses[i] == repair.Absent {
			err = errors.Join(err, fmt.Errorf("%s holds a value at %s; 'mqrescue paths INPUT' lists the paths that they hold",
				among, address.Quote(rule.Path.String())))
		}
	}
	return err
}
