package main

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/analyze"
	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

type searchOptions struct {
	analyze.SearchOptions
	patternFiles []string
	input        inputOptions
	output       outputOptions
	report       reportOptions
}

func newSearchCommand(a *app) *cobra.Command {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "search (PATTERN | -f FILE) INPUT...",
		Short: "Find the messages that hold a string",
		Long: `Find the messages that hold a literal string, however it is encoded, escaped or
compressed. A GUID is found in any of its forms, and a number that is stored in
binary if you give all of it.

It looks in the body, the extension, the label, the addresses and the JMS
properties. --in all is slower, and adds the rest of what 'show --body' prints.
A body in no known format is searched as the bytes it is.

A pattern is a substring, so 1001 is also found in 10012. To subtract orders that
are done, use dump --extract order=OrderId --where "order NOT IN @done.txt".

Put -- before a pattern that starts with a dash. The exit code is 1 when certainly
no message matches, and 3 when a body that did not match is encrypted, redacted,
damaged, or packed in a way that cannot be opened. -v leaves such messages out.`,
		Example: `  mqrescue search 192.0.2.15 stuck.mqa
  mqrescue search -i --count 'order-1042' stuck.mqa
  mqrescue search -f old-hosts.txt --in via,to stuck.mqa
  mqrescue search A-1042 stuck.mqa -o found.mqa`,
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
	flags.BoolVarP(&o.Invert, "invert-match", "v", false, "choose the messages that hold no pattern")
	flags.StringArrayVarP(&o.patternFiles, "file", "f", nil, "read patterns from `FILE`, one to a line; may be repeated")
	flags.StringSliceVar(&o.Fields, "in", nil, "look only in these `FIELDS`: body, extension, label, jms, addresses (or via, to, ...), xml, printed, properties, all")
	o.output.register(cmd)
	flags.Lookup("output").Usage = "save the matching messages in this `archive`, in place of listing them"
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
	var saved *dump.Writer
	printsCount := o.CountOnly && o.report.format == reports.FormatText
	if o.output.path != "" {
		o.CountOnly, o.Save = true, func(b *dump.Block) error { return saved.WriteBlock(b) }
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
	if o.Save != nil {
		if o.Invert {
			// The archive is made to be rid of the patterns, and any other argument may repeat them.
			a.args = []string{"search", "--invert-match", "(arguments withheld)"}
		}
		if saved, err = a.createArchive(o.output, slices.Concat(in.Paths(), o.patternFiles), in.HasStream()); err != nil {
			return err
		}
		defer saved.Abort()
	}

	var tally searchTally
	matches := tally.matches(skipDamage(a, searcher.Search(in.Blocks())))
	doc := &reports.Document{Title: "Search results"}
	if o.CountOnly {
		in.progressLabel = "Searching"
		if err := tally.finish(matches, in, saved); err != nil {
			return err
		}
	} else {
		// A raw body has its file name as its label.
		severalFiles := len(in.Files()) > 1 && !o.input.raw
		doc.Add(matchTable(matches, severalFiles, len(patterns) > 1, o.Invert))
	}
	if printsCount {
		_, err = fmt.Fprintln(a.stdout, tally.matched)
	} else {
		doc.Add(reports.Later(func() []reports.Part { return []reports.Part{tally.facts(a, o.output.path)} }))
		err = a.report(doc, o.report)
	}
	if err != nil {
		return err
	}
	tally.warn(a, o.Invert)
	if tally.matched == 0 {
		return errNoMatch
	}
	return nil
}

// searchTally adds up the results that have passed through it.
type searchTally struct{ searched, matched, unreadable, plainBytes int }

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
			t.plainBytes += result.PlainBytes
			for _, match := range result.Matches {
				if !yield(match, nil) {
					return
				}
			}
		}
	}
}

// finish runs a search that lists nothing, and closes the archive of its matches if there is one.
func (t *searchTally) finish(matches iter.Seq2[analyze.Match, error], in *inputs, saved *dump.Writer) error {
	for _, err := range matches {
		if err != nil {
			return err
		}
	}
	if saved == nil {
		return nil
	}
	return in.Finish(saved)
}

func (t *searchTally) facts(a *app, savedAs string) reports.Facts {
	facts := reports.Facts{
		{Key: "matches", Label: "Matching messages", Value: reports.Count(t.matched)},
		{Key: "searched", Label: "Messages searched", Value: reports.Count(t.searched)},
		{Key: "opaque_bodies", Value: reports.Count(t.unreadable)},
		{Key: "plain_bodies", Value: reports.Count(t.plainBytes)},
	}
	if t.unreadable > t.plainBytes {
		facts[2].Label = "Bodies not fully searched"
	}
	if savedAs != "" {
		facts = append(facts, reports.Fact{Key: "archive", Label: "Saved in", Value: reports.Text(savedAs)})
	}
	return append(facts, a.damageFacts()...)
}

func (t *searchTally) warn(a *app, inverted bool) {
	if t.plainBytes > 0 {
		a.warnf("%s had a body in no known format, which was searched as plain bytes", phrase.Count(t.plainBytes, "message"))
	}
	unknown := t.unreadable - t.plainBytes
	if unknown == 0 {
		return
	}
	a.incomplete()
	outcome := "did not match"
	if inverted {
		outcome = "had to be left out"
	}
	a.warnf("%s %s, but may still hold the text: the body is encrypted, redacted, damaged, in an unknown code page, "+
		"or packed in a way that cannot be opened", phrase.Count(unknown, "message"), outcome)
}

// matchTable has a row for each message, which names every field with a hit and shows the first hit.
func matchTable(matches iter.Seq2[analyze.Match, error], severalFiles, severalPatterns, inverted bool) reports.Table {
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
			{Key: "fields", Title: titleIf(!inverted, "Found in")},
			{Key: "offset", Title: titleIf(!inverted, "Offset")},
			{Key: "encoding"},
			{Key: "pattern", Title: titleIf(severalPatterns && !inverted, "Pattern"), Optional: true},
			{Key: "context", Title: titleIf(!inverted, "Text")},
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
				var first analyze.Hit
				var offset, encoding reports.Cell
				if len(m.Hits) > 0 {
					if first, encoding = m.Hits[0], reports.Text("utf-8"); first.UTF16 {
						encoding = reports.Text("utf-16")
					}
					if first.Offset >= 0 {
						offset = reports.Number(first.Offset)
					}
				}
				fields = fields[:0]
				for _, hit := range m.Hits {
					fields = append(fields, hit.Field)
				}
				row = append(row[:0], reports.Text(m.File), reports.Number(m.Position+1), reports.List(fields), offset,
					encoding, reports.Text(first.Pattern), reports.Text(first.Context), reports.Text(m.Label), reports.Text(m.ID))
				if !yield(row, nil) {
					return
				}
			}
		},
	}
}
