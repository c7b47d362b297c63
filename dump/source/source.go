// Package source reads any input as messages: archives, packet captures, JSON
// and WebLogic exports, plain or compressed, as files or whole folders. The kind
// of each is told from its content. Start with [Open].
//
// The example, in example_test.go, does a whole rescue in five calls: [Open],
// rewrite.ReadSheet, rewrite.New, Rewriter.Archive and replay.Run.
package source

import (
	"cmp"
	"context"
	"errors"
	"io"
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
	// And holds further selectors, which must hold too.
	And []string
	// Extract names values inside the messages for the selectors, each as NAME=PATH, such as "customer=Customer/Name".
	Extract []string
	// Since is the first time of sending to keep, and Until the first to leave out: RFC 3339, or an age such as "2h".
	Since, Until string
	// Columns are further names that Open checks, for a report that will read them.
	Columns []string

	// Raw makes each file one message body.
	Raw bool
	// Stdin is what the path "-" stands for, by default [os.Stdin].
	Stdin io.Reader
	// Queues are messages that come from elsewhere. They are read once, before the paths.
	Queues []Queue
}

// Queue has a Name, an iterator of Messages, and optionally a function that returns Findings once those are read.
type Queue = input.Queue

// Source is a list of inputs, which it never changes. One goroutine may use it at a time.
type Source struct {
	set    *input.Set
	filter *filter.Filter
}

// Open finds and identifies every input, so that a bad one is known before
// anything is read. So is a path that no message holds, or a name that no
// MSMQ message can have, unless an input is a pipe or a queue: [Source.Blocks] then
// ends with that error. Reading stops when ctx ends.
func Open(ctx context.Context, paths []string, o Options) (*Source, error) {
	if len(paths)+len(o.Queues) == 0 {
		return nil, errors.New("there is no input to open")
	}
	f, err := filter.New(filter.Options{Where: append([]string{o.Where}, o.And...), Extract: o.Extract, Since: o.Since, Until: o.Until, Columns: o.Columns})
	if err != nil {
		return nil, err
	}
	set, err := f.Open(ctx, paths, input.Options{Raw: o.Raw, Stdin: cmp.Or[io.Reader](o.Stdin, os.Stdin), Queues: o.Queues})
	if err != nil {
		return nil, err
	}
	return &Source{set, f}, nil
}

// Parts serves only the mqrescue command, whose reports need more than the messages.
func (s *Source) Parts() (*input.Set, *filter.Filter) { return s.set, s.filter }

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
