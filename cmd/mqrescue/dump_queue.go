package main

import (
	"context"

	"github.com/spf13/cobra"
)

// queueSourceOptions is a placeholder for dump's live queue flags.
type queueSourceOptions struct{}

func (o *queueSourceOptions) register(*cobra.Command) {}

// open takes the queue names out of args and returns the other arguments as paths.
func (o *queueSourceOptions) open(_ context.Context, _ *app, args []string) (live []liveSource, paths []string, err error) {
	return nil, args, nil
}
