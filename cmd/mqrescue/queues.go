package main

import "github.com/spf13/cobra"

// newQueuesCommand is a placeholder.
func newQueuesCommand(*app) *cobra.Command { return &cobra.Command{Use: "queues", Hidden: true} }
