package replay

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

const (
	maxRememberedTraits = 4096
	maxQueueNames       = 6
)

// intent is what a run means to do with one message.
type intent struct {
	// target is a target's number, or 0.
	target  uint16
	changes changeSet
	skip    skip
	// due is set for a selected message that is not sent already. It goes unless it has a skip.
	due bool
}

// plan is the result of reading the whole archive before anything is sent.
type plan struct {
	*run
	targets *targets
	intents []intent
	repeats repeatTable
	// neighbours holds the size that each other journal had when it was read. It is nil if they do not matter.
	neighbours map[string]int64

	routing map[*dump.Traits]routing
	// queues lists the first few names of the queues that the selected messages were meant for.
	queues  []string
	out     outgoing
	scratch []byte
	// longestAdmin makes sure that a packet fits whichever address it is sent from.
	longestAdmin msmq.Queue
}

// routing is what follows from a message's traits.
type routing struct {
	target *target
	queue  msmq.Queue
	// refusal rules the message out. scruple does unless the options say otherwise.
	refusal, scruple skip
}

// survey reads every message, so damage and every refusal come to light before the first send.
func (r *run) survey(ctx context.Context, t *targets) (*plan, error) {
	p := &plan{run: r, targets: t, intents: make([]intent, r.source.messages), routing: map[*dump.Traits]routing{}}
	p.longestAdmin = adminQueue(netip.MustParseAddr("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"))
	next := 0
	for b, err := range r.source.reader.Blocks() {
		if err != nil {
			return nil, refuseDamage(err)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("interrupted before anything was sent: %w", ctx.Err())
		}
		first := next
		if next += b.Len(); int64(first) != b.First() || next > len(p.intents) {
			break
		}
		if err := p.surveyBlock(b); err != nil {
			return nil, refuseDamage(err)
		}
	}
	if next != len(p.intents) {
		return nil, fmt.Errorf("%s does not hold the %d messages that its index states; save what it has with 'mqrescue recover'", r.source.path, len(p.intents))
	}
	if err := p.checkMerge(); err != nil {
		return nil, err
	}
	return p, p.markRepeats()
}

func (p *plan) surveyBlock(b *dump.Block) error {
	messages, err := b.Messages()
	if err == nil && p.Select != nil {
		err = p.Select(b)
	}
	if err != nil {
		return err
	}
	first, now := int(b.First()), time.Now()
	for _, row := range b.Rows() {
		way, err := p.route(row.Traits)
		if err != nil {
			return err
		}
		position := first + int(row.Index)
		p.intents[position] = p.judge(&messages[row.Index], p.journal.Entry(position), way, now)
	}
	for i := range messages {
		if in := p.intents[first+i]; in.due && in.skip == noSkip || p.journal.Entry(first+i).State().MayHaveArrived() {
			p.repeats.add(fingerprint(&messages[i]), first+i, len(p.intents))
		}
	}
	return nil
}

func (p *plan) judge(m *dump.Message, e journal.Entry, way routing, now time.Time) intent {
	in := intent{due: true, skip: way.refusal}
	if way.target != nil {
		in.target = way.target.number
	}
	// A resend that was broken off resumes: it does not start on the same messages again.
	if e.State().MayHaveArrived() && (!p.Resend.includes(e.State()) || p.resumesResend() && e.SentInResend()) {
		return intent{}
	}
	if in.skip != noSkip {
		return in
	}
	p.out.prepare(m, &p.Options, p.isTransactional(m), now)
	in.changes = p.out.changes
	var err error
	p.scratch, err = p.out.appendPacket(p.scratch[:0], way.queue, p.longestAdmin, msmq.MessageID{}, msmq.Sequence{})
	switch {
	case m.MSMQ != nil && m.MSMQ.Encrypted:
		in.skip = skipEncrypted
	case errors.Is(err, msmq.ErrTooLarge):
		in.skip = skipTooLarge
	case err != nil:
		in.skip = skipProperty
	case expired(m, now) && !p.Renew:
		in.skip = skipExpired
	default:
		in.skip = way.scruple
	}
	return in
}

func (p *plan) route(t *dump.Traits) (routing, error) {
	if way, ok := p.routing[t]; ok {
		return way, nil
	}
	if len(p.routing) >= maxRememberedTraits {
		clear(p.routing)
	}
	way, err := p.routeAnew(t)
	p.routing[t] = way
	return way, err
}

