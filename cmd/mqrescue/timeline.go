package main

import "github.com/spf13/cobra"

// newTimelineCommand is a placeholder.
func newTimelineCommand(*app) *cobra.Command { return &cobra.Command{Use: "timeline", Hidden: true} }
