// Package input turns the INPUT arguments of a command into blocks of messages:
// it lists folders, undoes compression and tells each file's kind from its content.
package input

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/source/files"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// Options say how inputs are read.
type Options struct {
	// Raw makes each file one message body.
	Raw bool
	// Stdin is what "-" stands for.
	Stdin io.Reader
	// Queues are read before the files.
	Queues []Queue
}

const rawOption = option.Name("Raw")

// Set is the inputs of one command, in the order given.
type Set struct {
	ctx   context.Context
	name  string
	files []*File
	// Skipped says why each file of a folder that is not in the set was left out.
	Skipped []*dump.DamageError
	// CountsOnly lets captures be read in one pass: their messages then lack their order and
	// acknowledgment status, and are overwritten once the next block is asked for.
	CountsOnly bool

	captureFindings []dump.Finding
	handles         handles
}

// Open finds and identifies every input, so that a bad one stops the command
// before anything is written. Reading stops when ctx ends.
func Open(ctx context.Context, names []string, o Options) (*Set, error) {
	s := &Set{ctx: ctx, name: strings.Join(names[:min(len(names), 3)], ", ")}
	for _, q := range o.Queues {
		s.files = append(s.files, &File{Name: q.Name, Kind: LiveQueue, ctx: ctx, queue: q})
	}
	for _, name := range names {
		err := refuseStorage(name)
		if err == nil {
			err = s.add(name, o)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close releases the inputs. Blocks of an archive cannot be read after it.
func (s *Set) Close() {
	for _, f := range s.files {
		f.close()
	}
}

// Files returns the inputs, with folders replaced by their files.
func (s *Set) Files() []*File { return s.files }

// Paths returns the names of the inputs that are files.
func (s *Set) Paths() []string {
	var paths []string
	for _, f := range s.files {
		if f.path != "" {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// HasStream says whether any input is a pipe or a live queue, which may not give the same messages again.
func (s *Set) HasStream() bool {
	return slices.ContainsFunc(s.files, func(f *File) bool { return f.pipe != nil || f.Kind == LiveQueue })
}

// Findings returns what the inputs show beyond their messages, once those
// have been read: a capture's findings, also when an archive has kept them.
func (s *Set) Findings() []dump.Finding {
	findings := append([]dump.Finding(nil), s.captureFindings...)
	for _, f := range s.files {
		if f.archive != nil {
			findings = append(findings, f.archive.Manifest().Findings...)
		}
		findings = append(findings, f.findings...)
	}
	return findings
}

// Warnings returns the findings that say that an input was not taken as it may have been meant.
func (s *Set) Warnings() (warnings []dump.Finding) {
	for _, f := range s.files {
		if f.Kind == JSON {
			warnings = append(warnings, f.findings...)
		}
	}
	return warnings
}

// Progress returns the bytes read so far and in all. The total is 0 when it is unknown.
func (s *Set) Progress() (done, total int64) {
	for _, f := range s.files {
		done, total = done+f.position.Load(), total+f.size
	}
	if s.HasStream() {
		total = 0
	}
	return done, total
}

// Blocks yields the messages of every input. All captures are read as one, at
// the place of the first. It goes on after a *dump.DamageError, and may be
// called again unless [Set.HasStream].
func (s *Set) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		for _, source := range s.sources() {
			for b, err := range source {
				if !yield(b, err) || err != nil && !dump.IsDamage(err) {
					return
				}
				// A stream ends by itself when ctx does, after handing over what it had.
				if s.ctx.Err() != nil && !s.HasStream() {
					yield(nil, context.Cause(s.ctx))
					return
				}
			}
		}
		if s.ctx.Err() != nil {
			yield(nil, context.Cause(s.ctx))
		}
	}
}

func (s *Set) sources() []iter.Seq2[*dump.Block, error] {
	var sources []iter.Seq2[*dump.Block, error]
	captures, bodies := s.ofKind(Capture), s.ofKind(Body)
	for _, f := range s.files {
		switch f.Kind {
		case Archive:
			sources = append(sources, f.counted(f.archiveBlocks()))
		case JSON:
			sources = append(sources, f.counted(f.jsonBlocks()))
		case LiveQueue:
			sources = append(sources, f.counted(f.queueBlocks()))
		case WebLogic:
			sources = append(sources, f.counted(dump.Blocks(f.Name, f.messages(weblogic.Read))))
		case Capture:
			if f == captures[0] {
				sources = append(sources, s.captureBlocks(captures))
			}
		case Body:
			if f == bodies[0] {
				sources = append(sources, dump.Blocks(s.name, readBodies(bodies)))
			}
		}
	}
	return sources
}

func (f *File) counted(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		f.count.Store(0)
		for b, err := range blocks {
			if b != nil {
				f.count.Add(int64(b.Len()))
			}
			if !yield(b, err) {
				return
			}
		}
	}
}

// ofKind returns the inputs of one kind.
func (s *Set) ofKind(kind Kind) []*File {
	return slices.DeleteFunc(slices.Clone(s.files), func(f *File) bool { return f.Kind != kind })
}

func (f *File) archiveBlocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		total := max(f.archive.Manifest().Messages, 1)
		for b, err := range f.archive.Blocks() {
			if b != nil {
				f.position.Store(int64(float64(f.size) * min(float64(b.First())/float64(total), 1)))
			}
			if !yield(b, err) {
				return
			}
		}
		f.position.Store(f.size)
	}
}

// jsonBlocks inspects the bodies here, on every processor, since nearly every command asks for the rows.
func (f *File) jsonBlocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		reader := files.JSONReader{Document: f.document}
		inspect := func(b *dump.Block) (*dump.Block, error) {
			b.Rows()
			return b, nil
		}
		parallel.Map(dump.Blocks(f.Name, f.messages(reader.Messages)), parallel.Budget/4, (*dump.Block).Size, inspect)(yield)
		f.findings = reader.Findings()
	}
}

func (f *File) messages(read func(string, io.Reader) iter.Seq2[dump.Message, error]) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		content, err := f.Open()
		if err != nil {
			yield(dump.Message{}, err)
			return
		}
		defer content.Close()
		read(f.Name, content)(yield)
	}
}

func readBodies(bodies []*File) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		for _, f := range bodies {
			if !yield(f.asBody()) {
				return
			}
		}
	}
}

func (f *File) asBody() (dump.Message, error) {
	content, err := f.openStored()
	if err != nil {
		return dump.Message{}, err
	}
	body, err := io.ReadAll(io.LimitReader(content, dump.MaxMessageSize+1))
	if err := errors.Join(err, content.Close()); err != nil {
		return dump.Message{}, err
	}
	m := dump.Message{Label: f.label(), Body: body, Priority: dump.DefaultPriority, Recoverable: true, Origin: dump.Origin{File: f.Name}}
	if m.CheckSize() != nil {
		return dump.Message{}, &dump.DamageError{File: f.Name, Offset: -1, Lost: 1,
			Err: option.Errorf("it is larger than the limit of %d MiB for one message; if it is not a body, leave out %s", dump.MaxMessageSize>>20, rawOption)}
	}
	f.count.Store(1)
	return m, nil
}
