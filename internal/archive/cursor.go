package archive

import (
	"encoding/binary"
	"fmt"
)

// AppendBytes appends value behind its length.
func AppendBytes[T string | []byte](b []byte, value T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

// AppendUints appends each number as a varint.
func AppendUints(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// Cursor reads the varints and byte strings that sections are made of. It
// remembers a short read, and returns zeros after one.
type Cursor struct {
	Rest  []byte
	short bool
}

// Uint reads an unsigned varint.
func (c *Cursor) Uint() uint64 {
	if len(c.Rest) > 0 && c.Rest[0] < 0x80 {
		value := c.Rest[0]
		c.Rest = c.Rest[1:]
		return uint64(value)
	}
	value, n := binary.Uvarint(c.Rest)
	if n <= 0 {
		c.Fail()
		return 0
	}
	c.Rest = c.Rest[n:]
	return value
}

// Int reads a zigzag varint.
func (c *Cursor) Int() int64 {
	value := c.Uint()
	return int64(value>>1) ^ -int64(value&1)
}

// Take returns the next n bytes, which alias the section.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Fail()
		return nil
	}
	value := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return value
}

// Bytes reads what AppendBytes wrote. The result aliases the section.
func (c *Cursor) Bytes() []byte { return c.Take(c.Uint()) }

// Text reads what AppendBytes wrote, as a copy.
func (c *Cursor) Text() string { return string(c.Bytes()) }

// Fail marks the section as malformed.
func (c *Cursor) Fail() { c.Rest, c.short = nil, true }

// Err returns an error that wraps ErrCorrupt if any read fell short.
func (c *Cursor) Err() error {
	if c.short {
		return fmt.Errorf("%w: a column is malformed", ErrCorrupt)
	}
	return nil
}
