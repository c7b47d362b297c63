package main

import (
	"cmp"
	"os"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/move"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

func moveReport(job move.Job, result move.Result) *reports.Document {
	execute, c := job.Replay.Execute, result.Counts
	rewritten, replayed := cmp.Or(result.Rewritten, &rewrite.Summary{}), cmp.Or(result.Replayed, &replay.Report{})
	facts := reports.Facts{
		{Key: "from", Label: "From", Value: reports.Text(job.From.Name)},
		{Key: "to", Value: reports.Text(job.To)},
		{Label: "To", Value: reports.Text(cmp.Or(job.To, "the queue in which each message failed"))},
		{Key: "dry_run", Value: reports.Bool(!execute)},
		{Key: "total", Label: "Messages", Value: reports.Count(c.Total)},
		unlessZero("rewritten", "Rewritten", int(rewritten.Rewritten)),
		unlessZero("refused", "Rewrite refused", int(rewritten.Refused)),
		{Key: "confirmed", Label: "Confirmed", Value: reports.Count(c.Confirmed)},
		unlessZero("accepted", "Accepted", c.Accepted),
		unlessZero("rejected", "Rejected", c.Rejected),
		unlessZero("in_doubt", "In doubt", c.InDoubt),
		unlessZero("skipped", "Skipped", c.Skipped),
		unlessZero("not_sent", "Not sent", c.NotSent),
	}
	if execute {
		facts = append(append(facts, removalFacts(result.Removal, true)...), reports.Fact{Key: "dir", Label: "Files", Value: reports.Text(job.Dir)})
	} else {
		facts = append(facts, reports.Fact{Key: "planned", Label: "Would move", Value: reports.Count(replayed.Planned)})
	}
	doc := &reports.Document{Title: "Move"}
	doc.Add(facts)
	findings := result.Findings
	if result.Rewritten != nil {
		doc.Add(changesTable(rewritten.Changes()), refusalsTable(rewritten.Refusals()), leftOutTable("not_returned", "Not returned", rewritten.NotReturned),
			talliesTable("unmapped", "Addresses left as they are (--map changes them)", rewritten.Unmapped()))
		findings = append(findings, rewritten.Findings()...)
	}
	doc.Add(findingsPart(slices.Concat(findings, sendingFindings(replayed), removalFindings(result.Removal), moveAdvice(job, result))))
	if !execute {
		doc.Add(reports.Note("This was a dry run: nothing was paused, sent or removed. Add --execute to move the messages."))
	} else if c.Total == 0 {
		doc.Add(reports.Note("There was nothing to move."))
	}
	return doc
}

// unlessZero is a count that people see only if there is something to count.
func unlessZero(key, label string, n int) reports.Fact {
	if n == 0 {
		label = ""
	}
	return reports.Fact{Key: key, Label: label, Value: reports.Count(n)}
}

func sendingFindings(r *replay.Report) []dump.Finding {
	findings := stopFindings(r)
	if r.Interrupted {
		findings = append(findings, dump.Finding{Code: "interrupted", Messages: r.NotSent, Text: "The move was interrupted. The same command resumes it."})
	}
	// The move has advice of its own for messages in doubt.
	return slices.DeleteFunc(append(findings, r.Findings...), func(f dump.Finding) bool { return f.Code == "in-doubt" })
}

func moveAdvice(job move.Job, result move.Result) (findings []dump.Finding) {
	if _, err := os.Stat(job.Dir); err == nil && !job.Replay.Execute {
		findings = append(findings, dump.Finding{Code: "earlier-move", Text: job.Dir +
			" holds an earlier move. With --execute, what that one sent is settled first and not sent again; this dry run does not allow for it."})
	}
	if result.Doubtful > 0 {
		findings = append(findings, dump.Finding{Code: "in-doubt", Messages: result.Doubtful, Text: "These were sent and may have arrived, so they are " +
			"neither removed nor sent again. Run the same command later to collect late acknowledgments. If they are in neither the " +
			"destination nor its outgoing queue, add --resend in-doubt."})
	}
	if result.LeftPaused {
		findings = append(findings, dump.Finding{Code: "left-paused", Text: "The queue stays paused, so that MSMQ cannot deliver those originals as well. " +
			"The run that settles them resumes it, and so does 'mqrescue queues resume'."})
	}
	if result.FoundPaused {
		findings = append(findings, dump.Finding{Code: "found-paused", Text: "The queue was paused before, and stays so until 'mqrescue queues resume'."})
	}
	for _, round := range result.Vanished {
		findings = append(findings, dump.Finding{Code: "left-before-moved", Messages: round.Vanished, Text: "These left the queue between two runs, " +
			"before they were moved: they were delivered, read or expired. " + round.Original() + " may hold their only copy; 'mqrescue diff' " +
			"with the next archive in that folder lists them."})
	}
	if result.Removal.Gone > 0 && !result.Resumed {
		findings = append(findings, dump.Finding{Code: "original-gone", Messages: result.Removal.Gone, Text: "These originals left the queue while their " +
			"copies were being sent. If they were delivered or read, and did not just expire, they now exist twice."})
	}
	return findings
}
