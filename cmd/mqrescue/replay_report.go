package main

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/finding"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/reports"
)

// replayParts is the whole report of a replay, findings included.
func replayParts(r *replay.Report) []reports.Part {
	findings := stopFindings(r)
	parts := []reports.Part{destinationsTable(r), replayFacts(r), findingsPart(append(findings, r.Findings...))}
	if r.Rehearsed > 0 && r.Executed {
		parts = append(parts, reports.Note("This was a rehearsal: 'mqrescue listen' took the messages, and no real queue has them."))
		if r.Rehearsed < r.Confirmed+r.Accepted+r.Rejected+r.InDoubt {
			parts[len(parts)-1] = reports.Note("This was partly a rehearsal: no real queue has the messages that 'mqrescue listen' took.")
		}
	}
	switch {
	case !r.Executed:
		parts = append(parts, reports.Note("This was a dry run: nothing was sent. Add --execute to send."))
	case r.Interrupted:
		parts = append(parts, reports.Note("The run was interrupted. The same command resumes it."))
	case r.Deferred > 0:
		parts = append(parts, reports.Note("Left for a later run without --limit or --pilot: "+phrase.Count(r.Deferred, "message")+"."))
	case r.Planned == 0 && r.Total > 0:
		parts = append(parts, reports.Note("There was nothing new to send. The counts are those of every run on this journal."))
	}
	return parts
}

// removalParts name the next step while originals remain.
func removalParts(r *replay.Report) []reports.Part {
	parts := []reports.Part{reports.Facts{{Key: "originals", Value: reports.Count(r.Originals)}}}
	if r.Originals == 0 {
		return parts
	}
	remove := safetext.Command([]string{"mqrescue", "remove", "EXPORT.mqa", "--journal", filepath.Base(r.Journal), "--execute"})
	return append(parts, reports.Note("The senders may still hold the originals of "+phrase.Count(r.Originals, "confirmed message")+", which can arrive again from there. "+
		"On each sender, with its own export and a copy of the journal, run: "+remove))
}

// stopFindings gives each reason for which destinations stopped, and then the flags that may help.
func stopFindings(r *replay.Report) (findings []dump.Finding) {
	var unanswered, blocked int
	var stops finding.ByQueue
	for _, d := range r.Destinations {
		if d.Stopped != "" {
			if d.Confirmed == 0 {
				unanswered += d.InDoubt + d.Accepted
			}
			if d.Rejected > 0 {
				blocked += d.NotSent
			}
			stops.Add(dump.Finding{Code: "destination-stopped", Messages: d.Total - d.Confirmed - d.Skipped, Text: "Stopped: " + d.Cause() + "."}, d.Name)
		}
	}
	findings = stops.Findings(true)
	if unanswered > 0 {
		findings = append(findings, dump.Finding{Code: "no-way-back", Messages: unanswered, Text: "If these messages are in their queue, only the acknowledgments " +
			"are missing. Give --ack-address behind NAT, or if the server cannot resolve this machine's name. --confirm session does without them."})
	}
	if blocked > 0 {
		findings = append(findings, dump.Finding{Code: "behind-rejected", Messages: blocked, Text: "The next run tries the rejected messages first, and stops again " +
			"if they are rejected again. If the fault is theirs alone, leave them out with --where; --list shows which they are."})
	}
	return findings
}

