package readable

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// markupKind tells XML and JSON, whole or damaged, from other text.
func markupKind(text []byte) Kind {
	text = skipSpace(text)
	if len(text) == 0 {
		return PlainText
	}
	switch text[0] {
	case '<':
		second, _ := utf8.DecodeRune(text[1:])
		if (unicode.IsLetter(second) || second == '_' || second == '?' || second == '!') && !beginsWithControls(text) && !isLooseHTML(text) {
			return XML
		}
	case '{', '[', '"', '/':
		if beginsAsJSON(text) && !beginsWithControls(text) || readsAsJSON(text) {
			return JSON
		}
	}
	return PlainText
}

func beginsWithControls(text []byte) bool {
	return bytes.ContainsFunc(text[:min(len(text), 16)], func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) })
}

// beginsAsJSON tells the beginnings that no other text has.
func beginsAsJSON(text []byte) bool {
	rest := skipSpace(text[1:])
	switch text[0] {
	case '{':
		return hasPrefix(rest, `"`) || hasPrefix(rest, "'")
	case '[':
		return hasPrefix(rest, `"`) || hasPrefix(rest, "{") && beginsAsJSON(rest)
	}
	return hasPrefix(text, `"{\"`)
}

// readsAsJSON is for text that begins as a log line or a template may: it must be one value, or get well into one.
func readsAsJSON(text []byte) bool {
	var s jsonscan.Scanner
	s.Reset(text)
	tokens, keys := 0, 0
	for kind := s.Next(); kind != jsonscan.Done; kind = s.Next() {
		tokens++
		switch {
		case kind == jsonscan.Key:
			keys++
		case keys > 0 && (kind != jsonscan.Close || s.Depth() > 0):
			return true
		case kind == jsonscan.Bare && s.Text[0] <= '9':
			if _, err := strconv.ParseFloat(string(s.Text), 64); errors.Is(err, strconv.ErrSyntax) {
				return false
			}
		}
		if s.Depth() == 0 {
			return s.Next() == jsonscan.Done && s.Err == nil
		}
	}
	return tokens > 1 && !errors.Is(s.Err, jsonscan.ErrMalformed)
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && xmlscan.IsSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// Compiling these at start-up would slow every command.
var (
	htmlStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^<((?i:!doctype html|html)|(p|br|div|span|font|h[1-6]|ul|strong|em|b|i)[ />]|a href=)`)
	})
	// aside matches the start of a string such as "<none>", "<Name> is required", "<ann@example.com> wrote" or "<Handle>d__5".
	aside = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*<(\pL[\pL ]*>( \pL[^<]*)?$|[\w.+-]+(@|://)|\w+>[a-z]__)`)
	})
)

// isLooseHTML tells HTML that is not also XML. It was never meant to be, so it is text and not a damaged document.
func isLooseHTML(text []byte) bool {
	return htmlStart().Match(text[:min(len(text), 16)]) && new(documentWalker).check(XML, text) != nil
}

// nestedKind returns the kind of the document that a string holds, or PlainText.
func nestedKind(text []byte) Kind {
	kind := markupKind(trimMark(text))
	if kind == XML && aside().Match(head(text)) {
		return PlainText
	}
	return kind
}
