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

	"github.com/mqrescue/mqrescue/dump"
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
// anything is read. So is a path that no message holds, or a name that no
// MSMQ message can have. Reading stops when ctx ends.
func Open(ctx context.Context, paths []string, o Options) (*Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("there is no input to open")
	}
	f, err := filter.New(filter.Options{Where: []string{o.Where}, Extract: o.Extract})
	if err != nil {
		return nil, fmt.Errorf("the selector is not valid: %w", err)
	}
	set, err := f.Open(ctx, paths, input.Options{Raw: o.Raw, Stdin: os.Stdin})
	if err != nil {
		return nil, err
	}
	return &Source{set, f}, nil
}

// Close releases the inputs. Blocks cannot be read after it.
func (s *Source) Close() { s.set.Close() }

// Paths returns the files that are read, with folders replaced by their files.
func (s *Source) Paths() []string { return s.set.Paths() }

// Blocks yields the selected messages in order; [dump.Messages] takes them out one by one. It
// goes on after a [dump.DamageError], which also stands for a file of a folder that cannot be read.
// A last one counts the messages that were left out because Options.Where depends on a part that could not be read.
func (s *Source) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		for _, reason := range s.set.Skipped {
			if !yield(nil, reason) {
				return
			}
		}
		for b, err := range s.filter.Select(s.set.Blocks()) {
			if !yield(b, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
		if _, err := s.filter.Unjudged(); err != nil {
			yield(nil, &dump.DamageError{File: "Options.Where", Offset: -1, Err: err})
		}
	}
}

// Hints says, for people, what in Options.Where is probably a slip, such as a JMS
// property that no message has. Call it once the blocks have been read.
func (s *Source) Hints() []string { return s.filter.Hints() }

// Lineage returns each input's size and SHA-256, and what the inputs show beyond their
// messages, such as a capture's failed connections. Call it once the blocks have been read.
func (s *Source) Lineage() ([]dump.Input, []dump.Finding, error) { return s.set.Lineage() }
