package analyze

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/search"
)

// blockScan searches one block after another, and keeps its memory between them.
type blockScan struct {
	*Searcher
	column, ids dump.Column
	// addressHits remembers the outcome for traits that have been searched.
	addressHits map[*dump.Traits][]Hit
	addressSize int

	rows    []dump.Row
	outcome []rowOutcome // parallel to rows
}

type rowOutcome struct {
	matched, unreadable bool
	hits, addressHits   []Hit
}

// maxRememberedAddresses bounds, in bytes, the traits that addressHits keeps alive.
const maxRememberedAddresses = 2 << 20

func (s *blockScan) run(b *dump.Block) (SearchResult, error) {
	s.rows = b.Rows()
	s.outcome = slices.Grow(s.outcome[:0], len(s.rows))[:len(s.rows)]
	readsBodies := s.wants("body") || s.wants("xml")
	// The cheapest fields go first, since a count needs only one hit in a message.
	for i, row := range s.rows {
		hits := s.searchAddresses(row.Traits)
		s.outcome[i] = rowOutcome{matched: len(hits) > 0, unreadable: readsBodies && row.Traits.Encrypted, addressHits: hits}
	}
	for _, kind := range [...]dump.ColumnKind{dump.Labels, dump.Extensions, dump.Bodies} {
		if err := s.searchColumn(b, kind); err != nil {
			return SearchResult{}, err
		}
	}
	result := s.count()
	if !s.countOnly && result.Matched > 0 {
		if err := s.list(b, &result); err != nil {
			return SearchResult{}, err
		}
	}
	// What was not read cannot change the answer, but it can be damaged.
	if result.Matched > 0 || readsBodies {
		if err := b.Check(); err != nil {
			return SearchResult{}, err
		}
	}
	return result, nil
}

func (s *blockScan) searchAddresses(t *dump.Traits) []Hit {
	hits, known := s.addressHits[t]
	if known {
		return hits
	}
	if s.addressSize > maxRememberedAddresses {
		clear(s.addressHits)
		s.addressSize = 0
	}
	s.addressSize += 256 + len(t.Action)
	for _, a := range t.Addresses {
		s.addressSize += len(a.Value)
		if !s.wants(a.Field) || slices.ContainsFunc(hits, func(h Hit) bool { return h.Field == a.Field }) {
			continue
		}
		if hit, ok := s.matcher.FindUTF8([]byte(a.Value)); ok {
			hits = append(hits, Hit{Field: a.Field, Pattern: s.patterns[hit.Pattern], Offset: hit.Start, Context: a.Value})
		}
	}
	s.addressHits[t] = hits
	return hits
}

// settled says whether more hits in a message would change nothing.
func (s *blockScan) settled(o rowOutcome) bool { return s.countOnly && o.matched }

func (s *blockScan) searchColumn(b *dump.Block, kind dump.ColumnKind) error {
	field, find := "body", s.matcher.Find
	switch kind {
	case dump.Labels:
		field, find = "label", s.matcher.FindUTF8
	case dump.Extensions:
		field = "extension"
	}
	raw, decoded := s.wants(field), kind == dump.Bodies && s.wants("xml")
	if !raw && !decoded || !slices.ContainsFunc(s.outcome, func(o rowOutcome) bool { return !s.settled(o) }) {
		return nil
	}
	if kind == dump.Bodies && !decoded {
		if skip, err := s.indexRulesOutBodies(b); skip || err != nil {
			return err
		}
	}
	if err := b.ReadColumn(kind, &s.column); err != nil || len(s.column.Data) == 0 {
		return err
	}
	ahead := lookahead{text: s.column.Data, find: find}
	for i, row := range s.rows {
		o, value := &s.outcome[i], s.column.At(int(row.Index))
		if decoded && row.Traits.WCF && !s.settled(*o) {
			rendering, err := wcf.Render(value)
			o.unreadable = o.unreadable || err != nil
			s.searchValue(o, "xml", []byte(strings.Join(rendering.Envelopes, "\n")), s.matcher.FindUTF8)
		}
		if end := s.column.Ends[row.Index]; raw && !s.settled(*o) && ahead.mayHit(end-len(value), end) {
			s.searchValue(o, field, value, find)
		}
	}
	return nil
}

