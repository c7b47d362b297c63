package main

import "github.com/spf13/cobra"

// newAnalyzeCommand is a placeholder.
func newAnalyzeCommand(*app) *cobra.Command { return &cobra.Command{Use: "analyze", Hidden: true} }
