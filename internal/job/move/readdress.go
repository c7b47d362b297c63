package move

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// readdress writes the round's rewritten archive, with the same messages as its original one.
func (r *run) readdress(ctx context.Context, round Round) error {
	in, err := input.Open(ctx, []string{round.Original()}, input.Options{})
	if err != nil {
		return err
	}
	defer in.Close()
	old, err := oldDestinations(in)
	if err != nil {
		return err
	}
	r.oldPaths = queuePaths(old)
	if err := r.checkMerge(old); err != nil {
		return err
	}
	rewriter, err := r.rewriter(old)
	if err != nil {
		return err
	}
	if rewriter == nil {
		return copyFile(round.Original(), round.Rewritten())
	}
	r.Rewritten, err = rewriter.Archive(round.Rewritten(), in, rewrite.ArchiveOptions{WriterOptions: r.Archive})
	return err
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := safefile.Create(to, safefile.Options{})
	if err != nil {
		return err
	}
	defer out.Abort()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.Commit()
}

// oldDestinations returns the queues that the messages were meant for. For dead letters, those are not the queue that held them.
func oldDestinations(in *input.Set) ([]string, error) {
	spellings := map[string]bool{}
	for b, err := range in.Blocks() {
		if err != nil {
			return nil, err
		}
		for _, row := range b.Rows() {
			spellings[row.Traits.Destination] = true
		}
	}
	return slices.Sorted(maps.Keys(spellings)), nil
}

func queuePath(name string) string { return strings.ToLower(address.QueueOf(name)) }

func queuePaths(names []string) map[string]bool {
	paths := map[string]bool{}
	for _, name := range names {
		paths[queuePath(name)] = true
	}
	return paths
}

// checkMerge refuses to pour the messages of a dead-letter queue, journal or subqueue into one queue
// if they were meant for several. An ordinary queue is one destination, whatever names its senders had for it.
func (r *run) checkMerge(old []string) error {
	if len(r.oldPaths) < 2 || !strings.Contains(r.From.Name, ";") || r.To == "" || r.Replay.Merge {
		return nil
	}
	return option.Errorf("the messages were meant for %d different queues, such as %s; choose those of one with %s, or send all to one queue with %s",
		len(r.oldPaths), strings.Join(old[:min(len(old), 3)], " and "), option.Name("Select"), option.Name("Merge"))
}

// rewriter maps the source queue and the old destinations to the new one, unless a rule of the job maps them.
// It is nil if there is nothing to map, as when dead letters go to their own destination again.
func (j *Job) rewriter(old []string) (*rewrite.Rewriter, error) {
	rules := slices.Clone(j.Rules)
	mapped := map[string]bool{address.KeyOf(j.To): true}
	for _, rule := range rules {
		mapped[address.KeyOf(rule.Old)] = true
	}
	for _, name := range append(old, j.From.Name, j.FromAsTyped) {
		if a, err := address.Parse(name); err == nil && j.To != "" && isOneQueue(a) && !mapped[a.Key()] {
			mapped[a.Key()] = true
			rules = append(rules, rewrite.Rule{Old: name, New: j.To, Place: "the source and destination of the move"})
		}
	}
	if len(rules) == 0 && !j.Rewrite.ReturnToSource {
		return nil, nil
	}
	options := j.Rewrite
	if len(j.Rules) == 0 && len(options.Fields) == 0 {
		// Only the messages move. The queue that they leave may still be where replies are expected.
		options.Fields = []string{addrfield.Destination, addrfield.Via, addrfield.To}
	}
	return rewrite.New(rules, options)
}

func isOneQueue(a address.Address) bool {
	return a.Suffix == "" && (a.HasQueue() || a.Form == address.Private || a.Form == address.Public)
}
