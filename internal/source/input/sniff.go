package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// Kind is what a file holds.
type Kind uint8

// The kinds of input.
const (
	Body Kind = iota
	Archive
	Capture
	JSONLines
	WebLogic
)

const sniffSize = 64 << 10

// unknownError is a file that holds no messages that we can read.
type unknownError struct{ name, reason string }

func (e *unknownError) Error() string { return e.name + " " + e.reason }

func sniff(name string, content *bufio.Reader) (Kind, error) {
	// A slow pipe should not have to fill the buffer to be recognised.
	if head, _ := content.Peek(2); string(head) == `{"` {
		return JSONLines, nil
	}
	head, _ := content.Peek(16)
	if isCapture(head) {
		return Capture, nil
	}
	head, err := content.Peek(sniffSize)
	switch {
	case len(head) == 0 && !errors.Is(err, io.EOF):
		return 0, err
	case len(head) == 0:
		return 0, &unknownError{name, "is empty; check that it was copied whole, or add --raw if it is an empty message body"}
	case archive.Sniff(head):
		return Archive, nil
	case isCapture(head):
		return Capture, nil
	}
	if advice := captureAdvice(name, head); advice != "" {
		return 0, &unknownError{name, advice}
	}
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(head)))
	text = bytes.TrimSpace(text)
	if kind, found, err := sniffText(name, text); found || err != nil {
		return kind, err
	}
	// An archive that has lost its first bytes still holds blocks.
	if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".partial"), ".mqa") {
		return Archive, nil
	}
	return 0, &unknownError{name, "is not an archive, a packet capture, JSON Lines or a WebLogic export, to judge by its first bytes; " + guess(head, text)}
}

func sniffText(name string, text []byte) (kind Kind, found bool, err error) {
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	switch {
	case string(bytes.TrimSpace(firstLine)) == "{" && !bytes.Contains(text, []byte("\n{\"")),
		bytes.HasPrefix(text, []byte("[")) && bytes.HasPrefix(bytes.TrimSpace(text[1:]), []byte("{")):
		return 0, false, &unknownError{name, "is one JSON document, not JSON Lines; put each record on a line of its own, " +
			"as \"jq -c '.[]'\" or ConvertTo-Json -Compress on each object does"}
	case bytes.HasPrefix(text, []byte("{")):
		return JSONLines, true, nil
	case isWebLogic(text):
		return WebLogic, true, nil
	case bytes.Contains(text, []byte("\n{\"")) && bytes.Contains(text, []byte(`"body"`)):
		return JSONLines, true, nil // The first line is damaged, or is a title.
	}
	return 0, false, nil
}

func guess(head, text []byte) string {
	switch {
	case len(text) == 0:
		return "it holds only white space; check that it was copied whole"
	case bytes.HasPrefix(head, []byte("\x00\x01\x00\x01")):
		return "it looks like a WCF message body, so add --raw"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return "it is a zip file, so unpack it first"
	case bytes.Contains(head, []byte("MQAB")):
		return "it may be a damaged archive, so try 'mqrescue recover'"
	}
	return "if it is one message body, add --raw"
}
