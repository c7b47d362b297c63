package main

import "github.com/spf13/cobra"

// newDemoCommand is a placeholder.
func newDemoCommand(*app) *cobra.Command { return &cobra.Command{Use: "demo", Hidden: true} }
