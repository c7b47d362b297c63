package main

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/reports"
)

type timelineOptions struct {
	all    bool
	where  whereOptions
	report reportOptions
}

func newTimelineCommand(a *app) *cobra.Command {
	var o timelineOptions
	cmd := &cobra.Command{
		Use:   "timeline CAPTURE...",
		Short: "Show what happened on the wire in a packet capture",
		Long: `Show the MSMQ connections and events in a capture, in UTC and with Wireshark's
frame numbers, and what they suggest is wrong. Several files are read as one
capture, in time order. Events of one kind are summed up for each conversation;
--all lists every one, with its details. --where, --since and --until pick the
messages; the other events, the conversations and the findings are those of the
whole capture, and say so.`,
		Example: `  mqrescue timeline incident.pcapng
  mqrescue timeline --all --format csv rotated-captures`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runTimeline(cmd.Context(), a, o, args) },
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "list every event instead of a summary")
	o.where.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runTimeline(ctx context.Context, a *app, o timelineOptions, args []string) error {
	in, err := a.openInputs(ctx, args, inputOptions{where: o.where})
	if err != nil {
		return err
	}
	defer in.Close()
	for _, f := range in.Files() {
		if f.Kind != input.Capture {
			return fmt.Errorf("%s is not a packet capture, and only a capture has a timeline; 'mqrescue analyze' reads it, and shows the findings that an archive has kept", f.Name)
		}
	}
	stop := in.watchReading("Reading")
	c, ctx, err := input.ReadCaptures(in.Files())
	stop()
	if err != nil {
		return err
	}
	for _, damage := range c.Damage() {
		_ = a.noteDamage(damage)
	}
	messages, err := selectMessages(ctx, c, in)
	if err != nil {
		return err
	}
	events := eventTable{summed: !o.all, severalFiles: len(in.Files()) > 1}
	if o.report.format == reports.FormatText {
		events.fit(terminalWidth(a.stdout), c.Conversations())
	}
	table := reports.Table{Key: "events", Title: events.title(), Columns: events.columns(), Main: true}
	if o.all {
		table.Stream = events.stream(c.Events(ctx))
	} else {
		stop := in.watchReading("Summing up")
		summary, err := c.Summary(ctx)
		stop()
		if err != nil {
			return err
		}
		for _, e := range summary {
			table.Rows = append(table.Rows, events.row(e))
		}
	}
	doc, conversations := &reports.Document{Title: "Timeline"}, conversationTable(c.Conversations())
	if in.filter.Selects() {
		conversations.Title += " in the whole capture"
		doc.Add(reports.Note("The count of messages and the message events follow the selection. The frames, the conversations and the other events are those of the whole capture."))
	}
	doc.Add(append(reports.Facts{
		{Key: "frames", Label: "Frames", Value: reports.Count(c.Frames())},
		{Key: "tcp_frames", Value: reports.Count(c.TCPFrames())},
		{Key: "messages", Label: "Messages", Value: reports.Count(messages)},
	}, a.damageFacts()...), conversations, table, findingsPart(in.wholeInputFindings(c.Findings())))
	return a.report(doc, o.report)
}

// selectMessages applies the filter to c's events, and returns how many messages it keeps.
func selectMessages(ctx context.Context, c *capture.Capture, in *inputs) (count int, err error) {
	if !in.filter.Selects() {
		return c.Len(), nil
	}
	c.KeepEvents(in.filter.Keeps)
	err = eachBlock(in.app, in.selected(dump.Blocks("", c.Messages(ctx))), func(b *dump.Block) error {
		count += b.Len()
		return nil
	})
	return count, err
}

func conversationTable(conversations []capture.Conversation) reports.Table {
	table := reports.Table{Key: "conversations", Title: "Conversations", Columns: []reports.Column{
		{Key: "client", Title: "Client"}, {Key: "server", Title: "Server"},
		{Key: "connections", Title: "Connections"}, {Key: "unanswered"}, {Key: "refused"}, {Title: "Failed"},
		{Key: "messages", Title: "Messages"}, {Key: "acknowledged", Title: "Acknowledged"},
		{Key: "rejected", Title: "Rejected", Optional: true}, {Key: "unacknowledged"},
		{Key: "resends", Title: "Resends", Optional: true}, {Key: "partial", Title: "Partial", Optional: true},
		{Key: "first"}, {Key: "last"},
	}}
	for _, c := range conversations {
		table.Rows = append(table.Rows, []reports.Cell{
			reports.Text(endpointText(netip.AddrPortFrom(c.Client, 0))), reports.Text(endpointText(c.Server)),
			reports.Count(c.Connections), reports.Count(c.Unanswered), reports.Count(c.Refused), reports.Count(c.Unanswered + c.Refused),
			reports.Count(c.Messages), reports.Count(c.Acknowledged), reports.Count(c.Rejected), reports.Count(c.Unacknowledged),
			reports.Count(c.Resends), reports.Count(c.Partial), reports.PreciseTime(c.First), reports.PreciseTime(c.Last),
		})
	}
	return table
}

func endpointText(end netip.AddrPort) string {
	switch {
	case !end.Addr().IsValid():
		return "others"
	case end.Port() == 0:
		return end.Addr().String()
	}
	return end.String()
}
