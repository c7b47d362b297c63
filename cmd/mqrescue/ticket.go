package main

import "github.com/spf13/cobra"

// newTicketCommand is a placeholder.
func newTicketCommand(*app) *cobra.Command { return &cobra.Command{Use: "ticket", Hidden: true} }
