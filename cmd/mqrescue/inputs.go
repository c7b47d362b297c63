package main

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/dump/source"
	"github.com/mqrescue/mqrescue/internal/job/collect"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// inputOptions are the flags of every command that reads messages.
type inputOptions struct {
	raw   bool
	where whereOptions
	queue queueSourceOptions
}

func (o *inputOptions) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.raw, "raw", false, "read each file as one message body")
	o.where.register(cmd)
}

// inputs is a source whose iterators note damage, so that an error from them is fatal.
type inputs struct {
	*input.Set
	app    *app
	source *source.Source
	filter *filter.Filter
	// progressLabel, if set, shows a bar while reading. A command that prints as it reads leaves it empty.
	progressLabel string
	warned        sync.Once
}

// openInputs opens the files and MSMQ queues that the arguments name, beside any queues that are open already.
func (a *app) openInputs(ctx context.Context, args []string, o inputOptions, opened ...input.Queue) (*inputs, error) {
	names, paths := collect.Split(args)
	if len(names) > 0 && !a.peeksAtQueues {
		return nil, fmt.Errorf("%s is no file, and reads as the name of a queue; this command needs messages that hold still, so save them with 'mqrescue dump' first", names[0])
	}
	queues, err := o.queue.open(ctx, a, names)
	if err != nil {
		return nil, err
	}
	in := &inputs{app: a}
	in.source, err = source.Open(ctx, paths, source.Options{
		And: o.where.Where, Extract: o.where.Extract, Since: o.where.Since, Until: o.where.Until, Columns: o.where.Columns,
		Raw: o.raw, Stdin: a.stdin, Queues: append(queues, opened...),
	})
	if err != nil {
		return nil, err
	}
	in.Set, in.filter = in.source.Parts()
	a.filters = append(a.filters, in.filter)
	if err := a.reportFile.protect(in.Paths()); err != nil {
		in.Close()
		return nil, err
	}
	// These count once, whether the command reads the blocks twice or not at all.
	for _, reason := range in.Skipped {
		_ = a.noteDamage(reason)
	}
	in.Skipped = nil
	return in, nil
}

// Blocks leaves out the blocks of which --where keeps nothing.
func (in *inputs) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		if in.progressLabel != "" {
			defer in.watchReading(in.progressLabel)()
		}
		for b, err := range skipDamage(in.app, in.source.Blocks()) {
			if !yield(b, err) || err != nil {
				return
			}
		}
		in.warned.Do(func() {
			for _, warning := range in.Warnings() {
				in.app.warnf("%s", safetext.Terminal(warning.Text))
			}
		})
	}
}

// watchReading shows a bar for a reading that yields nothing until it ends.
func (in *inputs) watchReading(label string) (stop func()) {
	_, total := in.Progress()
	bar := in.app.newByteProgress(total, label)
	if bar == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(progressDelay / 4); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				done, _ := in.Progress()
				bar.set(done)
			}
		}
	}()
	return func() {
		stopped <- struct{}{}
		bar.finish()
	}
}

func (in *inputs) Messages() iter.Seq2[dump.Message, error] {
	return skipDamage(in.app, dump.Messages(in.Blocks()))
}

func (in *inputs) selected(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	return skipDamage(in.app, in.filter.Select(blocks))
}

// eachBlock calls use on every block, which it must not keep. Damage, also from use, is noted and passed over.
func eachBlock(a *app, blocks iter.Seq2[*dump.Block, error], use func(*dump.Block) error) error {
	for b, err := range blocks {
		if err == nil {
			err = use(b)
			b.Release()
		}
		if err := a.noteDamage(err); err != nil {
			return err
		}
	}
	return nil
}

// damageFacts count what could not be read. People see them only if there was any.
func (a *app) damageFacts() reports.Facts {
	facts := reports.Facts{
		{Key: "damaged_places", Value: reports.Count(a.damagedPlaces.Load())},
		{Key: "unreadable", Value: reports.Count(a.lostMessages.Load())},
	}
	if a.damagedPlaces.Load() > 0 {
		facts[0].Label, facts[1].Label = "Damaged places", "Unreadable messages, at least"
	}
	return facts
}
