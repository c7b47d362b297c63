package analyze

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/search"
)

// SearchOptions say how and where a [Searcher] looks.
type SearchOptions struct {
	// IgnoreCase applies Unicode simple case folding, but keeps ASCII letters
	// apart from all others.
	IgnoreCase bool
	// Fields lists the places to look in: "body", "extension", "label",
	// "addresses" or any one [dump.Address] field, "xml" for a WCF body decoded
	// to XML, or "all". None means all but "xml", which is far slower.
	Fields []string
	// CountOnly leaves [SearchResult.Matches] empty, so that a block whose
	// messages all match by their addresses need not be decompressed.
	CountOnly bool
}

// SearchResult is what a search found in one block.
type SearchResult struct {
	// Searched and Matched are numbers of messages.
	Searched, Matched int
	// Unreadable counts the messages that did not match but might have: their
	// bodies are encrypted, or could not be decoded for the field "xml".
	Unreadable int
	Matches    []Match
}

// Match is a message that holds a pattern.
type Match struct {
	// File is the input, and Position the message's place in it, from 0.
	File      string
	Position  int64
	ID, Label string
	// Hits has the leftmost hit of each field that has any. The body comes
	// first, and addresses last.
	Hits []Hit
}

// Hit is one occurrence of a pattern.
type Hit struct {
	Field, Pattern string
	// Offset counts bytes from the start of the field.
	Offset int
	// UTF16 is set when the field holds the pattern in UTF-16, of either byte order.
	UTF16 bool
	// Context is the hit with a little of the text around it. It is untrusted.
	Context string
}

// Searcher finds the messages that hold any of a set of literal strings, in
// UTF-8 or UTF-16. No match spans two messages or two fields. It is safe for
// concurrent use.
type Searcher struct {
	matcher *search.Matcher
	// uris finds what an archive's index must list for a body to match. It is nil unless every pattern is a URI.
	uris      *search.Matcher
	patterns  []string
	fields    []string
	countOnly bool
	scans     parallel.Pool[blockScan]
}

// NewSearcher prepares a search for patterns, which are UTF-8 and not empty.
func NewSearcher(patterns []string, o SearchOptions) (*Searcher, error) {
	fields, err := searchFields(o.Fields)
	if err != nil {
		return nil, err
	}
	s := &Searcher{patterns: slices.Clone(patterns), fields: fields, countOnly: o.CountOnly}
	if s.matcher, err = search.Compile(s.patterns, o.IgnoreCase); err != nil {
		return nil, err
	}
	if keys := uriKeys(patterns); keys != nil {
		s.uris, err = search.Compile(keys, o.IgnoreCase)
	}
	return s, err
}

// maxURIPatterns keeps the second matcher's memory small.
const maxURIPatterns = 10_000

func uriKeys(patterns []string) []string {
	if len(patterns) > maxURIPatterns {
		return nil
	}
	keys := make([]string, len(patterns))
	for i, pattern := range patterns {
		if keys[i] = uriindex.Key(pattern); keys[i] == "" {
			return nil
		}
	}
	return keys
}

// searchFields expands and checks the names of [SearchOptions.Fields].
func searchFields(names []string) (fields []string, err error) {
	stored := []string{"body", "extension", "label"}
	addresses := []string{"destination", "via", "to", "response", "admin", "reply-to", "fault-to", "from", "header"}
	if len(names) == 0 {
		return slices.Concat(stored, addresses), nil
	}
	all := slices.Concat(stored, []string{"xml"}, addresses)
	for _, name := range names {
		switch field := strings.ToLower(strings.TrimSpace(name)); {
		case field == "all":
			fields = append(fields, all...)
		case field == "addresses":
			fields = append(fields, addresses...)
		case slices.Contains(all, field):
			fields = append(fields, field)
		default:
			return nil, fmt.Errorf("cannot search in %q: choose from all, addresses, %s", name, strings.Join(all, ", "))
		}
	}
	return fields, nil
}

func (s *Searcher) wants(field string) bool { return slices.Contains(s.fields, field) }

// Search works on several blocks at once and yields their results in order. A
// damaged block gives a [dump.DamageError] in place of any match, and the
// search goes on; any other error ends it.
func (s *Searcher) Search(blocks iter.Seq2[*dump.Block, error]) iter.Seq2[SearchResult, error] {
	return func(yield func(SearchResult, error) bool) {
		for result, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, s.searchBlock) {
			if !yield(result, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
	}
}

func (s *Searcher) searchBlock(b *dump.Block) (SearchResult, error) {
	scan := s.scans.Get()
	if scan.Searcher == nil {
		scan.Searcher, scan.addressHits = s, map[*dump.Traits][]Hit{}
	}
	defer func() { s.scans.Put(scan, cap(scan.column.Data)+cap(scan.ids.Data)) }()
	return scan.run(b)
}
