package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/source/files"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

type exportOptions struct {
	input          inputOptions
	as             string
	output         string
	force          bool
	includePending bool
}

func newExportCommand(a *app) *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export INPUT...",
		Short: "Write messages as JSON Lines, body files or WebLogic XML",
		Long: `Write messages out. JSON Lines keep every property, and every command reads
them back. "decoded" is JSON Lines for DuckDB, jq or a SIEM, with "headers" as an
object and "content" as JSON in place of the body; it cannot be read back.
"bodies" writes one file a message into the folder given with -o.
"weblogic" writes the XML that WebLogic's Administration Console imports, or from
14.1.2 on its Remote Console; pause the destination for production first. The file
leaves out what has expired, is held by a consumer or is not committed (exit code 3).`,
		Example: `  mqrescue export stuck.mqa -o stuck.jsonl
  mqrescue export stuck.mqa --as decoded -o decoded.jsonl
  mqrescue export stuck.mqa --where 'size > 65536' --as bodies -o large`,
		Args: needInputs,
		RunE: func(cmd *cobra.Command, args []string) error { return runExport(cmd, a, o, args) },
	}
	o.input.register(cmd)
	cmd.Flags().StringVar(&o.as, "as", "jsonl", "the `form` to write: jsonl, decoded, bodies or weblogic")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "write to this `path` instead of standard output")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace the output if it exists")
	cmd.Flags().BoolVar(&o.includePending, "include-pending", false, "with --as weblogic, also write messages that have expired, are held by a consumer or are not committed")
	return cmd
}

func runExport(cmd *cobra.Command, a *app, o exportOptions, args []string) error {
	toStdout := o.output == "" || o.output == "-"
	var write func(*app, io.Writer, *inputs) error
	switch strings.ToLower(o.as) {
	case "jsonl":
		write = exportJSONLines
	case "decoded":
		write = exportDecoded
	case "weblogic":
		write = o.exportWebLogic
	case "bodies":
		if toStdout {
			return errors.New("--as bodies writes one file a message; name their folder with -o")
		}
	default:
		return fmt.Errorf("--as %s is not known; use jsonl, decoded, bodies or weblogic", o.as)
	}
	in, err := a.openInputs(cmd.Context(), args, o.input)
	if err != nil {
		return err
	}
	defer in.Close()
	if toStdout {
		return writeBuffered(a, a.stdout, in, write)
	}
	in.progressLabel = "Exporting"
	if write == nil {
		return adviseOnWrite(exportBodies(in, o))
	}
	file, err := safefile.Create(o.output, safefile.Options{Force: o.force, Protect: in.Paths()})
	if err != nil {
		return err
	}
	keep := false
	defer func() {
		if !keep {
			file.Abort()
		}
	}()
	if err := adviseOnWrite(writeBuffered(a, file, in, write)); err != nil {
		// A pipe cannot be read again, so what came through it is the only copy.
		if info, statErr := file.Stat(); in.HasStream() && statErr == nil && info.Size() > 0 {
			keep = true
			return errors.Join(fmt.Errorf("%w\nWhat was read so far is kept in %s", err, file.Name()), file.Keep())
		}
		return err
	}
	return file.Commit()
}

func adviseOnWrite(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "write" {
		return fmt.Errorf("the export is incomplete: %w; free some space or choose another place", err)
	}
	return err
}

func writeBuffered(a *app, w io.Writer, in *inputs, write func(*app, io.Writer, *inputs) error) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	err := write(a, buffered, in)
	// Whole records are worth having even when the input then fails.
	if flushErr := buffered.Flush(); err == nil {
		err = flushErr
	}
	return err
}

func exportJSONLines(a *app, w io.Writer, in *inputs) error {
	return files.WriteJSONLines(w, in.Blocks(), a.noteDamage)
}

func exportDecoded(a *app, w io.Writer, in *inputs) error {
	unread, err := files.WriteDecoded(w, in.Blocks(), a.noteDamage)
	if total := unread.Total(); total > 0 {
		a.incomplete()
		a.warnf(`%s could not be decoded whole, which their key "unread" says: %s`, phrase.Count(total, "message"), safetext.Terminal(unread.String()))
	}
	return err
}

func exportBodies(in *inputs, o exportOptions) error {
	folder, err := files.CreateBodyFolder(o.output, o.force, in.Paths())
	if err != nil {
		return err
	}
	for m, err := range in.Messages() {
		if err == nil {
			err = folder.Write(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
