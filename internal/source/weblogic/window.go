package weblogic

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

const (
	readSize = 256 << 10
	// lookahead is enough to tell what a piece of markup is.
	lookahead = 256
)

// window is the unread part of a text stream that is in memory.
type window struct {
	source io.Reader
	text   string
	line   int64
	passed int64
	ended  bool
	err    error
}

// grow reads more, and reports whether there was both more and room for it.
func (w *window) grow() bool {
	n := min(max(len(w.text), readSize), maxMessageXML-len(w.text))
	if w.ended || n <= 0 {
		return false
	}
	var b strings.Builder
	b.Grow(len(w.text) + n)
	b.WriteString(w.text)
	read, err := io.CopyN(&b, w.source, int64(n))
	w.text, w.ended = b.String(), err != nil
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return read > 0
}

func (w *window) peek() string {
	if len(w.text) < lookahead {
		w.grow()
	}
	return w.text
}

func (w *window) skip(n int) {
	w.line = w.lineAt(n)
	w.passed += int64(n)
	w.text = w.text[n:]
}

func (w *window) lineAt(offset int) int64 {
	return w.line + int64(strings.Count(w.text[:offset], "\n"))
}

// skipAll passes the characters in set.
func (w *window) skipAll(set string) {
	for {
		w.skip(len(w.peek()) - len(strings.TrimLeft(w.text, set)))
		if len(w.text) >= lookahead || w.ended {
			return
		}
	}
}

// skipTo stops at the next c, or at the end.
func (w *window) skipTo(c byte) {
	for w.peek() != "" {
		if i := strings.IndexByte(w.text, c); i >= 0 {
			w.skip(i)
			return
		}
		w.skip(len(w.text))
	}
}

// measure grows the window until length finds the end of what starts there.
// It returns -1 if that never happens.
func (w *window) measure(length func(string) int) int {
	for {
		if n := length(w.text); n >= 0 || !w.grow() {
			return n
		}
	}
}

// sectionLength measures a comment, processing instruction, CDATA section or
// document type declaration. It is 0 for anything else, and -1 without an end.
func sectionLength(s string) int {
	if strings.HasPrefix(s, "<!DOCTYPE") {
		return tagLength(s)
	}
	opener, closer := xmltree.Section(s)
	n := strings.Index(s[len(opener):], closer)
	if n < 0 {
		return -1
	}
	return len(opener) + n + len(closer)
}

// tagLength finds the > that ends a tag, passing over quotes and over the
// internal subset of a document type declaration, which is never read.
func tagLength(s string) int {
	inSubset := false
	for i := 1; i < len(s); i++ {
		n := 1
		switch c := s[i]; {
		case c == '>' && !inSubset:
			return i + 1
		case c == '[' || c == ']':
			inSubset = c == '['
		case c == '"' || c == '\'':
			if n = strings.IndexByte(s[i+1:], c); n >= 0 {
				n += 2
			}
		case strings.HasPrefix(s[i:], "<!--"):
			n = sectionLength(s[i:])
		}
		if n < 0 {
			break
		}
		i += n - 1
	}
	return -1
}

// decodeText returns the document as UTF-8.
func decodeText(source io.Reader) (io.Reader, error) {
	raw := bufio.NewReader(source)
	head, err := raw.Peek(lookahead)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	declared := charset.Declared(head)
	if declared == "" || charset.IsUnicode(declared) {
		return textfile.NewReader(raw), nil
	}
	codePage := charset.CodePage(declared)
	if codePage == nil {
		return nil, fmt.Errorf("its XML declaration names the unknown encoding %q; convert the file to UTF-8 and declare that", declared)
	}
	return codePage.NewDecoder().Reader(raw), nil
}
