package selector

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in a selector's syntax or types.
type Error struct {
	// Line and Column count from 1, in characters.
	Line, Column int
	Problem      string
	// Fix is a suggestion, and may be empty.
	Fix string

	before, after string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("column %d: %s", e.Column, e.Problem)
	if e.Line > 1 {
		text = fmt.Sprintf("line %d, %s", e.Line, text)
	}
	return text
}

// Excerpt returns the selector around the fault, and a line with a caret under it.
func (e *Error) Excerpt() (text, caret string) {
	const reach = 50
	before, after := []rune(e.before), []rune(e.after)
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], []rune("...")...)
	}
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, string(before)+string(after))
	return text, strings.Repeat(" ", len(before)) + "^"
}

func newError(source string, offset int, problem, fix string) *Error {
	before := source[strings.LastIndexByte(source[:offset], '\n')+1 : offset]
	after, _, _ := strings.Cut(source[offset:], "\n")
	if slip := knownSlip(source, offset); slip != "" {
		fix = slip
	}
	return &Error{
		Line:    1 + strings.Count(source[:offset], "\n"),
		Column:  1 + utf8.RuneCountInString(before),
		Problem: problem,
		Fix:     fix,
		before:  before,
		after:   after,
	}
}

// knownSlip recognises a value typed without its quotes around the fault.
// The parser fails somewhere inside it, where its own advice would mislead.
func knownSlip(source string, offset int) string {
	// Regular expressions are slow on a long text, and no slip is longer than this.
	const reach = 512
	start := max(offset-reach, 0)
	near := source[start:min(offset+reach, len(source))]
	around := func(expression string) string {
		for _, m := range regexp.MustCompile(expression).FindAllStringSubmatchIndex(near, -1) {
			if start+m[0] <= offset && offset <= start+m[1] && strings.Count(source[:start+m[2]], "'")%2 == 0 {
				return near[m[2]:m[3]]
			}
		}
		return ""
	}
	if id := around(`"?(?:ID\s*[:=]\s*)?<?(-?\d{1,11}\.\d{1,20}\.\d{1,11})>?`); id != "" && len(id) > 12 {
		return fmt.Sprintf("ID: and the angle brackets are part of the id, which goes in single quotes: JMSMessageID = 'ID:<%s>'", id)
	}
	if id := around(`ID\s*[:=]\s*<([^<>'\s]{1,60})>`); id != "" {
		return fmt.Sprintf("ID: and the angle brackets are part of the id, which goes in single quotes: JMSMessageID = 'ID:<%s>'", id)
	}
	if address := around(`((?i:[a-z.]+://|DIRECT=)[^\s'"()]{1,200}|\d{1,3}(?:\.\d{1,3}){3})`); address != "" {
		return fmt.Sprintf("put the address in single quotes, and the whole selector in double quotes so that the shell keeps them: '%s'", address)
	}
	return ""
}
