package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// whereOptions are the flags that pick messages and name values inside them.
type whereOptions struct {
	selectors, extractions []string
	since, until           string
}

func (o *whereOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.selectors, "where", nil, `keep the messages that match this JMS `+"`selector`"+`, such as "host = 'app1' AND size > 1000"; '@FILE' reads it from a file`)
	cmd.Flags().StringArrayVar(&o.extractions, "extract", nil, "name a value in the body or in a header, as `NAME=PATH`, such as customer=Customer/Name; 'mqrescue paths' lists the paths")
	cmd.Flags().StringVar(&o.since, "since", "", "keep the messages sent at or after this `time`: 2026-03-01T22:15:00Z, 2026-03-01 (UTC), or an age such as 2h")
	cmd.Flags().StringVar(&o.until, "until", "", "keep the messages sent before this `time`")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		// Someone who takes --extract for a filter would go on with every message.
		if len(o.extractions) > 0 && len(o.selectors) == 0 && cmd.Flags().Lookup("columns") == nil && !cmd.Flags().Changed("by") {
			cmd.PrintErrln(`mqrescue: hint: --extract only names a value, and selects nothing; add a test such as --where "NAME = 'text'"`)
		}
	}
}

func (o *whereOptions) given() bool { return len(o.selectors) > 0 || o.since != "" || o.until != "" }

// arguments returns the flags that select the same messages in another command.
func (o *whereOptions) arguments() (args []string) {
	for _, extraction := range o.extractions {
		args = append(args, "--extract", extraction)
	}
	for _, selector := range o.selectors {
		args = append(args, "--where", selector)
	}
	if o.since != "" {
		args = append(args, "--since", o.since)
	}
	if o.until != "" {
		args = append(args, "--until", o.until)
	}
	return args
}

// blockFilter's methods work on nil, which keeps everything.
type blockFilter struct {
	filter *filter.Filter
	hinted bool
}

func (o *whereOptions) compile() (f *blockFilter, err error) {
	options := filter.Options{Now: time.Now()}
	if options.Extractions, err = filter.ParseExtractions(o.extractions); err != nil || !o.given() {
		return nil, err
	}
	if options.Since, err = parseTimeFlag("--since", o.since, options.Now); err != nil {
		return nil, err
	}
	if options.Until, err = parseTimeFlag("--until", o.until, options.Now); err != nil {
		return nil, err
	}
	if o.since != "" && o.until != "" && options.Since.After(options.Until) {
		return nil, fmt.Errorf("--since %s is later than --until %s; swap them", safetext.Terminal(o.since), safetext.Terminal(o.until))
	}
	if options.Selector, err = parseSelectors(o.selectors, options.Extractions); err != nil {
		return nil, err
	}
	return &blockFilter{filter: filter.New(options)}, nil
}

func parseTimeFlag(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := filter.ParseTime(text, now)
	if err != nil {
		return t, fmt.Errorf("%s %q is not a time; %w", flag, text, err)
	}
	return t, nil
}

// parseSelectors joins repeated flags with AND: letting the last one win would
// select more than was asked for.
func parseSelectors(flags []string, extractions filter.Extractions) (s *selector.Selector, err error) {
	// A list is read once, since it may be a pipe.
	lists := map[string][]string{}
	dialect := selector.Dialect{IsUntyped: extractions.Has, ReadList: func(path string) (_ []string, err error) {
		if lists[path] == nil {
			lists[path], err = filter.ReadList(path)
		}
		return lists[path], err
	}}
	var parts []string
	for _, text := range flags {
		source := "--where"
		if path, ok := strings.CutPrefix(text, "@"); ok {
			if text, err = readSelectorFile(path); err != nil {
				return nil, err
			}
			source = safetext.Terminal(path)
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		if s, err = parseSelector(dialect, source, text); err != nil {
			return nil, err
		}
		parts = append(parts, text)
	}
	if len(parts) > 1 {
		return parseSelector(dialect, "--where", "("+strings.Join(parts, ") AND (")+")")
	}
	return s, nil
}

func readSelectorFile(path string) (string, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return "", fmt.Errorf("--where: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), selector.MaxLength+1))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = fmt.Errorf("--where: %s is empty, which would select every message; write a selector in it", safetext.Terminal(path))
	}
	return string(text), err
}

func parseSelector(dialect selector.Dialect, source, text string) (*selector.Selector, error) {
	s, err := dialect.Parse(text)
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		excerpt, caret := fault.Excerpt()
		return nil, fmt.Errorf("%s, %s\n  %s\n  %s\nhint: %s", source, safetext.Terminal(fault.Error()), excerpt, caret, safetext.Terminal(fault.Fix))
	}
	return s, err
}

func (f *blockFilter) narrow(b *dump.Block) error {
	if f == nil {
		return nil
	}
	return f.filter.Narrow(b)
}

// selected yields the blocks of which something is kept. It works on several at once if the selector looks inside messages.
func (f *blockFilter) selected(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	if !f.looksInside() {
		return input.Selected(blocks, f.narrow)
	}
	narrowed := content.Map(blocks, func(b *dump.Block) (*dump.Block, error) { return b, f.narrow(b) })
	return input.Selected(narrowed, func(*dump.Block) error { return nil })
}

func (f *blockFilter) looksInside() bool { return f != nil && f.filter.LooksInside() }

func (f *blockFilter) readsAcknowledgments() bool { return f != nil && f.filter.ReadsAcknowledgments() }

// hint is called after the last block. It speaks once, however often the input is read.
func (f *blockFilter) hint(a *app) {
	if f == nil || f.hinted {
		return
	}
	f.hinted = true
	a.hint(f.filter.Hints())
}

// hintBeyond gives the hints about a report's own names, except those that the selector has given.
func (f *blockFilter) hintBeyond(a *app, hints []string) {
	if f.hint(a); f != nil {
		given := f.filter.Hints()
		hints = slices.DeleteFunc(hints, func(hint string) bool { return slices.Contains(given, hint) })
	}
	a.hint(hints)
}

func (a *app) hint(hints []string) {
	for _, hint := range hints {
		a.warnf("hint: %s", safetext.Terminal(hint))
	}
}
