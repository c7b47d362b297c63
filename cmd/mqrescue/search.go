package main

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/reports"
)

type searchOptions struct {
	analyze.SearchOptions
	patternFiles []string
	input        inputOptions
	report       reportOptions
}

func newSearchCommand(a *app) *cobra.Command {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "search (PATTERN | -f FILE) INPUT...",
		Short: "Find the messages that hold a string",
		Long: `Find the messages that hold a literal string, in UTF-8 or UTF-16.

It looks in the body, the extension, the label and the addresses, among them the
decoded Via and To. Binary XML stores numbers, dates and GUIDs in binary: find
those, and text in compressed bodies, with --in xml.

Put -- before a pattern that starts with a dash. The exit code is 1 when no
message matches.`,
		Example: `  mqrescue search 192.0.2.15 stuck.mqa
  mqrescue search -i --count 'order-1042' stuck.mqa
  mqrescue search -f old-hosts.txt --in via,to stuck.mqa`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var patterns []string
			if len(o.patternFiles) == 0 {
				if len(args) < 2 {
					return usageError(cmd, "give a pattern, then at least one input")
				}
				patterns, args = args[:1], args[1:]
			}
			if err := needInputs(cmd, args); err != nil {
				return err
			}
			if slices.Contains(o.patternFiles, "-") && slices.Contains(args, "-") {
				return usageError(cmd, "standard input can hold the patterns or the messages, not both")
			}
			return runSearch(cmd.Context(), a, o, patterns, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.IgnoreCase, "ignore-case", "i", false, "match letters of either case")
	flags.BoolVarP(&o.CountOnly, "count", "c", false, "print only the number of matching messages")
	flags.StringArrayVarP(&o.patternFiles, "file", "f", nil, "read patterns from `FILE`, one to a line; may be repeated")
	flags.StringSliceVar(&o.Fields, "in", nil, "look only in these `FIELDS`: body, extension, label, addresses (or via, to, destination, ...), xml, all")
	o.input.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runSearch(ctx context.Context, a *app, o searchOptions, patterns, names []string) error {
	for _, name := range o.patternFiles {
		var err error
		if patterns, err = a.appendPatternFile(patterns, name); err != nil {
			return err
		}
	}
	searcher, err := analyze.NewSearcher(patterns, o.SearchOptions)
	if err != nil {
		return err
	}
	in, err := a.openInputs(ctx, names, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	if o.CountOnly {
		in.progressLabel = "Searching"
	}

	var tally searchTally
	matches := tally.matches(skipDamage(a, searcher.Search(in.Blocks())))
	if o.CountOnly {
		err = printMatchCount(a, o.report, matches, &tally)
	} else {
		// A raw body has its file name as its label.
		severalFiles := len(in.Files()) > 1 && !o.input.raw
		doc := &reports.Document{Title: "Search results"}
		doc.Add(matchTable(matches, severalFiles, len(patterns) > 1), reports.Later(func() []reports.Part {
			return []reports.Part{tally.facts(a)}
		}))
		err = a.report(doc, o.report)
	}
	if err != nil {
		return err
	}
	if tally.unreadable > 0 {
		a.warnf("%d of the messages that did not match have an encrypted or undecodable body, which may still hold the text", tally.unreadable)
	}
	if tally.matched == 0 {
		return errNoMatch
	}
	return nil
}

// searchTally adds up the results that have passed through it.
type searchTally struct{ searched, matched, unreadable int }

func (t *searchTally) matches(results iter.Seq2[analyze.SearchResult, error]) iter.Seq2[analyze.Match, error] {
	return func(yield func(analyze.Match, error) bool) {
		for result, err := range results {
			if err != nil {
				yield(analyze.Match{}, err)
				return
			}
			t.searched += result.Searched
			t.matched += result.Matched
			t.unreadable += result.Unreadable
			for _, match := range result.Matches {
				if !yield(match, nil) {
					return
				}
			}
		}
	}
}

func (t *searchTally) facts(a *app) reports.Facts {
	return append(reports.Facts{
		{Key: "matches", Label: "Matching messages", Value: reports.Count(t.matched)},
		{Key: "searched", Label: "Messages searched", Value: reports.Count(t.searched)},
		{Key: "opaque_bodies", Value: reports.Count(t.unreadable)},
	}, a.damageFacts()...)
}

func printMatchCount(a *app, o reportOptions, matches iter.Seq2[analyze.Match, error], tally *searchTally) error {
	for _, err := range matches {
		if err != nil {
			return err
		}
	}
	if o.format == reports.FormatText {
		_, err := fmt.Fprintln(a.stdout, tally.matched)
		return err
	}
	return a.report(&reports.Document{Title: "Search results", Parts: []reports.Part{tally.facts(a)}}, o)
}

// matchTable has a row for each message, which names every field with a hit and shows the first hit.
func matchTable(matches iter.Seq2[analyze.Match, error], severalFiles, severalPatterns bool) reports.Table {
	titleIf := func(show bool, title string) string {
		if show {
			return title
		}
		return ""
	}
	return reports.Table{
		Key: "results", Main: true,
		Columns: []reports.Column{
			{Key: "file", Title: titleIf(severalFiles, "File")},
			{Key: "number", Title: "#"},
			{Key: "fields", Title: "Found in"},
			{Key: "offset", Title: "Offset"},
			{Key: "encoding"},
			{Key: "pattern", Title: titleIf(severalPatterns, "Pattern"), Optional: true},
			{Key: "context", Title: "Text"},
			{Key: "label", Title: "Label", Optional: true},
			{Key: "id", Title: "ID", Optional: true},
		},
		Stream: func(yield func([]reports.Cell, error) bool) {
			var row []reports.Cell
			var fields []string
			for m, err := range matches {
				if err != nil {
					yield(nil, err)
					return
				}
				first, encoding := m.Hits[0], "utf-8"
				if first.UTF16 {
					encoding = "utf-16"
				}
				fields = fields[:0]
				for _, hit := range m.Hits {
					fields = append(fields, hit.Field)
				}
				row = append(row[:0], reports.Text(m.File), reports.Number(m.Position+1), reports.List(fields), reports.Number(first.Offset),
					reports.Text(encoding), reports.Text(first.Pattern), reports.Text(first.Context), reports.Text(m.Label), reports.Text(m.ID))
				if !yield(row, nil) {
					return
				}
			}
		},
	}
}
