package main

import (
	"fmt"

	"github.com/mqrescue/mqrescue/internal/source/valuelist"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// appendPatternFile adds the patterns of a file, or of standard input for "-".
func (a *app) appendPatternFile(patterns []string, name string) ([]string, error) {
	read := valuelist.Open
	if name == "-" {
		read = func(string) (valuelist.List, error) { return valuelist.Read("standard input", a.stdin) }
	}
	list, err := read(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the patterns: %w", err)
	}
	// A pattern may be any text, so this is no error.
	if list.Table != nil {
		a.warnf("hint: each line is searched for whole, but in %s", safetext.Terminal(list.Table.Error()))
	}
	return append(patterns, list.Values...), nil
}
