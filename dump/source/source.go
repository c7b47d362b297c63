// Package source reads any input as messages: archives, packet captures, JSON
// and WebLogic exports, plain or compressed, as files or whole folders. The kind
// of each is told from its content. Start with [Open].
//
// The example, in example_test.go, does a whole rescue in five calls: [Open],
// rewrite.ReadSheet, rewrite.New, Rewriter.Archive and replay.Run.
package source

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/input"
)

// Options say how inputs are read. The zero value reads every message.
type Options struct {
	// Where is a JMS selector, such as "host = 'app1' AND size > 1000".
	Where string
	// Extract names values inside the messages for Where, each as NAME=PATH, such as "customer=Customer/Name".
	Extract []string
	// Raw makes each file one message body.
	Raw bool
}

// Source is a list of inputs, which it never changes. One goroutine may use it at a time.
type Source struct {
	set    *input.Set
	filter *filter.Filter
}

// Open finds and identifies every input, so that a bad one is known before
// anything is read. Reading stops when ctx ends.
func Open(ctx context.Context, paths []string, o Options) (*Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("there is no input to open")
	}
	s := new(Source)
	extractions, err := filter.ParseExtractions(o.Extract)
	if err != nil {
		return nil, err
	}
	if o.Where != "" {
		parsed, err := selector.Dialect{IsUntyped: extractions.Has, ReadList: filter.ReadList}.Parse(o.Where)
		if err != nil {
			return nil, fmt.Errorf("the selector is not valid: %w", err)
		}
		s.filter = filter.New(filter.Options{Selector: parsed, Extractions: extractions, Now: time.Now()})
	}
	if s.set, err = input.Open(ctx, paths, input.Options{Raw: o.Raw, Stdin: os.Stdin}); err != nil {
		return nil, err
	}
	return s, nil
}

// Close releases the inputs. Blocks cannot be read after it.
func (s *Source) Close() { s.set.Close() }

// Paths returns the files that are read, with folders replaced by their files.
func (s *Source) Paths() []string { return s.set.Paths() }

// Blocks yields the selected messages in order; [dump.Messages] takes them out one by one. It
// goes on after a [dump.DamageError], which also stands for a file of a folder that cannot be read.
func (s *Source) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		for _, reason := range s.set.Skipped {
			if !yield(nil, reason) {
				return
			}
		}
		if s.filter == nil {
			s.set.Blocks()(yield)
			return
		}
		input.Selected(s.set.Blocks(), s.filter.Narrow)(yield)
	}
}

// Hints says, for people, what in Options.Where is probably a slip. A misspelt name is
// no error, and only selects nothing. Call Hints once the blocks have been read.
func (s *Source) Hints() []string {
	if s.filter == nil {
		return nil
	}
	return s.filter.Hints()
}

// Lineage returns each input's size and SHA-256, and what the inputs show beyond their
// messages, such as a capture's failed connections. Call it once the blocks have been read.
func (s *Source) Lineage() ([]dump.Input, []dump.Finding, error) { return s.set.Lineage() }
