package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/collect"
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
func (o *jolokiaSourceOptions) open(ctx context.Context, a *app) ([]collect.Source, error) {
	switch {
	case !o.servers.given() && len(o.queues) == 0:
		return nil, nil
	case !o.servers.given():
		return nil, errors.New("--queue names a WebLogic queue, and needs --jolokia URL; give an MSMQ queue as an argument")
	case len(o.queues) == 0:
		return nil, errors.New("--jolokia needs --queue NAME; 'mqrescue queues --jolokia URL' lists the names")
	}
	all, findings, err := o.servers.destinations(ctx, a)
	if err != nil {
		return nil, err
	}
	b := &jolokiaBrowse{app: a, findings: findings}
	for _, name := range o.queues {
		members, err := weblogic.Match(all, name)
		if err != nil {
			return nil, errors.New(safetext.Terminal(err.Error()))
		}
		b.add(members)
		b.noteServersWithout(members, all)
	}
	messages := func(yield func(dump.Message, error) bool) { b.run(ctx, yield) }
	return []collect.Source{{Name: strings.Join(o.queues, ", "), Messages: messages, Findings: func() []dump.Finding { return b.findings }}}, nil
}

// jolokiaBrowse reads members one after another, so that one cursor is open at a time.
type jolokiaBrowse struct {
	app      *app
	members  []weblogic.Destination
	findings []dump.Finding
}

func (b *jolokiaBrowse) note(code string, messages int, format string, args ...any) {
	b.findings = append(b.findings, dump.Finding{Code: code, Messages: messages, Text: fmt.Sprintf(format, args...)})
}

func (b *jolokiaBrowse) add(members []weblogic.Destination) {
	for _, d := range members {
		if slices.Contains(b.members, d) {
			continue
		}
		if i := slices.IndexFunc(b.members, func(other weblogic.Destination) bool { return other.Name == d.Name && other.Server == d.Server }); i >= 0 {
			b.note("same-server-name", 0, "%s and %s both have %s on a server named %s, and both were read. If they are one server, its messages are here twice. "+
				"If they are two, the shared name can itself leave messages stuck in the receive state.", b.members[i].URL, d.URL, d.Name, d.Server)
		}
		b.members = append(b.members, d)
	}
	if first := members[0]; first.Name != first.Queue() {
		var names []string
		for _, d := range members {
			names = append(names, d.Name)
		}
		b.note("distributed-queue", 0, "%s is a distributed queue. These members were found: %s. A server shows only its own members, "+
			"so give --jolokia for each server of the cluster.", first.Queue(), strings.Join(names, ", "))
	}
}

func (b *jolokiaBrowse) noteServersWithout(members, all []weblogic.Destination) {
	accounted := map[string]bool{}
	for _, d := range members {
		accounted[d.URL] = true
	}
	for _, d := range all {
		if !accounted[d.URL] {
			accounted[d.URL] = true
			b.note("server-without-queue", 0, "%s has destinations, but nothing of %s was read there. "+
				"If it should host a member, check that its JMS server is running.", d.URL, members[0].Queue())
		}
	}
}

func (b *jolokiaBrowse) run(ctx context.Context, yield func(dump.Message, error) bool) {
	var read, failures int
	for _, d := range b.members {
		lost, failed := 0, false
		for m, err := range b.member(ctx, d) {
			if damage, ok := errors.AsType[*dump.DamageError](err); ok {
				lost, failed = lost+damage.Lost, true
			} else if err == nil {
				read++
			}
			if !yield(m, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
		if failed {
			failures++
			b.note("queue-not-read-whole", lost, "%s at %s was not read whole, so this archive lacks some or all of its messages. Dump it again.", d.Name, d.URL)
		}
	}
	if failures == len(b.members) && read == 0 {
		yield(dump.Message{}, errors.New("no message could be read through Jolokia"))
	}
}

func (b *jolokiaBrowse) member(ctx context.Context, d weblogic.Destination) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		cursor, err := d.Open(ctx)
		if err != nil {
			yield(dump.Message{}, cmp.Or[error](context.Cause(ctx), &dump.DamageError{File: d.URL, Place: d.Name, Offset: -1, Err: err}))
			return
		}
		defer func() {
			if err := cursor.Close(); err != nil {
				b.app.warnf("%s", safetext.Terminal(fmt.Sprintf("%s, %s: %v", d.URL, d.Name, err)))
			}
		}()
		cursor.Messages(ctx)(yield)
	}
}

// list is the queues command for WebLogic.
func (o *jolokiaOptions) list(ctx context.Context, a *app, report reportOptions) error {
	all, findings, err := o.destinations(ctx, a)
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
	failed := map[string]bool{}
	for _, d := range all {
		counts := weblogic.Counts{Current: -1, Pending: -1, Consumers: -1}
		if !failed[d.URL] {
			counts, err = d.Counts(ctx)
			if failed[d.URL] = err != nil; ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				findings = append(findings, a.serverFailed(d.URL, err))
			}
		}
		table.Rows = append(table.Rows, destinationRow(d, counts))
	}
	doc := &reports.Document{Title: "WebLogic destinations"}
	doc.Add(table, findingsPart(findings))
	return a.report(doc, report)
}

func destinationRow(d weblogic.Destination, c weblogic.Counts) []reports.Cell {
	count := func(parts ...int64) reports.Cell {
		var sum int64
		for _, n := range parts {
			if sum += n; n < 0 {
				return reports.Cell{}
			}
		}
		return reports.Count(sum)
	}
	return []reports.Cell{
		reports.Text(d.Name), reports.Text(d.Queue()), count(c.Current, c.Pending), count(c.Current), count(c.Pending), count(c.Consumers),
		reports.Text(d.Server), reports.Text(d.JMSServer), reports.Text(d.URL),
	}
}
