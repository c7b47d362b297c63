package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/show"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

type showOptions struct {
	show.Options
	input  inputOptions
	report reportOptions
}

func newShowCommand(a *app) *cobra.Command {
	var o showOptions
	cmd := &cobra.Command{
		Use:   "show INPUT...",
		Short: "List messages, or print them with their bodies decoded",
		Long: `List messages in the order in which they are stored. # is a message's position
in its input.

--columns and --sort take any name that --where knows, a JMS property, a bus header,
or a name from --extract. Without --columns, extracted values follow the usual columns.
A value that could not be read is (unknown), and makes the exit code 3.

--sort orders numbers by value, then text, then messages without a value. It holds up
to 80 MiB of rows, so with --limit it serves an input of any size.

--body prints each message in full, with its service bus headers or JMS properties.
WCF and binary XML are shown as XML, BinaryFormatter's objects by their members,
text as text, and gzip decompressed. Any other body is a hex dump.
Characters that would act on a terminal are spelled out. For the exact bytes and
the rarer MSMQ properties, use export.`,
		Example: `  mqrescue show stuck.mqa
  mqrescue show stuck.mqa --skip 41 --limit 1 --body
  mqrescue show stuck.mqa --where 'size > 65536' --format csv
  mqrescue show stuck.mqa --extract order=OrderId --extract customer=Customer/Name --columns id,order,customer
  mqrescue show stuck.mqa --extract total=Total --sort -total,sent --limit 10
  mqrescue show --raw --body message.bin`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runShow(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringSliceVar(&o.Columns, "columns", nil, "list only these `names`, separated by commas")
	cmd.Flags().StringSliceVar(&o.Sort, "sort", nil, "order by these `names`, separated by commas; -NAME puts the largest first")
	cmd.Flags().BoolVar(&o.Body, "body", false, "print each message's properties and its decoded body")
	cmd.Flags().BoolVar(&o.Hex, "hex", false, "like --body, but always as a hex dump")
	cmd.Flags().Int64Var(&o.Skip, "skip", 0, "pass over the first `N` messages that match")
	cmd.Flags().Int64Var(&o.Limit, "limit", 0, "stop after `N` messages")
	return cmd
}

func runShow(ctx context.Context, a *app, o showOptions, args []string) error {
	if o.Skip < 0 || o.Limit < 0 {
		return errors.New("--skip and --limit count messages, so they cannot be negative")
	}
	o.input.where.Columns = slices.Concat(o.Columns, show.SortNames(o.Sort))
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	extracted, _ := filter.ParseExtractions(o.input.where.Extract) // Opening has checked them.
	o.Extra, o.Damaged = extracted.Names(), a.noteDamage
	o.Raw, o.SeveralFiles = o.input.raw, len(in.Paths()) > 1 && !o.input.raw
	listing, err := show.New(in.filter.Scope(), o.Options)
	if err != nil {
		return err
	}
	table, stop, err := listing.Table(in.Blocks())
	defer stop()
	if err != nil {
		return err
	}
	doc := &reports.Document{Title: "Messages"}
	doc.Add(table, reports.Later(func() []reports.Part {
		total := reports.Fact{Key: "messages", Value: reports.Count(listing.Shown)}
		if listing.Shown > 1 {
			total.Label = "Messages shown"
		}
		return []reports.Part{append(reports.Facts{total, {Key: "unknown", Value: reports.Count(listing.Unknown.Total())}}, a.damageFacts()...)}
	}))
	err = a.report(doc, o.report)
	if unknown := listing.Unknown; unknown.Total() > 0 {
		a.incomplete()
		a.warnf("a value is %s in %s: %s", filter.Unknown, phrase.Count(unknown.Total(), "message"), safetext.Terminal(unknown.String()))
	}
	return err
}
