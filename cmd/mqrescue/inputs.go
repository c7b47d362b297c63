package main

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// inputOptions are the flags of every command that reads messages.
type inputOptions struct {
	raw   bool
	where whereOptions
}

func (o *inputOptions) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.raw, "raw", false, "read each file as one message body")
	o.where.register(cmd)
}

// inputs is an input.Set whose iterators apply --where and note damage, so
// that an error from them is fatal.
type inputs struct {
	*input.Set
	app    *app
	filter *filter.Filter
	// progressLabel, if set, shows a bar while reading. A command that prints as it reads leaves it empty.
	progressLabel string
	warned        sync.Once
}

func (a *app) openInputs(ctx context.Context, names []string, o inputOptions) (*inputs, error) {
	filter, err := a.newFilter(o.where)
	if err != nil {
		return nil, err
	}
	set, err := filter.Open(ctx, names, input.Options{Raw: o.raw, Stdin: a.stdin, Queue: a.queueInput(ctx)})
	if err != nil {
		return nil, err
	}
	if err := a.reportFile.protect(set.Paths()); err != nil {
		set.Close()
		return nil, err
	}
	for _, reason := range set.Skipped {
		_ = a.noteDamage(reason)
	}
	return &inputs{Set: set, app: a, filter: filter}, nil
}

// Blocks leaves out the blocks of which --where keeps nothing.
func (in *inputs) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		if in.progressLabel != "" {
			defer in.watchReading(in.progressLabel)()
		}
		for b, err := range in.selected(in.Set.Blocks()) {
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
