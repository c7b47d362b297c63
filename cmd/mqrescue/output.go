package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// outputOptions are the flags of a command that writes an archive.
type outputOptions struct {
	path  string
	force bool
	// fast is for commands whose time is mostly compression.
	fast bool
}

func (o *outputOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the archive to this `file`")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace the output if it exists")
}

func (o *outputOptions) check() error {
	switch o.path {
	case "":
		return errors.New("name the archive to write, as in -o stuck.mqa")
	case "-":
		return errors.New("an archive must be a file, so that it can be synced; name one with -o, or use 'mqrescue export' for a pipe")
	}
	return nil
}

// createArchive starts an archive that replaces none of the files in protect.
// onlyCopy says that its source cannot be read again.
func (a *app) createArchive(o outputOptions, protect []string, onlyCopy bool) (*dump.Writer, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	options := a.writerOptions(o, onlyCopy)
	options.Protect = protect
	return dump.Create(o.path, options)
}

// writerOptions record in an archive which command made it.
func (a *app) writerOptions(o outputOptions, onlyCopy bool) dump.WriterOptions {
	return dump.WriterOptions{Force: o.force, Fast: o.fast, OnlyCopy: onlyCopy, Tool: "mqrescue " + versionText(), Command: append([]string{"mqrescue"}, a.args...)}
}

// keepUnfinished leaves what w holds under its temporary name, and adds that to the cause.
func keepUnfinished(w *dump.Writer, o outputOptions, cause error) error {
	recovery := safetext.Command([]string{"mqrescue", "recover", w.PartialName(), "-o", o.path})
	if err := w.Suspend(); err != nil {
		return fmt.Errorf("%w\nWhat could be written is kept in %s. To save it: %s", cause, w.PartialName(), recovery)
	}
	return fmt.Errorf("%w\nThe %d messages read so far are kept in %s. To save them: %s", cause, w.Count(), w.PartialName(), recovery)
}
