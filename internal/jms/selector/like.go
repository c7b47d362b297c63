package selector

import (
	"errors"
	"strings"
	"unicode/utf8"
)

const noEscape rune = -1

// pattern is a LIKE pattern, cut at each %.
type pattern []segment

// segment is the text between two %, cut at each _.
type segment []string

func compilePattern(text string, escape rune) (pattern, error) {
	var (
		p       pattern
		current segment
		run     strings.Builder
		escaped bool
	)
	for _, r := range text {
		switch {
		case escaped && r != '%' && r != '_' && r != escape:
			return nil, errors.New("the escape character may only come before %, _ or itself")
		case escaped:
			run.WriteRune(r)
			escaped = false
		case r == escape:
			escaped = true
		case r == '_' || r == '%':
			current = append(current, run.String())
			run.Reset()
			if r == '%' {
				p, current = append(p, current), nil
			}
		default:
			run.WriteRune(r)
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends with its escape character")
	}
	return append(p, append(current, run.String())), nil
}

// matches never backtracks: the leftmost place for each inner segment leaves
// the most room for the rest.
func (p pattern) matches(s string) bool {
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	if s, ok = p[len(p)-1].cutSuffix(s); !ok {
		return false
	}
	for _, inner := range p[1 : len(p)-1] {
		if s, ok = inner.cutThrough(s); !ok {
			return false
		}
	}
	return true
}

func (g segment) cutPrefix(s string) (rest string, ok bool) {
	for i, run := range g {
		if i > 0 {
			_, size := utf8.DecodeRuneInString(s)
			if size == 0 {
				return "", false
			}
			s = s[size:]
		}
		if s, ok = strings.CutPrefix(s, run); !ok {
			return "", false
		}
	}
	return s, true
}

func (g segment) cutSuffix(s string) (rest string, ok bool) {
	for i := len(g) - 1; i >= 0; i-- {
		if s, ok = strings.CutSuffix(s, g[i]); !ok {
			return "", false
		}
		if i > 0 {
			_, size := utf8.DecodeLastRuneInString(s)
			if size == 0 {
				return "", false
			}
			s = s[:len(s)-size]
		}
	}
	return s, true
}

// cutThrough returns what follows the first occurrence of the segment.
func (g segment) cutThrough(s string) (rest string, ok bool) {
	for {
		start := strings.Index(s, g[0])
		if start < 0 {
			return "", false
		}
		s = s[start:]
		if rest, ok = g.cutPrefix(s); ok || s == "" {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
}
