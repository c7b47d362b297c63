// Package mimepart splits multipart content where it lies, for MTOM and for MSMQ over HTTP.
// mime/multipart would not say where a part is, and needs a line end before a boundary, which MSMQ leaves out.
package mimepart

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
	"strings"
)

// maxHeaders bounds the header lines of one part.
const maxHeaders = 64 << 10

// The reasons why content cannot be split.
var (
	ErrUnclosed = errors.New("its MIME parts do not end with the closing boundary")
	ErrHeaders  = errors.New("a MIME part has no blank line after its headers")
)

// Headers is a block of header lines, of a part or of an HTTP message.
type Headers string

// ReadHeaders returns the lines of b up to and including the first empty one, or nothing if there is none.
func ReadHeaders(b []byte) Headers { return Headers(b[:HeadersSize(b)]) }

// HeadersSize is the length of what [ReadHeaders] returns.
func HeadersSize(b []byte) (size int) {
	for line := range bytes.Lines(b) {
		size += len(line)
		if string(line) == "\n" || string(line) == "\r\n" {
			return size
		}
	}
	return 0
}

// Get returns the first value of that name, with continuation lines joined.
func (h Headers) Get(name string) string {
	value, found := "", false
	for line := range strings.Lines(string(h)) {
		key, rest, _ := strings.Cut(line, ":")
		switch continues := line[0] == ' ' || line[0] == '\t'; {
		case found && !continues:
			return value
		case found:
			value = strings.TrimSpace(value + " " + strings.TrimSpace(line))
		case strings.EqualFold(key, name):
			value, found = strings.TrimSpace(rest), true
		}
	}
	return value
}

// Part has its content at Start:End of the whole.
type Part struct {
	Headers
	Start, End int
}

// Split yields the parts of data, and then an error unless the closing boundary follows them.
func Split(data []byte, boundary string) iter.Seq2[Part, error] {
	delimiter := []byte("--" + boundary)
	return func(yield func(Part, error) bool) {
		for at := findDelimiter(data, 0, delimiter); at >= 0; {
			at += len(delimiter)
			if bytes.HasPrefix(data[at:], []byte("--")) {
				return
			}
			at += bytes.IndexByte(data[at:], '\n') + 1
			p := Part{Headers: ReadHeaders(data[at:min(len(data), at+maxHeaders)])}
			p.Start = at + len(p.Headers)
			p.End, at = p.findEnd(data, delimiter)
			if at < 0 {
				break
			}
			if p.Headers == "" {
				yield(Part{}, ErrHeaders)
				return
			}
			if !yield(p, nil) {
				return
			}
		}
		yield(Part{}, ErrUnclosed)
	}
}

// findEnd trusts a stated length that ends at a delimiter, so that a body may hold the delimiter itself.
func (p Part) findEnd(data, delimiter []byte) (end, next int) {
	if size, err := strconv.Atoi(p.Get("Content-Length")); err == nil && size >= 0 && size <= len(data)-p.Start {
		end = p.Start + size
		if rest := bytes.TrimLeft(data[end:], "\r\n"); bytes.HasPrefix(rest, delimiter) {
			return end, len(data) - len(rest)
		}
	}
	next = findDelimiter(data, p.Start, delimiter)
	return p.Start + len(bytes.TrimSuffix(data[p.Start:max(next, p.Start)], []byte("\r\n"))), next
}

// findDelimiter returns -1 if there is none. A longer boundary that starts alike is none.
func findDelimiter(data []byte, from int, delimiter []byte) int {
	for {
		index := bytes.Index(data[from:], delimiter)
		if index < 0 {
			return -1
		}
		from += index + len(delimiter)
		if rest := data[from:]; bytes.HasPrefix(rest, []byte("--")) || bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r"), []byte("\n")) {
			return from - len(delimiter)
		}
	}
}
