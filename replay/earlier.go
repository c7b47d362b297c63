package replay

import (
	"context"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/ledger"
)

// This file applies what earlier runs did to what this one means to do.

// openLedger reads the ledger and the journals beside the archive. A run that executes holds the ledger's lock.
func (r *run) openLedger(ctx context.Context) (err error) {
	o := &r.Options
	where := ledger.Options{State: o.State, Own: o.Journal, Beside: []string{r.source.path, o.Journal}}
	if o.Execute {
		r.ledger, err = ledger.Lock(ctx, where)
	} else {
		r.ledger, err = ledger.Open(where)
	}
	if err != nil {
		return err
	}
	if r.journal, err = r.ledger.Journal(o.Journal, r.source.archive); err != nil {
		r.ledger.Unlock()
		return err
	}
	r.earlierLanes = r.journal.Lanes()
	return nil
}

// applyOwnSends takes back the intent to send a message that the run's journal has sent already.
func (s *triage) applyOwnSends() {
	j := s.run.journal
	for position := range s.intents {
		in, e := &s.intents[position], j.Entry(position)
		t := s.targets.numbered(in.target)
		switch {
		case e.State() != ledger.Confirmed && e.State().MayHaveArrived() && !e.Rehearsed() && s.query.Of(position).WasResentAfter(j.ID):
			j.Unselect(position) // Repeating this journal's copy could now double the other's.
		case !in.due || !e.State().MayHaveArrived() || s.run.resends(e):
		case s.isAt(e, t) || t == nil && !e.Rehearsed():
			in.due = false
		case !e.Rehearsed() && !t.barred && !s.options.Resend.Repeated:
			in.skip = skipForCopy(s.deliveryAt(position, t))
		}
	}
}

// resends reports whether Resend selects a message of the run's journal. A resend that
// was broken off resumes: it does not start on the same messages again.
func (r *run) resends(e ledger.Entry) bool {
	return r.Options.Resend.includes(e.State()) && (!r.resumesResend() || !e.SentInResend())
}

// isAt reports whether a message was last sent to a target. A rehearsal counts
// only for another one, and only while the operator keeps its journal.
func (s *triage) isAt(e ledger.Entry, t *target) bool {
	return t != nil && s.laneTargets[e.Lane] == t && (!e.Rehearsed() || t.rehearsal && !s.run.journal.Restored)
}

// skipRepeats lets one of several equal messages go: the one that has gone already, or else the first.
func (s *triage) skipRepeats() {
	taken := make([]bool, len(s.intents))
	for position, in := range s.intents {
		e := s.run.journal.Entry(position)
		if !in.goes() && e.State().MayHaveArrived() && (!e.Rehearsed() || s.isAt(e, s.laneTargets[e.Lane])) {
			taken[s.query.First(position)] = true
		}
	}
	for position := range s.intents {
		if in := &s.intents[position]; in.goes() {
			first := s.query.First(position)
			if taken[first] {
				in.skip = skipRepeat
			}
			taken[first] = true
		}
	}
}

// historyAt keys the answers of [ledger.History.At], which are few and dear.
type historyAt struct {
	history *ledger.History
	target  *target
}

// deliveryAt returns where a message stands if it should be at a target, or with nil anywhere.
func (s *triage) deliveryAt(position int, t *target) *ledger.Delivery {
	key := historyAt{s.query.Of(position), t}
	if s.deliveries[key] == nil {
		queue := ""
		if t != nil {
			queue = t.formatName
		}
		s.deliveries[key] = new(key.history.At(queue))
	}
	return s.deliveries[key]
}

// applyLedger skips what any run has sent to any real queue, and refuses to run beside a replay that may yet send the same.
func (s *triage) applyLedger() error {
	for position := range s.intents {
		in := &s.intents[position]
		t := s.targets.numbered(in.target)
		// A repeat that is selected without its twin must say where the message is wanted.
		if !in.due || t == nil || t.barred || in.skip == skipRepeat && !s.isRepeatElsewhere(position, t) {
			continue
		}
		if s.options.Resend.keepsBack(s.deliveryAt(position, nil)) {
			in.skip = skipForCopy(s.deliveryAt(position, t))
		}
		if !in.goes() || s.options.SettleOnly {
			continue
		}
		if s.run.ledger.Unread != nil {
			return s.run.ledger.Unread
		}
		for _, a := range s.query.Of(position).Attempts {
			if a.Run.Running && a.State == ledger.NotSent && !a.LeftOut() && !a.Rehearsal {
				return fmt.Errorf("another replay, with the journal %s, is sending the same messages; "+
					"nothing was sent: run the same command again when that one has ended", a.Run.Journal)
			}
		}
	}
	return nil
}

func (s *triage) isRepeatElsewhere(position int, t *target) bool {
	first := s.query.First(position)
	return (first == position || s.intents[first] == intent{}) && s.deliveryAt(position, t).Wanted != ""
}

func skipForCopy(d *ledger.Delivery) skip {
	switch {
	case d.Wanted != "" && d.State == ledger.Confirmed:
		return skipElsewhere
	case d.Wanted != "":
		return skipElsewhereUnproven
	case d.State == ledger.Confirmed:
		return skipRepeatConfirmed
	}
	return skipRepeatSent
}

// quoteCopy names the copy for whose sake a message is skipped, in the journal and in the report.
func (s *triage) quoteCopy(position int, why skip, t *target) {
	d, j := s.deliveryAt(position, t), s.run.journal
	if !d.MayHaveArrived() {
		return
	}
	if d.Run.JournalID != j.ID {
		j.Quote(position, d.Attempt)
	}
	if s.run.notes.copies[why] == nil {
		s.run.notes.copies[why] = d
	}
}

// reassert records that a message belongs where it is, if a run since has wanted it somewhere else.
func (s *triage) reassert(position int, t *target) {
	if t == nil || t.barred || t.rehearsal || s.options.SettleOnly {
		return
	}
	if d := s.deliveryAt(position, t); *d != s.query.Of(position).Delivery {
		s.run.journal.Plan(position, t.lane(), skipForCopy(d).reason())
	}
}
