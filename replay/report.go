package replay

import (
	"fmt"
	"iter"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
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
	Destinations []Destination
	// Findings give the reasons for skips and rejections, and what this run changes in the messages.
	Findings []dump.Finding

	// Journal is the journal's path. A dry run only reads it.
	Journal  string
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
}

// Complete reports whether nothing needs attention: no message is rejected, in
// doubt or skipped, and an executed run sent all that it planned to.
func (r *Report) Complete() bool {
	for _, d := range r.Destinations {
		if d.Stopped != "" {
			return false
		}
	}
	return r.Rejected+r.InDoubt+r.Skipped == 0 && (!r.Executed || r.Sent == r.Planned)
}

func (r *run) report() *Report {
	summary := r.journal.Summary()
	report := &Report{
		Counts: Counts(summary.Counts), Journal: r.Journal, Executed: r.Execute,
		Planned: r.planned, Sent: r.sent, Deferred: r.deferred, archive: r.source.path, ledger: r.journal.Ledger,
	}
	report.Destinations = r.destinations(summary)
	for _, reason := range summary.Reasons {
		prefix := "Skipped: "
		if reason.State == journal.Rejected {
			prefix = "Rejected: "
		}
		report.add(reason.Code, reason.Messages, prefix+reason.Text+".")
	}
	r.explainUnproven(report)
	for c, n := range r.changes {
		code, text := change(c).describe()
		report.add(code, n, text)
	}
	return report
}

func (r *Report) add(code string, messages int, text string) {
	if messages > 0 {
		r.Findings = append(r.Findings, dump.Finding{Code: code, Messages: messages, Text: text})
	}
}

func (r *run) destinations(summary journal.Summary) (list []Destination) {
	byLane := make([]Destination, r.journal.Lanes()+1)
	for _, d := range summary.Destinations {
		byLane[d.Lane] = Destination{Name: d.Name, Counts: Counts(d.Counts)}
	}
	for _, rt := range r.routes {
		d := &byLane[rt.id]
		d.Name, d.Planned = rt.lane.Destination, rt.planned
		if rt.stopped != nil {
			d.Stopped = rt.stopped.Error()
		}
	}
	for _, d := range byLane {
		if d.Total+d.Planned > 0 {
			list = append(list, d)
		}
	}
	return list
}

func (r *run) explainUnproven(report *Report) {
	rerun := "Another run collects late acknowledgments"
	if r.Local == nil {
		rerun += ", and repeats what the receiver would still recognise as a duplicate"
	}
	report.add("in-doubt", report.InDoubt, "In doubt: sent, with no word of arrival. "+rerun+
		". For the rest, look in the queue; --resend in-doubt sends them anew, at the risk of doubling.")
	report.add("accepted", report.Accepted, "Accepted: the far queue manager took them, but nothing proves that they reached the queue. Count them there.")
	if r.To == "" {
		return
	}
	elsewhere, here := 0, address.KeyOf(r.routes[0].lane.Destination)
	for _, d := range report.Destinations {
		if address.KeyOf(d.Name) != here {
			elsewhere += d.Confirmed + d.Accepted + d.InDoubt
		}
	}
	report.add("sent-elsewhere", elsewhere, "Earlier runs on this journal sent messages to another destination, and they are counted here. "+
		"To send those to this one as well, add --resend all or name a new --journal.")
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
