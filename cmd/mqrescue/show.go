package main

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/reports"
)

type showOptions struct {
	input       inputOptions
	report      reportOptions
	body, hex   bool
	skip, limit int64
}

func newShowCommand(a *app) *cobra.Command {
	var o showOptions
	cmd := &cobra.Command{
		Use:   "show INPUT...",
		Short: "List messages, or print them with their bodies decoded",
		Long: `List messages in the order in which they are stored. # is a message's position
in its input.

--body prints each message in full. A WCF body is shown as XML, whatever its
encoding; any other body as text if it is text, and otherwise as a hex dump.
Characters that would act on a terminal are spelled out. For the exact bytes and
the rarer MSMQ properties, use export.`,
		Example: `  mqrescue show stuck.mqa
  mqrescue show stuck.mqa --skip 41 --limit 1 --body
  mqrescue show stuck.mqa --where 'size > 65536' --format csv
  mqrescue show --raw --body message.bin`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runShow(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.report.register(cmd)
	cmd.Flags().BoolVar(&o.body, "body", false, "print each message's properties and its decoded body")
	cmd.Flags().BoolVar(&o.hex, "hex", false, "like --body, but always as a hex dump")
	cmd.Flags().Int64Var(&o.skip, "skip", 0, "pass over the first `N` messages that match")
	cmd.Flags().Int64Var(&o.limit, "limit", 0, "stop after `N` messages")
	return cmd
}

func runShow(ctx context.Context, a *app, o showOptions, args []string) error {
	if o.skip < 0 || o.limit < 0 {
		return errors.New("--skip and --limit count messages, so they cannot be negative")
	}
	o.body = o.body || o.hex
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()

	messages, columns := selectShown(a, in, o), showRecordColumns()
	if !o.body {
		next, stop := iter.Pull2(messages)
		defer stop()
		var first []*shownMessage
		first, messages = peekShown(next)
		columns = showListColumns(first, len(in.Paths()) > 1 && !o.input.raw)
	}
	var shown int64
	table := showTable(columns, messages, &shown)
	doc := &reports.Document{Title: "Messages"}
	doc.Add(table, reports.Later(func() []reports.Part {
		total := reports.Fact{Key: "messages", Value: reports.Count(shown)}
		if shown > 1 {
			total.Label = "Messages shown"
		}
		return []reports.Part{append(reports.Facts{total}, a.damageFacts()...)}
	}))
	return a.report(doc, o.report)
}

// showTable streams a row for each message, and counts them in shown.
func showTable(columns []showColumn, messages iter.Seq2[*shownMessage, error], shown *int64) reports.Table {
	table := reports.Table{Key: "listing", Empty: "No messages."}
	for _, c := range columns {
		table.Columns = append(table.Columns, c.Column)
	}
	table.Stream = func(yield func([]reports.Cell, error) bool) {
		cells := make([]reports.Cell, len(columns))
		for m, err := range messages {
			if err != nil {
				yield(nil, err)
				return
			}
			for i, c := range columns {
				cells[i] = c.cell(m)
			}
			if *shown++; !yield(cells, nil) {
				return
			}
		}
	}
	return table
}

// peekShown reads ahead far enough to choose a listing's columns. all starts from the beginning.
func peekShown(next func() (*shownMessage, error, bool)) (first []*shownMessage, all iter.Seq2[*shownMessage, error]) {
	const maxMessages, maxBytes = 1000, 16 << 20
	m, err, ok := next()
	for size := 0; ok && err == nil && len(first) < maxMessages && size < maxBytes; m, err, ok = next() {
		first, size = append(first, m), size+len(m.Body)+len(m.Extension)
	}
	return first, func(yield func(*shownMessage, error) bool) {
		for _, early := range first {
			if !yield(early, nil) {
				return
			}
		}
		for ok && yield(m, err) {
			m, err, ok = next()
		}
	}
}

// checkedHeaders keeps a message whose body is damaged from being listed as good.
func checkedHeaders(b *dump.Block) ([]dump.Message, error) {
	if err := b.Check(); err != nil {
		return nil, err
	}
	return b.Headers()
}

// selectShown applies --skip and --limit, and decompresses bodies only for --body.
func selectShown(a *app, in *inputs, o showOptions) iter.Seq2[*shownMessage, error] {
	read := checkedHeaders
	if o.body {
		read = (*dump.Block).Messages
	}
	return skipDamage(a, func(yield func(*shownMessage, error) bool) {
		var seen int64
		for b, err := range in.Blocks() {
			var messages []dump.Message
			if err == nil {
				b.Keep(func(dump.Row) bool {
					seen++
					return seen > o.skip && (o.limit == 0 || seen-o.skip <= o.limit)
				})
				if b.Len() > 0 {
					messages, err = read(b)
				}
			}
			if err != nil && !yield(nil, err) {
				return
			}
			for i := range messages {
				if !yield(newShownMessage(b, b.Rows()[i], &messages[i], o), nil) {
					return
				}
			}
			if o.limit > 0 && seen-o.skip >= o.limit {
				return
			}
		}
	})
}
