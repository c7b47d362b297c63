package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/compare"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

type diffOptions struct {
	input  inputOptions
	report reportOptions
	ignore []string
	values bool
}

func newDiffCommand(a *app) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "List the messages that only one input holds, or that changed",
		Long: `Compare two inputs of any kind, field by field. A message is paired with itself,
however it was rewritten or repaired, or else with a copy that has its content
under a new id. Order does not matter.

The exit code is 0 if every message has an equal partner, and 1 if not.
For each message, diff needs about 100 bytes of memory and 500 in a temporary file.
With --values, that file also holds the bodies.`,
		Example: `  mqrescue diff stuck.mqa fixed.mqa --top 10
  mqrescue diff stuck.mqa repaired.mqa --values
  mqrescue diff incident.pcap queue.mqa
  mqrescue diff fixed.mqa received.mqa --ignore sent,expires,admin_queue,msmq`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, "name two inputs to compare; either may be a folder")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runDiff(cmd, a, o, args) },
	}
	o.input.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringSliceVar(&o.ignore, "ignore", nil, "leave this `LIST` of fields out of the comparison")
	cmd.Flags().BoolVar(&o.values, "values", false, "also list each value that changed inside a body or its headers")
	return cmd
}

func runDiff(cmd *cobra.Command, a *app, o diffOptions, args []string) error {
	if args[0] == "-" && args[1] == "-" {
		return errors.New("standard input can be only one of the two inputs")
	}
	var sides [2]*inputs
	for i := range sides {
		in, err := a.openInputs(cmd.Context(), args[i:i+1], o.input)
		if err != nil {
			return err
		}
		defer in.Close()
		in.progressLabel, sides[i] = "Comparing", in
	}
	c, err := compare.Diff(sides[0].Blocks(), sides[1].Blocks(), compare.Options{
		Ignore: o.ignore, Values: o.values, OnDamage: func(err error) { _ = a.noteDamage(err) },
	})
	if err != nil {
		return err
	}
	defer c.Close()
	doc := diffReport(a, c, args, o.report.format)
	if o.values {
		doc.Add(valuesTable(c.Values()))
	}
	// A reader that leaves early, as head does, must not turn the answer into "equal".
	if err := a.report(doc, o.report); err != nil && !isClosedPipe(err) {
		return err
	}
	if c.Unread > 0 {
		a.incomplete()
		a.warnf("the values of %s are not listed, since a body or its headers could not be read to the end; look at them with 'mqrescue show --body'",
			phrase.Count(c.Unread, "changed message"))
	}
	if c.OnlyA+c.OnlyB+c.Changed > 0 {
		return errNoMatch
	}
	return nil
}

func diffReport(a *app, c *compare.Comparison, names []string, format reports.Format) *reports.Document {
	ifAny := func(key, label string, count int64) reports.Fact {
		if count == 0 {
			label = ""
		}
		return reports.Fact{Key: key, Label: label, Value: reports.Count(count)}
	}
	doc := &reports.Document{Title: "Differences"}
	doc.Add(append(reports.Facts{
		{Key: "a", Label: "A", Value: reports.Text(names[0])},
		{Key: "b", Label: "B", Value: reports.Text(names[1])},
		{Key: "same", Label: "Same", Value: reports.Count(c.Same)},
		{Key: "changed", Label: "Changed", Value: reports.Count(c.Changed)},
		ifAny("addresses_only", "Changed in addresses alone", c.AddressesOnly),
		{Key: "only_a", Label: "Only in A", Value: reports.Count(c.OnlyA)},
		{Key: "only_b", Label: "Only in B", Value: reports.Count(c.OnlyB)},
		ifAny("paired_by_content", "Paired by content, ids differ", c.ByContent),
	}, a.damageFacts()...))
	if a.damagedPlaces.Load() > 0 {
		doc.Add(reports.Note("A message that could not be read leaves its partner listed as only in the other input."))
	}

	fields := reports.Table{Key: "fields", Title: "Fields that differ", Whole: true, Columns: []reports.Column{
		{Key: "field", Title: "Field"}, {Key: "messages", Title: "Messages"},
	}}
	for _, name := range slices.Sorted(maps.Keys(c.Fields)) {
		fields.Rows = append(fields.Rows, []reports.Cell{reports.Text(name), reports.Count(c.Fields[name])})
	}
	// A stream is read even where it is not shown, so only the format's own is added.
	changed := changedFieldsTable
	if format == reports.FormatJSON {
		changed = changedMessagesTable
	}
	doc.Add(fields,
		unpairedTable("only_a_messages", "Only in A", c.OnlyInA()),
		unpairedTable("only_b_messages", "Only in B", c.OnlyInB()),
		changed(c.Changes()))
	return doc
}

