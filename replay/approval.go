package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// This file binds a run to the plan that an approval code stands for.

// switches returns the decisions other than those on holds and transactions. Codes cover their words, so none may change.
func (o *Options) switches() map[string]*bool {
	return map[string]*bool{
		"keep-sender=false": &o.DropSender, "sign": &o.Sign, "confirm=session": &o.ConfirmBySession,
		"resend=in-doubt": &o.Resend.InDoubt, "resend=accepted": &o.Resend.Accepted, "resend=confirmed": &o.Resend.Confirmed, "resend=repeated": &o.Resend.Repeated,
	}
}

var transactionalWords = map[bool]string{true: "transactional=yes", false: "transactional=no"}

// Decisions returns the options that an approval code covers, sorted and spelled as the command's flags without their dashes.
func (o Options) Decisions() []string {
	words := o.released().Words()
	for word, on := range o.switches() {
		if *on {
			words = append(words, word)
		}
	}
	if o.Transactional != nil {
		words = append(words, transactionalWords[*o.Transactional])
	}
	if o.Local != nil {
		words = append(words, change.LocalTransport)
	}
	slices.Sort(words)
	return words
}

func possibleDecisions() []string {
	all := Options{Release: ^Decisions(0), Transactional: new(true)}
	for _, on := range all.switches() {
		*on = true
	}
	return append(all.Decisions(), transactionalWords[false], change.LocalTransport)
}

// approve checks the code, refuses every option that would widen or alter its plan, and takes the others from that.
func (r *run) approve(ctx context.Context) (err error) {
	o, path := &r.Options, r.source.path
	if o.Approved == "" && o.Wave == "" {
		return nil
	}
	if r.saved, err = change.Read(path, r.source.reader.Manifest()); err != nil {
		return err
	} else if r.saved == nil && o.Wave != "" {
		return option.Errorf("%s needs a saved change, and %s is none; write one with 'mqrescue ticket -o', or narrow the run with %s", option.Name("Wave"), path, option.Name("Allow"))
	}
	if o.Approved == "" {
		return r.keepToPlan(func(change.Course) bool { return true })
	}
	if o.Approved, err = change.ReadCode(o.Approved); err != nil {
		return err
	}
	digest, err := change.ReadDigest(ctx, r.source.reader)
	if err != nil {
		return refuseDamage(err)
	}
	terms, found := r.findTerms(digest)
	if !found {
		return change.Mismatch(o.Approved, path)
	}
	if !r.earlierCode {
		err = o.takeDecisions(terms.Decisions, r.saved != nil)
	}
	if err == nil {
		err = r.takeHosts(terms, digest.Hosts())
	}
	if err == nil {
		r.targets, err = newTargets(o)
	}
	return err
}

func (r *run) findTerms(d *change.Digest) (terms change.Terms, found bool) {
	o := &r.Options
	if r.saved != nil {
		return r.saved.Terms, r.saved.IsApproved(o.Approved, d)
	}
	if terms, found = d.FindTerms(o.Approved, o.To, [][]string{r.source.reader.Manifest().NewHosts, o.Allow}, possibleDecisions()); !found {
		terms, found = d.FindEarlierTerms(o.Approved, o.To, o.Allow)
		r.earlierCode = true
	}
	return terms, found
}

const replan = "Nothing was sent; leave it out, or have a new ticket approved that has it"

// takeDecisions leaves a resend to be typed unless the change is saved, since only then is it known what the plan has resent already.
func (o *Options) takeDecisions(planned []string, saved bool) error {
	if local := slices.Contains(planned, change.LocalTransport); local && o.Local == nil {
		return option.Errorf("the approved plan sends through the local MSMQ service. Nothing was sent; run it where one runs, with %s, "+
			"or have a new ticket approved with --transport wire", option.Name("Local"))
	} else if !local && !slices.Contains(o.Fixed, "transport") {
		o.Local = nil
	}
	own := o.Decisions()
	for _, word := range own {
		if !slices.Contains(planned, word) {
			return fmt.Errorf("--%s is not part of the plan with the approval code %s. %s", word, o.Approved, replan)
		}
	}
	var holds []string
	for _, word := range planned {
		name, _, _ := strings.Cut(word, "=")
		switch on := o.switches()[word]; {
		case slices.Contains(own, word) || name == "resend" && !saved:
		case slices.Contains(o.Fixed, name):
			return fmt.Errorf("the plan with the approval code %s has --%s, and --%s says otherwise. %s", o.Approved, word, name, replan)
		case on != nil:
			*on = true
		case name == "transactional":
			o.Transactional = new(word == transactionalWords[true])
		default:
			holds = append(holds, word)
		}
	}
	released, err := hold.Parse(holds)
	o.Release |= released
	return err
}

