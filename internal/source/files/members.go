package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// member is a key and its value, both as JSON text that has not been checked.
type member struct{ key, value []byte }

// Tiny keys and values take many times their own size in memory. maxNestedValues
// leaves room for the most properties that a WebLogic message may have.
const (
	maxMembers      = 10_000
	maxNestedValues = 1_000_000
)

var (
	errNotObject = errors.New(`the line is not a JSON object; write one record such as {"body":"aGk="} on each line`)
	errManyKeys  = fmt.Errorf("the record has more than the limit of %d keys; remove some, or nest them under one", maxMembers)
)

// splitMembers finds the members of an object. Unlike encoding/json it shows
// repeated keys, and passes over a body at the speed of IndexByte.
func splitMembers(line []byte, members []member) ([]member, error) {
	if len(line) == 0 || line[0] != '{' {
		return nil, errNotObject
	}
	rest := skipSpace(line[1:])
	if len(rest) == 1 && rest[0] == '}' {
		return members, nil
	}
	for len(rest) > 0 && rest[0] == '"' {
		if len(members) == maxMembers {
			return nil, errManyKeys
		}
		key := rest[:stringEnd(rest)]
		if rest = skipSpace(rest[len(key):]); len(rest) == 0 || rest[0] != ':' {
			break
		}
		rest = skipSpace(rest[1:])
		end := valueEnd(rest)
		members = append(members, member{key, bytes.TrimRight(rest[:end], " \t")})
		if rest = rest[end:]; len(rest) == 1 && rest[0] == '}' {
			return members, nil
		} else if len(rest) == 0 || rest[0] != ',' {
			break
		}
		rest = skipSpace(rest[1:])
	}
	return nil, syntaxError(line)
}

func skipSpace(b []byte) []byte {
	for len(b) > 0 && (b[0] == ' ' || b[0] == '\t') {
		b = b[1:]
	}
	return b
}

// stringEnd returns the length of the string that b starts with, or of b if it is not closed.
func stringEnd(b []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(b[at:], '"')
		if quote < 0 {
			return len(b)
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

// valueEnd returns the offset of the comma or brace after the value that b starts with.
func valueEnd(b []byte) int {
	depth := 0
	for at := 0; at < len(b); at++ {
		switch b[at] {
		case '"':
			at += stringEnd(b[at:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		case ',':
			if depth == 0 {
				return at
			}
		}
	}
	return len(b)
}

// countValues counts what commas separate, at every depth.
func countValues(b []byte) int {
	count := 1
	for at := 0; at < len(b); at++ {
		switch b[at] {
		case '"':
			at += stringEnd(b[at:]) - 1
		case ',':
			count++
		}
	}
	return count
}

func syntaxError(line []byte) error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(line, new(struct{})), &syntax) {
		return errNotObject
	}
	advice := "correct or remove the line"
	switch text := []byte(syntax.Error()); {
	case bytes.Contains(text, []byte("escape")):
		advice = "write each backslash twice"
	case bytes.Contains(text, []byte("unexpected end")):
		advice = "the line was cut short, or the record runs over several lines; put each whole record on one line"
	}
	return fmt.Errorf("invalid JSON at column %d: %w; %s", syntax.Offset, syntax, advice)
}
