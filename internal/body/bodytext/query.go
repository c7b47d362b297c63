package bodytext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/search"
)

// Query is a set of patterns, prepared for text and for bodies. It is safe for concurrent use.
//
// A pattern is a substring, with two exceptions. One that is a GUID matches that
// GUID in either case, with or without dashes. One that is a number matches a binary
// value only if that is the same number, or a GUID with it as its first or last group.
type Query struct {
	// text finds every pattern, and binary those that are no number and may be in a binary value.
	text, binary matchers
	// numbers maps each number, and groups each one that may be a GUID's first or last group, to its pattern.
	numbers, groups map[string]int

	// decoded holds the forms of which every body must be decoded.
	decoded Form
	// stored finds the Typed bodies that must be decoded otherwise. It is nil if there are none.
	stored *search.Sieve
	// characters holds those of the patterns, in every case that can match.
	characters map[rune]bool
	// keys holds the keys of each spelling of a pattern. It is nil if one has none.
	keys [][]uint64
	// unindexed holds the forms whose bodies may match without having those keys.
	unindexed   Form
	hasNonASCII bool
}

// Longer lists of numbers have so many stored forms that decoding every body is quicker.
// Longer lists of ids are in every block's filter by chance.
const (
	maxSievedNumbers = 1000
	maxKeyedPatterns = 2000
)

// NewQuery prepares patterns as [search.Compile] takes them.
func NewQuery(patterns []string, ignoreCase bool) (*Query, error) {
	if err := search.Check(patterns); err != nil {
		return nil, err
	}
	q := &Query{decoded: Coded, numbers: map[string]int{}, groups: map[string]int{}, characters: map[rune]bool{}}
	var literal, guids, binary spellings
	var stored []string
	for i, pattern := range patterns {
		if dashed, bare, ok := asGUID(pattern); ok {
			guids.add(i, dashed, bare)
			stored = append(stored, storedGUID([]byte(dashed)))
			continue
		}
		literal.add(i, pattern)
		switch guid := guidWithin(pattern); {
		case guid != nil:
			binary.add(i, pattern)
			stored = append(stored, storedGUID(guid))
		case numberShape().MatchString(pattern):
			stored = append(stored, q.addNumber(i, pattern)...)
		case mayBeInBinaryValue(pattern):
			binary.add(i, pattern)
			q.decoded, q.unindexed = q.decoded|Typed, Typed|Coded
		}
	}
	if len(stored) > 0 && q.decoded&Typed == 0 {
		q.stored = search.NewSieve(stored)
	}
	q.noteCharacters(literal.texts, ignoreCase)
	q.noteCharacters(guids.texts, true)
	q.noteKeys(slices.Concat(literal.texts, guids.texts))
	return q, q.compile(literal, guids, binary, ignoreCase)
}

func (q *Query) compile(literal, guids, binary spellings, ignoreCase bool) error {
	anyCase, err := guids.compile(nil, true)
	if err != nil {
		return err
	}
	if q.text, err = literal.compile(slices.Clone(anyCase), ignoreCase); err != nil {
		return err
	}
	if q.binary, err = binary.compile(anyCase, ignoreCase); err != nil {
		return err
	}
	if slices.ContainsFunc(wcf.StaticStrings(), func(s []byte) bool { _, found := q.FindUTF8(s); return found }) {
		q.decoded |= Dictionary
	}
	return nil
}

// addNumber returns the stored forms to look for.
func (q *Query) addNumber(index int, pattern string) []string {
	number, group := string(shortestNumber([]byte(pattern))), storedGroup(pattern)
	if group != nil {
		q.groups[pattern] = index
	}
	q.numbers[number] = index
	if len(q.numbers) <= maxSievedNumbers {
		if forms, ok := storedNumbers(number); ok {
			return append(forms, group...)
		}
	}
	q.decoded |= Typed
	return nil
}

func (q *Query) noteCharacters(texts []string, ignoreCase bool) {
	var ascii [utf8.RuneSelf]bool // It spares a long list the map.
	for _, text := range texts {
		for _, r := range text {
			switch {
			case r >= utf8.RuneSelf:
				q.hasNonASCII = true
			case ascii[r]:
				continue
			default:
				ascii[r] = true
			}
			q.characters[r] = true
			for other := unicode.SimpleFold(r); ignoreCase && other != r; other = unicode.SimpleFold(other) {
				q.characters[other] = true
			}
		}
	}
}

