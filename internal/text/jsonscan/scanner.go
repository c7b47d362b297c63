// Package jsonscan walks JSON where it lies. Unlike encoding/json it gives offsets,
// shows repeated keys, and passes over a long string at the speed of IndexByte.
package jsonscan

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"
)

// MaxDepth bounds the nesting of objects and arrays.
const MaxDepth = 1024

// The reasons why a scan fails.
var (
	ErrTruncated = errors.New("the JSON is cut short")
	ErrMalformed = errors.New("the JSON is malformed")
	ErrLimit     = errors.New("the JSON is nested too deeply")
)

// Kind is the kind of a token.
type Kind uint8

// The kinds of tokens.
const (
	Done Kind = iota // the end of the text, or a failure: see Scanner.Err
	Open             // of an object, an array, or the arguments of new Date(...)
	Close
	Key
	String
	Bare // a number, true or false
	Null
)

// Scanner yields the tokens, at every depth, of one or more values that follow
// each other. Its fields describe the latest token.
//
// It takes what Json.NET takes: single quotes, names without quotes, comments,
// spare commas, undefined and constructors.
type Scanner struct {
	// Text is a Key or String as spelled, without its quotes, or a Bare value.
	Text []byte
	// Start is the offset of Text, and End that of the byte after the token.
	Start, End int
	Err        error

	doc     []byte
	closers [MaxDepth]byte // the bracket that ends each open value
	depth   int
	last    Kind
	// valueStart is where the latest value begins, with its quote or bracket.
	valueStart int
}

// Reset starts on a text, which may begin with a byte-order mark.
func (s *Scanner) Reset(doc []byte) {
	s.doc, s.depth, s.last, s.Err, s.Text, s.Start = doc, 0, Done, nil, nil, 0
	s.End = len(doc) - len(bytes.TrimPrefix(doc, []byte("\uFEFF")))
}

// InObject reports whether the innermost open value is an object.
func (s *Scanner) InObject() bool { return s.depth > 0 && s.closers[s.depth-1] == '}' }

// Depth returns the number of open values.
func (s *Scanner) Depth() int { return s.depth }

// Check reads a whole text, and returns Err.
func (s *Scanner) Check(doc []byte) error {
	s.Reset(doc)
	for {
		if s.Next() == Done {
			return s.Err
		}
	}
}

// Next reads a token.
func (s *Scanner) Next() Kind {
	if s.Err != nil {
		return Done
	}
	s.last = s.read()
	return s.last
}

func (s *Scanner) read() Kind {
	next := s.peek()
	switch {
	case s.depth == 0:
		if s.End == len(s.doc) {
			return Done
		}
		return s.value()
	case s.last == Key:
		if !s.accept(':') {
			return s.unexpected()
		}
		return s.value()
	}
	closer := s.closers[s.depth-1]
	if next != closer && s.last != Open {
		if next != ',' {
			return s.unexpected()
		}
		s.End++
		next = s.peek()
	}
	switch {
	case next == closer:
		s.depth, s.End = s.depth-1, s.End+1
		return Close
	case closer != '}':
		return s.value()
	case next == '"', next == '\'':
		return s.quoted(Key)
	}
	if !s.name() {
		return s.unexpected()
	}
	return Key
}

// name reads a name that has no quotes.
func (s *Scanner) name() bool {
	rest := bytes.TrimLeftFunc(s.doc[s.End:], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '$' })
	s.Start, s.End = s.End, len(s.doc)-len(rest)
	s.Text = s.doc[s.Start:s.End]
	return len(s.Text) > 0
}

// peek passes over white space and comments, and returns 0 at the end.
func (s *Scanner) peek() byte {
	if s.End < len(s.doc) && s.doc[s.End] > ' ' && s.doc[s.End] < utf8.RuneSelf && s.doc[s.End] != '/' {
		return s.doc[s.End]
	}
	return s.skip()
}

func (s *Scanner) skip() byte {
	for s.End < len(s.doc) {
		rest := s.doc[s.End:]
		character, size := utf8.DecodeRune(rest)
		switch {
		case unicode.IsSpace(character):
		case bytes.HasPrefix(rest, []byte("//")):
			if size = bytes.IndexAny(rest, "\r\n"); size < 0 {
				size = len(rest)
			}
		case bytes.HasPrefix(rest, []byte("/*")):
			if size = bytes.Index(rest[2:], []byte("*/")) + len("/**/"); size < len("/**/") {
				size, s.Err = len(rest), ErrTruncated
			}
		default:
			return rest[0]
		}
		s.End += size
	}
	return 0
}

func (s *Scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.End++
	return true
}

func (s *Scanner) unexpected() Kind {
	s.Err = ErrMalformed
	if s.End >= len(s.doc) {
		s.Err = ErrTruncated
	}
	return Done
}

func (s *Scanner) value() Kind {
	first := s.peek()
	s.valueStart = s.End
	switch first {
	case '"', '\'':
		return s.quoted(String)
	case ',':
		if s.depth > 0 {
			return Null
		}
	case '{':
		return s.open('}')
	case '[':
		return s.open(']')
	}
	return s.bare()
}

func (s *Scanner) open(closer byte) Kind {
	if s.depth == MaxDepth {
		s.Err = ErrLimit
		return Done
	}
	s.closers[s.depth] = closer
	s.depth, s.Start, s.End = s.depth+1, s.End, s.End+1
	return Open
}

func (s *Scanner) quoted(kind Kind) Kind {
	length := stringLength(s.doc[s.End:])
	if length < 0 {
		s.End = len(s.doc)
		return s.unexpected()
	}
	s.Start, s.End = s.End+1, s.End+length
	s.Text = s.doc[s.Start : s.End-1]
	return kind
}

// stringLength returns the length, with both quotes, of the string that b starts with, or -1 if it is not closed.
func stringLength(b []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(b[at:], b[0])
		if quote < 0 {
			return -1
		}
		at += quote
		backslashes := 0
		for b[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func (s *Scanner) bare() Kind {
	for s.Start = s.End; s.End < len(s.doc); s.End++ {
		if c := s.doc[s.End]; c-'0' > 9 && (c|0x20)-'a' >= 26 && c != '.' && c != '-' && c != '+' {
			break
		}
	}
	s.Text = s.doc[s.Start:s.End]
	switch {
	case len(s.Text) == 0, s.End == len(s.doc) && s.depth > 0: // The last digits may be missing.
		return s.unexpected()
	case s.Text[0]-'0' <= 9, s.Text[0] == '-', s.Text[0] == '.':
		return Bare
	}
	switch string(s.Text) {
	case "null", "undefined":
		return Null
	case "new":
		if s.peek() != 0 && s.name() && s.peek() == '(' {
			return s.open(')')
		}
	case "true", "false", "NaN", "Infinity": // .NET writes the last two.
		return Bare
	}
	return s.unexpected()
}

// AppendUnescaped appends the text that a Key or String stands for.
func AppendUnescaped(out, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at == len(text)-1 {
			return append(out, text...)
		}
		character, length := Unescape(text[at:])
		out, text = utf8.AppendRune(append(out, text[:at]...), character), text[at+length:]
	}
}
