// Package search finds literal strings in bytes, written as UTF-8 or as UTF-16
// in either byte order and at any alignment.
//
// Each pattern becomes a few needles, one for each way of writing it. A filter
// passes over the text and proposes candidates: a vector kernel when the
// needles are few, sampled hashes when they are many. A decision tree picks
// the needles that could start at a candidate, and those are compared in full.
//
// Repetitive text can make every position a candidate, so the comparisons have
// a budget proportional to the text. When it runs out, an Aho-Corasick
// automaton searches that text instead. Both routes give the same hit, and the
// time is linear whatever the input.
package search

import (
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// Limits keep a compiled Matcher within about 150 MB.
const (
	MaxPatterns     = 100_000
	MaxPatternBytes = 5 << 20 // of all patterns together
)

var errTooMany = errors.New("one search takes at most 100,000 patterns and 5 MiB of them; search for them in parts")

// Encoding is the way in which a hit is written.
type Encoding = charset.Encoding

// Where several match at one place, the earlier one is reported.
const (
	UTF8    = charset.UTF8
	UTF16LE = charset.UTF16LE
	UTF16BE = charset.UTF16BE
)

// Hit is a verified occurrence of a pattern, at text[Start:End].
type Hit struct {
	Pattern    int // index in the list given to Compile
	Start, End int
	Encoding   Encoding
}

// before orders hits: leftmost, then by encoding, then longest.
func (h Hit) before(other Hit) bool {
	switch {
	case h.Start != other.Start:
		return h.Start < other.Start
	case h.Encoding != other.Encoding:
		return h.Encoding < other.Encoding
	case h.End != other.End:
		return h.End > other.End
	}
	return h.Pattern < other.Pattern
}

// Matcher searches for a fixed set of patterns. It is safe for concurrent use.
type Matcher struct {
	patterns   []string
	ignoreCase bool
	alphabet   alphabet
	groups     []*group
	// automaton is built on first use, which most searches never reach.
	automaton func() *automaton
}

// Compile prepares a search for any of the patterns, which must be UTF-8 and
// not empty.
//
// With ignoreCase, letters match under Unicode simple case folding, except
// that ASCII letters match only each other: k is not the Kelvin sign.
func Compile(patterns []string, ignoreCase bool) (*Matcher, error) {
	if err := Check(patterns); err != nil {
		return nil, err
	}
	m := &Matcher{patterns: patterns, ignoreCase: ignoreCase, alphabet: newAlphabet(patterns, ignoreCase)}
	m.groups = newGroups(newNeedles(patterns, ignoreCase), ignoreCase)
	m.automaton = sync.OnceValue(func() *automaton { return newAutomaton(patterns, m.alphabet) })
	return m, nil
}

// Check returns the error that Compile would.
func Check(patterns []string) error {
	if len(patterns) == 0 {
		return errors.New("there is no pattern to search for")
	}
	size := 0
	for _, pattern := range patterns {
		if pattern == "" {
			return errors.New("a pattern is empty, and would match every message")
		}
		if !utf8.ValidString(pattern) {
			return fmt.Errorf("the pattern %.40q is not valid UTF-8 text", pattern)
		}
		size += len(pattern)
	}
	if len(patterns) > MaxPatterns || size > MaxPatternBytes {
		return errTooMany
	}
	return nil
}

// Find returns the leftmost hit in any encoding, and the longest of those.
func (m *Matcher) Find(text []byte) (Hit, bool) { return m.find(text, UTF16BE) }

// FindUTF8 is Find for text that is known to be UTF-8.
func (m *Matcher) FindUTF8(text []byte) (Hit, bool) { return m.find(text, UTF8) }

func (m *Matcher) find(text []byte, last Encoding) (Hit, bool) {
	s := m.newScan(text, last)
	for _, g := range m.groups {
		g.search(&s)
		if s.budget < 0 {
			return m.automaton().find(text, last)
		}
	}
	return s.best, s.found
}

// The budget is counted in bytes compared. The rates make a wasted budget cost
// about as much as the automaton's own pass.
const (
	budgetPerByte = 8
	budgetPerText = 1024
	costPerStep   = 16
)

// scan is the state of one search in one text.
type scan struct {
	matcher *Matcher
	text    []byte
	last    Encoding // later encodings are not wanted
	budget  int
	best    Hit
	found   bool
}

func (m *Matcher) newScan(text []byte, last Encoding) scan {
	return scan{matcher: m, text: text, last: last, budget: budgetPerByte*len(text) + budgetPerText}
}

// verify compares one needle's pattern with the text at start.
func (s *scan) verify(n *needle, start int) {
	if n.encoding > s.last {
		return
	}
	m, rest, size := s.matcher, s.text[start:], len(n.key)
	if m.ignoreCase {
		pattern := m.patterns[n.pattern]
		s.budget -= costPerStep + len(pattern)
		if size = m.alphabet.matchPrefix(rest, pattern, n.encoding); size == 0 {
			return
		}
	} else {
		s.budget -= size
		if len(rest) < size || string(rest[:size]) != n.key {
			return
		}
	}
	if hit := (Hit{int(n.pattern), start, start + size, n.encoding}); !s.found || hit.before(s.best) {
		s.best, s.found = hit, true
	}
}
