package main

import "github.com/spf13/cobra"

// newSearchCommand is a placeholder.
func newSearchCommand(*app) *cobra.Command { return &cobra.Command{Use: "search", Hidden: true} }
