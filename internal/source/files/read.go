package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

const (
	// maxRecordSize leaves room for the largest message in base64.
	maxRecordSize = dump.MaxMessageSize / 2 * 3
	// A chunk of records is one piece of work for a processor.
	chunkSize, maxChunkRecords = 512 << 10, 1024
)

// JSONReader reads messages from JSON in UTF-8 or UTF-16, with any line ends.
type JSONReader struct {
	// Document says that the records are in an array or run over several lines. Otherwise each line is one.
	Document bool

	unread unreadKeys
	copies copies
}

// rawRecord is the text of a record and the line on which it starts, or why there is none.
type rawRecord struct {
	text []byte
	line int64
	err  error
}

type chunk struct {
	records []rawRecord
	text    []byte
}

var chunks parallel.Pool[chunk]

type parsedRecord struct {
	message dump.Message
	line    int64
	// whole is set unless fault is in the place of the message.
	whole   bool
	fault   error
	unread  []unreadKey
	derived derived
	claim   claim
}

// damage returns the record's fault with its place.
func (r *parsedRecord) damage(file string) error {
	d := &dump.DamageError{File: file, Offset: -1, Place: fmt.Sprintf("line %d", r.line), Err: r.fault}
	if !r.whole && !errors.Is(r.fault, errUnclosedArray) {
		d.Lost = 1
	}
	return d
}

// Messages yields the messages of r. A bad record is a [dump.DamageError], and reading goes on.
// A message that states no origin gets name and its line number.
func (j *JSONReader) Messages(name string, r io.Reader) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		j.unread, j.copies = unreadKeys{file: name}, copies{}
		defer j.copies.claims.Close()
		sizeOf := func(c *chunk) int64 { return int64(len(c.text)) }
		parse := func(c *chunk) ([]parsedRecord, error) { return c.parse(name), nil }
		for records, err := range parallel.Map(j.chunks(textfile.NewReader(r)), parallel.Budget/4, sizeOf, parse) {
			if err != nil {
				yield(dump.Message{}, err)
				return
			}
			for i := range records {
				record := &records[i]
				j.unread.add(record.unread)
				if err := j.copies.separate(record); err != nil {
					yield(dump.Message{}, err)
					return
				}
				if record.fault != nil && !yield(dump.Message{}, record.damage(name)) || record.whole && !yield(record.message, nil) {
					return
				}
			}
		}
	}
}

// Findings say what may not have been taken as it was meant, once the messages have been read.
func (j *JSONReader) Findings() []dump.Finding {
	return append(j.unread.findings(), j.copies.findings(j.unread.file)...)
}

func (j *JSONReader) chunks(text *bufio.Reader) iter.Seq2[*chunk, error] {
	split := splitLines
	if j.Document {
		split = splitDocument
	}
	return func(yield func(*chunk, error) bool) {
		c, wanted := chunks.Get(), true
		err := split(text, func(record rawRecord) bool {
			c.add(record)
			if len(c.text) >= chunkSize || len(c.records) == maxChunkRecords {
				wanted = yield(c, nil)
				c = chunks.Get()
			}
			return wanted
		})
		if wanted && yield(c, nil) && err != nil {
			yield(nil, err)
		}
	}
}

// add copies the record, whose text its splitter reuses.
func (c *chunk) add(record rawRecord) {
	start := len(c.text)
	c.text = append(c.text, record.text...)
	record.text = c.text[start:]
	c.records = append(c.records, record)
}

// parse uses the chunk up.
func (c *chunk) parse(name string) []parsedRecord {
	var parser recordParser
	parsed := make([]parsedRecord, len(c.records))
	for i, record := range c.records {
		p := &parsed[i]
		p.line, p.fault = record.line, record.err
		if p.fault == nil {
			p.message, p.fault = parser.parse(record.text, dump.Origin{File: name, Line: record.line})
		}
		if p.fault == nil {
			p.whole, p.unread, p.fault, p.derived = true, parser.unread, parser.misread, parser.derived
			p.claim = takeClaim(&p.message)
		}
	}
	checkDerived(parsed)
	clear(c.records)
	c.records, c.text = c.records[:0], c.text[:0]
	chunks.Put(c, cap(c.text))
	return parsed
}

// IsJSONDocument tells, from the start of a text, records in an array or with line breaks inside them.
func IsJSONDocument(start []byte) bool {
	if items, isArray := bytes.CutPrefix(start, []byte("[")); isArray {
		items = bytes.TrimSpace(items)
		return len(items) == 0 || items[0] == '{' || items[0] == ']'
	}
	if wrapper().Match(start[:min(len(start), maxWrapperSize)]) {
		return true
	}
	end := bytes.IndexAny(start, "\r\n")
	if end < 0 || start[0] != '{' {
		return false
	}
	// In JSON Lines whose first line is damaged, a record still starts the second.
	first, next := bytes.TrimSpace(start[:end]), bytes.TrimSpace(start[end:])
	return bytes.IndexByte([]byte("{[,"), first[len(first)-1]) >= 0 && bytes.HasPrefix(next, []byte(`"`))
}
