package main

import "github.com/spf13/cobra"

// newDiffCommand is a placeholder.
func newDiffCommand(*app) *cobra.Command { return &cobra.Command{Use: "diff", Hidden: true} }
