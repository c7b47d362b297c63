package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/reports"
)

// pauseOptions are those of 'queues pause' and 'queues resume'.
type pauseOptions struct {
	// act pauses or resumes one queue.
	act    func(mqrt.Service, string) error
	all    bool
	report reportOptions
}

func newPauseCommand(a *app, verb, short string, act func(mqrt.Service, string) error) *cobra.Command {
	o := pauseOptions{act: act}
	cmd := &cobra.Command{
		Use:   verb + " (NAME... | HOST... | --all)",
		Short: short,
		Long: short + `.

A host stands for every outgoing queue that names it. It is not resolved, so a
machine's name and its address are two hosts. Exit code 3 says that only some of
the queues could be changed.`,
		Example: "  mqrescue queues " + verb + ` 'DIRECT=TCP:192.0.2.1\private$\orders'
  mqrescue queues ` + verb + ` 192.0.2.1
  mqrescue queues ` + verb + " --all",
		Args: func(cmd *cobra.Command, args []string) error {
			if o.all == (len(args) > 0) {
				return usageError(cmd, "name one outgoing queue or more, as 'mqrescue queues' lists them, or their host; or give --all alone")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			service, err := loadService("run mqrescue.exe on the machine that holds the outgoing queue")
			if err != nil {
				return err
			}
			return runPause(a, service, o, args)
		},
	}
	cmd.Flags().BoolVar(&o.all, "all", false, verb+" every outgoing queue of this machine")
	o.report.register(cmd)
	return cmd
}

func runPause(a *app, service mqrt.Service, o pauseOptions, names []string) error {
	targets, err := o.targets(service, names)
	if err != nil {
		return err
	}
	table := reports.Table{Key: "queues", Empty: "This machine has no outgoing queue.", Columns: []reports.Column{
		{Key: "name", Title: "Queue"}, {Key: "was_paused", Title: "Was paused"}, {Key: "state", Title: "State"}, {Key: "messages", Title: "Messages"},
	}}
	var failures []error
	var findings []dump.Finding
	for _, target := range targets {
		if row, err := o.change(service, target); err != nil {
			a.incomplete()
			failures = append(failures, err)
			findings = append(findings, dump.Finding{Code: "queue-not-changed", Text: target.Name + ": " + err.Error()})
		} else {
			table.Rows = append(table.Rows, row)
		}
	}
	if len(failures) > 0 && len(table.Rows) == 0 {
		return failures[0]
	}
	doc := &reports.Document{Title: "Outgoing queues"}
	if len(targets) == 1 {
		var facts reports.Facts
		for i, column := range table.Columns {
			facts = append(facts, reports.Fact{Key: column.Key, Label: column.Title, Value: table.Rows[0][i]})
		}
		doc.Add(facts)
		table.JSONOnly = true
	}
	doc.Add(table, findingsPart(findings))
	return a.report(doc, o.report)
}

// targets finds every queue first, so that a slip in one name changes none of them.
func (o pauseOptions) targets(service mqrt.Service, names []string) (targets []live.Target, err error) {
	if o.all {
		return live.Outgoing(service)
	}
	for _, name := range names {
		found, err := findOutgoing(service, name)
		if err != nil {
			return nil, err
		}
		targets = append(targets, slices.DeleteFunc(found, func(t live.Target) bool { return slices.Contains(targets, t) })...)
	}
	return targets, nil
}

func findOutgoing(service mqrt.Service, name string) ([]live.Target, error) {
	if address.CheckHost(name) == nil {
		return live.OutgoingTo(service, name)
	}
	target, err := live.Find(service, name, false)
	if err == nil {
		_, err = live.IsPaused(service, target) // It refuses a queue that is not outgoing.
	}
	return []live.Target{target}, err
}

// change pauses or resumes a queue, and returns its row of the report.
func (o pauseOptions) change(service mqrt.Service, target live.Target) ([]reports.Cell, error) {
	wasPaused, err := live.IsPaused(service, target)
	if err != nil {
		return nil, err
	}
	if err := o.act(service, target.Name); err != nil {
		return nil, err
	}
	status, err := service.Status(target.Name)
	if errors.Is(err, mqrt.ErrQueueNotActive) {
		status.State = mqrt.StateInactive
	} else if err != nil {
		return nil, err
	}
	return []reports.Cell{reports.Text(target.Name), reports.Bool(wasPaused), reports.Text(status.State), reports.Count(status.Messages)}, nil
}
