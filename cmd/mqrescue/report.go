package main

import (
	"errors"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// reportOptions are the flags of every command that reports. They are checked
// as they are parsed, so a slip cannot cost the report of work already done.
type reportOptions struct {
	format reports.Format
	top    int
}

func (o *reportOptions) register(cmd *cobra.Command) {
	o.format = reports.FormatText
	cmd.Flags().Var((*formatFlag)(&o.format), "format", "write the report as text, markdown, csv, json, html, jira, servicenow or xlsx")
	cmd.Flags().String(reportFileFlag, "", "write the report to this `file`, in the format of its extension unless --format is given")
	cmd.Flags().Var((*topFlag)(&o.top), "top", `keep the first N rows of each table and add up the rest as "other"`)
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("format", func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		for _, format := range append(reports.Formats(), reports.FormatXLSX) {
			names = append(names, string(format))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

type formatFlag reports.Format

func (f *formatFlag) String() string { return string(*f) }
func (f *formatFlag) Type() string   { return "FORMAT" }

func (f *formatFlag) Set(name string) error {
	format, err := reports.ParseFormat(name)
	*f = formatFlag(format)
	return err
}

type topFlag int

func (f *topFlag) String() string { return strconv.Itoa(int(*f)) }
func (f *topFlag) Type() string   { return "N" }

func (f *topFlag) Set(text string) error {
	rows, err := strconv.Atoi(text)
	if err != nil || rows < 0 {
		return errors.New("give a number of rows, or 0 for all")
	}
	*f = topFlag(rows)
	return nil
}

// report writes doc to standard output. What a CSV table has no place for goes to standard error.
func (a *app) report(doc *reports.Document, o reportOptions) error {
	doc.Add(reports.Later(a.selectionFacts))
	err := doc.Write(a.stdout, reports.Options{
		Format:  o.format,
		Top:     o.top,
		Width:   terminalWidth(a.stdout),
		Omitted: func(text string) { a.warnf("%s", safetext.Terminal(text)) },
	})
	if a.reportFile != nil {
		a.reportFile.whole = err == nil
	}
	return err
}

// terminalWidth is zero for a file or pipe, unless COLUMNS says otherwise.
func terminalWidth(w io.Writer) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns >= 0 {
		return columns
	}
	if f, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(int(f.Fd())); err == nil {
			return columns
		}
	}
	return 0
}

func findingsPart(findings []dump.Finding) reports.Findings {
	part := make(reports.Findings, len(findings))
	for i, f := range findings {
		part[i] = reports.Finding(f)
	}
	return part
}
