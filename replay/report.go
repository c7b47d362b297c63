package replay

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

// Counts are messages by what is known of them. The other six add up to Total.
type Counts struct {
	Total int
	// Confirmed messages reached their queue, by the receiver's word.
	Confirmed int
	// Accepted messages were taken by the far queue manager, with no proof that they were queued.
	Accepted int
	// Rejected messages were refused by the receiver.
	Rejected int
	// InDoubt messages may have been sent, and nothing more is known.
	InDoubt int
	// Skipped messages were held back for a reason that the findings give.
	Skipped int
	// NotSent messages are still to be sent.
	NotSent int
}

// Report covers every run on a journal, and every message that one of them selected.
// For a saved change it covers only the part of the plan that this run was about.
type Report struct {
	Counts
	// Rehearsed counts those of the messages that went to 'mqrescue listen', whatever their state.
	Rehearsed int
	// Originals counts those that a real queue has confirmed, and that Options.HasOriginal picks.
	Originals int
	// Destinations has the failed ones first.
	Destinations []Destination
	// Findings give the reasons for skips and rejections, and what this run changes in the messages.
	Findings []dump.Finding

	// Journal is the journal's path. A dry run only reads it.
	Journal string
	// Approval is the code that the run was checked against, if any.
	Approval string
	Executed bool
	// Planned counts the messages that this run set out to send for the first time, and
	// Sent those that it did. Deferred counts those that Limit or Pilot left for a later run.
	Planned, Sent, Deferred int
	Interrupted             bool
	// Elapsed is the time spent sending.
	Elapsed time.Duration

	archive  string
	journal  *ledger.Journal
	repeated map[int]bool
	// done counts the skipped messages of a saved change that are confirmed in their queue under another journal.
	done int
}

// Destination is one queue's share of a report.
type Destination struct {
	Name string
	Counts
	Planned int
	// Stopped says why this run gave the destination up, and is empty if it did not.
	Stopped string
	// Rehearsal means that 'mqrescue listen' stood in for it.
	Rehearsal bool

	endpoint string
}

// Cause is Stopped without the address that was dialled, so that it is the same for destinations that failed alike.
func (d *Destination) Cause() string {
	if d.endpoint == "" {
		return d.Stopped
	}
	return strings.ReplaceAll(d.Stopped, d.endpoint, "port "+d.endpoint[strings.LastIndexByte(d.endpoint, ':')+1:]+" of the host")
}

// Complete reports whether nothing needs attention: no message is rejected, in doubt or skipped, and an executed
// run sent all that it planned to. A rehearsal can be complete too, so look at Rehearsed before taking that for
// delivery.
func (r *Report) Complete() bool {
	for _, d := range r.Destinations {
		if d.Stopped != "" {
			return false
		}
	}
	return r.Rejected+r.InDoubt+r.Skipped == r.done && (!r.Executed || r.Sent == r.Planned)
}

// notes are what a run has to tell beyond the journal's counts.
type notes struct {
	// differences counts what the copies that this run sends lose or cause.
	differences differenceCounts
	// withheld counts the messages that would go again but for a reason to skip them.
	withheld int
	// copies has an example for each reason to skip what was sent before.
	copies map[skip]*ledger.Delivery
	// repeated holds the positions that an earlier run left in doubt, and that went again under their old ids.
	repeated     map[int]bool
	equalContent int
	// left counts the messages that a saved change does not send, and backedOut those that another ticket has sent elsewhere.
	left, backedOut int
	// heldBehind and goBehind count the held messages, and those that go, which have later ones ahead of them in their queue.
	heldBehind, goBehind int
}