func replayFacts(r *replay.Report) reports.Facts {
	facts := reports.Facts{
		{Key: "total", Label: "Total", Value: reports.Count(r.Total)},
		{Key: "confirmed", Label: "Confirmed", Value: reports.Count(r.Confirmed)},
		{Key: "accepted", Label: "Accepted", Value: reports.Count(r.Accepted)},
		{Key: "rejected", Label: "Rejected", Value: reports.Count(r.Rejected)},
		{Key: "in_doubt", Label: "In doubt", Value: reports.Count(r.InDoubt)},
		{Key: "skipped", Label: "Skipped", Value: reports.Count(r.Skipped)},
		{Key: "not_sent", Label: "Not sent", Value: reports.Count(r.NotSent)},
		{Key: "rehearsal", Value: reports.Bool(r.Rehearsed > 0)},
		{Key: "executed", Value: reports.Bool(r.Executed)},
		{Key: "interrupted", Value: reports.Bool(r.Interrupted)},
	}
	if r.Approval != "" {
		facts = append(facts, reports.Fact{Key: "approval", Label: "Approval code", Value: reports.Text(r.Approval)})
	}
	if !r.Executed {
		return append(facts, reports.Fact{Key: "planned", Label: "Would send", Value: reports.Count(r.Planned)})
	}
	return append(facts,
		reports.Fact{Key: "planned", Value: reports.Count(r.Planned)},
		reports.Fact{Key: "sent", Label: "Sent in this run", Value: reports.Count(r.Sent)},
		reports.Fact{Key: "sending_seconds", Value: reports.JSON(strconv.AppendFloat(nil, r.Elapsed.Seconds(), 'f', 3, 64))},
		reports.Fact{Key: "journal", Label: "Journal", Value: reports.Text(r.Journal)})
}

func destinationsTable(r *replay.Report) reports.Table {
	// People see only the columns that have something to say.
	column := func(key, title string, shown bool) reports.Column {
		if !shown {
			title = ""
		}
		return reports.Column{Key: key, Title: title}
	}
	table := reports.Table{Key: "destinations", Title: "Destinations", Columns: []reports.Column{
		column("destination", "Destination", true), column("total", "Total", true), column("planned", "Would send", !r.Executed),
		column("confirmed", "Confirmed", r.Executed || r.Confirmed > 0), column("accepted", "Accepted", r.Accepted > 0),
		column("rejected", "Rejected", r.Rejected > 0), column("in_doubt", "In doubt", r.InDoubt > 0),
		column("skipped", "Skipped", r.Skipped > 0), column("not_sent", "Not sent", r.Executed && r.NotSent > 0), {Key: "stopped"},
		column("rehearsal", "Rehearsal", r.Rehearsed > 0),
	}}
	// Messages that have no destination in this run get a row too, so that the table adds up.
	rest := replay.Destination{Name: "(other)", Counts: replay.Counts{Skipped: r.Skipped, NotSent: r.NotSent}}
	for _, d := range r.Destinations {
		rest.Skipped, rest.NotSent = rest.Skipped-d.Skipped, rest.NotSent-d.NotSent
	}
	rows := r.Destinations
	if rest.Total = rest.Skipped + rest.NotSent; rest.Total > 0 {
		rows = append(slices.Clip(rows), rest)
	}
	for _, d := range rows {
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(d.Name), reports.Count(d.Total), reports.Count(d.Planned), reports.Count(d.Confirmed), reports.Count(d.Accepted),
			reports.Count(d.Rejected), reports.Count(d.InDoubt), reports.Count(d.Skipped), reports.Count(d.NotSent), reports.Text(d.Stopped),
			reports.Bool(d.Rehearsal),
		})
	}
	return table
}

func outcomesTable(r *replay.Report) reports.Table {
	return reports.Table{
		Key: "listing", Title: "Messages", Main: true,
		Columns: []reports.Column{
			{Key: "position", Title: "#"}, {Key: "state", Title: "State"}, {Key: "old_id", Title: "Old id"}, {Key: "new_id", Title: "New id"},
			{Key: "reason", Title: "Reason", Optional: true}, {Key: "label", Title: "Label", Optional: true},
			{Key: "destination", Title: "Destination", Optional: true},
		},
		Stream: func(yield func([]reports.Cell, error) bool) {
			for o, err := range r.Outcomes() {
				row := []reports.Cell{
					reports.Number(o.Number), reports.Text(o.State), reports.Text(o.OldID), reports.Text(o.NewID),
					reports.Text(o.Reason), reports.Text(o.Label), reports.Text(o.Destination),
				}
				if !yield(row, err) {
					return
				}
			}
		},
	}
}
