package msmq

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// cursor reads a packet of a stated size, of which data may hold only the start.
// It remembers its first error, after which every read gives zeros.
type cursor struct {
	data   []byte
	size   int
	offset int
	err    error
	// strict makes text insist on one NUL, at the end.
	strict bool
}

func (c *cursor) fail(reason string) {
	if c.err == nil {
		c.err = malformed(reason)
	}
}

// bytes returns the next n bytes, or those that are there when the data is cut short.
func (c *cursor) bytes(n uint64) []byte {
	if c.err != nil || n == 0 {
		return nil
	}
	if n > uint64(c.size-c.offset) {
		c.fail("a field runs past the end of the packet")
		return nil
	}
	start := min(c.offset, len(c.data))
	c.offset += int(n)
	end := min(c.offset, len(c.data))
	if end < c.offset {
		c.err = ErrTruncated
	}
	return c.data[start:end:end]
}

func (c *cursor) uint16() uint16 {
	if b := c.bytes(2); len(b) == 2 {
		return binary.LittleEndian.Uint16(b)
	}
	return 0
}

func (c *cursor) uint32() uint32 {
	if b := c.bytes(4); len(b) == 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

func (c *cursor) uint64() uint64 { return uint64(c.uint32()) | uint64(c.uint32())<<32 }

func (c *cursor) guid() (g GUID) {
	copy(g[:], c.bytes(16))
	return g
}

// align skips padding, which holds junk and which a packet's last field may lack.
func (c *cursor) align() { c.offset = min((c.offset+3)&^3, c.size) }

// text reads n bytes of UTF-16 and drops the closing NUL.
func (c *cursor) text(n uint64) Text {
	b := c.bytes(n)
	if c.strict && n > 0 && c.err == nil && len(beforeNUL(b)) != len(b)-2 {
		c.fail("text that does not end at its first NUL")
	}
	if end := len(b) - 2; end >= 0 && b[end] == 0 && b[end+1] == 0 {
		return b[:end:end]
	}
	return b
}

// Text is a string as on the wire: UTF-16LE, not always valid, here without its NUL.
type Text []byte

// AppendText appends s in UTF-16LE.
func AppendText(t Text, s string) Text { return charset.UTF16LE.AppendEncoded(t, []byte(s)) }

// Decode returns the text in UTF-8, with U+FFFD for lone surrogates, and whether that is exact.
func (t Text) Decode() (s string, exact bool) {
	var buffer [256]byte
	out := charset.UTF16LE.AppendDecoded(buffer[:0], t)
	exact = len(t)%2 == 0 && (!bytes.ContainsRune(out, utf8.RuneError) || bytes.Equal(charset.UTF16LE.AppendEncoded(nil, out), t))
	return string(out), exact
}

func (t Text) String() string {
	s, _ := t.Decode()
	return s
}

func (t Text) appendTerminated(b []byte) []byte { return append(append(b, t...), 0, 0) }

func append16(b []byte, values ...uint16) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint16(b, v)
	}
	return b
}

func append32(b []byte, values ...uint32) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

// pad fills the packet that starts at b[start] to a multiple of four bytes.
func pad(b []byte, start int) []byte {
	return append(b, "\x00\x00\x00"[:(start-len(b))&3]...)
}

func flag[T uint16 | uint32](set bool, bit T) T {
	if set {
		return bit
	}
	return 0
}
