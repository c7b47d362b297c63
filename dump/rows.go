package dump

import (
	"math"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// NoTime stands in a [Row] for an unknown Sent, or an Expires of never.
const NoTime = math.MinInt64

// Row is what distributions and header filters need to know of one message.
type Row struct {
	Traits *Traits
	// Index is the message's position in its block, whatever [Block.Keep] left out.
	Index int32
	// Size is the length of the body.
	Size int32
	// Sent and Expires are Unix milliseconds, or NoTime. Expires is [Message.Deadline].
	Sent, Expires int64
	// byTimers is [Message.Expires].
	byTimers int64
}

func milliseconds(t time.Time) int64 {
	if t.IsZero() {
		return NoTime
	}
	return t.UnixMilli()
}

func timeOf(ms int64, nanoseconds uint64) time.Time {
	if ms == NoTime {
		return time.Time{}
	}
	return time.UnixMilli(ms).Add(time.Duration(nanoseconds)).UTC()
}

// releasedRows spares a scan of rows alone the garbage that would otherwise be most of its cost.
var releasedRows sync.Pool

func newRows(count int) []Row {
	if rows, ok := releasedRows.Get().(*[]Row); ok && cap(*rows) >= count {
		return (*rows)[:count]
	}
	return make([]Row, count, count+count/4)
}

func appendRows(b []byte, messages []Message, slots []uint16) []byte {
	values := make([]int64, len(messages))
	for _, value := range [...]func(int) int64{
		func(i int) int64 { return int64(slots[i]) },
		func(i int) int64 { return int64(len(messages[i].Body)) },
		func(i int) int64 { return milliseconds(messages[i].Sent) },
		func(i int) int64 { return milliseconds(messages[i].Expires) },
		func(i int) int64 { return milliseconds(messages[i].Deadline()) },
	} {
		for i := range values {
			values[i] = value(i)
		}
		b = archive.AppendNumbers(b, values)
	}
	return b
}

func decodeRows(c *archive.Cursor, count int, traits []*Traits, scratch []int64) ([]Row, error) {
	slots, sizes, sent, expires := scratch[:count], scratch[count:][:count], scratch[2*count:][:count], scratch[3*count:][:count]
	for _, column := range [...][]int64{slots, sizes, sent, expires} {
		c.Numbers(column)
	}
	rows := newRows(count)
	for i := range rows {
		if uint64(slots[i]) >= uint64(len(traits)) || uint64(sizes[i]) > archive.MaxSectionSize {
			c.Fail()
			break
		}
		// Field by field, since building a Row and copying it stalls on the two short stores.
		row := &rows[i]
		row.Traits, row.Index, row.Size, row.Sent, row.Expires = traits[slots[i]], int32(i), int32(sizes[i]), sent[i], expires[i]
		row.byTimers = expires[i]
	}
	// Older archives end before the deadlines.
	if len(c.Rest) > 0 {
		c.Numbers(expires)
		for i := range rows {
			rows[i].Expires = expires[i]
		}
	}
	return rows, c.Err()
}
