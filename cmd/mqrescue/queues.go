package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/reports"
)

type queuesOptions struct {
	jolokia jolokiaOptions
	report  reportOptions
}

// loadService returns this machine's MSMQ service. On other systems its error says what to do instead.
func loadService(instead string) (mqrt.Service, error) {
	service, err := mqrt.Load()
	if errors.Is(err, mqrt.ErrNeedsWindows) {
		return nil, fmt.Errorf("%w; %s", err, instead)
	}
	return service, err
}

func newQueuesCommand(a *app) *cobra.Command {
	var o queuesOptions
	cmd := &cobra.Command{
		Use:   "queues",
		Short: "List, pause and resume live queues",
		Long: `List the private and outgoing MSMQ queues of this Windows machine, with their
state, next hop and counts, and the likely cause for each that is stuck.

Unacknowledged messages were sent and may have arrived. Unread ones have
arrived, and stay in the outgoing queue until the receiver reads them.

With --jolokia, list the JMS destinations of WebLogic servers instead.`,
		Example: `  mqrescue queues
  mqrescue queues --jolokia https://wls1.example:7002/jolokia --user weblogic
  mqrescue queues pause 'DIRECT=TCP:192.0.2.1\private$\orders'
  mqrescue queues resume --all`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, "queues takes no argument other than 'pause NAME' or 'resume NAME'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.jolokia.given() {
				return o.jolokia.list(cmd.Context(), a, o.report)
			}
			service, err := loadService("run mqrescue.exe on the machine that holds the queues, or use --jolokia for WebLogic")
			if err != nil {
				return err
			}
			return runQueues(a, service, o)
		},
	}
	o.jolokia.register(cmd)
	o.report.register(cmd)
	cmd.AddCommand(
		newPauseCommand(a, "pause", "Stop an outgoing queue from sending; its messages' timers keep running", mqrt.Service.Pause),
		newPauseCommand(a, "resume", "Let a paused outgoing queue send again", mqrt.Service.Resume))
	return cmd
}

func runQueues(a *app, service mqrt.Service, o queuesOptions) error {
	list, err := live.List(service)
	if err != nil {
		return err
	}
	table := reports.Table{Key: "queues", Empty: "This machine has no private or outgoing queues.", Columns: []reports.Column{
		{Key: "name", Title: "Queue"}, {Key: "kind", Title: "Kind"}, {Key: "state", Title: "State"},
		{Key: "messages", Title: "Messages"}, {Key: "unacknowledged", Title: "Unacked"}, {Key: "unread", Title: "Unread"},
		{Key: "next_hops", Title: "Next hop", Optional: true}, {Key: "bytes", Title: "Size", Optional: true},
		{Key: "transactional"}, {Key: "journal_messages"}, {Key: "subqueues"}, {Key: "cause"},
	}}
	var findings []dump.Finding
	for _, q := range list {
		row := queueRow(q)
		switch {
		case q.Err != nil:
			a.incomplete()
			clear(row[2:])
			findings = append(findings, dump.Finding{Code: "state-unknown", Text: q.Err.Error()})
		case q.Cause != "":
			findings = append(findings, dump.Finding{Code: "queue-stuck", Messages: int(q.Messages), Text: q.Name + ": " + q.Cause})
		case strings.Contains(strings.ToLower(q.Name), localsend.AckQueuePrefix):
			findings = append(findings, dump.Finding{Code: "unfinished-replay", Text: q.Name + " belongs to a replay or move that is running, " +
				"or left messages in doubt. Finish it with the same command, in the same folder."})
		case len(q.Subqueues) > 0:
			findings = append(findings, dump.Finding{Code: "subqueues", Text: fmt.Sprintf(
				"%s has subqueues, which are dumped one by one as NAME;SUBQUEUE: %s.", q.Name, strings.Join(q.Subqueues, ", "))})
		}
		table.Rows = append(table.Rows, row)
	}
	if machine, err := service.Machine(); err == nil && machine.ClusterHint() != "" {
		findings = append(findings, dump.Finding{Code: "cluster-node", Text: machine.ClusterHint() + "."})
	}
	doc := &reports.Document{Title: "Queues"}
	doc.Add(table, findingsPart(findings))
	return a.report(doc, o.report)
}

func queueRow(q live.Listed) []reports.Cell {
	var unacknowledged, unread, transactional reports.Cell
	if q.Outgoing {
		unacknowledged, unread = reports.Count(q.Unacknowledged), reports.Count(q.Unread)
	}
	if q.Transactional == "YES" || q.Transactional == "NO" {
		transactional = reports.Bool(q.Transactional == "YES")
	}
	return []reports.Cell{
		reports.Text(q.Name), reports.Text(q.Kind), reports.Text(q.State),
		reports.Count(q.Messages), unacknowledged, unread, reports.List(q.NextHops), reports.Bytes(q.Bytes),
		transactional, reports.Count(q.JournalMessages), reports.List(q.Subqueues), reports.Text(q.Cause),
	}
}
