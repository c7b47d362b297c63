package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

func newVerifyCommand(a *app) *cobra.Command {
	var report reportOptions
	cmd := &cobra.Command{
		Use:   "verify A.mqa",
		Short: "Check every byte of an archive, and show how it was made",
		Long: `Check every stored byte of an archive against its checksums and decode every
message. The exit code is 0 for an intact archive and 3 for a damaged one.`,
		Example: "  mqrescue verify stuck.mqa",
		Args:    needOneArchive,
		RunE:    func(cmd *cobra.Command, args []string) error { return runVerify(cmd.Context(), a, report, args[0]) },
	}
	report.register(cmd)
	return cmd
}

func runVerify(ctx context.Context, a *app, report reportOptions, path string) error {
	in, err := a.openArchiveInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.Close()
	var messages int64
	damage, _, err := checkArchive(ctx, a, in, func(b *dump.Block) error {
		messages += int64(b.Len())
		return nil
	})
	if err != nil {
		return err
	}
	digests, err := in.Digests()
	if err != nil {
		return err
	}
	facts := append(archiveFacts(path, messages),
		reports.Fact{Key: "intact", Label: "Intact", Value: reports.Bool(len(damage.Rows) == 0)},
		reports.Fact{Key: "sha256", Label: "SHA-256", Value: reports.Text(digests[0].SHA256)})
	doc := &reports.Document{Title: "Archive check"}
	doc.Add(append(facts, a.damageFacts()...), damage)
	doc.Add(manifestParts(in.Files()[0].Archive().Manifest())...)
	return a.report(doc, report)
}

// openArchiveInput opens a file that must be an archive, however its first bytes look.
func (a *app) openArchiveInput(ctx context.Context, path string) (*inputs, error) {
	set, err := input.OpenArchive(ctx, path, a.stdin)
	return &inputs{Set: set, app: a}, err
}

// maxDamageRows bounds the table of a file that is damaged all over.
const maxDamageRows = 10000

// checkArchive hands each intact block to use, and returns a table of the damage.
// mayHaveLost is false if there was none, or only to indexes.
func checkArchive(ctx context.Context, a *app, in *inputs, use func(*dump.Block) error) (table reports.Table, mayHaveLost bool, err error) {
	table = reports.Table{Key: "damage", Title: "Damage", Whole: true, Columns: []reports.Column{
		{Key: "offset", Title: "Offset"}, {Key: "messages", Title: "Messages lost"}, {Key: "text"},
	}}
	reader := in.Files()[0].Archive()
	bar := a.newProgress(reader.Manifest().Messages, "Checking")
	defer bar.finish()
	for b, err := range reader.Verify() {
		if err == nil {
			bar.set(b.First())
			err = use(b)
		}
		if damage, ok := errors.AsType[*dump.DamageError](err); ok && len(table.Rows) < maxDamageRows {
			table.Rows = append(table.Rows, []reports.Cell{reports.Number(damage.Offset), reports.Count(damage.Lost), reports.Text(damage.Err.Error())})
		}
		mayHaveLost = mayHaveLost || err != nil && !errors.Is(err, archive.ErrIndexDamaged)
		if err := errors.Join(a.noteDamage(err), context.Cause(ctx)); err != nil {
			return table, mayHaveLost, err
		}
	}
	return table, mayHaveLost, nil
}

func manifestParts(m dump.Manifest) []reports.Part {
	sources := reports.Table{Key: "inputs", Title: "Made from", Columns: []reports.Column{
		{Key: "name", Title: "Input"}, {Key: "bytes", Title: "Size"}, {Key: "sha256", Title: "SHA-256"},
	}}
	for _, source := range m.Inputs {
		sources.Rows = append(sources.Rows, []reports.Cell{reports.Text(source.Name), reports.Bytes(source.Size), reports.Text(source.SHA256)})
	}
	if m.Created.IsZero() {
		return []reports.Part{sources}
	}
	if m.Redacted {
		return []reports.Part{reports.Facts{
			{Key: "created", Label: "Created", Value: reports.Time(m.Created)},
			{Key: "tool", Label: "Tool", Value: reports.Text(m.Tool)},
			{Key: "redacted", Label: "Redacted", Value: reports.Bool(true)},
		}}
	}
	return []reports.Part{reports.Facts{
		{Key: "created", Label: "Created", Value: reports.Time(m.Created)},
		{Key: "created_by", Label: "Created by", Value: reports.Text(fmt.Sprintf("%s on %s", m.User, m.Machine))},
		{Key: "tool", Label: "Tool", Value: reports.Text(m.Tool)},
		{Key: "command", Label: "Command", Value: reports.Text(safetext.Command(m.Command))},
	}, sources}
}
