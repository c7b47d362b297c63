package wcf

import "encoding/binary"

// span is a range of offsets.
type span struct{ start, end int }

func (s span) of(data []byte) []byte { return data[s.start:s.end] }

// cursor reads bytes in order. It keeps its first failure, after which it is at
// the end and every read returns zero.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.data)
}

func (c *cursor) peek() byte {
	if c.at < len(c.data) {
		return c.data[c.at]
	}
	return 0
}

func (c *cursor) byte() byte {
	if c.at >= len(c.data) {
		c.fail(errTruncated)
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

func (c *cursor) take(n int) []byte {
	if n < 0 || n > c.left() {
		c.fail(errTruncated)
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

// size reads 31 bits, seven at a time (MC-NMF 2.2.2, MC-NBFX 2.1.2).
func (c *cursor) size() int {
	n := 0
	for shift := 0; ; shift += 7 {
		b := c.byte()
		if shift == 28 && b > 7 {
			c.fail(errFraming)
			return 0
		}
		n |= int(b&0x7F) << shift
		if b < 0x80 {
			return n
		}
	}
}

// sized reads a size and that many bytes.
func (c *cursor) sized() []byte { return c.take(c.size()) }

// littleEndian reads an unsigned number of the given width.
func (c *cursor) littleEndian(width int) int {
	n := 0
	for i, b := range c.take(width) {
		n |= int(b) << (8 * i)
	}
	return n
}

func appendSize(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSized(out, data []byte) []byte { return append(appendSize(out, len(data)), data...) }