// report adds the run up. It restates the journal in memory, so nothing may be sent or recorded after it.
func (r *run) report() *Report {
	r.restate()
	report := &Report{
		Journal: r.Options.Journal, Approval: r.Options.Approved, Executed: r.Options.Execute,
		Planned: r.planned, Sent: r.sent, Deferred: r.deferred, archive: r.source.path, journal: r.journal, repeated: r.notes.repeated,
	}
	groups, reasons := r.journal.Groups(), finding.ByQueue{}
	for _, group := range groups {
		report.count(group.State(), group.Messages)
		if group.Rehearsed() {
			report.Rehearsed += group.Messages
		}
		if group.State() == ledger.Skipped || group.State() == ledger.Rejected {
			reasons.Add(r.explain(group), r.queueOf(group))
		}
		if r.saved != nil && r.journal.Reason(group.Entry) == skipRepeatConfirmed.reason() {
			report.done += group.Messages
		}
	}
	for position, has := range r.originals {
		if e := r.journal.Entry(position); has && e.State() == ledger.Confirmed && !e.Rehearsed() {
			report.Originals++
		}
	}
	report.Destinations = r.destinations(groups)
	report.add("rehearsal", report.Rehearsed, "Rehearsal: these messages went to 'mqrescue listen', not to a real queue. "+
		"A real receiver still gets them all, and no original can be removed for them.")
	report.Findings = append(report.Findings, reasons.Findings(len(report.Destinations) > 1)...)
	r.explainUnproven(report)
	report.add("left-by-plan", r.notes.left, "The plan does not send these messages, so they are not counted here. Its ticket says why.")
	report.add("backed-out", r.notes.backedOut, "Another ticket has since sent these messages to another queue, so they are not counted here.")
	report.Findings = append(report.Findings, r.notes.differences.findings()...)
	report.add("held-behind", r.notes.heldBehind, "Later messages for the same queue go before these held ones, which would arrive behind their successors "+
		"if you released them afterwards. If the order matters, decide on them first.")
	report.add("sent-behind", r.notes.goBehind, "Later messages for the same queue have gone already, so these will arrive behind their successors.")
	report.add("equal-content", r.notes.equalContent, "These messages have the same content as another for the same queue, under a different id or none, "+
		"as when an application sends again. All of them are sent; 'mqrescue analyze --duplicates' lists them.")
	return report
}

func (r *run) queueOf(group ledger.Group) string {
	if lane := r.journal.Lane(group.Lane); lane != nil {
		return lane.Destination
	}
	return "(other)"
}

// explain says why some messages were skipped or rejected.
func (r *run) explain(group ledger.Group) dump.Finding {
	reason := r.journal.Reason(group.Entry)
	f := skipFinding(reason, group.Messages)
	if group.State() == ledger.Rejected {
		f.Text = "Rejected: " + reason.Text + "."
	} else if reason == skipMismatch.reason() && r.renameAdvice != "" {
		f.Text += " For the first of them: " + r.renameAdvice
	}
	for why, d := range r.notes.copies {
		if reason == why.reason() {
			f.Text += " The first of them went " + d.Describe() + "."
		}
	}
	return f
}

// restate keeps an earlier run's sending from counting anywhere but where it went: not at
// another queue, and not for a real receiver if it went to a rehearsal.
func (r *run) restate() {
	j, laneTargets := r.journal, r.targets.ofLanes(r.journal)
	metReal := slices.ContainsFunc(r.routes, func(rt *route) bool { return rt.lane.Receiver == ledger.Real })
	for position, in := range r.intents {
		e, meant := j.Entry(position), r.targets.numbered(in.target)
		sentTo := laneTargets[e.Lane]
		switch {
		case r.saved != nil && in == intent{}:
			j.Unselect(position)
		case e.State() < ledger.InDoubt || e.Lane > r.earlierLanes || r.finishing[uint32(position)] != nil:
		case in.due && (e.Rehearsed() || in.skip.wasSent() || sentTo != meant && e.State().MayHaveArrived() && e.State() != ledger.InDoubt):
			j.Restate(position, meant.lane(), in.skip.reason())
		case e.Rehearsed() && metReal && (sentTo == nil || !sentTo.rehearsal):
			j.Restate(position, 0, ledger.Reason{})
		}
	}
}

func (r *Report) add(code string, messages int, text string) {
	if messages > 0 {
		r.Findings = append(r.Findings, dump.Finding{Code: code, Messages: messages, Text: text})
	}
}

func (c *Counts) count(s ledger.State, n int) {
	c.Total += n
	*[...]*int{
		ledger.NotSent: &c.NotSent, ledger.Skipped: &c.Skipped, ledger.InDoubt: &c.InDoubt,
		ledger.Accepted: &c.Accepted, ledger.Rejected: &c.Rejected, ledger.Confirmed: &c.Confirmed,
	}[s] += n
}

