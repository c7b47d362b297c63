package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB; put one message on each line", maxRecordSize>>20)

// splitLines gives each line that is not blank to emit, until that returns false.
func splitLines(text *bufio.Reader, emit func(rawRecord) bool) error {
	lines := lineReader{text: text}
	for number := int64(1); ; number++ {
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, errLongLine) {
			return err
		}
		// Joined files bring their byte-order marks along, and DOS tools end with Ctrl-Z.
		line = bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\x1a")
		if (err != nil || len(line) > 0) && !emit(rawRecord{line, number, err}) {
			return nil
		}
	}
}

// lineReader splits at LF, CR LF or a lone CR.
type lineReader struct {
	text    *bufio.Reader
	line    []byte
	afterCR bool
}

// next returns a line that is valid until the next call. It skips one that is too long.
func (l *lineReader) next() ([]byte, error) {
	l.line = l.line[:0]
	size := 0
	for {
		if _, err := l.text.Peek(1); err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		} else if err != nil {
			break
		}
		chunk, _ := l.text.Peek(l.text.Buffered())
		if l.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
			_, _ = l.text.Discard(1)
		}
		end := lineEnd(chunk)
		size += end
		if size <= maxRecordSize {
			l.line = append(l.line, chunk[:end]...)
		}
		l.afterCR = end < len(chunk) && chunk[end] == '\r'
		_, _ = l.text.Discard(min(end+1, len(chunk)))
		if end < len(chunk) {
			break
		}
	}
	if size > maxRecordSize {
		return nil, errLongLine
	}
	return l.line, nil
}

func lineEnd(chunk []byte) int {
	// Short steps keep a file without any LF from being searched again and again.
	const step = 4096
	for start := 0; start < len(chunk); start += step {
		part := chunk[start:min(start+step, len(chunk))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return start + cr
		} else if end >= 0 {
			return start + end
		}
	}
	return len(chunk)
}
