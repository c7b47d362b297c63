package filter

import (
	"context"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/input"
)

// Open opens inputs for the filter, and makes sure that no name or path is a slip. A pipe or
// a live queue is read only once, so [Filter.Select] does that for it.
func (f *Filter) Open(ctx context.Context, names []string, o input.Options) (*input.Set, error) {
	set, err := input.Open(ctx, names, o)
	if err != nil {
		return nil, err
	}
	if err = f.readLedger(ctx, set.Paths()); err == nil && !set.HasStream() {
		err = f.Check(set.Blocks())
	}
	if err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

// CheckArchive is Open for a job that reads an archive itself, and gives its blocks to [Filter.Narrow].
func (f *Filter) CheckArchive(ctx context.Context, path string) error {
	if err := f.readLedger(ctx, []string{path}); err != nil {
		return err
	}
	return f.Check(archiveBlocks(ctx, path))
}

func archiveBlocks(ctx context.Context, path string) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		r, err := dump.Open(path)
		if err != nil {
			return // The job says better what is wrong with its archive.
		}
		defer r.Close()
		for b, err := range r.Blocks() {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if !yield(b, err) {
				return
			}
		}
	}
}

func (f *Filter) readLedger(ctx context.Context, inputs []string) error {
	if !slices.Contains(f.used, deliveryName) || f.scope.Has(deliveryName) {
		return nil
	}
	return f.scope.deliveries.read(ctx, inputs)
}
