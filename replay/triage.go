package replay

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// maxCompared bounds the archives whose messages a dry run compares, which takes eight bytes for each.
const maxCompared = 2_000_000

// intent is what a run means to do with one message.
type intent struct {
	// target is a target's number, or 0.
	target      uint16
	differences differencesID
	skip        skip
	// due is set for a selected message that is not at its target already. It goes unless it has a skip.
	due bool
}

func (in intent) goes() bool { return in.due && in.skip == noSkip }

// triage is the reading of the whole archive before anything is sent. Its result is an intent for each message.
type triage struct {
	run      *run
	options  *Options
	targets  *targets
	examiner *examiner
	intents  []intent

	linkFinder   *linkFinder
	transactions transactionFinder

	query      *ledger.Query
	deliveries map[historyAt]*ledger.Delivery
	// laneTargets has, for each lane of the run's journal, the target that is the same queue, or nil.
	laneTargets []*target
	placements  map[*dump.Traits]placement

	// queue is the name of the one that the first selected message was meant for.
	queue string
	// contents has, in a dry run, a hash of each message's content and target.
	contents []uint64
	content  content.Reader
}

// triage reads every message, so damage and every refusal come to light before the first send.
func (r *run) triage(ctx context.Context) (*triage, error) {
	s := &triage{
		run: r, options: &r.Options, targets: r.targets, examiner: newExaminer(&r.Options),
		intents: make([]intent, r.source.messages), placements: map[*dump.Traits]placement{},
		query: r.journal.Query(), deliveries: map[historyAt]*ledger.Delivery{}, linkFinder: newLinkFinder(),
	}
	if !r.Options.Execute && len(s.intents) <= maxCompared {
		s.contents = make([]uint64, len(s.intents))
	}
	for b, err := range r.source.blocksInOrder() {
		if ctx.Err() != nil {
			return nil, fmt.Errorf("interrupted before anything was sent: %w", ctx.Err())
		}
		if err == nil {
			err = s.readBlock(b)
		}
		if err != nil {
			return nil, refuseDamage(err)
		}
	}
	r.links, s.linkFinder = s.linkFinder.links(s.query.First), nil
	for _, l := range r.links {
		s.query.WantCopy(int(l.to))
	}
	if err := s.query.Read(ctx); err != nil {
		return nil, err
	}
	s.laneTargets = s.targets.ofLanes(r.journal)
	s.findRehearsals(ctx)
	s.applyOwnSends()
	s.skipRepeats()
	err := s.applyLedger()
	s.applyPlan()
	s.applyLinks()
	s.findPiloted()
	s.countEqualContent()
	return s, cmp.Or(err, s.checkEarlierCode())
}

func (s *triage) readBlock(b *dump.Block) error {
	messages, err := b.Messages()
	if err == nil && s.options.Select != nil {
		err = s.options.Select(b)
	}
	if err != nil {
		return err
	}
	first, now, selected := int(b.First()), time.Now(), b.Rows()
	for i := range messages {
		m, position := &messages[i], first+i
		if len(selected) > 0 && int(selected[0].Index) == i {
			if err := s.readMessage(position, m, selected[0].Traits, now); err != nil {
				return err
			}
			selected = selected[1:]
		}
		if has := s.options.HasOriginal; has != nil && has(m) {
			if s.run.originals == nil {
				s.run.originals = make([]bool, len(s.intents))
			}
			s.run.originals[position] = true
		}
		s.query.Add(m, s.run.source.path, position)
		s.linkFinder.add(position, m)
		s.transactions.add(position, m)
	}
	return nil
}

// readMessage judges a selected message as if it had never been sent.
func (s *triage) readMessage(position int, m *dump.Message, t *dump.Traits, now time.Time) error {
	p, err := s.place(t)
	if err != nil {
		return err
	}
	in, byContent := intent{due: true}, noSkip
	if p.target != nil {
		in.target = p.target.number
	}
	if p.refusal == noSkip {
		byContent, in.differences = s.examiner.examine(m, t, p.target.queue, now)
	}
	in.skip = p.skipOf(byContent)
	s.intents[position] = in
	if in.skip == skipMismatch && s.run.renameAdvice == "" {
		s.run.renameAdvice = renameAdvice(s.run.source.path, t, p.target)
	}
	if s.contents != nil && in.goes() {
		if digest, ok := s.content.Digest(m); ok {
			s.contents[position] = binary.LittleEndian.Uint64(digest[:]) + uint64(in.target)
		}
	}
	return nil
}

func (s *triage) place(t *dump.Traits) (placement, error) {
	if p, ok := s.placements[t]; ok {
		return p, nil
	}
	if len(s.placements) >= maxRememberedTraits {
		clear(s.placements)
	}
	p, err := s.options.place(addressingOf(t), s.targets)
	s.placements[t] = p
	return p, cmp.Or(err, s.checkMerge(t))
}

func (s *triage) checkMerge(t *dump.Traits) error {
	if s.options.To == "" || s.options.Merge || t.JMS || t.Destination == "" {
		return nil
	}
	name := t.Destination
	if a, err := address.Parse(name); err == nil {
		name, _, _ = strings.Cut(a.Queue(), ";")
	}
	if s.queue = cmp.Or(s.queue, name); strings.EqualFold(name, s.queue) {
		return nil
	}
	return option.Errorf("%s holds messages for several queues (%s, %s and perhaps more), and %s would pour them into one; pick one with %s \"queue = '%s'\", "+
		"send each to its own with %s, or add %s", s.run.source.path, address.Quote(s.queue), address.Quote(name), option.Name("To"),
		option.Name("Select"), strings.ReplaceAll(s.queue, "'", "''"), option.Name("Allow"), option.Name("Merge"))
}

// countEqualContent counts the messages that go although one with the same content goes to the same queue.
func (s *triage) countEqualContent() {
	hashes := s.contents[:0]
	for position, hash := range s.contents {
		if hash != 0 && s.intents[position].goes() {
			hashes = append(hashes, hash)
		}
	}
	slices.Sort(hashes)
	s.run.notes.equalContent, s.contents = len(hashes)-len(slices.Compact(hashes)), nil
}
