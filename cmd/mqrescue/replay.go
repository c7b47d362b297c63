package main

import "github.com/spf13/cobra"

// newReplayCommand is a placeholder.
func newReplayCommand(*app) *cobra.Command { return &cobra.Command{Use: "replay", Hidden: true} }
