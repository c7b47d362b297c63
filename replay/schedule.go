package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// schedule writes the survey's result into the journal, and makes a route for each destination.
func (r *run) schedule(s *survey) error {
	j := r.journal
	j.BeginRun(r.Options.Approved)
	if r.mayBeOldCopy {
		j.CloseLanes()
	}
	if r.Options.Resend != (Resend{}) && !r.resumesResend() {
		j.SetResending(r.Options.Resend.bits())
	}
	sizes := s.sizes()
	if r.Options.SettleOnly {
		clear(sizes) // A run that sends nothing new claims no lane, and adds none after a closed one.
	}
	if err := r.makeRoutes(sizes); err != nil {
		return err
	}
	r.source.needed = make([]bool, len(s.intents))
	for position, in := range s.intents {
		if r.source.needed[position] = j.Entry(position).State() == journal.InDoubt; in.due {
			r.scheduleMessage(position, in, s.examiner.distinct[in.consequences])
		}
		if position%(1<<16) == 0 {
			if err := j.Commit(); err != nil {
				return err
			}
		}
	}
	j.EndPlan()
	if r.notes.sentBefore {
		r.intents = s.intents
	}
	r.source.scattered = r.passes() > maxPasses
	r.recall()
	if err := j.Commit(); err != nil {
		return err
	}
	return s.refuseLatecomers()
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

// sizes returns how many messages go to each target, by its number.
func (s *survey) sizes() []int {
	sizes := make([]int, len(s.targets.list)+1)
	for _, in := range s.intents {
		if in.goes() {
			sizes[in.target]++
		}
	}
	return sizes
}

// makeRoutes gives each target the route that new messages take. Its earlier lanes
// get routes too, for the answers that are still to come.
func (r *run) makeRoutes(sizes []int) error {
	j, local := r.journal, r.Options.Local != nil
	lanes := map[string][]journal.LaneID{}
	for id := journal.LaneID(1); id <= j.Lanes(); id++ {
		key := laneKey(j.Lane(id).Destination, j.Lane(id).Local)
		lanes[key] = append(lanes[key], id)
	}
	for _, t := range r.targets.list {
		var earlier []journal.LaneID
		for _, id := range lanes[laneKey(t.formatName, local)] {
			// A real receiver knows nothing of what a rehearsal was sent.
			if lane := j.Lane(id); lane.Receiver != journal.Rehearsal || t.rehearsal || lane.Local {
				earlier = append(earlier, id)
			}
		}
		var id journal.LaneID
		switch last := len(earlier) - 1; {
		case last >= 0 && (!j.Lane(earlier[last]).Closed || sizes[t.number] == 0):
			id, earlier = earlier[last], earlier[:last]
		case t.barred && j.Lanes() >= maxBarred:
			continue // The lanes that are left are kept for sending.
		case j.Lanes() >= journal.MaxLanes:
			return errTooManyDestinations
		default:
			id = j.AddLane(t.formatName, local)
		}
		if t.route = newRoute(r, id, t.Host, sizes[t.number]); t.barred {
			continue
		}
		if t.rehearsal && t.route.lane.Receiver == journal.Unmet && !local {
			j.Meet(id, journal.Rehearsal, r.Options.Port)
		}
		if sizes[t.number] > 0 {
			j.Claim(id)
		}
		r.routes = append(r.routes, t.route)
		for _, id := range earlier {
			if (j.Lane(id).Receiver == journal.Rehearsal) == t.rehearsal || j.Lane(id).Receiver == journal.Unmet {
				t.earlier = append(t.earlier, newRoute(r, id, t.Host, 0))
			}
		}
		r.routes = append(r.routes, t.earlier...)
	}
	return nil
}

func (r *run) scheduleMessage(position int, in intent, c consequences) {
	t, e := r.targets.numbered(in.target), r.journal.Entry(position)
	if e.State() < journal.InDoubt {
		r.journal.Plan(position, t.lane(), in.skip.reason())
	} else {
		r.notes.sentBefore = true
	}
	switch {
	case in.skip == skipElsewhere && e.State() == journal.InDoubt:
		r.notes.doubtfulElsewhere++
	case in.skip != noSkip && in.skip != skipElsewhere && e.State() >= journal.InDoubt && !e.Rehearsed():
		r.notes.withheld++
	case in.skip != noSkip:
	case r.Options.SettleOnly || r.Options.Limit > 0 && r.planned >= r.Options.Limit:
		r.deferred++
	default:
		r.planned++
		r.notes.consequences.add(c)
		t.route.planned++
		r.source.needed[position] = true
		t.route.queue = append(t.route.queue, uint32(position))
	}
}

// recordSend puts a message in doubt, and gives it its lane's next id. It is called with mu held.
func (r *run) recordSend(position int, lane journal.LaneID, transactional bool) journal.Entry {
	return r.journal.Send(journal.Send{
		Position: position, Lane: lane, Fingerprint: r.fingerprints[position],
		Transactional: transactional, Unprovable: r.Options.ConfirmBySession,
	})
}

// recordExpiry skips a message that has expired while it waited its turn. It is called with mu held.
func (r *run) recordExpiry(position int, lane journal.LaneID) {
	if r.journal.Entry(position).State() < journal.InDoubt {
		r.journal.Plan(position, lane, skipExpired.reason())
		r.journal.EndPlan()
	}
}

// finishEarlierLanes repeats the transactional messages that are in doubt on a target's earlier
// lanes. A receiver keeps order only within a lane, so new messages have to wait for these.
func (r *run) finishEarlierLanes(ctx context.Context) {
	all, doubtful := r.routes, r.doubtfulSequences()
	r.routes = nil
	for _, t := range r.targets.list {
		for _, rt := range t.earlier {
			if doubtful[rt.id] && len(t.route.queue) > 0 {
				r.routes = append(r.routes, rt)
			}
		}
	}
	if len(r.routes) > 0 {
		r.sendOnWire(ctx)
		doubtful = r.doubtfulSequences()
	}
	r.routes = all
	for _, t := range r.targets.list {
		for _, rt := range t.earlier {
			if len(t.route.queue) == 0 {
				continue
			}
			// Its missing answers are probably lost, and are not worth the whole timeout once more.
			if rt.canarySent = true; doubtful[rt.id] && ctx.Err() == nil {
				why := cmp.Or(rt.stopped, errors.New("run the same command again"))
				t.route.stopped = fmt.Errorf("messages of an earlier run are still in doubt, and new ones would overtake them: %w", why)
			}
		}
	}
}

// doubtfulSequences reports, for each lane, whether a transactional message on it is in doubt and will not be sent anew.
func (r *run) doubtfulSequences() []bool {
	doubtful := make([]bool, r.journal.Lanes()+1)
	for position := range r.journal.Len() {
		e := r.journal.Entry(position)
		if e.State() == journal.InDoubt && e.Sequence() > 0 && (r.intents == nil || !r.intents[position].goes()) {
			doubtful[e.Lane] = true
		}
	}
	return doubtful
}
