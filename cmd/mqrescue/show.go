package main

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/reports"
)

type showOptions struct {
	input       inputOptions
	report      reportOptions
	body, hex   bool
	columns     []string
	skip, limit int64
}

func newShowCommand(a *app) *cobra.Command {
	var o showOptions
	cmd := &cobra.Command{
		Use:   "show INPUT...",
		Short: "List messages, or print them with their bodies decoded",
		Long: `List messages in the order in which they are stored. # is a message's position
in its input.

--columns picks the columns: any key of the listing in JSON, any name that --where
knows, a JMS property, or a name from --extract. Without it, extracted values
follow the usual columns.

--body prints each message in full, with its service bus headers or JMS properties.
WCF and binary XML are shown as XML, BinaryFormatter's objects by their members,
text as text, and gzip decompressed. Any other body is a hex dump.
Characters that would act on a terminal are spelled out. For the exact bytes and
the rarer MSMQ properties, use export.`,
		Example: `  mqrescue show stuck.mqa
  mqrescue show stuck.mqa --skip 41 --limit 1 --body
  mqrescue show stuck.mqa --where 'size > 65536' --format csv
  mqrescue show stuck.mqa --extract order=OrderId --extract customer=Customer/Name --columns id,order,customer
  mqrescue show --raw --body message.bin`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runShow(cmd.Context(), a, o, args) },
	}
	o.input.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringSliceVar(&o.columns, "columns", nil, "list only these `names`, separated by commas")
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
	chosen, err := chooseColumns(o)
	if err != nil {
		return err
	}
	in, err := a.openInputs(ctx, args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()

	messages, stop := selectShown(a, in, o, chosen), func() {}
	var first []*shownMessage
	if !o.body && len(o.columns) == 0 || len(chosen.doubtful) > 0 {
		var next func() (*shownMessage, error, bool)
		next, stop = iter.Pull2(messages)
		defer stop()
		if first, messages = peekShown(next); len(first) > 0 {
			if err := chosen.checkDoubtful(); err != nil {
				return err
			}
		}
	}
	var columns []showColumn
	switch {
	case len(o.columns) > 0:
		columns = chosen.columns
	case o.body:
		columns = chosen.after(showRecordColumns())
	default:
		columns = chosen.after(showListColumns(first, len(in.Paths()) > 1 && !o.input.raw))
	}
	if o.body {
		columns = append(columns, showBodyColumns(columns)...)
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
	if err := a.report(doc, o.report); err != nil {
		return err
	}
	stop()
	in.filter.hintBeyond(a, chosen.hints())
	return nil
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
		first, size = append(first, m), size+m.memory()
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

// selectShown reads the messages that --skip and --limit leave. It decompresses
// bodies only for --body, or for a column that looks inside them.
func selectShown(a *app, in *inputs, o showOptions, chosen *chosenColumns) iter.Seq2[*shownMessage, error] {
	blocks := skipDamage(a, content.Map(limitBlocks(in.Blocks(), o.skip, o.limit), func(b *dump.Block) ([]shownMessage, error) {
		return readShown(b, o, chosen)
	}))
	return func(yield func(*shownMessage, error) bool) {
		var printer bodyPrinter
		for messages, err := range blocks {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range messages {
				// A printed body can be far larger than a stored one, so only the current one is kept.
				m := &messages[i]
				if o.body {
					m = printer.print(*m, o.hex)
				}
				if !yield(m, nil) {
					return
				}
			}
		}
	}
}

// limitBlocks asks for no block after the one that reaches the limit.
func limitBlocks(blocks iter.Seq2[*dump.Block, error], skip, limit int64) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		var seen int64
		for b, err := range blocks {
			if err == nil {
				b.Keep(func(dump.Row) bool {
					seen++
					return seen > skip && (limit == 0 || seen-skip <= limit)
				})
			}
			if (err != nil || b.Len() > 0) && !yield(b, err) || limit > 0 && seen-skip >= limit {
				return
			}
		}
	}
}

func readShown(b *dump.Block, o showOptions, chosen *chosenColumns) (shown []shownMessage, err error) {
	var values []selector.Value
	if chosen.reader != nil {
		if values, err = chosen.reader.Read(b); err != nil {
			return nil, err
		}
	}
	read := checkedHeaders
	if o.body {
		read = (*dump.Block).Messages
	}
	messages, err := read(b)
	if err != nil {
		return nil, err
	}
	shown = make([]shownMessage, len(messages))
	for i, row := range b.Rows() {
		shown[i] = shownMessage{
			Message: &messages[i], traits: row.Traits, file: b.File(), position: b.First() + int64(row.Index) + 1, size: row.Size,
			values: values[i*len(chosen.names):][:len(chosen.names)],
		}
		if o.input.raw {
			shown[i].file = messages[i].Origin.File
		}
	}
	return shown, nil
}
