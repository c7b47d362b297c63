package main

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

func versionText() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development build"
}

// The commands of this group change nothing, so they may look into live queues.
const investigateGroup = "Investigate:"

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "mqrescue",
		Short: "Export, analyze, rewrite and replay stuck MSMQ and WebLogic JMS messages",
		Long: `Export, analyze, rewrite and replay stuck MSMQ and WebLogic JMS messages.

An INPUT is an archive, a packet capture, JSON or a WebLogic export; a
folder of them; or - for standard input. Inputs are never changed, and nothing
is sent or removed without --execute.

Exit codes: 0 done; 1 search or carve found nothing, or diff found differences;
2 failed; 3 finished, but something was damaged, refused, in doubt, skipped or
not sent.`,
		Example: `  mqrescue demo
  mqrescue dump incident.pcap -o stuck.mqa
  mqrescue analyze stuck.mqa`,
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			a.peeksAtQueues = cmd.GroupID == investigateGroup
			return a.redirectReport(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(a.stderr)
			return errors.Join(cmd.Help(), errors.New("name a command; 'mqrescue demo' shows the whole job"))
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	wrapHelp(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	for _, group := range []struct {
		title    string
		commands []func(*app) *cobra.Command
	}{
		{"Start here:", []func(*app) *cobra.Command{newDemoCommand}},
		{"Collect:", []func(*app) *cobra.Command{newDumpCommand, newCarveCommand, newExportCommand, newRedactCommand, newVerifyCommand, newRecoverCommand}},
		{investigateGroup, []func(*app) *cobra.Command{newAnalyzeCommand, newShowCommand, newPathsCommand, newSearchCommand, newTimelineCommand, newDiffCommand}},
		{"Repair:", []func(*app) *cobra.Command{newRewriteCommand, newDoctorCommand, newReplayCommand, newListenCommand, newTicketCommand}},
		{"Live queues:", []func(*app) *cobra.Command{newQueuesCommand, newMoveCommand, newRemoveCommand, newSelftestCommand}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, create := range group.commands {
			cmd := create(a)
			cmd.GroupID = group.title
			addForceFlag(cmd)
			root.AddCommand(cmd)
		}
	}
	return root
}

// addForceFlag serves the commands whose only output is their report.
func addForceFlag(cmd *cobra.Command) {
	if flags := cmd.Flags(); flags.Lookup(reportFileFlag) != nil && flags.Lookup("force") == nil {
		flags.Bool("force", false, "replace the report file if it exists")
	}
	for _, sub := range cmd.Commands() {
		addForceFlag(sub)
	}
}

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nUsage: %s\nRun '%s --help' for the flags and an example", problem, cmd.UseLine(), cmd.CommandPath())
}

// needInputs is the Args of a command that takes INPUT...
func needInputs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageError(cmd, "name at least one input: a file, a folder, or - for standard input")
	}
	return nil
}

// needOneArchive is the Args of a command that takes A.mqa.
func needOneArchive(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, "name exactly one archive")
	}
	return nil
}
