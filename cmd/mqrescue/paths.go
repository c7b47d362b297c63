package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

type pathsOptions struct {
	input  inputOptions
	report reportOptions
}

func newPathsCommand(a *app) *cobra.Command {
	var o pathsOptions
	cmd := &cobra.Command{
		Use:   "paths INPUT...",
		Short: "List the values that messages hold, by the paths that --extract takes",
		Long: `List the path of every value in the messages' bodies and headers, with the number
of messages in which it finds a value, and an example.

--extract takes a path whole, or only its end: Name and Customer/Name both find
Order/Customer/Name. The end alone also finds the same value in other formats.

The exit code is 3 if a message could not be read to its end, and may hold more.`,
		Example: `  mqrescue paths error.mqa
  mqrescue show error.mqa --extract customer=Customer/Name --columns id,customer`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runPaths(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runPaths(ctx context.Context, a *app, o pathsOptions, args []string) error {
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	in.progressLabel = "Reading"
	var survey content.Survey
	for part, err := range skipDamage(a, content.Map(in.Blocks(), surveyBlock)) {
		if err != nil {
			return err
		}
		survey.Merge(part)
	}

	table := reports.Table{Key: "paths", Main: true, Empty: "No message holds a value that can be read.", Columns: []reports.Column{
		{Key: "path", Title: "Path"}, {Key: "messages", Title: "Messages"}, {Key: "example", Title: "Example"},
	}}
	for _, held := range survey.Paths() {
		// A message holds many paths, so these counts are not added up.
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(held.Path), reports.Number(held.Messages()), reports.Text(held.Example)})
	}
	doc := &reports.Document{Title: "Paths"}
	doc.Add(table, append(reports.Facts{
		{Key: "messages", Label: "Messages", Value: reports.Count(survey.Messages)},
		{Key: "not_looked_into", Value: reports.Count(survey.Unread.Total())},
	}, a.damageFacts()...))
	if total := survey.Unread.Total(); total > 0 {
		a.incomplete()
		doc.Add(reports.Note(fmt.Sprintf("%s could not be looked into, or not to the end: %s.", phrase.Count(total, "message"), survey.Unread)))
	}
	if survey.Incomplete {
		a.incomplete()
		doc.Add(reports.Note(fmt.Sprintf("Some paths are left out: the list holds the first %s, and none longer than 1 KiB. Narrow the input with --where.",
			phrase.Number(content.MaxPaths))))
	}
	return a.report(doc, o.report)
}

func surveyBlock(b *dump.Block) (*content.Survey, error) {
	survey, rows := new(content.Survey), b.Rows()
	return survey, content.Each(b, true, func(r *content.Reader, i int, m *dump.Message) { r.Survey(survey, m, rows[i].Traits) })
}
