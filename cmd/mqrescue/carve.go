package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/carve"
)

type carveOptions struct {
	except []string
	where  whereOptions
	output outputOptions
	report reportOptions
}

func newCarveCommand(a *app) *cobra.Command {
	var o carveOptions
	cmd := &cobra.Command{
		Use:   "carve PATH... -o A.mqa",
		Short: "Find MSMQ messages in storage files, backups or disk images",
		Long: `Find MSMQ packets by their structure in any bytes: a copy of the storage
folder, an mqbkup backup, a memory dump or a raw disk image. Use it when the
service will not start and Microsoft's own recovery has failed.

This is unproven on real storage, whose layout is not published. A carved
message may have been consumed or rolled back, so replay skips it without
--include-carved, and remove never acts on it.

The exit code is 1 if nothing was recognised, and 3 if a message may be partly
overwritten, a packet was damaged, or a file could not be read.`,
		Example: `  mqrescue carve storage-copy -o carved.mqa
  mqrescue carve storage-copy --except came-back.mqa -o missing.mqa
  zcat disk.img.gz | mqrescue carve - -o carved.mqa`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runCarve(cmd.Context(), a, o, args) },
	}
	cmd.Flags().StringArrayVar(&o.except, "except", nil, "leave out the messages whose id is in this `INPUT`, such as a dump of the recovered queues")
	o.where.register(cmd)
	o.output.register(cmd)
	o.report.register(cmd)
	return cmd
}

func runCarve(ctx context.Context, a *app, o carveOptions, paths []string) error {
	if err := o.output.check(); err != nil {
		return err
	}
	if err := checkOutsideFolders(o.output.path, paths); err != nil {
		return err
	}
	filter, err := a.newFilter(o.where)
	if err != nil {
		return err
	}
	c, err := carve.Open(ctx, paths, a.stdin)
	if err != nil {
		return err
	}
	defer c.Close()
	protected := c.Paths()
	if len(o.except) > 0 {
		known, err := a.openInputs(ctx, o.except, inputOptions{})
		if err != nil {
			return err
		}
		defer known.Close()
		if err := c.Except(dump.Messages(known.Blocks())); err != nil {
			return fmt.Errorf("--except: %w", err)
		}
		protected = append(protected, known.Paths()...)
	}
	w, err := a.createArchive(o.output, protected, c.HasStream())
	if err != nil {
		return err
	}
	defer w.Abort()

	in, found := &inputs{Set: c.Set, app: a, filter: filter}, carve.Found{}
	stop := in.watchReading("Carving")
	err = eachBlock(a, in.selected(dump.Blocks("", c.Messages())), func(b *dump.Block) error {
		found.Add(b)
		return w.WriteBlock(b)
	})
	stop()
	if err != nil && w.Count() > 0 && (c.HasStream() || ctx.Err() != nil) {
		return keepUnfinished(w, o.output, err)
	} else if err != nil {
		return err
	}
	return finishCarve(a, o, c, w, &found)
}

// finishCarve closes the archive and reports. Where nothing was recognised it leaves no archive, which would read as an empty queue.
func finishCarve(a *app, o carveOptions, c *carve.Carver, w *dump.Writer, found *carve.Found) error {
	tally := c.Tally()
	findings := found.Findings(tally)
	if tally.Messages+tally.Excepted == 0 {
		if err := a.report(carveReport(a, "", c, found, findings), o.report); err != nil {
			return err
		}
		return errNoMatch
	}
	if found.Suspect > 0 || tally.Remains > 0 {
		a.incomplete()
	}
	for _, digest := range c.Digests() {
		w.AddInput(digest)
	}
	for _, finding := range findings {
		w.AddFinding(finding)
	}
	if err := w.Close(); err != nil {
		return err
	}
	return a.report(carveReport(a, o.output.path, c, found, findings), o.report)
}

// checkOutsideFolders refuses an output inside a folder that is being carved, where it could overwrite freed space.
func checkOutsideFolders(output string, paths []string) error {
	folder, err := filepath.Abs(filepath.Dir(output))
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	for ; ; folder = filepath.Dir(folder) {
		above, _ := os.Stat(folder) // creating the archive reports a missing folder
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && above != nil && os.SameFile(info, above) {
				return fmt.Errorf("%s is inside %s, which is evidence and is never written to; give -o a file somewhere else", output, path)
			}
		}
		if folder == filepath.Dir(folder) {
			return nil
		}
	}
}
