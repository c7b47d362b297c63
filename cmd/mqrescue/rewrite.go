package main

import "github.com/spf13/cobra"

// newRewriteCommand is a placeholder.
func newRewriteCommand(*app) *cobra.Command { return &cobra.Command{Use: "rewrite", Hidden: true} }
