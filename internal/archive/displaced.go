package archive

import (
	"cmp"
	"errors"
	"slices"
)

// Pieces of a file that were joined in the wrong order leave intact blocks in
// the wrong place. So before messages are given up, the rest of the file is searched for them.

// place is where a block stands in the file.
type place struct{ first, offset int64 }

// bridge accounts for the messages before number end that the damage at offset has left out.
func (s *scanner) bridge(offset, end int64, reason string) error {
	reported := false
	for s.messages < end {
		r, err := s.findDisplaced(offset, end)
		if err != nil {
			return err
		} else if r == nil {
			break
		}
		if !reported || r.First > s.messages {
			if err := s.damage(offset, r.First-s.messages, reason+"; intact blocks from later in the file were put back here"); err != nil {
				return err
			}
		}
		s.messages += int64(r.Count)
		reported, s.reordered = true, true
		if !s.yield(r, nil) {
			return errStopped
		}
	}
	if reported && s.messages >= end {
		return nil
	}
	return s.damage(offset, max(end-s.messages, 0), reason)
}

// findDisplaced returns the intact block after offset with the earliest of the messages that are missing before end.
func (s *scanner) findDisplaced(offset, end int64) (*Record, error) {
	if !s.listed {
		if err := s.listBlocks(offset + 1); err != nil {
			return nil, err
		}
	}
	for ; len(s.later) > 0 && s.later[0].first < end; s.later = s.later[1:] {
		if s.later[0].first < s.messages {
			continue
		}
		r, err := s.RecordAt(s.later[0].offset)
		if err == nil {
			err = s.Check(r)
		}
		switch {
		case err == nil && r.First+int64(r.Count) <= end:
			return r, nil
		case err != nil && !errors.Is(err, ErrCorrupt):
			return nil, err
		}
	}
	return nil, nil
}

func (s *scanner) listBlocks(offset int64) error {
	s.listed = true
	r, err := s.search(offset)
	for r != nil {
		if r.Kind == Block && r.Count > 0 {
			s.later = append(s.later, place{r.First, r.Offset})
		}
		if next := s.following(r); next != nil {
			r = next
		} else {
			r, err = s.search(r.Offset + 1)
		}
	}
	slices.SortStableFunc(s.later, func(a, b place) int { return cmp.Compare(a.first, b.first) })
	return err
}
