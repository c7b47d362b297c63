package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// whereOptions are the flags that pick messages and name values inside them.
type whereOptions struct{ filter.Options }

func (o *whereOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.Where, "where", nil, `keep the messages that match this JMS `+"`selector`"+`, such as "host = 'app1' AND size > 1000" or "order NOT IN @done.txt"; '@FILE' reads it from a file`)
	cmd.Flags().StringArrayVar(&o.Extract, "extract", nil, "name a value in the body or in a header, as `NAME=PATH`, such as customer=Customer/Name; 'mqrescue paths' lists the paths")
	cmd.Flags().StringVar(&o.Since, "since", "", "keep the messages sent at or after this `time`: 2026-03-01T22:15:00Z, 2026-03-01T23:15+01:00, or an age such as 2h")
	cmd.Flags().StringVar(&o.Until, "until", "", "keep the messages sent before this `time`")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		// Someone who takes --extract for a filter would go on with every message.
		if len(o.Extract) > 0 && len(o.Where) == 0 && cmd.Flags().Lookup("columns") == nil && !cmd.Flags().Changed("by") && !cmd.Flags().Changed("sum") {
			cmd.PrintErrln(`mqrescue: hint: --extract only names a value, and selects nothing; add a test such as --where "NAME = 'text'"`)
		}
	}
}

// arguments returns the flags that select the same messages in another command.
func (o *whereOptions) arguments() (args []string) {
	for _, extraction := range o.Extract {
		args = append(args, "--extract", extraction)
	}
	for _, selector := range o.Where {
		args = append(args, "--where", selector)
	}
	if o.Since != "" {
		args = append(args, "--since", o.Since)
	}
	if o.Until != "" {
		args = append(args, "--until", o.Until)
	}
	return args
}

// newFilter returns a filter on which the command reports when it ends.
func (a *app) newFilter(o whereOptions) (*filter.Filter, error) {
	f, err := filter.New(o.Options)
	if err == nil {
		a.filters = append(a.filters, f)
	}
	return f, err
}

// selectIn returns the Select of a job that opens the archive itself, once no name has turned out to be a slip.
func (a *app) selectIn(ctx context.Context, o whereOptions, archive string) (func(*dump.Block) error, error) {
	f, err := a.newFilter(o)
	if err != nil {
		return nil, err
	}
	return f.Narrow, f.CheckArchive(ctx, archive)
}

// selectionFacts end the report of a command whose selection is not whole.
func (a *app) selectionFacts() []reports.Part {
	var total int64
	for _, f := range a.filters {
		count, _ := f.Unjudged()
		total += count
	}
	if total == 0 {
		return nil
	}
	return []reports.Part{reports.Facts{{Key: "unjudged", Label: "Left out, since --where could not judge them", Value: reports.Count(total)}}}
}

// concludeSelections says what the filters left out for want of an answer and, unless the command failed, what looks like a slip.
func (a *app) concludeSelections(failed bool) {
	var given []string
	for _, f := range a.filters {
		if _, err := f.Unjudged(); err != nil {
			a.incomplete()
			a.warnf("%s", safetext.Terminal(err.Error()))
		}
		for _, hint := range f.Hints() {
			if !failed && !slices.Contains(given, hint) {
				given = append(given, hint)
				a.warnf("hint: %s", safetext.Terminal(hint))
			}
		}
	}
}
