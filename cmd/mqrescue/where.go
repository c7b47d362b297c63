package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// whereOptions are the flags that pick messages.
type whereOptions struct {
	selectors    []string
	since, until string
}

func (o *whereOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.selectors, "where", nil, `keep the messages that match this JMS `+"`selector`"+`, such as "host = 'app1' AND size > 1000"; '@FILE' reads it from a file`)
	cmd.Flags().StringVar(&o.since, "since", "", "keep the messages sent at or after this `time`: 2026-03-01T22:15:00Z, 2026-03-01 (UTC), or an age such as 2h")
	cmd.Flags().StringVar(&o.until, "until", "", "keep the messages sent before this `time`")
}

func (o *whereOptions) given() bool { return len(o.selectors) > 0 || o.since != "" || o.until != "" }

// blockFilter's methods work on nil, which keeps everything.
type blockFilter struct {
	filter *filter.Filter
	hinted bool
}

func (o *whereOptions) compile() (f *blockFilter, err error) {
	if !o.given() {
		return nil, nil
	}
	options := filter.Options{Now: time.Now()}
	if options.Since, err = parseTimeFlag("--since", o.since, options.Now); err != nil {
		return nil, err
	}
	if options.Until, err = parseTimeFlag("--until", o.until, options.Now); err != nil {
		return nil, err
	}
	if o.since != "" && o.until != "" && options.Since.After(options.Until) {
		return nil, fmt.Errorf("--since %s is later than --until %s; swap them", safetext.Terminal(o.since), safetext.Terminal(o.until))
	}
	if options.Selector, err = parseSelectors(o.selectors); err != nil {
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
func parseSelectors(flags []string) (s *selector.Selector, err error) {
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
		if s, err = parseSelector(source, text); err != nil {
			return nil, err
		}
		parts = append(parts, text)
	}
	if len(parts) > 1 {
		return parseSelector("--where", "("+strings.Join(parts, ") AND (")+")")
	}
	return s, nil
}

func readSelectorFile(path string) (string, error) {
	file, err := os.Open(path)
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

func parseSelector(source, text string) (*selector.Selector, error) {
	s, err := selector.Parse(text)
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

func (f *blockFilter) readsAcknowledgments() bool { return f != nil && f.filter.ReadsAcknowledgments() }

// hint is called after the last block. It speaks once, however often the input is read.
func (f *blockFilter) hint(a *app) {
	if f == nil || f.hinted {
		return
	}
	f.hinted = true
	for _, hint := range f.filter.Hints() {
		a.warnf("hint: %s", safetext.Terminal(hint))
	}
}
