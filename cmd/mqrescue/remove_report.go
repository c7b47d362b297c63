package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/remove"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/reports"
)

func removeReport(job remove.Job, r remove.Result) *reports.Document {
	facts := append(reports.Facts{
		{Key: "total", Label: "Messages", Value: reports.Count(r.Total())},
		{Key: "dry_run", Value: reports.Bool(!job.Execute)},
		{Key: "discard", Value: reports.Bool(job.Discard)},
	}, removalFacts(r.Removal, job.Execute)...)
	if r.Receipt != "" {
		facts = append(facts, reports.Fact{Key: "receipt", Label: "Receipt", Value: reports.Text(r.Receipt)})
	}
	doc := &reports.Document{Title: "Remove"}
	doc.Add(facts, copiesTable(r.Copies), findingsPart(removeFindings(job, r)))
	if !job.Execute {
		doc.Add(reports.Note("This was a dry run: nothing was removed. Add --execute to remove."))
	}
	return doc
}

func removeFindings(job remove.Job, r remove.Result) (findings []dump.Finding) {
	add := func(code string, messages int, text string) {
		if messages > 0 {
			findings = append(findings, dump.Finding{Code: code, Messages: messages, Text: text})
		}
	}
	rehearsed, elsewhere, wanted := 0, 0, ""
	for d, messages := range r.Copies {
		if d.Rehearsal {
			rehearsed += messages
		} else if d.Wanted != "" && d.MayHaveArrived() {
			elsewhere, wanted = elsewhere+messages, max(wanted, d.Wanted)
		}
	}
	add("sent-elsewhere", elsewhere, "A later replay wanted these in another queue, such as "+wanted+", which does not have them. "+
		"Finish that replay or, if it was the slip, run the right one again and bring its journal.")
	add("only-rehearsed", rehearsed, "These went only to 'mqrescue listen'. That is a rehearsal, and permits no removal: replay them to the real receiver.")
	if job.Discard {
		add("discarded", r.Removed, "No copy of these is known to have been delivered. Keep "+job.Archive+": once they are removed, it is their only copy.")
		add("body-changed", r.Unconfirmed, "These originals were kept, as the archive holds a changed body in place of theirs. Give the archive that was dumped from the queue.")
		r.Unconfirmed = 0
	}
	if r.NoReceipt != nil {
		findings = append(findings, dump.Finding{Code: "no-receipt", Text: "No receipt was written: " + withFlags(r.NoReceipt).Error() +
			". For the closing record, run the command again with --receipt FILE."})
	}
	return append(findings, removalFindings(r.Removal)...)
}

// copiesTable says where the copies of this machine's originals went.
func copiesTable(copies map[ledger.Delivery]int) reports.Table {
	type row struct {
		destination, state   string
		rehearsal, delivered bool
	}
	rows := map[row]int{}
	for d, messages := range copies {
		rows[row{d.Queue, max(d.State, ledger.NotSent).String(), d.Rehearsal, d.Delivered()}] += messages
	}
	table := reports.Table{Key: "destinations", Title: "Where the copies went", Columns: []reports.Column{
		{Key: "destination", Title: "Destination"}, {Key: "state"}, {Key: "rehearsal"}, {Title: "State"},
		{Key: "messages", Title: "Messages"}, {Key: "removable", Title: "Original may go"},
	}}
	for _, r := range slices.SortedFunc(maps.Keys(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(rows[b], rows[a]), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	}) {
		state := strings.ReplaceAll(r.state, "_", " ")
		if r.rehearsal {
			state = "rehearsal"
		}
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(cmp.Or(r.destination, "(none)")), reports.Text(r.state), reports.Bool(r.rehearsal), reports.Text(state),
			reports.Count(rows[r]), reports.Bool(r.delivered),
		})
	}
	return table
}

func removalFacts(r live.Removal, executed bool) reports.Facts {
	facts := reports.Facts{{Key: "removed", Label: "Originals removed", Value: reports.Count(r.Removed)}}
	if !executed {
		facts = reports.Facts{{Key: "removed", Value: reports.Count(0)}, {Key: "would_remove", Label: "Would be removed", Value: reports.Count(r.Removed)}}
	}
	return append(facts,
		reports.Fact{Key: "already_gone", Label: "Already gone", Value: reports.Count(r.Gone)},
		reports.Fact{Key: "kept", Label: "Kept", Value: reports.Count(r.Kept())})
}

func removalFindings(r live.Removal) []dump.Finding {
	var findings []dump.Finding
	for _, f := range []dump.Finding{
		{Code: "not-confirmed", Messages: r.Unconfirmed, Text: "These originals were kept, as no journal shows that a real receiver has their copies."},
		{Code: "original-differs", Messages: r.Different, Text: "These lookup ids now name messages with another id or body, which were kept. The queue may have been made anew: dump it again."},
		{Code: "other-machine", Messages: r.Elsewhere, Text: "These were dumped from the queues of other machines. Run the same command on each of those."},
		{Code: "not-genuine", Messages: r.NotGenuine, Text: "These messages were carved or redacted, so they never stand for an original."},
		{Code: "no-original", Messages: r.NoOrigin, Text: "These messages were not dumped from a live MSMQ queue, so they name no original."},
	} {
		if f.Messages > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}
