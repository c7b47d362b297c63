package main

import (
	"context"

	"github.com/spf13/cobra"
)

// jolokiaSourceOptions is a placeholder for dump's --jolokia flags.
type jolokiaSourceOptions struct{}

func (o *jolokiaSourceOptions) register(*cobra.Command) {}

// open returns no source unless --jolokia was given.
func (o *jolokiaSourceOptions) open(context.Context, *app) ([]liveSource, error) { return nil, nil }