// takeHosts lets To and Allow narrow the plan. named are the hosts that the messages name.
func (r *run) takeHosts(t change.Terms, named []string) error {
	o, planned := &r.Options, t.Hosts
	if t.To != "" {
		planned, named = []string{address.HostKey(address.HostOf(t.To))}, nil
	}
	allowed := planned
	if len(o.Allow) > 0 {
		allowed = change.SetOf(o.Allow).Among(slices.Concat(planned, named))
	}
	switch stray := slices.IndexFunc(allowed, func(host string) bool { return !slices.Contains(planned, host) }); {
	case len(planned) == 0:
		return errors.New("the approved plan has no MSMQ queue to send to; its ticket says what to do")
	case stray >= 0:
		return option.Errorf("%s covers %s, which the approved plan leaves out. %s", option.Name("Allow"), allowed[stray], replan)
	case len(allowed) == 0:
		return option.Errorf("%s names no host of the approved plan. %s", option.Name("Allow"), replan)
	}
	if to := o.To; to != "" {
		// It is no change for messages that go there anyway.
		refusal := option.Errorf("the approval code %s is not for sending %s to %s. Nothing was sent; leave %s out, or have a new ticket approved",
			o.Approved, r.source.path, address.Quote(to), option.Name("To"))
		user := o.Select
		o.Select = func(b *dump.Block) (err error) {
			if user != nil {
				err = user(b)
			}
			if slices.ContainsFunc(b.Rows(), func(row dump.Row) bool {
				return address.KeyOf(cmp.Or(t.To, row.Traits.Destination)) != address.KeyOf(to)
			}) {
				return refusal
			}
			return err
		}
	}
	o.To, o.Allow, o.Merge = t.To, nil, true
	if t.To == "" {
		o.Allow = allowed
	}
	if r.saved == nil {
		return nil
	}
	hosts := change.SetOf(allowed)
	return r.keepToPlan(func(c change.Course) bool { return c.Replayed() && hosts.Has(c.NewHost) })
}

// keepToPlan selects only the messages of a saved change that are in the wave, and that a test accepts.
func (r *run) keepToPlan(accepts func(change.Course) bool) error {
	o := &r.Options
	wave, err := r.saved.FindWave(o.Wave)
	if err != nil {
		return err
	}
	numbers, err := r.saved.GroupNumbers(int64(r.source.messages))
	if err != nil {
		return err
	}
	goes := make([]bool, len(r.saved.Groups))
	for i, g := range r.saved.Groups {
		goes[i] = g.InWave(wave) && accepts(g.Course)
		if g.InWave(wave) && !g.Replayed() && o.Approved != "" {
			r.notes.left += int(g.Messages)
		}
	}
	planned, user := make([]bool, len(numbers)), o.Select
	for position, group := range numbers {
		planned[position] = goes[group]
	}
	o.Select = func(b *dump.Block) error {
		b.Keep(func(row dump.Row) bool { return planned[b.First()+int64(row.Index)] })
		if user == nil {
			return nil
		}
		return user(b)
	}
	return nil
}

// checkEarlierCode accepts the code of an earlier release, which covers no decision, only to finish a replay that was begun under it.
func (s *triage) checkEarlierCode() error {
	r, code := s.run, s.options.Approved
	if !r.earlierCode {
		return nil
	}
	refuse := func(what string) error {
		return fmt.Errorf("the approval code %s comes from an earlier mqrescue and covers no decisions, so it %s. "+
			"Nothing was sent; write the ticket again and use its code", code, what)
	}
	if !slices.ContainsFunc(r.ledger.Runs(), func(earlier *ledger.Run) bool { return earlier.Approval == code }) {
		return refuse("only resumes a replay that was begun under it")
	}
	for position, in := range s.intents {
		e := r.journal.Entry(position)
		wasHeld := e.State() == ledger.Skipped && r.journal.Reason(e).Code != ledger.NotAllowedCode
		if in.goes() && (wasHeld || e.State().MayHaveArrived() && !e.Rehearsed() && !r.resumesResend()) {
			return refuse("sends nothing that its replay has held back or sent")
		}
	}
	return nil
}

// applyPlan lets a saved change resend a message only once, and leaves alone what another ticket has sent elsewhere.
func (s *triage) applyPlan() {
	code := s.options.Approved
	if s.run.saved == nil || code == "" {
		return
	}
	underPlan := func(a ledger.Attempt) bool {
		// The hash counts too, since the clock that dated the plan may be ahead of this one.
		return a.MayHaveArrived() && a.Run.Approval == code && (a.Run.Archive.SHA256 == s.run.source.archive.SHA256 || a.Run.Started.After(s.run.saved.Written))
	}
	for position := range s.intents {
		in := &s.intents[position]
		t := s.targets.numbered(in.target)
		if !in.due || t == nil {
			continue
		}
		switch d := s.deliveryAt(position, t); {
		case d.MayHaveArrived() && d.Wanted != "" && d.Run.Approval != "" && d.Run.Approval != code && d.Run.Started.After(s.run.saved.Written):
			*in = intent{}
			s.run.notes.backedOut++
		case !in.goes() || !slices.ContainsFunc(s.query.Of(position).Attempts, underPlan):
		case s.isAt(s.run.journal.Entry(position), t):
			in.due = false
		default:
			in.skip = skipForCopy(d)
		}
	}
}

// findPiloted marks the targets that have had a message.
func (s *triage) findPiloted() {
	for position, in := range s.intents {
		e := s.run.journal.Entry(position)
		if t := s.laneTargets[e.Lane]; e.State().MayHaveArrived() && s.isAt(e, t) && !in.goes() {
			t.piloted = true
		}
		if in.skip == skipRepeatConfirmed || in.skip == skipRepeatSent {
			s.targets.numbered(in.target).piloted = true
		}
	}
}
