package main

import "github.com/spf13/cobra"

// newListenCommand is a placeholder.
func newListenCommand(*app) *cobra.Command { return &cobra.Command{Use: "listen", Hidden: true} }
