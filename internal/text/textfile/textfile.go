// Package textfile reads text as Windows tools save it.
package textfile

import (
	"bufio"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 256 << 10

// Encodings ends a sentence about a file that [NewReader] did not turn into text.
const Encodings = "UTF-8, or UTF-16 with a byte-order mark"

// NewReader returns the text of r in UTF-8 without a byte-order mark. Without
// the mark of UTF-16 the bytes pass through unchanged, valid or not.
func NewReader(r io.Reader) *bufio.Reader {
	buffered := bufio.NewReaderSize(r, bufferSize)
	// Most files have no mark, and are spared two copies. A read error shows again on the caller's first read.
	if start, err := buffered.Peek(1); err == nil && start[0] < utf8.RuneSelf {
		return buffered
	}
	return bufio.NewReader(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
}

// ReadAll returns the first limit bytes of r's text, with every line ending in \n.
// It reports whether they were all.
func ReadAll(r io.Reader, limit int) (text string, whole bool, err error) {
	data, err := io.ReadAll(io.LimitReader(NewReader(r), int64(limit)+1))
	text = strings.TrimRight(string(data), "\x00\x1a") + "\n" // padding, and the end mark that copy /a adds
	// Joined files bring their byte-order marks along.
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text), len(data) <= limit, err
}
