package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/job/selfcheck"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/reports"
)

type selftestOptions struct {
	selfcheck.Options
	storage bool
	report  reportOptions
}

func newSelftestCommand(a *app) *cobra.Command {
	var o selftestOptions
	cmd := &cobra.Command{
		Use:   "selftest",
		Short: "Try mqrescue against this machine's MSMQ service, on temporary queues",
		Long: `Make temporary private queues, try dump, both transports, remove and doctor on them,
and delete them again. Then settle by experiment, one line each, what
Microsoft's documents leave open. No other queue is touched, and the report
holds nothing from your messages.

Run it as an administrator before a first rescue: mqrescue has been tested
against a stand-in, not a real service. If a check fails, the exit code is 3.
Please send us the report either way.`,
		Example: `  mqrescue selftest
  mqrescue selftest --outgoing --storage --format markdown --report-file selftest.md`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Port < 1 || o.Port > 65535 || o.Timeout <= 0 {
				return usageError(cmd, "--port must be from 1 to 65535, and --timeout above zero")
			}
			if o.storage && o.Storage == "" {
				o.Storage = filepath.Join(os.Getenv("SystemRoot"), "System32", "msmq", "storage")
			}
			service, err := loadService("run mqrescue.exe on a Windows machine with MSMQ, or try 'mqrescue demo' here")
			if err != nil {
				return err
			}
			return runSelftest(cmd.Context(), a, service, o)
		},
	}
	cmd.Flags().IntVar(&o.Port, "port", 1801, "the `port` of the service on 127.0.0.1")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 40*time.Second, "how long to wait for each acknowledgment")
	cmd.Flags().BoolVar(&o.Outgoing, "outgoing", false, "also try an outgoing queue, for a host name under .invalid that the service will look up")
	cmd.Flags().BoolVar(&o.storage, "storage", false, "also try carve on known messages, in a temporary copy of the storage files that hold them")
	cmd.Flags().StringVar(&o.Storage, "storage-dir", "", `like --storage, for a storage `+"`folder`"+` other than %SystemRoot%\System32\msmq\storage`)
	o.report.register(cmd)
	return cmd
}

func runSelftest(ctx context.Context, a *app, service mqrt.Service, o selftestOptions) error {
	restore, err := useTemporaryState()
	if err != nil {
		return err
	}
	defer restore()
	checks, err := selfcheck.Run(ctx, service, o.Options)
	if err != nil {
		return err
	}
	table := reports.Table{Key: "checks", Whole: true, Columns: []reports.Column{
		{Key: "check", Title: "Check"}, {Key: "result", Title: "Result"}, {Key: "detail", Title: "Detail"},
	}}
	results := map[selfcheck.Result]int{}
	for _, c := range checks {
		results[c.Result]++
		table.Rows = append(table.Rows, []reports.Cell{reports.Text(c.Name), reports.Text(string(c.Result)), reports.Text(c.Detail)})
	}
	if results[selfcheck.Failed]+results[selfcheck.Skipped] > 0 {
		a.incomplete()
	}
	doc := &reports.Document{Title: "Self-test"}
	doc.Add(reports.Facts{
		{Key: "version", Label: "mqrescue", Value: reports.Text(versionText())},
		{Key: "system", Label: "System", Value: reports.Text(systemVersion() + " " + runtime.GOARCH)},
		{Key: "passed", Label: "Passed", Value: reports.Count(results[selfcheck.Passed])},
		{Key: "failed", Label: "Failed", Value: reports.Count(results[selfcheck.Failed])},
		{Key: "answered", Label: "Questions answered", Value: reports.Count(results[selfcheck.Answered])},
		{Key: "open", Label: "Questions left open", Value: reports.Count(results[selfcheck.Open])},
		{Key: "skipped", Label: "Skipped", Value: reports.Count(results[selfcheck.Skipped])},
	}, table)
	if err := a.report(doc, o.report); err != nil {
		return err
	}
	return context.Cause(ctx)
}
