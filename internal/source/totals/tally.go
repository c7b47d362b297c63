package totals

import (
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/decimal"
)

// Total sums up some messages.
type Total struct {
	Messages, Bytes int64
	// Acknowledged counts those that a capture shows to have arrived.
	Acknowledged int64
	// Oldest and Newest are times of sending, and zero if no message states one.
	Oldest, Newest time.Time
	// Sums are exact decimal numbers, in the order of [Result.Summed]. With [Options.OverTime],
	// as many again follow, which leave out the acknowledged messages.
	Sums []string
}

// tally is a Total in the making, with its times in Unix milliseconds. The zero value is empty.
type tally struct {
	messages, bytes, acknowledged int64
	oldest, newest                int64
	dated                         bool
	sums                          []decimal.Number
}

func (t *tally) count(row *dump.Row) {
	t.messages++
	t.bytes += int64(row.Size)
	if row.Traits.Acknowledged == dump.AckSeen {
		t.acknowledged++
	}
	if row.Sent != dump.NoTime {
		t.span(row.Sent, row.Sent)
	}
}

func (t *tally) span(oldest, newest int64) {
	if !t.dated {
		t.oldest, t.newest, t.dated = oldest, newest, true
	}
	t.oldest, t.newest = min(t.oldest, oldest), max(t.newest, newest)
}

func (t *tally) add(other *tally) {
	t.messages += other.messages
	t.bytes += other.bytes
	t.acknowledged += other.acknowledged
	if other.dated {
		t.span(other.oldest, other.newest)
	}
	t.addSums(other.sums)
}

func (t *tally) addSums(amounts []decimal.Number) {
	if len(t.sums) < len(amounts) {
		t.sums = make([]decimal.Number, len(amounts))
	}
	for i := range amounts {
		t.sums[i].Add(&amounts[i])
	}
}

func (t *tally) export(sums int) Total {
	total := Total{Messages: t.messages, Bytes: t.bytes, Acknowledged: t.acknowledged}
	if t.dated {
		total.Oldest, total.Newest = time.UnixMilli(t.oldest).UTC(), time.UnixMilli(t.newest).UTC()
	}
	t.addSums(make([]decimal.Number, sums))
	for i := range t.sums {
		total.Sums = append(total.Sums, t.sums[i].String())
	}
	return total
}
