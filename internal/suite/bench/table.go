package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// printTable prints a Markdown table whose first row is its header, if it has other rows.
func printTable(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	fmt.Println()
	for i, row := range rows {
		fmt.Println("| " + strings.Join(row, " | ") + " |")
		if i == 0 {
			fmt.Println(strings.Repeat("|---", len(row)) + "|")
		}
	}
}

// sample is the values that one quantity took over several runs.
type sample []float64

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// spread writes the median, then the lowest and highest value.
func (s sample) spread(format func(float64) string, unit string) string {
	return fmt.Sprintf("%s%s (%s to %s)", format(s.median()), unit, format(slices.Min(s)), format(slices.Max(s)))
}

// rounded gives ratios and seconds about three digits.
func rounded(x float64) string {
	switch {
	case x >= 10:
		return phrase.Number(int(x + 0.5))
	case x >= 0.1:
		return fmt.Sprintf("%.2f", x)
	}
	return fmt.Sprintf("%.3f", x)
}

func describeMachine() string {
	processor := "Unknown processor"
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(value)
			break
		}
	}
	return fmt.Sprintf("%s, %d logical cores, %s/%s, %s.", processor, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}
