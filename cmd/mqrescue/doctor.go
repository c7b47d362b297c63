package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/job/doctor"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

type doctorOptions struct {
	doctor.Options
	maps           mapOptions
	approved, wave string
	report         reportOptions
}

func newDoctorCommand(a *app) *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor [HOST|QUEUE...] [--map-file F] [CHANGE.mqa --approved CODE]",
		Short: "Check that destinations are ready, without sending a message",
		Long: `Shake hands with each host, and say why any is not ready. Find clones, and old
addresses that answer again. Only the hosts that you name, that a sheet names or
that a saved change's messages use are dialled; a range is never scanned.

On Windows, also ask each host whether its private queues exist. With no
argument, check this machine: its service, stuck queues and storage.

The exit code is 3 if something is not ready. Only a message shows whether a
queue lets you send, so begin the change with 'mqrescue replay --pilot'.`,
		Example: `  mqrescue doctor 198.51.100.7 'app2\private$\orders'
  mqrescue doctor --map-file moves.xlsx --report-file ready.html
  mqrescue doctor CHG1.mqa --approved 7K3M-Q9XD-2TPA --wave 1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Port < 1 || o.Port > 65535 || o.Timeout <= 0 {
				return usageError(cmd, "--port must be from 1 to 65535, and --timeout above zero")
			}
			o.Service, o.NoService = mqrt.Load()
			o.LocalAccount = localsend.RunsUnderLocalAccount()
			return runDoctor(cmd.Context(), a, o, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.maps.mapFiles, "map-file", nil, "check the old and new hosts of this CSV or .xlsx `file` (repeatable)")
	flags.StringSliceVar(&o.maps.columns, "map-columns", nil, "the `OLD,NEW` columns of an ambiguous sheet, by header, letter or number")
	flags.StringVar(&o.maps.worksheet, "map-sheet", "", "the `name` of the worksheet, if several could hold the map")
	flags.StringVar(&o.approved, "approved", "", "the `CODE` on the ticket of the saved change")
	flags.StringVar(&o.wave, "wave", "", "check only the wave with this `name`")
	flags.IntVar(&o.Port, "port", msmq.Port, "the hosts' `port`")
	flags.DurationVar(&o.Timeout, "timeout", 10*time.Second, "how long to wait for each host")
	flags.TextVar(&o.AckListen, "ack-listen", netip.AddrPort{}, "the `ADDR:PORT` that you will give to replay's --ack-listen")
	o.report.register(cmd)
	return cmd
}

func runDoctor(ctx context.Context, a *app, o doctorOptions, args []string) error {
	targets, err := o.readTargets(ctx, a, args)
	if err != nil {
		return err
	}
	if len(args) > 0 || o.maps.given() {
		o.Targets = targets
	}
	bar := a.startProgress(int64(targets.Len()), "hosts")
	o.Progress = func(done int) { bar.set(int64(done)) }
	report, err := doctor.Run(ctx, o.Options)
	bar.finish()
	if err != nil {
		return err
	}
	if !report.Passed {
		a.incomplete()
	}
	return a.report(report.Document(), o.report)
}

func (o *doctorOptions) readTargets(ctx context.Context, a *app, args []string) (*doctor.Targets, error) {
	var targets doctor.Targets
	var files []string
	for _, arg := range args {
		if isFileName(arg) {
			files = append(files, arg)
		} else if err := targets.AddName(arg); err != nil {
			return nil, err
		}
	}
	if o.maps.given() {
		if _, err := o.maps.rewriter(a); err != nil {
			return nil, err
		}
		if err := targets.AddSheets(o.maps.sheets, o.wave); err != nil {
			return nil, err
		}
	}
	switch {
	case !o.maps.given() && (o.maps.columns != nil || o.maps.worksheet != ""):
		return nil, errors.New("--map-columns and --map-sheet describe a --map-file, and none is given")
	case len(files) > 1:
		return nil, fmt.Errorf("%s and %s are both files; name one saved change, and a sheet with --map-file", files[0], files[1])
	case len(files) == 1 && o.approved == "":
		return nil, fmt.Errorf("%s is a file, not a host; a saved change needs --approved with its ticket's code, and a sheet needs --map-file", files[0])
	case len(files) == 1:
		plan, err := change.Open(ctx, files[0], o.approved)
		if err != nil {
			return nil, err
		}
		return &targets, targets.AddChange(plan, o.wave)
	case o.approved != "":
		return nil, errors.New("--approved is the code of a saved change; name its file too, as in 'mqrescue doctor CHG1.mqa --approved CODE'")
	case o.wave != "" && !o.maps.given():
		return nil, errors.New("--wave chooses from a saved change or a --map-file, and none is given")
	}
	return &targets, nil
}

// isFileName keeps the name of a file, even a misspelt one, from being looked up as a host.
func isFileName(arg string) bool {
	if a, err := address.Parse(arg); err == nil && a.IsPrivate {
		return false
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir() || slices.Contains([]string{".mqa", ".csv", ".txt", ".xlsx"}, strings.ToLower(filepath.Ext(arg)))
}
