package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// schedule writes the triage's result into the journal, and makes a route for each destination.
func (r *run) schedule(s *triage) error {
	j, o := r.journal, &r.Options
	if err := j.Begin(s.query, o.Approved, o.SettleOnly, o.wrapFile); err != nil {
		return err
	}
	if o.Resend != (Resend{}) && !r.resumesResend() {
		j.SetResending(o.Resend.bits())
	}
	if err := r.makeRoutes(s); err != nil {
		return err
	}
	r.finishing = map[uint32]*route{}
	s.keepTransactions()
	s.countOvertaking()
	for position := range s.intents {
		s.plan(position)
		if position%(1<<16) == 0 {
			if err := j.Commit(); err != nil {
				return err
			}
		}
	}
	s.query = nil // It is the largest thing in memory.
	if err := j.EndPlan(); err != nil {
		return err
	}
	r.fillQueues(s.intents)
	r.joinTransactions(s.transactions.whole, s.intents)
	if r.earlierLanes > 0 {
		r.intents = s.intents
	}
	r.source.scattered = r.passes() > maxPasses
	r.recall(r.routes)
	return nil
}

// passes estimates how often the archive is read through, when only so many routes can read it side by side.
func (r *run) passes() float64 {
	spans := 0.0
	for _, rt := range r.routes {
		if n := len(rt.queue); n > 0 {
			spans += float64(rt.queue[n-1] - rt.queue[0])
		}
	}
	return spans / float64(max(r.source.messages, 1)) / maxParallel
}

// makeRoutes gives each target that gets messages a new lane, as a copy of the journal may have used an earlier
// one's next ids. The earlier lanes get routes too, for the answers that are still to come.
func (r *run) makeRoutes(s *triage) error {
	j, local := r.journal, r.Options.Local != nil
	gets := make([]bool, len(r.targets.list)+1)
	for _, in := range s.intents {
		gets[in.target] = gets[in.target] || in.goes() && !r.Options.SettleOnly
	}
	for id, t := range s.laneTargets {
		lane := j.Lane(ledger.LaneID(id))
		if t == nil || laneKey(lane.Destination, lane.Local) != laneKey(t.formatName, local) {
			continue
		}
		// A real receiver knows nothing of what a rehearsal was sent.
		if (lane.Receiver == ledger.Rehearsal) == t.rehearsal || lane.Receiver == ledger.Unmet {
			t.earlier = append(t.earlier, t.newRoute(r, ledger.LaneID(id)))
		}
	}
	for _, t := range r.targets.list {
		switch last := len(t.earlier) - 1; {
		case last >= 0 && !gets[t.number]:
			t.route, t.earlier = t.earlier[last], t.earlier[:last]
		case j.Lanes() < ledger.MaxLanes:
			t.route = t.newRoute(r, j.AddLane(t.formatName, local))
			if t.rehearsal && !local {
				j.Meet(t.route.id, ledger.Rehearsal, r.Options.Port)
			}
		default:
			return option.Errorf("the journal %s is full; name a new one with %s", r.Options.Journal, option.Name("Journal"))
		}
		if !t.barred {
			r.routes = append(append(r.routes, t.route), t.earlier...)
		}
	}
	return nil
}

func (t *target) newRoute(r *run, id ledger.LaneID) *route {
	rt := newRoute(r, id, t.Host)
	rt.target = t
	return rt
}

// plan records what the run does with a message.
func (s *triage) plan(position int) {
	r, in := s.run, &s.intents[position]
	t, e, why := r.targets.numbered(in.target), r.journal.Entry(position), in.skip.reason()
	switch {
	case !in.due:
		s.reassert(position, t)
		return
	case in.skip.wasSent():
		s.quoteCopy(position, in.skip, t)
	case in.skip != noSkip:
		if e.State() >= ledger.InDoubt && !e.Rehearsed() && r.Options.Resend.includes(e.State()) {
			r.notes.withheld++
		}
	case r.Options.SettleOnly || r.Options.Pilot && t.piloted || r.Options.Limit > 0 && r.planned >= r.Options.Limit:
		in.skip, why = skipDeferred, skipDeferred.reason()
		r.deferred++
	default:
		r.planned++
		rt := r.routeOf(position, t)
		rt.planned++
		t.piloted = true
		r.notes.differences.add(s.examiner.distinct[in.differences])
		r.journal.Plan(position, rt.id, why)
		return
	}
	r.journal.Plan(position, t.lane(), why)
}

// countOvertaking counts, for a dry run, the messages that will arrive behind later ones for their queue.
func (s *triage) countOvertaking() {
	if s.options.Execute {
		return
	}
	notes, targets := &s.run.notes, len(s.targets.list)+1
	laterWent, laterGoes := make([]bool, targets), make([]bool, targets)
	for position, in := range slices.Backward(s.intents) {
		switch {
		case in.target == 0:
		case in.goes():
			notes.goBehind += int(bit(laterWent[in.target]))
			laterGoes[in.target] = true
		case in.due && in.skip >= firstHold:
			notes.heldBehind += int(bit(laterWent[in.target] || laterGoes[in.target]))
		case !in.due && s.run.journal.Entry(position).State().MayHaveArrived(), in.skip == skipRepeatSent, in.skip == skipRepeatConfirmed:
			laterWent[in.target] = true
		}
	}
}

func (r *run) fillQueues(intents []intent) {
	for _, rt := range r.routes {
		rt.queue = make([]uint32, 0, rt.planned)
	}
	r.source.needed = make([]bool, len(intents))
	for position, in := range intents {
		r.source.needed[position] = in.goes() || r.journal.Entry(position).State() == ledger.InDoubt
		if in.goes() {
			rt := r.routeOf(position, r.targets.numbered(in.target))
			rt.queue = append(rt.queue, uint32(position))
		}
	}
}

// finishEarlierLanes comes before new messages. It collects the acknowledgments that their target's earlier lanes
// are owed, and repeats what is in doubt there, as a receiver keeps order only within a lane.
func (r *run) finishEarlierLanes(ctx context.Context) {
	all, doubtful := r.routes, r.doubtfulSequences()
	r.routes = slices.DeleteFunc(slices.Clone(all), func(rt *route) bool {
		return rt == rt.target.route || rt.open+len(rt.queue) == 0 || len(rt.target.route.queue) == 0
	})
	earlier := r.routes
	for _, rt := range earlier {
		rt.brief = !doubtful[rt.id] && len(rt.queue) == 0
	}
	if len(earlier) > 0 {
		r.sendOnWire(ctx)
		doubtful = r.doubtfulSequences()
	}
	r.routes = all
	for _, rt := range earlier {
		rt.brief = true
		if (doubtful[rt.id] || len(rt.queue) > 0) && ctx.Err() == nil {
			why := cmp.Or(rt.stopped, errors.New("run the same command again"))
			rt.target.route.stopped = fmt.Errorf("messages of an earlier run are still in doubt, and new ones would overtake them: %w", why)
		}
		if len(rt.queue) == 0 {
			rt.stopped = nil // The new messages' route reports what fails.
		}
	}
}

// doubtfulSequences reports, for each lane, whether a transactional message on it is in doubt and will not be sent anew.
func (r *run) doubtfulSequences() []bool {
	doubtful := make([]bool, r.journal.Lanes()+1)
	for position, in := range r.intents {
		if e := r.journal.Entry(position); e.State() == ledger.InDoubt && e.Sequence() > 0 && (!in.goes() || r.finishing[uint32(position)] != nil) {
			doubtful[e.Lane] = true
		}
	}
	return doubtful
}
