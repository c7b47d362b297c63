package analyze

import (
	"maps"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// Period counts the messages sent from Start until the next period.
type Period struct {
	Start    time.Time
	Messages int64
}

const maxPeriods = 1024

// backlog widens its periods as needed to keep their number bounded. Its methods work on nil.
type backlog struct {
	width  int64
	counts map[int64]int64
}

func newBacklog() *backlog { return &backlog{width: 1000, counts: map[int64]int64{}} }

func (b *backlog) add(rows []dump.Row) {
	if b == nil {
		return
	}
	for i := range rows {
		if sent := rows[i].Sent; sent != dump.NoTime {
			b.counts[floorTime(sent, b.width)]++
		}
	}
	for len(b.counts) > maxPeriods {
		b.width *= 2
		wider := map[int64]int64{}
		for start, count := range b.counts {
			wider[floorTime(start, b.width)] += count
		}
		b.counts = wider
	}
}

func (b *backlog) export() []Period {
	if b == nil {
		return nil
	}
	var periods []Period
	for _, start := range slices.Sorted(maps.Keys(b.counts)) {
		periods = append(periods, Period{time.UnixMilli(start).UTC(), b.counts[start]})
	}
	return periods
}
