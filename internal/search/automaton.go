package search

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// automaton is an Aho-Corasick automaton over symbols. It is far slower than the
// filters on ordinary text, but no text slows it further.
type automaton struct {
	patterns []string
	alphabet alphabet
	lengths  []int32 // of each pattern, in characters
	// States are numbered breadth first from the root, 0, so the children of
	// state i end where those of state i+1 begin.
	states []state
	labels []symbol // the symbol that leads to each state, sorted among siblings
}

type state struct {
	children int32
	fallback int32 // the state of the longest proper suffix
	ending   int32 // one more than the longest pattern that ends here, or zero
}

// branch is a pattern on its way down the trie.
type branch struct {
	pattern, state int32
	next           symbol
	rest           string
}

func newAutomaton(patterns []string, alphabet alphabet) *automaton {
	a := &automaton{patterns: patterns, alphabet: alphabet, lengths: make([]int32, len(patterns))}
	branches, size := make([]branch, len(patterns)), 2
	for i, pattern := range patterns {
		branches[i] = branch{pattern: int32(i), rest: pattern}
		a.lengths[i] = int32(utf8.RuneCountInString(pattern))
		size += int(a.lengths[i])
	}
	a.states, a.labels = make([]state, 1, size), make([]symbol, 1, size)
	for first := int32(0); int(first) < len(a.states); {
		next := int32(len(a.states))
		branches = a.addLevel(branches, first)
		first = next
	}
	a.states = append(a.states, state{children: int32(len(a.states))})
	a.link()
	return a
}

// addLevel gives the states from first on their children, and returns the
// branches that go deeper still.
func (a *automaton) addLevel(branches []branch, first int32) []branch {
	for i := range branches {
		r, size := utf8.DecodeRuneInString(branches[i].rest)
		branches[i].next, branches[i].rest = a.alphabet[r], branches[i].rest[size:]
	}
	slices.SortFunc(branches, func(x, y branch) int {
		return cmp.Or(cmp.Compare(x.state, y.state), cmp.Compare(x.next, y.next), cmp.Compare(x.pattern, y.pattern))
	})
	deeper := branches[:0]
	for parent, end := first, int32(len(a.states)); parent < end; parent++ {
		a.states[parent].children = int32(len(a.states))
		for previous := symbol(0); len(branches) > 0 && branches[0].state == parent; branches = branches[1:] {
			b := branches[0]
			if b.next != previous {
				a.states, a.labels, previous = append(a.states, state{}), append(a.labels, b.next), b.next
			}
			b.state = int32(len(a.states) - 1)
			if b.rest != "" {
				deeper = append(deeper, b)
			} else if a.states[b.state].ending == 0 {
				a.states[b.state].ending = b.pattern + 1
			}
		}
	}
	return deeper
}

// link sets the fallbacks. The root's children keep the root.
func (a *automaton) link() {
	for parent := 1; parent < len(a.labels); parent++ {
		for i := a.states[parent].children; i < a.states[parent+1].children; i++ {
			child := &a.states[i]
			child.fallback = a.step(a.states[parent].fallback, a.labels[i])
			if child.ending == 0 {
				child.ending = a.states[child.fallback].ending
			}
		}
	}
}

func (a *automaton) step(at int32, next symbol) int32 {
	for {
		from, to := a.states[at].children, a.states[at+1].children
		for to-from > 1 {
			if middle := (from + to) / 2; a.labels[middle] <= next {
				from = middle
			} else {
				to = middle
			}
		}
		if from < to && a.labels[from] == next {
			return from
		}
		if at == 0 {
			return 0
		}
		at = a.states[at].fallback
	}
}

// find reads the text in each encoding up to last, UTF-16 at both alignments.
func (a *automaton) find(text []byte, last Encoding) (best Hit, found bool) {
	best, found = a.findFrom(text, 0, UTF8)
	for encoding := UTF16LE; encoding <= last; encoding++ {
		for from := range 2 {
			if hit, ok := a.findFrom(text, from, encoding); ok && (!found || hit.before(best)) {
				best, found = hit, true
			}
		}
	}
	return best, found
}

func (a *automaton) findFrom(text []byte, from int, encoding Encoding) (Hit, bool) {
	// Positions are counted in characters, whose sizes may differ between cases.
	pattern, start, current := -1, 0, int32(0)
	for at, count := from, 1; at < len(text); count++ {
		r, size := encoding.Decode(text[at:])
		at += size
		if next := a.alphabet.symbol(r); next != 0 {
			current = a.step(current, next)
		} else {
			current = 0
		}
		if current == 0 && pattern >= 0 {
			break
		}
		if ending := int(a.states[current].ending) - 1; ending >= 0 {
			if begins := count - int(a.lengths[ending]); pattern < 0 || begins <= start {
				pattern, start = ending, begins
			}
		}
	}
	if pattern < 0 {
		return Hit{}, false
	}
	for range start {
		_, size := encoding.Decode(text[from:])
		from += size
	}
	return Hit{pattern, from, from + a.alphabet.matchPrefix(text[from:], a.patterns[pattern], encoding), encoding}, true
}
