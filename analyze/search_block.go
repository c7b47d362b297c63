package analyze

import (
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/bodytext"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/search"
)

// blockScan searches one block after another, and keeps its memory between them.
type blockScan struct {
	*Searcher
	column, ids dump.Column
	// addressHits remembers the outcome for traits that have been searched.
	addressHits map[*dump.Traits][]Hit
	addressSize int

	reader  bodytext.Reader
	printer readable.Decoder
	// index holds the block's own if indexed is set.
	index   bodytext.Index
	indexed bool
	section []byte
	text    []byte
	finder  busheader.Finder

	block   *dump.Block
	rows    []dump.Row
	outcome []rowOutcome // parallel to rows
	headers []dump.Message
}

type rowOutcome struct {
	matched, unreadable, plainBytes bool
	hits, addressHits               []Hit
}

// maxRememberedAddresses bounds, in bytes, the traits that addressHits keeps alive.
const maxRememberedAddresses = 2 << 20

func (s *blockScan) run(b *dump.Block) (SearchResult, error) {
	s.block, s.rows = b, b.Rows()
	defer func() { s.block, s.rows, s.headers = nil, nil, nil }()
	s.outcome = slices.Grow(s.outcome[:0], len(s.rows))[:len(s.rows)]
	readsBodies := s.wants(fieldBody) || s.wants(fieldXML) || s.wants(fieldPrinted)
	// The cheapest fields go first, since a count needs only one hit in a message.
	for i, row := range s.rows {
		t, hits := row.Traits, s.searchAddresses(row.Traits)
		unreadable := readsBodies && (t.Encrypted || t.Redacted || t.Undecodable != "") || s.mayMissAddress(t)
		s.outcome[i] = rowOutcome{matched: len(hits) > 0, unreadable: unreadable, addressHits: hits}
	}
	for _, step := range [...]func() error{s.searchProperties, s.searchLabels, s.searchExtensions, s.searchBodies} {
		if s.allSettled() {
			break
		}
		if err := step(); err != nil {
			return SearchResult{}, err
		}
	}
	result := s.count()
	if !s.countOnly && result.Matched > 0 {
		if err := s.list(&result); err != nil {
			return SearchResult{}, err
		}
	}
	// What was not read cannot change the answer, but it can be damaged.
	if result.Matched > 0 || readsBodies {
		if err := b.Check(); err != nil {
			return SearchResult{}, err
		}
	}
	if s.save != nil {
		i := -1
		b.Keep(func(dump.Row) bool { i++; return s.selected(&s.outcome[i]) })
	}
	return result, nil
}

// mayMissAddress reports whether a wanted address may lie in a part of the message that could not be read.
func (s *Searcher) mayMissAddress(t *dump.Traits) bool {
	hidden := t.Encrypted && !t.WCF || inspect.MayHideAddresses(t.WCF, t.Undecodable)
	return hidden && (s.wants(addrfield.Via) && t.Via == "" || s.wants(addrfield.To) && t.To == "" ||
		slices.ContainsFunc([]string{addrfield.ReplyTo, addrfield.FaultTo, addrfield.From, addrfield.Header}, s.wants))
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
		if hit, ok := s.query.FindUTF8([]byte(a.Value)); ok {
			hits = append(hits, Hit{Field: a.Field, Pattern: s.patterns[hit.Pattern], Offset: hit.Start, Context: a.Value})
		}
	}
	s.addressHits[t] = hits
	return hits
}

// listsHits is false if one hit in a message is all that matters.
func (s *Searcher) listsHits() bool { return !s.countOnly && !s.invert }

// settled says whether more hits in a message would change nothing.
func (s *blockScan) settled(o *rowOutcome) bool { return o.matched && !s.listsHits() }

func (s *blockScan) selected(o *rowOutcome) bool {
	return o.matched != s.invert && (o.matched || !o.unreadable)
}

func (s *blockScan) allSettled() bool {
	for i := range s.outcome {
		if !s.settled(&s.outcome[i]) {
			return false
		}
	}
	return true
}

// header returns the message of row i without its body. Few searches need it, so it is read late.
func (s *blockScan) header(i int) (m *dump.Message, err error) {
	if s.headers == nil {
		if s.headers, err = s.block.Headers(); err != nil {
			return nil, err
		}
	}
	return &s.headers[i], nil
}

// searchStored looks at the bytes of one value, and says whether they hold a pattern.
func (s *blockScan) searchStored(o *rowOutcome, field string, value []byte, find func([]byte) (search.Hit, bool)) bool {
	hit, ok := find(value)
	if !ok {
		return false
	}
	// Latin text in UTF-16LE also reads as UTF-16BE from the zero byte before it.
	if s.listsHits() && hit.Encoding == search.UTF16BE && hit.End < len(value) {
		if later, ok := find(value[hit.Start+1 : hit.End+1]); ok && later.Pattern == hit.Pattern && later.Encoding == search.UTF16LE {
			hit.Start, hit.End, hit.Encoding = hit.Start+1, hit.End+1, search.UTF16LE
		}
	}
	s.note(o, field, value, hit, hit.Start)
	return true
}

// searchDecoded looks at text in UTF-8 that has no place among the stored bytes.
func (s *blockScan) searchDecoded(o *rowOutcome, field string, text []byte) bool {
	hit, ok := s.query.FindUTF8(text)
	if ok {
		s.note(o, field, text, hit, noOffset)
	}
	return ok
}

const noOffset = -1

func (s *blockScan) note(o *rowOutcome, field string, text []byte, hit search.Hit, offset int) {
	o.matched = true
	if s.listsHits() {
		o.hits = append(o.hits, Hit{field, s.patterns[hit.Pattern], offset, hit.Encoding != search.UTF8, hitContext(text, hit)})
	}
}

func (s *blockScan) count() SearchResult {
	result := SearchResult{Searched: len(s.rows)}
	for i := range s.outcome {
		o := &s.outcome[i]
		if s.selected(o) {
			result.Matched++
		}
		if !o.matched && (o.unreadable || o.plainBytes) {
			result.Unreadable++
		}
		if !o.matched && !o.unreadable && o.plainBytes {
			result.PlainBytes++
		}
	}
	return result
}

func (s *blockScan) list(result *SearchResult) error {
	if err := s.block.ReadColumn(dump.IDs, &s.ids); err != nil {
		return err
	}
	if err := s.block.ReadColumn(dump.Labels, &s.column); err != nil {
		return err
	}
	result.Matches = make([]Match, 0, result.Matched)
	for i := range s.outcome {
		if o := &s.outcome[i]; s.selected(o) {
			slices.Reverse(o.hits)
			index := int(s.rows[i].Index)
			result.Matches = append(result.Matches, Match{
				File: s.block.File(), Position: s.block.First() + int64(index), ID: string(s.ids.At(index)), Label: string(s.column.At(index)),
				Hits: append(o.hits, o.addressHits...),
			})
		}
	}
	return nil
}
