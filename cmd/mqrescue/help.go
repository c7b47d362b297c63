package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

const defaultHelpWidth = 80

// wrapHelp has help break its lines between words, where a terminal would break them anywhere.
func wrapHelp(root *cobra.Command) {
	plain := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		out := cmd.OutOrStdout()
		var text strings.Builder
		cmd.SetOut(&text)
		plain(cmd, args)
		cmd.SetOut(out)
		writeWrapped(out, text.String(), cmp.Or(terminalWidth(out), defaultHelpWidth))
	})
}

func writeWrapped(w io.Writer, text string, width int) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		// An example must stay one line, so that it can be pasted.
		if strings.HasPrefix(line, "  mqrescue ") {
			fmt.Fprintln(w, line)
			continue
		}
		// The description of a flag or a command goes on beneath its own start.
		indent := 0
		if gap := strings.LastIndex(line, "  "); gap >= 0 {
			indent = min(gap+len("  "), width/2)
		}
		for len(line) > width {
			end := strings.LastIndexByte(line[:width+1], ' ')
			if end <= indent {
				break
			}
			fmt.Fprintln(w, strings.TrimRight(line[:end], " "))
			line = strings.Repeat(" ", indent) + line[end+1:]
		}
		fmt.Fprintln(w, line)
	}
}
