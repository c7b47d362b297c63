package dump

import (
	"encoding/binary"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// ColumnKind names a part of a message that can be read for a whole block at once.
type ColumnKind uint8

// The kinds that [Block.ReadColumn] reads.
const (
	Bodies ColumnKind = iota
	Labels
	Extensions
	IDs
)

// Column holds one value for each message of a block, end to end, so that a
// search can cover them in one pass. It is indexed by [Row.Index].
type Column struct {
	Data []byte
	// Ends holds the offset in Data at which each value ends.
	Ends []int
}

// At returns value i, which aliases Data. An empty value is nil.
func (c *Column) At(i int) []byte {
	start := 0
	if i > 0 {
		start = c.Ends[i-1]
	}
	if start == c.Ends[i] {
		return nil
	}
	return c.Data[start:c.Ends[i]:c.Ends[i]]
}

func gather[T string | []byte](into *Column, messages []Message, value func(*Message) T) {
	into.Data, into.Ends = into.Data[:0], into.Ends[:0]
	for i := range messages {
		into.Data = append(into.Data, value(&messages[i])...)
		into.Ends = append(into.Ends, len(into.Data))
	}
}

func idOf(m *Message) string        { return m.ID }
func labelOf(m *Message) string     { return m.Label }
func extensionOf(m *Message) []byte { return m.Extension }
func bodyOf(m *Message) []byte      { return m.Body }

// encode returns the values, then their lengths, then the size of the values:
// in that order a reader can decode into the buffer that it hands on.
// A column of empty values takes no bytes.
func (c *Column) encode() []byte {
	if len(c.Data) == 0 {
		return nil
	}
	b, start := c.Data, 0
	for _, end := range c.Ends {
		b, start = binary.AppendUvarint(b, uint64(end-start)), end
	}
	return binary.LittleEndian.AppendUint32(b, uint32(len(c.Data)))
}

func (c *Column) decode(section []byte, count int) error {
	c.Data, c.Ends = section, append(c.Ends[:0], make([]int, count)...)
	if len(section) == 0 {
		return nil
	}
	cursor := archive.Cursor{Rest: section}
	size := uint64(len(section)) + 1
	if len(section) >= 4 {
		size = uint64(binary.LittleEndian.Uint32(section[len(section)-4:]))
	}
	cursor.Take(size)
	end := uint64(0)
	for i := range c.Ends {
		end += min(cursor.Uint(), size+1)
		c.Ends[i] = int(end)
	}
	if end != size {
		cursor.Fail()
	}
	if err := cursor.Err(); err != nil {
		return err
	}
	c.Data = section[:size]
	return nil
}