// destinations adds up the lanes of each queue, and puts the queues that failed first.
func (r *run) destinations(groups []ledger.Group) (list []Destination) {
	type key struct {
		lane      string
		rehearsal bool
	}
	rows, rowOf := map[key]int{}, make([]int, r.journal.Lanes()+1)
	for id := ledger.LaneID(1); id <= r.journal.Lanes(); id++ {
		lane := r.journal.Lane(id)
		k := key{laneKey(lane.Destination, lane.Local), lane.Receiver == ledger.Rehearsal}
		row, seen := rows[k]
		if !seen {
			row = len(list)
			rows[k], list = row, append(list, Destination{Name: lane.Destination, Rehearsal: k.rehearsal})
		}
		rowOf[id] = row
	}
	for _, group := range groups {
		if group.Lane != 0 {
			list[rowOf[group.Lane]].count(group.State(), group.Messages)
		}
	}
	for _, rt := range r.routes {
		d := &list[rowOf[rt.id]]
		d.Planned += rt.planned
		if rt.stopped != nil && d.Stopped == "" {
			d.Stopped, d.endpoint = rt.stopped.Error(), r.Options.endpoint(rt.host)
		}
	}
	list = slices.DeleteFunc(list, func(d Destination) bool { return d.Total+d.Planned == 0 && d.Stopped == "" })
	slices.SortStableFunc(list, func(a, b Destination) int { return cmp.Compare(b.trouble(), a.trouble()) })
	return list
}

func (d *Destination) trouble() int {
	switch {
	case d.Stopped != "":
		return 2
	case d.Rejected+d.InDoubt > 0:
		return 1
	}
	return 0
}

func (r *run) explainUnproven(report *Report) {
	report.add("in-doubt", report.InDoubt, "In doubt: sent, with no word of arrival. Another run collects late acknowledgments, and on the wire repeats "+
		"transactional messages, which cannot double. With --duplicate-history 25m it repeats plain ones too, which a busy receiver may double. "+
		"For the rest, look in the queue; --resend in-doubt sends them anew, at the risk of doubling.")
	report.add("accepted", report.Accepted, "Accepted: the far queue manager took them, but nothing proves that they reached the queue. Count them there.")
	report.add("repeated", len(r.notes.repeated), "An earlier run left these messages in doubt. They were repeated under their old ids, "+
		"by which the receiver drops those that it has already; --list shows which they are.")
	report.add("not-sent-again", r.notes.withheld, "Messages that were sent before are not sent again, for a reason that would skip a new message. "+
		"A dry run with --resend and a new --journal names it.")
}

// Outcome is what became of one message.
type Outcome struct {
	// Number is the message's position in the archive, from 1.
	Number int
	Label  string
	// OldID is its id in the archive, and NewID the one that it was sent under.
	OldID, NewID string
	Destination  string
	// State is confirmed, accepted, rejected, in_doubt, skipped or not_sent.
	State  string
	Reason string
}

// Outcomes yields each message that the report counts, reading the archive again. An error is the last.
func (r *Report) Outcomes() iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		reader, err := dump.Open(r.archive)
		if err != nil {
			yield(Outcome{}, err)
			return
		}
		defer reader.Close()
		for b, err := range reader.Blocks() {
			var messages []dump.Message
			if err == nil {
				messages, err = b.Headers()
			}
			if err != nil {
				yield(Outcome{}, fmt.Errorf("cannot list the messages: %w", err))
				return
			}
			for i := range messages {
				position := int(b.First()) + i
				if r.journal.Entry(position).State() != ledger.Unselected && !yield(r.outcome(position, &messages[i]), nil) {
					return
				}
			}
		}
	}
}

func (r *Report) outcome(position int, m *dump.Message) Outcome {
	e := r.journal.Entry(position)
	o := Outcome{Number: position + 1, Label: m.Label, OldID: m.ID, State: e.State().String(), Reason: r.journal.Reason(e).Text}
	if lane := r.journal.Lane(e.Lane); lane != nil {
		o.Destination = lane.Destination
		if e.ID != 0 {
			o.NewID = msmq.MessageID{Source: lane.Source, Number: e.ID}.String()
		}
	}
	if r.repeated[position] {
		o.Reason = cmp.Or(o.Reason, "repeated under its old id")
	}
	return o
}