func (p *plan) routeAnew(t *dump.Traits) (way routing, err error) {
	if t.JMS {
		return routing{refusal: skipJMS}, nil
	}
	p.noteQueue(t)
	if way.target, way.refusal, err = p.targets.find(t.Destination); way.refusal != noSkip || err != nil {
		return way, err
	}
	// A name that only the local service can reach has no wire form, and counts for no bytes here.
	way.queue, _ = msmq.ParseQueue(way.target.formatName)
	switch {
	case msmq.Class(t.Class) == msmq.ClassOrderAck:
		way.refusal = skipOrderAck
	case t.Acknowledged == dump.AckSeen && !p.IncludeAcknowledged:
		way.scruple = skipAcknowledged
	case !p.AllowMismatch && t.WCF && address.NamesOtherPath(t.Via, t.To, way.target.Address):
		way.scruple = skipMismatch
	}
	return way, nil
}

func (p *plan) noteQueue(t *dump.Traits) {
	if t.Destination == "" || len(p.queues) >= maxQueueNames {
		return
	}
	name := t.Destination
	if a, err := address.Parse(name); err == nil {
		name, _, _ = strings.Cut(a.Queue(), ";")
	}
	if !slices.ContainsFunc(p.queues, func(other string) bool { return strings.EqualFold(name, other) }) {
		p.queues = append(p.queues, name)
	}
}

func (p *plan) checkMerge() error {
	if p.To == "" || p.Merge || len(p.queues) < 2 {
		return nil
	}
	names := make([]string, len(p.queues))
	for i, name := range p.queues {
		names[i] = address.Quote(name)
	}
	if len(names) == maxQueueNames {
		names[maxQueueNames-1] = "and more"
	}
	return fmt.Errorf("%s holds messages for several queues (%s), and --to would pour them into one; pick one with --where \"queue = '%s'\", "+
		"send each to its own with --allow, or add --merge", p.source.path, strings.Join(names, ", "), strings.ReplaceAll(p.queues[0], "'", "''"))
}

// adopt writes the plan into the journal, and makes a route for each destination with work to do.
func (r *run) adopt(p *plan) error {
	j := r.journal
	j.BeginRun()
	if r.Resend != (Resend{}) && !r.resumesResend() {
		j.SetResending(r.Resend.bits())
	}
	routes, err := p.makeRoutes()
	if err != nil {
		return err
	}
	for position, in := range p.intents {
		if in.due {
			p.schedule(position, in, routes[in.target])
		}
		if position%(1<<16) == 0 {
			if err := j.Commit(); err != nil {
				return err
			}
		}
	}
	j.EndPlan()
	for _, t := range p.targets.list {
		if !t.barred {
			r.routes = append(r.routes, routes[t.number])
		}
	}
	r.recall()
	if err := j.Commit(); err != nil {
		return err
	}
	return p.refuseLatecomers()
}

// makeRoutes returns a route for each target's number, after a nil.
func (p *plan) makeRoutes() ([]*route, error) {
	lanes := map[string]journal.LaneID{}
	for id := journal.LaneID(1); id <= p.journal.Lanes(); id++ {
		lane := p.journal.Lane(id)
		lanes[laneKey(lane.Destination, lane.Local)] = id
	}
	sizes := make([]int, len(p.targets.list)+1)
	for _, in := range p.intents {
		if in.due && in.skip == noSkip {
			sizes[in.target]++
		}
	}
	routes := []*route{nil}
	for _, t := range p.targets.list {
		id, known := lanes[laneKey(t.formatName, p.Local != nil)]
		switch {
		case known:
		case t.barred && p.journal.Lanes() >= maxBarred:
			routes = append(routes, nil) // The lanes that are left are kept for sending.
			continue
		case p.journal.Lanes() >= journal.MaxLanes:
			return nil, errTooManyDestinations
		default:
			id = p.journal.AddLane(t.formatName, p.Local != nil)
		}
		routes = append(routes, newRoute(p.run, id, t.Host, sizes[t.number]))
	}
	return routes, nil
}

func (p *plan) schedule(position int, in intent, rt *route) {
	sentBefore := p.journal.Entry(position).State() >= journal.InDoubt
	if !sentBefore {
		var lane journal.LaneID
		if rt != nil {
			lane = rt.id
		}
		p.journal.Plan(position, lane, in.skip.reason(), p.repeats.twin(position))
	}
	switch {
	case in.skip != noSkip && sentBefore:
		p.changes[changeWithheld]++
	case in.skip != noSkip:
	case p.SettleOnly || p.Limit > 0 && p.planned >= p.Limit:
		p.deferred++
	default:
		p.planned++
		p.changes.add(in.changes)
		rt.planned++
		rt.queue = append(rt.queue, uint32(position))
	}
}
