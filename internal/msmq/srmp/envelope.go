package srmp

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const (
	maxEnvelope = 1 << 20
	maxDepth    = 64
	maxFields   = 1024
	// deepestField is the depth of Envelope/Header/services/deliveryReceiptRequest/sendTo.
	deepestField = 5
	maxName      = 64
)

// envelope holds the text of the SOAP header's elements by their path in lower
// case, without namespaces: the specification's own examples vary both. Its
// methods keep the first error.
type envelope struct {
	fields map[string]string
	err    error
}

func parseEnvelope(text []byte) (*envelope, error) {
	if len(text) > maxEnvelope {
		return nil, fmt.Errorf("its SOAP envelope is longer than %d bytes", maxEnvelope)
	}
	d := xml.NewDecoder(bytes.NewReader(text))
	d.Strict = false // a bare & in a label must not cost the message
	// ASCII is the same under most names, and other bytes that are not UTF-8 still fail.
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	e := &envelope{fields: map[string]string{}}
	var path []string
	var content []byte
	for {
		token, err := d.RawToken()
		if errors.Is(err, io.EOF) {
			return e, nil
		}
		if err != nil {
			return nil, fmt.Errorf("its SOAP envelope is not XML: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			path, content = append(path, strings.ToLower(name[:min(len(name), maxName)])), content[:0]
			if len(path) > maxDepth {
				return nil, fmt.Errorf("its SOAP envelope is nested deeper than %d", maxDepth)
			}
		case xml.CharData:
			content = append(content, token...)
		case xml.EndElement:
			e.add(path, content)
			path, content = path[:max(0, len(path)-1)], content[:0]
		}
	}
}

func (e *envelope) add(path []string, content []byte) {
	if len(path) > 2 && len(path) <= deepestField && path[1] == "header" && len(e.fields) < maxFields {
		if key := strings.Join(path[2:], "/"); !e.has(key) {
			e.fields[key] = string(content)
		}
	}
}

func (e *envelope) has(path string) bool {
	_, ok := e.fields[path]
	return ok
}

func (e *envelope) text(path string) string { return strings.TrimSpace(e.fields[path]) }

func (e *envelope) check(path string, err error) {
	if err != nil && e.err == nil && e.text(path) != "" {
		e.err = fmt.Errorf("its SOAP header %s has the invalid value %.60q", path, e.text(path))
	}
}

func (e *envelope) number(path string, bits int) uint64 {
	n, err := strconv.ParseUint(e.text(path), 10, bits)
	e.check(path, err)
	return n
}

func (e *envelope) bytes(path string) []byte {
	b, err := base64.StdEncoding.AppendDecode(nil, []byte(strings.Join(strings.Fields(e.fields[path]), "")))
	e.check(path, err)
	return b
}

func (e *envelope) guid(path string) msmq.GUID {
	g, err := msmq.ParseGUID(e.text(path))
	e.check(path, err)
	return g
}

// id reads uuid:NUMBER@GUID. Senders other than MSMQ write other forms, which the receiver ignores too.
func (e *envelope) id(path string) msmq.MessageID {
	number, source, _ := strings.Cut(strings.TrimPrefix(e.text(path), "uuid:"), "@")
	id, _ := msmq.ParseMessageID(source + `\` + number)
	return id
}

// sequenceID reads uid:GUID\NUMBER.
func (e *envelope) sequenceID(path string) uint64 {
	_, number, _ := strings.Cut(e.text(path), `\`)
	n, err := strconv.ParseUint(number, 10, 64)
	e.check(path, err)
	return n
}

// seconds returns a time as seconds since 1970, and zero when absent.
func (e *envelope) seconds(path string) int64 {
	t, err := time.Parse("20060102T150405", strings.TrimSuffix(e.text(path), "Z"))
	if err != nil {
		t, err = time.Parse(time.RFC3339, strings.TrimSuffix(e.text(path), "Z")+"Z")
	}
	e.check(path, err)
	if err != nil {
		return 0
	}
	return min(max(t.Unix(), 0), msmq.Infinite)
}

// lifetime turns a deadline into seconds from sent.
func (e *envelope) lifetime(path string, sent uint32) uint32 {
	const never = 1<<31 - 1 // 20380119T031407, as in the specification's examples
	deadline := e.seconds(path)
	if deadline == 0 || deadline == never {
		return msmq.Infinite
	}
	return uint32(max(0, deadline-int64(sent)))
}

// formatName turns the URI in an element into a format name.
func (e *envelope) formatName(path string) string { return formatNameOf(e.text(path)) }

func formatNameOf(uri string) string {
	if name, ok := strings.CutPrefix(uri, "MSMQ:"); ok || uri == "" {
		return name
	}
	return "DIRECT=" + uri
}

func (e *envelope) formatNames(path string) (names []string) {
	for line := range strings.Lines(e.text(path)) {
		if uri := strings.TrimSpace(line); uri != "" {
			names = append(names, formatNameOf(uri))
		}
	}
	return names
}
