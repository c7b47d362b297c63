package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/reports"
)

const reportFileFlag = "report-file"

// reportFile takes the place of standard output. It is created by the first
// write, since it would otherwise be found among the inputs of a folder.
type reportFile struct {
	path    string
	options safefile.Options
	file    *safefile.File
	// whole is set once a report has been written to its end.
	whole bool
}

// redirectReport checks --report-file before the command does any work.
func (a *app) redirectReport(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	if flags.Lookup(reportFileFlag) == nil {
		return nil
	}
	path, format := flags.Lookup(reportFileFlag).Value.String(), flags.Lookup("format")
	if path == "" || path == "-" {
		if format.Value.String() == string(reports.FormatXLSX) {
			return errors.New("a workbook is not text, so it needs a file; add --report-file NAME.xlsx")
		}
		return nil
	}
	if !format.Changed {
		if err := format.Value.Set(string(formatOfFile(path))); err != nil {
			return err
		}
	}
	force, _ := flags.GetBool("force") // Every command that reports has it.
	r := &reportFile{path: path, options: safefile.Options{Force: force, Protect: namedPaths(flags, args)}}
	if err := r.check(); err != nil {
		return err
	}
	a.stdout, a.reportFile = r, r
	return nil
}

func formatOfFile(path string) reports.Format {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if format, err := reports.ParseFormat(extension); err == nil {
		return format
	} else if extension == "md" {
		return reports.FormatMarkdown
	}
	return reports.FormatText
}

// namedPaths returns every other word of the command line that may name a file.
func namedPaths(flags *pflag.FlagSet, args []string) []string {
	paths := append([]string{}, args...)
	flags.Visit(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if f.Name != reportFileFlag && f.Name != "format" {
				paths = append(paths, strings.TrimPrefix(value, "@"))
			}
		}
	})
	return paths
}

func (r *reportFile) check() error {
	own, _ := filepath.Abs(r.path)
	for _, path := range r.options.Protect {
		if other, err := filepath.Abs(path); err == nil && other == own {
			return fmt.Errorf("the command also reads or writes %s; choose another name for the report", r.path)
		}
	}
	if r.replacesEvidence() {
		return fmt.Errorf("%s is an archive or a journal, and no report replaces one; choose another name", r.path)
	}
	trial, err := safefile.Create(r.path, r.options)
	if err == nil {
		trial.Abort()
	}
	return err
}

// replacesEvidence also covers a file that a command finds by itself, such as an archive's journal.
func (r *reportFile) replacesEvidence() bool {
	if info, err := os.Stat(r.path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(r.path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 4096)) // What cannot be read is no evidence to us.
	return archive.Sniff(head) || ledger.Sniff(head)
}

// protect adds the files that were found in folders. It works on nil.
func (r *reportFile) protect(paths []string) error {
	if r == nil {
		return nil
	}
	r.options.Protect = append(r.options.Protect, paths...)
	return safefile.CheckTarget(r.path, r.options)
}

func (r *reportFile) Write(p []byte) (n int, err error) {
	if r.file == nil {
		if r.file, err = safefile.Create(r.path, r.options); err != nil {
			return 0, err
		}
	}
	return r.file.Write(p)
}

// settle gives the file its name, unless the command failed with the report unfinished. It works on nil.
func (r *reportFile) settle(failed bool) error {
	if r == nil || failed && r.file == nil {
		return nil
	}
	if _, err := r.Write(nil); err != nil {
		return err
	}
	defer r.file.Abort()
	if failed && !r.whole {
		return nil
	}
	if r.replacesEvidence() {
		return r.check()
	}
	return r.file.Commit()
}