func (q *Query) noteKeys(texts []string) {
	if len(texts) > maxKeyedPatterns {
		return
	}
	keys := make([][]uint64, len(texts))
	for i, text := range texts {
		var finder keyFinder
		// A GUID's own key is enough. A binary number has only the keys of its whole part.
		if guid := guidWithin(text); guid != nil {
			finder.addGUID(guid)
		} else if whole, _, _ := strings.Cut(text, "."); numberShape().MatchString(text) {
			finder.addNarrow([]byte(whole))
		} else {
			finder.addNarrow([]byte(text))
		}
		if keys[i] = finder.keys; len(keys[i]) == 0 {
			return
		}
	}
	q.keys = keys
}

// Find returns the leftmost hit in text that may be in UTF-8 or UTF-16.
func (q *Query) Find(text []byte) (search.Hit, bool) {
	return q.text.find(text, (*search.Matcher).Find)
}

// FindUTF8 is Find for text that is known to be UTF-8.
func (q *Query) FindUTF8(text []byte) (search.Hit, bool) {
	return q.text.find(text, (*search.Matcher).FindUTF8)
}

// RulesOut says whether no body of an indexed block can match.
func (q *Query) RulesOut(x *Index) bool {
	return q.keys != nil && x.HasFilter() && !slices.ContainsFunc(q.keys, x.mayHold) &&
		!slices.ContainsFunc(x.Forms, func(f Form) bool { return f&q.unindexed != 0 })
}

// MayMiss says whether a body of that form may hold a pattern that [Query.Decode] does not find.
func (q *Query) MayMiss(form Form) bool {
	return form&Opaque != 0 || form&CodePage != 0 && q.hasNonASCII
}

// MayHide says whether a body may hold a pattern that its bytes do not spell out.
func (q *Query) MayHide(r *Reader, data []byte, form Form) bool {
	return form&q.decoded != 0 || form&Typed != 0 && q.stored != nil && q.stored.MayHold(data) ||
		form&Escaped != 0 && r.escapesAny(data, func(c rune) bool { return q.characters[c] })
}

// Decode looks through the [Reader.Texts] of a body, and gives found the first that has a hit.
func (q *Query) Decode(r *Reader, body readable.Body, found func(text []byte, hit search.Hit)) Form {
	return r.Texts(body, func(text []byte, storage bodypath.Storage) bool {
		hit, ok := q.findAs(text, storage)
		if ok {
			found(text, hit)
		}
		return !ok
	})
}

func (q *Query) findAs(text []byte, storage bodypath.Storage) (search.Hit, bool) {
	switch storage {
	case bodypath.AsText:
		return q.FindUTF8(text)
	case bodypath.AsBytes:
		return q.Find(text)
	case bodypath.AsNumber:
		if pattern, equal := q.numbers[string(shortestNumber(withoutExponent(text)))]; equal {
			return search.Hit{Pattern: pattern, End: len(text)}, true
		} else if q.unindexed == 0 {
			return search.Hit{}, false // No pattern is a part of a number, though a GUID without dashes may look like one.
		}
	case bodypath.AsBinary:
		if start := len(text) - guidSize; start >= 0 && len(q.groups) > 0 && isGUID(text[start:]) {
			for _, hit := range [...]search.Hit{{Start: start, End: start + firstGroupSize}, {Start: len(text) - lastGroupSize, End: len(text)}} {
				var found bool
				if hit.Pattern, found = q.groups[string(text[hit.Start:hit.End])]; found {
					return hit, true
				}
			}
		}
	}
	return q.binary.find(text, (*search.Matcher).FindUTF8)
}

// spellings are texts to search for, each with the number of its pattern.
type spellings struct {
	texts    []string
	patterns []int
}

func (s *spellings) add(pattern int, texts ...string) {
	for _, text := range texts {
		s.texts, s.patterns = append(s.texts, text), append(s.patterns, pattern)
	}
}

// compile appends as many matchers as the spellings need.
func (s *spellings) compile(to matchers, ignoreCase bool) (matchers, error) {
	for start := 0; start < len(s.texts); start += search.MaxPatterns {
		m, err := search.Compile(s.texts[start:min(start+search.MaxPatterns, len(s.texts))], ignoreCase)
		if err != nil {
			return nil, err
		}
		to = append(to, matcher{m, s.patterns[start:]})
	}
	return to, nil
}

type matcher struct {
	*search.Matcher
	patterns []int
}

type matchers []matcher

func (ms matchers) find(text []byte, find func(*search.Matcher, []byte) (search.Hit, bool)) (best search.Hit, found bool) {
	for _, m := range ms {
		if hit, ok := find(m.Matcher, text); ok && (!found || hit.Start < best.Start) {
			best, found = hit, true
			best.Pattern = m.patterns[hit.Pattern]
		}
	}
	return best, found
}
