package main

import "github.com/spf13/cobra"

// newRemoveCommand is a placeholder.
func newRemoveCommand(*app) *cobra.Command { return &cobra.Command{Use: "remove", Hidden: true} }
