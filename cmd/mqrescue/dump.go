package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/compare"
	"github.com/mqrescue/mqrescue/reports"
)

type dumpOptions struct {
	input   inputOptions
	output  outputOptions
	jolokia jolokiaSourceOptions
	report  reportOptions
	except  []string
}

func newDumpCommand(a *app) *cobra.Command {
	var o dumpOptions
	cmd := &cobra.Command{
		Use:   "dump INPUT... -o A.mqa",
		Short: "Write messages from files, captures or live queues to an archive",
		Long: `Write messages to a compressed, checksummed archive. Several inputs are merged
in the order given. An input may also be the name of a queue on this Windows
machine, or a WebLogic queue behind Jolokia. Queues come first, and are only
peeked at.`,
		Example: `  mqrescue dump incident.pcap -o stuck.mqa
  mqrescue dump incident.pcap --except queue.mqa -o lost.mqa
  mqrescue dump --raw bodies -o stuck.mqa
  mqrescue dump 'DIRECT=TCP:192.0.2.1\private$\orders' --pause -o stuck.mqa`,
		RunE: func(cmd *cobra.Command, args []string) error { return runDump(cmd, a, o, args) },
	}
	o.input.register(cmd)
	o.output.register(cmd)
	o.input.queue.register(cmd)
	o.jolokia.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringArrayVar(&o.except, "except", nil, "leave out the messages that this `INPUT` holds, as diff pairs them")
	return cmd
}

func runDump(cmd *cobra.Command, a *app, o dumpOptions, args []string) error {
	ctx := cmd.Context()
	if len(args) == 0 && o.input.queue == (queueSourceOptions{}) && !o.jolokia.servers.given() && len(o.jolokia.queues) == 0 {
		return needInputs(cmd, args)
	}
	if err := o.output.check(); err != nil {
		return err
	}
	browsed, err := o.jolokia.open(ctx, a)
	if err != nil {
		return err
	}
	a.peeksAtQueues = true
	in, err := a.openInputs(ctx, args, o.input, browsed...)
	if err != nil {
		return err
	}
	defer in.Close()
	in.progressLabel = "Reading"
	in.HashWhileReading()
	onlyCopy := in.HasStream()
	if onlyCopy && len(o.except) > 0 {
		return errors.New("--except reads the inputs twice, which a live queue or a pipe does not allow; dump them to an archive first")
	}
	partnered, exceptPaths, err := findPartners(ctx, a, in, o.except)
	if err != nil {
		return err
	}
	w, err := a.createArchive(o.output, append(in.Paths(), exceptPaths...), onlyCopy)
	if err != nil {
		return err
	}
	defer w.Abort()

	err = eachBlock(a, in.Blocks(), func(b *dump.Block) error {
		if err := partnered.LeaveOut(b); err != nil {
			return err
		}
		return w.WriteBlock(b)
	})
	if err == nil {
		err = in.Finish(w)
	}
	if err != nil && w.Count() > 0 && (onlyCopy || ctx.Err() != nil) {
		return keepUnfinished(w, o.output, err)
	} else if err != nil {
		return err
	}
	doc := &reports.Document{Title: "Dump"}
	facts := archiveFacts(o.output.path, w.Count())
	if partnered != nil {
		facts = append(facts, reports.Fact{Key: "left_out", Label: "Left out by --except", Value: reports.Count(partnered.LeftOut)})
	}
	doc.Add(append(facts, a.damageFacts()...), findingsPart(slices.Concat(in.Findings(), partnered.Findings())))
	return a.report(doc, o.report)
}

// findPartners pairs every message of in, selected or not, since the partner of one that --where leaves out is no other's copy.
func findPartners(ctx context.Context, a *app, in *inputs, names []string) (partnered *compare.Partnered, paths []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	except, err := a.openInputs(ctx, names, inputOptions{})
	if err != nil {
		return nil, nil, err
	}
	defer except.Close()
	partnered, err = compare.FindPartners(in.Set.Blocks(), except.Blocks(), func(err error) { _ = a.noteDamage(err) })
	return partnered, except.Paths(), err
}

func archiveFacts(path string, messages int64) reports.Facts {
	facts := reports.Facts{
		{Key: "archive", Label: "Archive", Value: reports.Text(path)},
		{Key: "messages", Label: "Messages", Value: reports.Count(messages)},
	}
	if info, err := os.Stat(path); err == nil {
		facts = append(facts, reports.Fact{Key: "archive_bytes", Label: "Size", Value: reports.Bytes(info.Size())})
	}
	return facts
}
