package replay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/journal"
)

// readNeighbours skips what other journals have sent, and refuses to run beside a replay that may yet send the same.
func (p *plan) readNeighbours() error {
	others, err := p.otherJournals()
	if err != nil {
		return err
	}
	p.neighbours = others
	for _, path := range slices.Sorted(maps.Keys(others)) {
		if p.Execute && journal.InUse(path) {
			err = p.refuseRival(path)
		}
		if err == nil {
			err = p.markSentBy(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseLatecomers looks again once this run's plan is on disk. Of two replays
// that start together, the one that gets here last sees the other's plan.
func (p *plan) refuseLatecomers() error {
	if !p.Execute || p.neighbours == nil {
		return nil
	}
	others, err := p.otherJournals()
	for path, size := range others {
		if err == nil && size != p.neighbours[path] {
			err = p.refuseRival(path)
		}
	}
	return err
}

// refuseRival fails if the replay that writes a journal has a queue in common with this one.
func (p *plan) refuseRival(path string) error {
	other, err := readNeighbour(path)
	if other == nil {
		return err
	}
	laneTargets := p.laneTargets(other)
	for _, d := range other.Summary().Destinations {
		target := laneTargets[d.Lane]
		if d.Total > d.Skipped && slices.ContainsFunc(p.intents, func(in intent) bool { return in.due && in.skip == noSkip && in.target == target }) {
			return fmt.Errorf("another replay, with the journal %s, is sending to %s too and may hold the same messages; "+
				"nothing was sent: run the same command again when that one has ended", path, d.Name)
		}
	}
	return nil
}

// readNeighbour returns nil for a journal that records nothing.
func readNeighbour(path string) (*journal.Ledger, error) {
	other, err := journal.Read(path)
	if errors.Is(err, journal.ErrEmpty) {
		return nil, nil
	}
	return other, unreadableNeighbour(err)
}

func unreadableNeighbour(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. It may have sent the same messages; if it has not, move it out of the folder", err)
}

// otherJournals returns the sizes of the journals beside the archive and beside this run's journal.
func (p *plan) otherJournals() (map[string]int64, error) {
	sizes := map[string]int64{}
	var seen []os.FileInfo
	isNew := func(path string) bool {
		info, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return false
		}
		seen = append(seen, info)
		return true
	}
	isNew(p.Journal)
	for _, folder := range []string{filepath.Dir(p.source.path), filepath.Dir(p.Journal)} {
		if !isNew(folder) {
			continue
		}
		err := eachFile(folder, func(path string) {
			if (journal.IsJournal(path) || isUnreadableJournal(path)) && isNew(path) {
				sizes[path] = seen[len(seen)-1].Size()
			}
		})
		if err != nil {
			return nil, fmt.Errorf("cannot look for other journals, which may have sent the same messages: %w", err)
		}
	}
	return sizes, nil
}

// isUnreadableJournal keeps a journal that only another user may read from passing unnoticed.
func isUnreadableJournal(path string) bool {
	if !strings.HasSuffix(path, journal.Suffix) {
		return false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err == nil {
		_ = f.Close()
	}
	return err != nil
}

func eachFile(folder string, visit func(path string)) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(1024)
		for _, name := range names {
			visit(filepath.Join(folder, name))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// markSentBy reads a journal twice: first for how each message ended, then for which messages they were.
func (p *plan) markSentBy(path string) error {
	other, err := readNeighbour(path)
	if other == nil {
		return err
	}
	laneTargets := p.laneTargets(other)
	if !slices.ContainsFunc(laneTargets, func(number uint16) bool { return number != 0 }) {
		return nil
	}
	return unreadableNeighbour(other.Sends(path, func(s journal.Sent) {
		f, lane, state := s.Fingerprint, s.Entry.Lane, s.Entry.State()
		if state.MayHaveArrived() && laneTargets[lane] != 0 {
			p.markSent(f, laneTargets[lane], state)
		}
	}))
}

func (p *plan) markSent(f journal.Fingerprint, target uint16, state journal.State) {
	for _, at := range p.repeats.matching(f) {
		in := &p.intents[at.position]
		if !in.due || in.target != target || in.skip != noSkip && in.skip != skipRepeatSent {
			continue
		}
		in.skip = skipRepeatSent
		if state == journal.Confirmed {
			in.skip = skipRepeatConfirmed
		}
	}
}
