package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
)

var (
	errUnclosedArray  = errors.New("the file ends before the array does, so later messages may be missing; export or copy it again")
	errUnclosedRecord = errors.New("this record is never closed, so it and all that follows are unread; add its missing }, or export the file again")
	errLongRecord     = fmt.Errorf("the record is longer than the limit of %d MiB, or lacks its closing }", maxRecordSize>>20)
)

// wrapper matches the start of an object that holds the records in an array. Windows PowerShell
// writes {"value":[...],"Count":2} for an array that has passed through a pipeline.
var wrapper = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(\s*\{\s*"(?:value|messages)"\s*:\s*)\[\s*\{`) })

const maxWrapperSize = 256

// documentSplitter finds the records of JSON arrays, and of objects that follow one another, a byte at a time.
type documentSplitter struct {
	emit   func(rawRecord) bool
	wanted bool
	line   int64
	arrays int
	// wrapped is set inside an object that only holds the array.
	wrapped bool

	record            rawRecord
	depth             int
	inString, escaped bool
}

// splitDocument gives each record to emit, until that returns false.
func splitDocument(text *bufio.Reader, emit func(rawRecord) bool) error {
	s := documentSplitter{emit: emit, wanted: true, line: 1}
	start, _ := text.Peek(maxWrapperSize) // A read error shows again below.
	if match := wrapper().FindSubmatch(start); match != nil {
		s.wrapped, s.line = true, int64(1+bytes.Count(match[1], []byte("\n")))
		_, _ = text.Discard(len(match[1]))
	}
	for previous := byte(0); s.wanted; {
		c, err := text.ReadByte()
		if errors.Is(err, io.EOF) {
			s.finish()
			return nil
		} else if err != nil {
			return err
		}
		s.take(c)
		if c == '\r' || c == '\n' && previous != '\r' {
			s.line++
		}
		previous = c
	}
	return nil
}

func (s *documentSplitter) take(c byte) {
	switch {
	case s.inString:
		// No string holds a line end, so a stray quote spoils only its own record.
		s.inString = c != '\n' && c != '\r' && (c != '"' || s.escaped)
		s.escaped = s.inString && c == '\\' && !s.escaped
		s.keep(c)
	case s.depth == 0:
		s.takeBetweenRecords(c)
	case c == ' ', c == '\t', c == '\r', c == '\n':
		// Indentation is most of a byte array as PowerShell writes it.
		if s.record.text[len(s.record.text)-1] != ' ' {
			s.keep(' ')
		}
	default:
		s.keep(c)
		s.inString = c == '"'
		switch c {
		case '{':
			s.depth++
		case '}':
			s.depth--
			if s.depth == 0 {
				s.flush()
			}
		}
	}
}

func (s *documentSplitter) takeBetweenRecords(c byte) {
	if s.wrapped && s.arrays == 0 && c != '[' && c != '{' {
		s.wrapped = c != '}'
		return
	}
	switch c {
	case ' ', '\t', '\r', '\n', 0x1a, 0xef, 0xbb, 0xbf: // Ctrl-Z, and the byte-order marks of joined files.
	case ',':
		s.flush()
	case '[':
		s.flush()
		s.arrays++
	case ']':
		s.flush()
		s.arrays--
	case '{':
		s.flush()
		s.depth = 1
		s.keep(c)
	default:
		// The parser reports whatever this is.
		s.inString = c == '"'
		s.keep(c)
	}
}

func (s *documentSplitter) keep(c byte) {
	switch len(s.record.text) {
	case maxRecordSize:
		s.record.err = errLongRecord
		return
	case 0:
		s.record.line = s.line
	}
	s.record.text = append(s.record.text, c)
}

func (s *documentSplitter) flush() {
	if len(s.record.text) == 0 {
		return
	}
	if s.record.err != nil {
		s.record.text = s.record.text[:0]
	}
	s.wanted = s.wanted && s.emit(s.record)
	s.record = rawRecord{text: s.record.text[:0]}
}

func (s *documentSplitter) finish() {
	if s.depth > 0 {
		s.record.err = errUnclosedRecord
	}
	s.flush()
	if s.wanted && s.depth == 0 && s.arrays > 0 {
		s.emit(rawRecord{line: s.line, err: errUnclosedArray})
	}
}
