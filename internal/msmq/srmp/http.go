// Package srmp reads MSMQ over HTTP (MC-MQSRM) from captured bytes.
//
// net/http and mime/multipart do not fit: a capture delivers bytes in pieces
// with holes, and MSMQ writes its MIME boundaries without the line break before them.
package srmp

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/mimepart"
)

const (
	// MaxHead bounds a start line with its headers.
	MaxHead = 32 << 10
	// MaxSize bounds a post: a message of 4 MiB with its envelope and MIME parts.
	MaxSize = 5 << 20

	maxMethod = len("PROPPATCH")
)

// ErrIncomplete means that more bytes are needed. ErrNotHTTP means that none would help.
var (
	ErrIncomplete = errors.New("incomplete HTTP message")
	ErrNotHTTP    = errors.New("not an HTTP/1 message")
)

// Head is the start line and the headers of a request or response.
type Head struct {
	// Method is empty for a response, and Status zero for a request.
	Method string
	Status int
	// MSMQ is set for a post that carries an SRMP message.
	MSMQ bool
	// Size is that of the whole message. For a chunked one it is zero until Measure finds the end.
	Size int

	contentType string
	size        int
	chunked     bool
	// nextChunk is where Measure goes on.
	nextChunk int
}

// AnswerHasNoLength reports whether the response to this request cannot be measured by its own headers.
func (h *Head) AnswerHasNoLength() bool {
	return slices.Contains([]string{"HEAD", "CONNECT"}, h.Method)
}

// MayBePost reports whether b starts like a post, to a server or to a proxy, or is cut short before that shows.
func MayBePost(b []byte) bool {
	return slices.ContainsFunc([]string{"POST /", "POST http"}, func(prefix string) bool {
		n := min(len(b), len(prefix))
		return strings.EqualFold(string(b[:n]), prefix[:n])
	})
}

// StartsMSMQPost reports whether b, which may end anywhere, is the start of a post that carries MSMQ.
// Where b ends too soon to tell, the answer is ifUnsure.
func StartsMSMQPost(b []byte, ifUnsure bool) bool {
	if !MayBePost(b) {
		return false
	}
	if h, err := ParseHead(b); !errors.Is(err, ErrIncomplete) {
		return h.MSMQ
	}
	line, headers, _ := strings.Cut(string(b), "\n")
	words := strings.Fields(line)
	return ifUnsure || len(words) > 1 && carriesMSMQ(words[1], headers)
}

// carriesMSMQ tells a post by its SOAPAction (MC-MQSRM 2.2.2), by the usual virtual directory,
// or by the MIME boundary of that specification's examples.
func carriesMSMQ(target, headers string) bool {
	path := strings.ToLower(target)
	if rest, throughProxy := strings.CutPrefix(path, "http://"); throughProxy {
		path = rest[max(0, strings.IndexByte(rest, '/')):]
	}
	return strings.HasPrefix(path, "/msmq/") || strings.EqualFold(strings.Trim(mimepart.Headers(headers).Get("SOAPAction"), `"`), "MSMQMessage") ||
		strings.Contains(headers, "MSMQ - SOAP boundary")
}

// ParseHead reads the head at the start of b.
func ParseHead(b []byte) (Head, error) {
	if !mayBeHTTP(b) {
		return Head{}, ErrNotHTTP
	}
	size := mimepart.HeadersSize(b[:min(len(b), MaxHead)])
	if size == 0 {
		if len(b) >= MaxHead {
			return Head{}, ErrNotHTTP
		}
		return Head{}, ErrIncomplete
	}
	line, rest, _ := strings.Cut(string(b[:size]), "\n")
	h := Head{size: size, nextChunk: size}
	if !h.parseStartLine(strings.Fields(line), rest) {
		return Head{}, ErrNotHTTP
	}
	headers := mimepart.Headers(rest)
	h.contentType = headers.Get("Content-Type")
	if h.Status != 0 && (h.Status < 200 || h.Status == 204 || h.Status == 304) {
		h.Size = size
		return h, nil
	}
	if h.chunked = strings.Contains(strings.ToLower(headers.Get("Transfer-Encoding")), "chunked"); h.chunked {
		return h, nil
	}
	h.Size = size
	if text := headers.Get("Content-Length"); text != "" {
		length, err := strconv.ParseUint(text, 10, 48)
		if err != nil {
			return Head{}, ErrNotHTTP
		}
		h.Size += int(length)
	}
	return h, nil
}

// mayBeHTTP tells from the first bytes, so that other traffic is not buffered.
func mayBeHTTP(b []byte) bool {
	for i, c := range b[:min(len(b), maxMethod+1)] {
		if i >= 3 && (c == ' ' || c == '/') {
			return true
		}
		if c < 'A' || c > 'Z' {
			return false
		}
	}
	return len(b) <= maxMethod
}

func (h *Head) parseStartLine(words []string, headers string) bool {
	switch {
	case len(words) >= 2 && strings.HasPrefix(words[0], "HTTP/1."):
		h.Status, _ = strconv.Atoi(words[1]) // checked by its range
		return h.Status >= 100 && h.Status <= 599
	case len(words) >= 3 && strings.HasPrefix(words[len(words)-1], "HTTP/1."):
		h.Method, h.MSMQ = words[0], words[0] == "POST" && carriesMSMQ(words[1], headers)
		return true
	}
	return false
}

// Measure sets Size, given the bytes of the message so far. Calls with ever more bytes take linear time.
func (h *Head) Measure(b []byte) error {
	for h.Size == 0 {
		data, next, err := chunkAt(b, h.nextChunk)
		if err != nil {
			return err
		}
		if len(data) == 0 {
			h.Size = next
		}
		h.nextChunk = next
	}
	return nil
}

// chunkAt returns the data of the chunk at an offset, and the offset after it. The last chunk is empty.
func chunkAt(b []byte, at int) (data []byte, next int, err error) {
	const maxLine = 256
	line, _, whole := bytes.Cut(b[at:min(len(b), at+maxLine)], []byte("\n"))
	if !whole && len(line) < maxLine {
		return nil, 0, ErrIncomplete
	}
	digits, _, _ := strings.Cut(string(line), ";")
	size, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 31)
	start := at + len(line) + 1
	end := start + int(size)
	if err != nil || !whole || end > 2*MaxSize {
		return nil, 0, ErrNotHTTP
	}
	rest := b[min(len(b), end):min(len(b), end+MaxHead)]
	switch closing := mimepart.HeadersSize(rest); { // the line break after the data, or the trailers
	case closing > 0:
		return b[start:end], end + closing, nil
	case len(rest) == MaxHead || size > 0 && len(rest) >= 2:
		return nil, 0, ErrNotHTTP
	}
	return nil, 0, ErrIncomplete
}

// body returns the content of a whole, measured message.
func (h *Head) body(message []byte) []byte {
	if !h.chunked {
		return message[h.size:h.Size]
	}
	var body []byte
	for at := h.size; ; {
		data, next, err := chunkAt(message, at)
		if err != nil || len(data) == 0 {
			return body
		}
		body, at = append(body, data...), next
	}
}