// lookahead searches many short values in one call, which rules most of them out.
type lookahead struct {
	text []byte
	find func([]byte) (search.Hit, bool)
	// The text has been searched up to searched, and has no hit that starts before clean.
	clean, searched int
}

const lookaheadSize = 32 << 10

// mayHit is asked about the values in order.
func (l *lookahead) mayHit(start, end int) bool {
	if end-start > lookaheadSize/4 {
		return true
	}
	if end > l.searched {
		l.searched = min(start+lookaheadSize, len(l.text))
		l.clean = l.searched
		if hit, found := l.find(l.text[start:l.searched]); found {
			l.clean = start + hit.Start
		}
	}
	return end > l.clean
}

// indexRulesOutBodies says whether the block's list of URIs shows that reading the bodies would add nothing.
func (s *blockScan) indexRulesOutBodies(b *dump.Block) (bool, error) {
	if s.uris == nil {
		return false, nil
	}
	holders, known, err := b.URIHolders(func(uri []byte) bool {
		_, found := s.uris.FindUTF8(uri)
		return found
	})
	unsettled := func(t *dump.Traits) bool { return !s.countOnly || len(s.searchAddresses(t)) == 0 }
	return known && !slices.ContainsFunc(holders, unsettled), err
}

func (s *blockScan) searchValue(o *rowOutcome, field string, value []byte, find func([]byte) (search.Hit, bool)) {
	hit, ok := find(value)
	o.matched = o.matched || ok
	if !ok || s.countOnly {
		return
	}
	// Latin text in UTF-16LE also reads as UTF-16BE from the zero byte before it.
	if hit.Encoding == search.UTF16BE && hit.End < len(value) {
		if later, ok := find(value[hit.Start+1 : hit.End+1]); ok && later.Pattern == hit.Pattern && later.Encoding == search.UTF16LE {
			hit.Start, hit.End, hit.Encoding = hit.Start+1, hit.End+1, search.UTF16LE
		}
	}
	o.hits = append(o.hits, Hit{field, s.patterns[hit.Pattern], hit.Start, hit.Encoding != search.UTF8, hitContext(value, hit)})
}

func (s *blockScan) count() SearchResult {
	result := SearchResult{Searched: len(s.rows)}
	for i := range s.outcome {
		if o := &s.outcome[i]; o.matched {
			result.Matched++
		} else if o.unreadable {
			result.Unreadable++
		}
	}
	return result
}

func (s *blockScan) list(b *dump.Block, result *SearchResult) error {
	if err := b.ReadColumn(dump.IDs, &s.ids); err != nil {
		return err
	}
	if err := b.ReadColumn(dump.Labels, &s.column); err != nil {
		return err
	}
	result.Matches = make([]Match, 0, result.Matched)
	for i, o := range s.outcome {
		if o.matched {
			slices.Reverse(o.hits)
			index := int(s.rows[i].Index)
			result.Matches = append(result.Matches, Match{
				File: b.File(), Position: b.First() + int64(index), ID: string(s.ids.At(index)), Label: string(s.column.At(index)),
				Hits: append(o.hits, o.addressHits...),
			})
		}
	}
	return nil
}

const (
	contextMargin   = 24  // code units on each side
	maxContextBytes = 512 // of the text, for a very long pattern
)

// hitContext decodes the unbroken run of text around a hit, in the hit's encoding.
func hitContext(value []byte, hit search.Hit) string {
	unit := 1
	if hit.Encoding != search.UTF8 {
		unit = 2
	}
	at := max(hit.Start-contextMargin*unit, hit.Start%unit)
	end := min(hit.End+contextMargin*unit, len(value), at+maxContextBytes)
	context := make([]byte, 0, 256)
	for at < end {
		r, size := rune(value[at]), 1
		if unit == 2 || r >= utf8.RuneSelf {
			r, size = hit.Encoding.Decode(value[at:])
		}
		switch {
		case hit.Start <= at && at < hit.End, r != search.NotCharacter && unicode.IsGraphic(r):
			context = utf8.AppendRune(context, r)
		case at < hit.Start:
			context = context[:0]
		default:
			return string(context)
		}
		at += size
	}
	return string(context)
}
