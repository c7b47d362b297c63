package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
)

// neighbours are the other journals in reach: those beside the archive and beside the run's journal.
type neighbours struct {
	journals proof.Journals
	// sizes holds the size that each file had before it was read.
	sizes map[string]int64
	// err says why they cannot all be read, which matters only if there is something to send.
	err error
	// consulted is set once they have had their say on what is sent.
	consulted bool
}

func (r *run) findNeighbours() (n neighbours) {
	if n.sizes, n.err = r.neighbourSizes(); n.err != nil {
		return n
	}
	paths := slices.Sorted(maps.Keys(n.sizes))
	all, err := proof.Open(append(paths, r.spares().Ahead(paths)...))
	n.journals, n.err = all.Without(r.ownJournal()), unreadableNeighbour(err)
	return n
}

func (r *run) ownJournal() proof.Journal {
	return proof.Journal{Path: r.ledgerFile, Ledger: r.journal.Ledger}
}

func (r *run) neighbourSizes() (map[string]int64, error) {
	paths, err := proof.Beside(r.source.path, r.Options.Journal)
	own, _ := os.Stat(r.Options.Journal)
	sizes := map[string]int64{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (own == nil || !os.SameFile(own, info)) {
			sizes[path] = info.Size()
		}
	}
	return sizes, err
}

func unreadableNeighbour(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. It may have sent the same messages; if it has not, move it out of the folder", err)
}

// skipSentByOthers skips what the journals in reach have sent to the same queue, and
// refuses to run beside a replay that may yet send the same.
func (s *survey) skipSentByOthers(ctx context.Context) error {
	n, r := &s.neighbours, s.run
	if s.options.Resend.Repeated || !slices.ContainsFunc(s.intents, intent.goes) {
		return nil
	}
	if n.consulted = true; n.err != nil {
		return n.err
	}
	for _, path := range slices.Sorted(maps.Keys(n.sizes)) {
		if s.options.Execute && journal.InUse(path) {
			if err := s.refuseRival(path); err != nil {
				return err
			}
		}
	}
	if err := s.inquiry.ConsultAll(ctx, n.journals, r.source.sha256, r.source.manifest); err != nil {
		return unreadableNeighbour(err)
	}
	// A message that this journal sent, and then sent anew to another place, is still in the first.
	if s.options.Resend == (Resend{}) {
		if err := s.inquiry.ConsultSuperseded(r.ownJournal(), proof.SamePosition); err != nil {
			return err
		}
	}
	for position := range s.intents {
		if in := &s.intents[position]; in.goes() {
			in.skip = r.notes.weigh(s.inquiry.Of(position), s.targets.numbered(in.target))
		}
	}
	return nil
}

// weigh returns why a message is to be skipped for a target, given what other journals say of it. It notes those
// journals for the report.
func (n *notes) weigh(d proof.Delivery, t *target) skip {
	state := journal.Unselected
	switch {
	case d.MayHaveArrived() && !d.Elsewhere:
		if state = d.State; !slices.Contains(n.sentBy, d.Journal) {
			n.sentBy = append(n.sentBy, d.Journal)
		}
	case t.rehearsal:
		state = d.Rehearsed
	case d.MayHaveArrived():
		n.alsoElsewhere, n.elsewhere = n.alsoElsewhere+1, d
	}
	switch {
	case state == journal.Confirmed:
		return skipRepeatConfirmed
	case state.MayHaveArrived():
		return skipRepeatSent
	}
	return noSkip
}

// refuseLatecomers looks again once this run's plan is on disk. Of two replays
// that start together, the one that gets here last sees the other's plan.
func (s *survey) refuseLatecomers() error {
	if !s.options.Execute || !s.neighbours.consulted {
		return nil
	}
	sizes, err := s.run.neighbourSizes()
	for path, size := range sizes {
		if err == nil && size != s.neighbours.sizes[path] {
			err = s.refuseRival(path)
		}
	}
	return err
}

// refuseRival fails if the replay that writes a journal has a queue in common with this one.
func (s *survey) refuseRival(path string) error {
	other, err := journal.Read(path)
	if errors.Is(err, journal.ErrEmpty) {
		return nil
	} else if err != nil {
		return unreadableNeighbour(err)
	}
	used := make([]bool, other.Lanes()+1)
	for _, d := range other.Summary().Destinations {
		used[d.Lane] = d.Total > d.Skipped
	}
	sizes := s.sizes()
	for id, t := range s.targets.ofLanes(other) {
		if t != nil && sizes[t.number] > 0 && (used[id] || other.Lane(journal.LaneID(id)).Claimed) {
			return fmt.Errorf("another replay, with the journal %s, is sending to %s too and may hold the same messages; "+
				"nothing was sent: run the same command again when that one has ended", path, t.formatName)
		}
	}
	return nil
}
