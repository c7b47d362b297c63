package totals

import (
	"maps"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// Series is some messages by when they were sent. Its Total includes those that do not say.
type Series struct {
	Total
	// Periods are in order of time.
	Periods []Total
}

const maxPeriods = 1024

// series widens its periods as needed to keep their number bounded. Its methods work on nil.
type series struct {
	total   tally
	width   int64
	periods map[int64]*tally
}

func newSeries() *series { return &series{width: 1000, periods: map[int64]*tally{}} }

func (s *series) add(sent int64, one *tally) {
	if s == nil {
		return
	}
	s.total.add(one)
	if sent == dump.NoTime {
		return
	}
	s.period(sent).add(one)
	for len(s.periods) > maxPeriods {
		narrow := s.periods
		s.width, s.periods = 2*s.width, map[int64]*tally{}
		for start, sum := range narrow {
			s.period(start).add(sum)
		}
	}
}

func (s *series) period(sent int64) *tally {
	start := filter.Floor(sent, s.width)
	if s.periods[start] == nil {
		s.periods[start] = new(tally)
	}
	return s.periods[start]
}

func (s *series) export(sums int) Series {
	if s == nil {
		return Series{}
	}
	exported := Series{Total: s.total.export(sums)}
	for _, start := range slices.Sorted(maps.Keys(s.periods)) {
		exported.Periods = append(exported.Periods, s.periods[start].export(sums))
	}
	return exported
}
