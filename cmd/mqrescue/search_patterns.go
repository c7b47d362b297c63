package main

import (
	"fmt"
	"os"

	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// appendPatternFile adds the patterns of a file, or of standard input for "-".
func (a *app) appendPatternFile(patterns []string, name string) ([]string, error) {
	source := a.stdin
	if name != "-" {
		f, err := os.Open(name)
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
	return append(patterns, read...), nil
}
