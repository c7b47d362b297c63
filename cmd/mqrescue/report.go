package main

import (
	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/reports"
)

// reportOptions is a placeholder.
type reportOptions struct{ format reports.Format }

func (o *reportOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&o.format), "format", "text", "")
}

func (a *app) report(doc *reports.Document, o reportOptions) error {
	return doc.Write(a.stdout, reports.Options{Format: o.format})
}

func findingsPart(findings []dump.Finding) reports.Findings {
	part := reports.Findings{}
	for _, f := range findings {
		part = append(part, reports.Finding(f))
	}
	return part
}
