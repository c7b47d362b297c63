package rewrite

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// Source is the messages to rewrite. Package dump/source opens one.
type Source interface {
	Blocks() iter.Seq2[*dump.Block, error]
	// Paths returns the files that are read, which the output must not replace.
	Paths() []string
	// Lineage identifies those files once they have been read, and returns the findings about them.
	Lineage() ([]dump.Input, []dump.Finding, error)
}

// ArchiveOptions say how [Rewriter.Archive] writes. With the zero value it replaces no file, and damage is an error.
type ArchiveOptions struct {
	dump.WriterOptions
	// DryRun reads and counts everything, and writes nothing.
	DryRun bool
	// Damaged, if set, is told of each [dump.DamageError], and the rewrite goes on without those messages.
	Damaged func(error)
}

// Archive writes the messages of in, rewritten, to a new archive at path. Its
// manifest says that it was rewritten, and records the SHA-256 of each input and
// sheet, which lets a ticket trace a replayed message back to its input.
func (r *Rewriter) Archive(path string, in Source, o ArchiveOptions) (*Summary, error) {
	if o.DryRun {
		// Check finds the damage that copying the block would.
		summary, err := r.eachBlock(in, o, (*dump.Block).Check)
		if err == nil {
			err = summary.Err()
		}
		return summary, err
	}
	w, err := r.Create(path, in, o.WriterOptions)
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	summary, err := r.eachBlock(in, o, w.WriteBlock)
	if err == nil {
		err = r.Finish(w, in, summary)
	}
	if err != nil && o.OnlyCopy && w.Count() > 0 {
		return nil, fmt.Errorf("%w\nWhat was read so far is kept in %s. To save it: %s",
			err, w.PartialName(), safetext.Command([]string{"mqrescue", "recover", w.PartialName(), "-o", path}))
	}
	return summary, err
}

// Create and [Rewriter.Finish] are the two ends of Archive, for a caller that writes the blocks itself.
func (r *Rewriter) Create(path string, in Source, o dump.WriterOptions) (*dump.Writer, error) {
	o.Rewritten, o.Repairs, o.Fast, o.Protect = true, r.Repairs(), true, slices.Concat(o.Protect, in.Paths())
	if !r.returnToSource {
		o.NewHosts = change.NewHosts(r.rules.Rules())
	}
	for _, sheet := range r.sheets {
		o.Protect = append(o.Protect, sheet.Name)
	}
	return dump.Create(path, o)
}

// readAhead bounds the messages that wait for the writer, which is the slower
// stage. Each is held twice while it is rewritten.
const readAhead = 6 << 20

// eachBlock counts a block only once write has taken it, so a damaged one counts as neither rewritten nor unchanged.
func (r *Rewriter) eachBlock(in Source, o ArchiveOptions, write func(*dump.Block) error) (*Summary, error) {
	type rewritten struct {
		block    *dump.Block
		outcomes []*Outcome
	}
	summary := r.NewSummary()
	for next, err := range parallel.Map(in.Blocks(), readAhead, (*dump.Block).Size, func(b *dump.Block) (next rewritten, err error) {
		next.block, next.outcomes, err = r.Block(b)
		return next, err
	}) {
		if err == nil {
			err = write(LeaveOut(next.block, next.outcomes))
		}
		switch {
		case err == nil:
			for _, outcome := range next.outcomes {
				summary.Add(outcome)
			}
		case o.Damaged != nil && dump.IsDamage(err):
			o.Damaged(err)
		default:
			return nil, err
		}
	}
	return summary, nil
}

// Finish records the inputs and the repairs, and closes w. If [Summary.Err] is set, it returns that instead.
func (r *Rewriter) Finish(w *dump.Writer, in Source, s *Summary) error {
	inputs, findings, err := in.Lineage()
	if err = cmp.Or(err, s.Err()); err != nil {
		return err
	}
	// A finding passes on to the archives that are made from this one, also redacted ones, so it names no value.
	if s.repaired > 0 {
		w.AddFinding(dump.Finding{Code: "repaired", Messages: int(s.repaired),
			Text: "Values in these messages were repaired, so they no longer say what their senders wrote. 'mqrescue diff --values' compares them with the originals."})
	}
	for _, input := range slices.Concat(r.sheets, inputs) {
		w.AddInput(input)
	}
	for _, finding := range findings {
		if !isAboutOldDestination(finding) {
			w.AddFinding(finding)
		}
	}
	return w.Close()
}

// isAboutOldDestination tells the findings that would mislead in a rewritten
// archive. Those that say that messages may be missing still hold there.
func isAboutOldDestination(f dump.Finding) bool {
	subject, _, _ := strings.Cut(f.Code, "-")
	return slices.Contains([]string{"connection", "handshake", "ping", "destination", "unacknowledged"}, subject) || f.Code == "queue-stuck"
}
