package main

import "github.com/spf13/cobra"

// newShowCommand is a placeholder.
func newShowCommand(*app) *cobra.Command { return &cobra.Command{Use: "show", Hidden: true} }
