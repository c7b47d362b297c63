// Package textfile reads text as Windows tools save it.
package textfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 256 << 10

// NewReader returns the text of r in UTF-8 without a byte-order mark. UTF-16
// is told by its mark, or by a first character from ASCII. Other bytes pass
// through unchanged, valid or not.
func NewReader(r io.Reader) *bufio.Reader {
	buffered := bufio.NewReaderSize(r, bufferSize)
	// A read error shows again on the caller's first read.
	start, _ := buffered.Peek(3)
	var order unicode.Endianness
	switch {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		_, _ = buffered.Discard(3)
		return buffered
	case len(start) < 2:
		return buffered
	case start[0] == 0xff && start[1] == 0xfe, isASCII(start[0]) && start[1] == 0:
		order = unicode.LittleEndian
	case start[0] == 0xfe && start[1] == 0xff, start[0] == 0 && isASCII(start[1]):
		order = unicode.BigEndian
	default:
		return buffered
	}
	decoder := unicode.UTF16(order, unicode.UseBOM).NewDecoder()
	return bufio.NewReaderSize(transform.NewReader(buffered, decoder), bufferSize)
}

func isASCII(b byte) bool { return b != 0 && b < 0x80 }
