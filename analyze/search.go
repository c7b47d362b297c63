package analyze

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
	"github.com/mqrescue/mqrescue/internal/body/bodytext"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/search"
)

// SearchOptions say how and where a [Searcher] looks.
type SearchOptions struct {
	// IgnoreCase applies Unicode simple case folding, but keeps ASCII letters
	// apart from all others.
	IgnoreCase bool
	// Fields lists the places to look in: "body", "extension", "label", "jms",
	// "addresses" or any one [dump.Address] field. None means all of those. Slower
	// ones are "xml" for a WCF body printed as XML, "printed" for any other body or
	// extension as it is printed, "properties" for ids and times, and "all".
	Fields []string
	// CountOnly leaves [SearchResult.Matches] empty, so that a block whose
	// messages all match by their addresses need not be decompressed.
	CountOnly bool
	// Invert makes the messages that hold no pattern the matching ones. They have no hits.
	// A message that may hold one in a part that cannot be read is not among them.
	Invert bool
	// Save, if set, is given each block that has a match, in order, with only the
	// matching messages left in it. Its error takes the place of the block's result.
	Save func(*dump.Block) error
}

// SearchResult is what a search found in one block.
type SearchResult struct {
	// Searched and Matched are numbers of messages.
	Searched, Matched int
	// Unreadable counts the messages in which no pattern was found but might be:
	// their bodies are encrypted, redacted, damaged or in no known format.
	Unreadable int
	// PlainBytes counts those among them whose bodies are in no known format, and were searched
	// as they are. If it equals Unreadable, the answer is whole.
	PlainBytes int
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
	// Offset counts bytes from the start of the field. It is -1 for text that
	// the field holds only once it is decoded.
	Offset int
	// UTF16 is set when the field holds the pattern in UTF-16, of either byte order.
	UTF16 bool
	// Context is the hit with a little of the text around it. It is untrusted.
	Context string
}

// Searcher finds the messages that hold any of a set of literal strings, however
// their bodies encode, escape or compress them. A GUID is found in either case
// and in binary, and a number in binary if it is the whole value. No match spans
// two messages or two fields. It is safe for concurrent use.
type Searcher struct {
	query    *bodytext.Query
	printing bodytext.Printing
	// uris finds what an archive's index must list for a body to match. It is nil unless every pattern holds a URI or an IP address.
	uris              *search.Matcher
	seeksIPs          bool
	patterns          []string
	fields            []string
	countOnly, invert bool
	save              func(*dump.Block) error
	scans             parallel.Pool[blockScan]
}

// NewSearcher prepares a search for patterns, which are UTF-8 and not empty.
func NewSearcher(patterns []string, o SearchOptions) (*Searcher, error) {
	fields, err := searchFields(o.Fields)
	if err != nil {
		return nil, err
	}
	s := &Searcher{patterns: slices.Clone(patterns), fields: fields, countOnly: o.CountOnly, invert: o.Invert, save: o.Save}
	if s.query, err = bodytext.NewQuery(s.patterns, o.IgnoreCase); err != nil {
		return nil, err
	}
	if s.wants(fieldXML) {
		s.printing = bodytext.NewPrinting(s.patterns)
	}
	if keys := uriKeys(patterns); keys != nil {
		s.seeksIPs = slices.ContainsFunc(keys, uriindex.IsIP)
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

// The fields beside those of addresses.
const (
	fieldBody       = "body"
	fieldExtension  = "extension"
	fieldLabel      = "label"
	fieldJMS        = "jms"
	fieldXML        = "xml"
	fieldPrinted    = "printed"
	fieldProperties = "properties"
)

// searchFields expands and checks the names of [SearchOptions.Fields].
func searchFields(names []string) (fields []string, err error) {
	usual, addresses := []string{fieldBody, fieldExtension, fieldLabel, fieldJMS}, addrfield.All()
	if len(names) == 0 {
		return slices.Concat(usual, addresses), nil
	}
	all := slices.Concat(usual, []string{fieldXML, fieldPrinted, fieldProperties}, addresses)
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
		for done, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, s.searchBlock) {
			if err == nil && s.save != nil && done.result.Matched > 0 {
				if err = s.save(done.block); err != nil {
					done.result = SearchResult{}
				}
			}
			if !yield(done.result, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
	}
}

type searchedBlock struct {
	block  *dump.Block
	result SearchResult
}

func (s *Searcher) searchBlock(b *dump.Block) (searchedBlock, error) {
	scan := s.scans.Get()
	if scan.Searcher == nil {
		scan.Searcher, scan.addressHits = s, map[*dump.Traits][]Hit{}
	}
	defer func() { s.scans.Put(scan, cap(scan.column.Data)+cap(scan.ids.Data)) }()
	result, err := scan.run(b)
	return searchedBlock{b, result}, err
}
