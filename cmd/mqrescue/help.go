package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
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
	section, carried := "", ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		isProse := line != "" && line[0] != ' '
		if isProse {
			section = line
		}
		// What is left of a long line of prose starts the next one.
		if carried != "" && isProse {
			line = carried + " " + line
		} else if carried != "" {
			fmt.Fprintln(w, carried)
		}
		var lines []string
		if section == "Examples:" {
			lines = wrapLine(line, " -", continuation(), len("      "), width)
		} else {
			// The description of a flag or a command goes on beneath its own start.
			lines = wrapLine(line, " ", "", min(descriptionColumn(line), width/2), width)
		}
		carried = ""
		if isProse && len(lines) > 1 {
			lines, carried = lines[:len(lines)-1], lines[len(lines)-1]
		}
		fmt.Fprintln(w, strings.Join(lines, "\n"))
	}
	if carried != "" {
		fmt.Fprintln(w, carried)
	}
}

func descriptionColumn(line string) int {
	if gap := strings.LastIndex(line, "  "); gap >= 0 {
		return gap + len("  ")
	}
	return 0
}

// continuation lets an example that runs over several lines be pasted into sh or PowerShell.
func continuation() string {
	if runtime.GOOS == "windows" {
		return " `"
	}
	return ` \`
}

// wrapLine breaks line at the space that gap starts with, and ends all lines but the last with mark.
func wrapLine(line, gap, mark string, indent, width int) (lines []string) {
	for len(line) > width {
		end := strings.LastIndex(line[:min(len(line), max(0, width-len(mark))+len(gap))], gap)
		if end <= indent {
			break
		}
		lines = append(lines, strings.TrimRight(line[:end], " ")+mark)
		line = strings.Repeat(" ", indent) + line[end+1:]
	}
	return append(lines, line)
}
