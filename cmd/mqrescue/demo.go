package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/samples"
)

func newDemoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Rescue the messages of a sample incident, step by step",
		Long: `Run a whole rescue on a made-up incident: dump a packet capture, analyze it,
rewrite the addresses, and replay the messages to a listener on this machine.
Each command is printed as you would type it. Nothing leaves the loopback
interface, and MSMQ is not needed.

With DIR the files are kept there, or in a new subfolder if it is not empty.
Without it they go to a temporary folder, which is removed.`,
		Example: `  mqrescue demo
  mqrescue demo practice`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usageError(cmd, "name at most one folder")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runDemo(cmd.Context(), a, args) },
	}
}

func runDemo(ctx context.Context, a *app, args []string) (err error) {
	d := &demo{app: a}
	var folder string
	if len(args) == 0 {
		folder, err = os.MkdirTemp("", "mqrescue-demo-")
		defer removeFolder(folder)
	} else {
		folder, err = makeEmptyFolder(args[0])
		d.keptIn = folder
	}
	if err == nil {
		err = writeSamples(folder)
	}
	if err != nil {
		return fmt.Errorf("the demo cannot write its files: %w; name a folder that you can write to, as in 'mqrescue demo practice'", err)
	}
	restore, err := useTemporaryState()
	if err != nil {
		return err
	}
	defer restore()
	// Working inside the folder keeps the printed commands short and true.
	if previous, err := os.Getwd(); err == nil {
		defer func() { _ = os.Chdir(previous) }() // Windows cannot remove the current folder.
	}
	if err := os.Chdir(folder); err != nil {
		return err
	}
	return d.rescue(ctx)
}

// useTemporaryState keeps a trial's replays out of the folder in which real ones remember what they sent.
func useTemporaryState() (restore func(), err error) {
	const variable = "MQRESCUE_STATE"
	folder, err := os.MkdirTemp("", "mqrescue-trial-state-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w", err)
	}
	previous := os.Getenv(variable)
	return func() {
		_ = os.Setenv(variable, previous) // The name is valid, and an empty value counts as none.
		removeFolder(folder)
	}, os.Setenv(variable, folder)
}

// makeEmptyFolder returns path, or a new folder inside it if it holds anything,
// so that the demo can run again and never replaces a file.
func makeEmptyFolder(path string) (string, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	if entries, err := os.ReadDir(path); err != nil || len(entries) == 0 {
		return path, err
	}
	for n := 2; ; n++ {
		inner := filepath.Join(path, fmt.Sprint("demo-", n))
		if err := os.Mkdir(inner, 0o700); !errors.Is(err, fs.ErrExist) {
			return inner, err
		}
	}
}

// removeFolder removes a folder as far as it can. os.RemoveAll does not work under Wine.
func removeFolder(path string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if inner := filepath.Join(path, entry.Name()); entry.IsDir() {
			removeFolder(inner)
		} else {
			_ = os.Remove(inner)
		}
	}
	_ = os.Remove(path)
}

func writeSamples(folder string) error {
	files, err := samples.Files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), files[name], 0o600))
	}
	return err
}
