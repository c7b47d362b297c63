package main

import "github.com/spf13/cobra"

// newSelftestCommand is a placeholder.
func newSelftestCommand(*app) *cobra.Command { return &cobra.Command{Use: "selftest", Hidden: true} }
