package main

import "github.com/spf13/cobra"

// newMoveCommand is a placeholder.
func newMoveCommand(*app) *cobra.Command { return &cobra.Command{Use: "move", Hidden: true} }