func unpairedTable(key, title string, messages iter.Seq2[compare.Message, error]) reports.Table {
	return reports.Table{
		Key: key, Title: title,
		Columns: []reports.Column{
			{Key: "number", Title: "No."}, {Key: "id", Title: "Id"}, {Key: "label", Title: "Label"},
			{Key: "destination", Title: "Destination", Optional: true}, {Key: "file", Title: "File", Optional: true},
		},
		Stream: func(yield func([]reports.Cell, error) bool) {
			for m, err := range messages {
				if !yield([]reports.Cell{reports.Number(m.Number), reports.Text(m.ID), reports.Text(m.Label), reports.Text(m.Destination), reports.Text(m.File)}, err) {
					return
				}
			}
		},
	}
}

// changedFieldsTable is for people, with a row for each field.
func changedFieldsTable(changes iter.Seq2[compare.Change, error]) reports.Table {
	return reports.Table{
		Title: "Changed",
		Columns: []reports.Column{
			{Key: "number", Title: "No. in A"}, {Key: "field", Title: "Field"}, {Key: "a", Title: "A"}, {Key: "b", Title: "B"},
			{Key: "label_or_id", Title: "Label or id", Optional: true},
		},
		Stream: func(yield func([]reports.Cell, error) bool) {
			for c, err := range changes {
				if err != nil {
					yield(nil, err)
					return
				}
				for _, f := range c.Fields {
					if !yield([]reports.Cell{reports.Number(c.A.Number), reports.Text(f.Name), reports.Text(f.A), reports.Text(f.B), reports.Text(cmp.Or(c.A.Label, c.A.ID))}, nil) {
						return
					}
				}
			}
		},
	}
}

// changedMessagesTable is for programs, with a row for each pair.
func changedMessagesTable(changes iter.Seq2[compare.Change, error]) reports.Table {
	type field struct {
		Name string `json:"field"`
		A    string `json:"a"`
		B    string `json:"b"`
	}
	return reports.Table{
		Key:     "changed_messages",
		Columns: []reports.Column{{Key: "id"}, {Key: "label"}, {Key: "file_a"}, {Key: "number_a"}, {Key: "file_b"}, {Key: "number_b"}, {Key: "fields"}},
		Stream: func(yield func([]reports.Cell, error) bool) {
			for c, readErr := range changes {
				fields := make([]field, len(c.Fields))
				for i, f := range c.Fields {
					fields[i] = field(f)
				}
				text, err := json.Marshal(fields)
				if !yield([]reports.Cell{
					reports.Text(c.A.ID), reports.Text(c.A.Label), reports.Text(c.A.File), reports.Number(c.A.Number),
					reports.Text(c.B.File), reports.Number(c.B.Number), reports.JSON(text),
				}, errors.Join(readErr, err)) {
					return
				}
			}
		},
	}
}

func valuesTable(values iter.Seq2[compare.Value, error]) reports.Table {
	cell := func(text *string) reports.Cell {
		if text == nil {
			return reports.Cell{}
		}
		return reports.Text(*text)
	}
	return reports.Table{
		Key: "values", Title: "Values that changed",
		Columns: []reports.Column{
			{Key: "number", Title: "No. in A"}, {Key: "path", Title: "Path"}, {Key: "old", Title: "Old"}, {Key: "new", Title: "New"},
			{Key: "id", Title: "Id", Optional: true},
		},
		Stream: func(yield func([]reports.Cell, error) bool) {
			for v, err := range values {
				if !yield([]reports.Cell{reports.Number(v.Message.Number), reports.Text(v.Path), cell(v.Old), cell(v.New), reports.Text(v.Message.ID)}, err) {
					return
				}
			}
		},
	}
}
