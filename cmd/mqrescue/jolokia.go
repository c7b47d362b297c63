package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// jolokiaSourceOptions are dump's flags for live WebLogic queues.
type jolokiaSourceOptions struct {
	servers jolokiaOptions
	queues  []string
}

func (o *jolokiaSourceOptions) register(cmd *cobra.Command) {
	o.servers.register(cmd)
	cmd.Flags().StringArrayVar(&o.queues, "queue", nil, "with --jolokia, the queue's `name`, as 'Module!Queue'; every member of a distributed queue is read")
}

// open returns no source unless --jolokia was given.
func (o *jolokiaSourceOptions) open(ctx context.Context, a *app) ([]input.Queue, error) {
	switch {
	case !o.servers.given() && len(o.queues) == 0:
		return nil, nil
	case !o.servers.given():
		return nil, errors.New("--queue names a WebLogic queue, and needs --jolokia URL; give an MSMQ queue as an argument")
	case len(o.queues) == 0:
		return nil, errors.New("--jolokia needs --queue NAME; 'mqrescue queues --jolokia URL' lists the names")
	}
	cluster, err := o.servers.cluster(ctx, a)
	if err != nil {
		return nil, err
	}
	all, err := cluster.Destinations(ctx)
	if err != nil {
		return nil, err
	}
	browser, err := weblogic.NewBrowser(all, o.queues)
	if err != nil {
		return nil, errors.New(safetext.Terminal(err.Error()))
	}
	if browser.Partial {
		a.incomplete()
	}
	findings := func() []dump.Finding { return slices.Concat(o.servers.failures, browser.Findings()) }
	return []input.Queue{{Name: strings.Join(o.queues, ", "), Messages: browser.Messages(ctx), Findings: findings}}, nil
}

// list is the queues command for WebLogic.
func (o *jolokiaOptions) list(ctx context.Context, a *app, report reportOptions) error {
	cluster, err := o.cluster(ctx, a)
	if err != nil {
		return err
	}
	all, err := cluster.Destinations(ctx)
	if err != nil {
		return err
	}
	counts, err := cluster.Counts(ctx, all)
	if err != nil {
		return err
	}
	table := reports.Table{
		Key: "queues", Title: "Destinations", Empty: "None. Use a server that hosts a JMS server, and look for warning BEA-141277 in its log.",
		Columns: []reports.Column{
			{Key: "name", Title: "Name"}, {Key: "queue"}, {Key: "messages"},
			{Key: "current", Title: "Current"}, {Key: "pending", Title: "Pending"}, {Key: "consumers", Title: "Consumers"},
			{Key: "server", Title: "Server"}, {Key: "jms_server", Title: "JMS server", Optional: true}, {Key: "url", Title: "Jolokia", Optional: true},
		},
	}
	for i, d := range all {
		table.Rows = append(table.Rows, destinationRow(d, counts[i]))
	}
	doc := &reports.Document{Title: "WebLogic destinations"}
	doc.Add(table, findingsPart(o.failures))
	return a.report(doc, report)
}

func destinationRow(d weblogic.Destination, c weblogic.Counts) []reports.Cell {
	count := func(parts ...int64) reports.Cell {
		var sum int64
		for _, n := range parts {
			if n < 0 {
				return reports.Cell{}
			}
			sum += n
		}
		return reports.Count(sum)
	}
	return []reports.Cell{
		reports.Text(d.Name), reports.Text(d.Queue()), count(c.Current, c.Pending), count(c.Current), count(c.Pending), count(c.Consumers),
		reports.Text(d.Server), reports.Text(d.JMSServer), reports.Text(d.URL),
	}
}
