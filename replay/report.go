package replay

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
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
type Report struct {
	Counts
	// Rehearsed counts those of the messages that went to 'mqrescue listen', whatever their state.
	Rehearsed int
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
	// Sent those that it did. Deferred counts those that Limit left for a later run.
	Planned, Sent, Deferred int
	Interrupted             bool
	// Elapsed is the time spent sending.
	Elapsed time.Duration

	archive string
	ledger  *journal.Ledger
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
	return r.Rejected+r.InDoubt+r.Skipped == 0 && (!r.Executed || r.Sent == r.Planned)
}

// notes are what a run has to tell beyond the journal's counts.
type notes struct {
	// consequences counts what the copies that this run sends lose or cause.
	consequences consequenceCounts
	// sentBefore is set if the run wants some message that the journal has sent before.
	sentBefore bool
	// withheld counts the messages that would go again but for a reason to skip them.
	withheld int
	// doubtfulElsewhere counts those that the journal has in doubt at another queue than this run's.
	doubtfulElsewhere int
	// alsoElsewhere counts those that go although another journal has sent them to another queue, such as elsewhere.
	alsoElsewhere int
	elsewhere     proof.Delivery
	// sentBy lists the journals for whose sake messages are skipped.
	sentBy       []string
	equalContent int
}

// report adds the run up. It restates the ledger in memory, so nothing may be sent or recorded after it.
func (r *run) report() *Report {
	r.restate()
	summary := r.journal.Summary()
	report := &Report{
		Counts: Counts(summary.Counts), Rehearsed: summary.Rehearsed, Destinations: r.destinations(summary),
		Journal: r.Options.Journal, Approval: r.Options.Approved, Executed: r.Options.Execute,
		Planned: r.planned, Sent: r.sent, Deferred: r.deferred, archive: r.source.path, ledger: r.journal.Ledger,
	}
	report.add("rehearsal", report.Rehearsed, "Rehearsal: these messages went to 'mqrescue listen', not to a real queue. "+
		"A real receiver still gets them all, and no original can be removed for them.")
	for _, reason := range summary.Reasons {
		f := skipFinding(reason.Reason, reason.Messages)
		switch {
		case reason.State == journal.Rejected:
			f.Text = "Rejected: " + reason.Text + "."
		case reason.Reason == skipMismatch.reason() && r.renameAdvice != "":
			f.Text += " For the first of them: " + r.renameAdvice
		case (reason.Reason == skipRepeatSent.reason() || reason.Reason == skipRepeatConfirmed.reason()) && len(r.notes.sentBy) > 0:
			f.Text += " See " + strings.Join(r.notes.sentBy, ", ") + "."
		}
		report.Findings = append(report.Findings, f)
	}
	r.explainUnproven(report)
	report.Findings = append(report.Findings, r.notes.consequences.findings()...)
	report.add("equal-content", r.notes.equalContent, "These messages have the same content as another for the same queue, under a different id or none, "+
		"as when an application sends again. All of them are sent; 'mqrescue analyze --duplicates' lists them.")
	return report
}

// restate keeps a confirmation from counting anywhere but where it was given: not at another
// queue, and not for a real receiver if it came from a rehearsal.
func (r *run) restate() {
	j := r.journal
	inEarnest := slices.ContainsFunc(r.routes, func(rt *route) bool { return rt.lane.Receiver == journal.Real })
	if r.intents == nil && (!inEarnest || !j.HasMetRehearsal()) {
		return
	}
	laneTargets := r.targets.ofLanes(j.Ledger)
	for position := range j.Len() {
		var in intent
		if r.intents != nil {
			in = r.intents[position]
		}
		e, meant := j.Entry(position), r.targets.numbered(in.target)
		sentTo := laneTargets[e.Lane]
		rehearsedNow := e.Rehearsed() && sentTo != nil && (sentTo.rehearsal || sentTo.lane() == e.Lane)
		switch {
		case e.Rehearsed() && in.due && (!rehearsedNow || sentTo != meant):
			j.Restate(position, meant.lane(), in.skip.reason())
		case e.Rehearsed() && inEarnest && !rehearsedNow:
			j.Restate(position, 0, journal.Reason{})
		case in.due && sentTo != meant && (e.State() == journal.Confirmed || e.State() == journal.Accepted):
			j.Restate(position, meant.lane(), in.skip.reason())
		}
	}
}

func (r *Report) add(code string, messages int, text string) {
	if messages > 0 {
		r.Findings = append(r.Findings, dump.Finding{Code: code, Messages: messages, Text: text})
	}
}

func (c *Counts) add(more journal.Counts) {
	c.Total, c.Confirmed, c.Accepted, c.Rejected = c.Total+more.Total, c.Confirmed+more.Confirmed, c.Accepted+more.Accepted, c.Rejected+more.Rejected
	c.InDoubt, c.Skipped, c.NotSent = c.InDoubt+more.InDoubt, c.Skipped+more.Skipped, c.NotSent+more.NotSent
}

// destinations adds up the lanes of each queue, and puts the queues that failed first.
func (r *run) destinations(summary journal.Summary) (list []Destination) {
	type key struct {
		lane      string
		rehearsal bool
	}
	rows, rowOf := map[key]int{}, make([]int, r.journal.Lanes()+1)
	for id := journal.LaneID(1); id <= r.journal.Lanes(); id++ {
		lane := r.journal.Lane(id)
		k := key{laneKey(lane.Destination, lane.Local), lane.Receiver == journal.Rehearsal}
		row, seen := rows[k]
		if !seen {
			row = len(list)
			rows[k], list = row, append(list, Destination{Name: lane.Destination, Rehearsal: k.rehearsal})
		}
		rowOf[id] = row
	}
	for _, d := range summary.Destinations {
		list[rowOf[d.Lane]].add(d.Counts)
	}
	for _, rt := range r.routes {
		d := &list[rowOf[rt.id]]
		if d.Planned += rt.planned; rt.stopped != nil && d.Stopped == "" {
			d.Stopped = rt.stopped.Error()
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
	rerun := "Another run collects late acknowledgments"
	if r.Options.Local == nil {
		rerun += ", and repeats what the receiver would still recognise as a duplicate"
	}
	report.add("in-doubt", report.InDoubt, "In doubt: sent, with no word of arrival. "+rerun+
		". For the rest, look in the queue; --resend in-doubt sends them anew, at the risk of doubling.")
	report.add("accepted", report.Accepted, "Accepted: the far queue manager took them, but nothing proves that they reached the queue. Count them there.")
	n := &r.notes
	report.add("sent-elsewhere", n.doubtfulElsewhere, "An earlier run on this journal sent these messages to another queue, where they are in doubt. "+
		"To send them to this one as well, add --resend in-doubt.")
	report.add("also-elsewhere", n.alsoElsewhere, fmt.Sprintf("Another journal has sent these messages to another queue, such as %s in %s. "+
		"They go to this run's queue as well, so an application that reads both gets them twice.", n.elsewhere.Destination, n.elsewhere.Journal))
	report.add("not-sent-again", n.withheld, "Messages that were sent before are not sent again, for a reason that would skip a new message. "+
		"A dry run with a new --journal in another folder names it.")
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
				o := r.ledger.Outcome(position)
				if o.State != journal.Unselected &&
					!yield(Outcome{position + 1, messages[i].Label, messages[i].ID, o.NewID, o.Destination, o.State.String(), o.Reason.Text}, nil) {
					return
				}
			}
		}
	}
}
