package main

import (
	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
)

// whereOptions is a placeholder for --where, --since and --until.
type whereOptions struct{}

// blockFilter's methods work on nil, which keeps everything.
type blockFilter struct{}

func (o *whereOptions) register(*cobra.Command)        {}
func (o *whereOptions) given() bool                    { return false }
func (o *whereOptions) compile() (*blockFilter, error) { return nil, nil }
func (f *blockFilter) narrow(*dump.Block) error        { return nil }

// hint is called after the last block.
func (f *blockFilter) hint(*app) {}
