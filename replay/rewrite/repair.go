package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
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
func (w *worker) repairBlock(b *dump.Block) (*dump.Block, []repaired, error) {
	rows, results := b.Rows(), make([]repaired, b.Len())
	edited, err := b.EditAlike(false, func(i int, m *dump.Message) (way int) {
		results[i] = w.repairMessage(m, rows[i].Traits)
		switch edits := results[i].edits; {
		case edits == nil:
			return 0
		case mayChangeTraits(rows[i].Traits, edits):
			return 2 + i
		}
		return 1
	})
	return edited, results, err
}

// mayChangeTraits knows where traits come from: headers, a WCF body outside its payload, and the addresses in a MassTransit envelope.
func mayChangeTraits(t *dump.Traits, edits []Change) bool {
	return t.Undecodable != "" || slices.ContainsFunc(edits, func(c Change) bool {
		if t.WCF {
			return !strings.HasPrefix(c.Field, "Envelope/Body/")
		}
		return strings.HasPrefix(c.Field, bodypath.HeaderPath("")) || strings.Contains(c.Old, "://") || strings.Contains(c.New, "://")
	})
}

func (w *worker) repairMessage(m *dump.Message, t *dump.Traits) repaired {
	w.mender.Reset()
	after, err := w.mend(*m, t)
	r := repaired{uses: slices.Clone(w.mender.Uses)}
	if err != nil {
		r.refusal = &Omission{m.ID, m.Label, err.Error()}
		return r
	}
	for _, changed := range w.mender.Changed {
		r.edits = append(r.edits, Change{changed.Path, changed.Old, changed.New})
	}
	if r.edits == nil {
		return r
	}
	slices.SortFunc(r.edits, compareChanges)
	r.edits = slices.Compact(r.edits)
	r.wasSigned = m.TransportSigned()
	if r.wasSigned {
		after.MSMQ = withoutSignature(*m.MSMQ)
	}
	*m = after
	return r
}

func (w *worker) mend(m dump.Message, t *dump.Traits) (dump.Message, error) {
	switch {
	case t.Redacted:
		return m, errors.New(reasonRedacted)
	case t.Encrypted && w.mender.ReadsBodies():
		return m, errors.New("the body is encrypted")
	}
	wasTooLarge := exceedsPacket(&m)
	intact := t.Undecodable == "" && !t.BodySigned
	parts, err := w.mender.Message(busheader.Parts{Label: m.Label, Body: m.Body, Extension: m.Extension}, content.Body(&m), intact)
	m.Label, m.Body, m.Extension = parts.Label, parts.Body, parts.Extension
	switch {
	case err != nil:
		return m, err
	case m.JMS != nil:
		m.JMS, err = w.mendProperties(*m.JMS)
	case !wasTooLarge && exceedsPacket(&m):
		err = errors.New(reasonTooLarge)
	}
	return m, err
}

func (w *worker) mendProperties(jms dump.JMS) (_ *dump.JMS, err error) {
	jms.Properties = slices.Clone(jms.Properties)
	for i, p := range jms.Properties {
		if p.Type != "" && err == nil {
			jms.Properties[i].Value, err = w.mender.Property(p.Name, p.Type, p.Value)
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
		o.Status, o.breaksSignature = max(o.Status, Rewritten), o.breaksSignature || r.wasSigned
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
