package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// appendPatternFile adds the patterns of a file, or of standard input for "-".
func (a *app) appendPatternFile(patterns []string, name string) ([]string, error) {
	source := a.stdin
	if name != "-" {
		f, err := textfile.Open(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the patterns: %w", err)
		}
		defer f.Close()
		source = f
	}
	read, err := search.ReadPatterns(textfile.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if isTable(read) {
		a.warnf("hint: every line of %s is in quotes or has a separator, as in a CSV file, but each is searched for whole, as in %s; "+
			"keep one bare value to a line", safetext.Terminal(name), safetext.Terminal(read[len(read)-1]))
	}
	return append(patterns, read...), nil
}

// isTable is only a reason for a hint, since a pattern may be any text.
func isTable(lines []string) bool {
	return !slices.ContainsFunc(lines, func(line string) bool {
		quoted := len(line) > 1 && line[0] == '"' && line[len(line)-1] == '"'
		return !quoted && !filter.HasSeparator(line) && !strings.Contains(line, "\t") && !strings.HasPrefix(line, "#TYPE ")
	})
}
