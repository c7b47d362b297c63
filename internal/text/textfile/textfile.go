// Package textfile reads text as Windows tools save it.
package textfile

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

const bufferSize = 256 << 10

// NewReader returns the text of r in UTF-8 without a byte-order mark. Bytes
// that are not UTF-16 pass through unchanged, valid or not.
func NewReader(r io.Reader) *bufio.Reader {
	buffered := bufio.NewReaderSize(r, bufferSize)
	// A slow pipe should not have to deliver more. A read error shows again on the caller's first read.
	start, _ := buffered.Peek(3)
	order := unicode.LittleEndian
	switch charset.Detect(start) {
	case charset.UTF8:
		if string(start) == "\ufeff" {
			_, _ = buffered.Discard(len(start))
		}
		return buffered
	case charset.UTF16BE:
		order = unicode.BigEndian
	case charset.UTF16LE:
	}
	decoder := unicode.UTF16(order, unicode.UseBOM).NewDecoder()
	return bufio.NewReaderSize(transform.NewReader(buffered, decoder), bufferSize)
}
