package analyze

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
	"github.com/mqrescue/mqrescue/internal/body/bodytext"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// eachValue reads a column and visits the value of each row that is not settled.
// mayHit is false if the value's bytes hold no pattern.
func (s *blockScan) eachValue(kind dump.ColumnKind, visit func(i int, value []byte, mayHit bool) error) error {
	if err := s.block.ReadColumn(kind, &s.column); err != nil || len(s.column.Data) == 0 {
		return err
	}
	ahead := lookahead{text: s.column.Data, find: s.query.Find}
	for i, row := range s.rows {
		value, end := s.column.At(int(row.Index)), s.column.Ends[row.Index]
		if len(value) == 0 || s.settled(&s.outcome[i]) {
			continue
		}
		if err := visit(i, value, ahead.mayHit(end-len(value), end)); err != nil {
			return err
		}
	}
	return nil
}

func (s *blockScan) searchLabels() error {
	if !s.wants(fieldLabel) {
		return nil
	}
	return s.eachValue(dump.Labels, func(i int, label []byte, mayHit bool) error {
		if mayHit {
			s.searchStored(&s.outcome[i], fieldLabel, label, s.query.FindUTF8)
		}
		return nil
	})
}

func (s *blockScan) searchExtensions() error {
	if !s.wants(fieldExtension) && !s.wants(fieldPrinted) {
		return nil
	}
	return s.eachValue(dump.Extensions, func(i int, value []byte, mayHit bool) error {
		o := &s.outcome[i]
		found := s.wants(fieldExtension) && (mayHit && s.searchStored(o, fieldExtension, value, s.query.Find) || s.searchHiddenInExtension(o, value))
		if !found && s.wants(fieldPrinted) {
			text, _ := s.printer.Printed(s.printer.Open(readable.Body{Data: value})) // An extension that cannot be decoded is mostly an id, and no fault.
			s.searchDecoded(o, fieldPrinted, text)
		}
		return nil
	})
}

func (s *blockScan) searchHiddenInExtension(o *rowOutcome, value []byte) (found bool) {
	extension := readable.Body{Data: value}
	if s.query.MayHide(&s.reader, value, s.reader.FormOf(extension)) {
		s.query.Decode(&s.reader, extension, func(text []byte, hit search.Hit) {
			found = true
			s.note(o, fieldExtension, text, hit, noOffset)
		})
	}
	// Early versions of Rebus wrote headers in UTF-7, whose escapes start with a plus sign.
	if found || bytes.IndexByte(value, '+') < 0 {
		return found
	}
	headers, _ := s.finder.Headers("", nil, value) // Those before a fault still count.
	s.text = s.text[:0]
	for _, header := range headers.All {
		s.text = appendValues(s.text, header.Name, header.Value)
	}
	return s.searchDecoded(o, fieldExtension, s.text)
}

func (s *blockScan) readIndex() (err error) {
	s.section, err = s.block.BodyIndex(s.section)
	usable, _ := s.index.Decode(s.section) // A malformed index is for verify to report. The bodies still give the answer.
	lastRow := s.rows[len(s.rows)-1]
	s.indexed = usable && int(lastRow.Index) < len(s.index.Forms)
	return err
}

func (s *blockScan) searchBodies() error {
	stored, printed := s.wants(fieldBody), s.wants(fieldXML) || s.wants(fieldPrinted)
	if !stored && !printed {
		return nil
	}
	if err := s.readIndex(); err != nil {
		return err
	}
	if s.indexed && stored {
		for i, row := range s.rows {
			s.noteForm(&s.outcome[i], s.index.Forms[row.Index])
		}
		if !printed && (s.query.RulesOut(&s.index) || s.urisRuleOutBodies()) {
			return nil
		}
	}
	return s.eachValue(dump.Bodies, func(i int, value []byte, mayHit bool) (err error) {
		o := &s.outcome[i]
		before := len(o.hits)
		if stored && (!mayHit || !s.searchStored(o, fieldBody, value, s.query.Find)) {
			err = s.searchHidden(i, value)
		}
		if printed && err == nil && !s.settled(o) && s.printingMayAdd(i, value) {
			err = s.searchPrinted(i, value)
			slices.Reverse(o.hits[before:]) // The list is turned round in the end, and the body comes first.
		}
		return err
	})
}

// body returns row i's body with what its message says about it.
func (s *blockScan) body(i int, data []byte) (readable.Body, error) {
	// Reading the headers is dear, and they change nothing about WCF.
	if s.rows[i].Traits.WCF && !s.rows[i].Traits.JMS && len(data) > maxScalarSize {
		return readable.Body{Data: data}, nil
	}
	m, err := s.header(i)
	if err != nil {
		return readable.Body{}, err
	}
	body := content.Body(m)
	body.Data = data
	return body, nil
}

// maxScalarSize is that of a GUID, the longest value that only a body type can tell.
const maxScalarSize = 16

// searchHidden decodes a body if it may hold a pattern that its bytes do not spell out.
func (s *blockScan) searchHidden(i int, data []byte) error {
	var form bodytext.Form
	if s.indexed {
		if form = s.index.Forms[s.rows[i].Index]; !s.query.MayHide(&s.reader, data, form) {
			return nil
		}
	}
	body, err := s.body(i, data)
	if err != nil {
		return err
	}
	if !s.indexed {
		form = s.reader.FormOf(body)
	}
	o := &s.outcome[i]
	if s.indexed || s.query.MayHide(&s.reader, data, form) {
		form |= s.query.Decode(&s.reader, body, func(text []byte, hit search.Hit) { s.note(o, fieldBody, text, hit, noOffset) })
	}
	s.noteForm(o, form)
	return nil
}

func (s *blockScan) noteForm(o *rowOutcome, form bodytext.Form) {
	o.unreadable = o.unreadable || s.query.MayMiss(form)
	o.plainBytes = o.plainBytes || form&bodytext.Foreign != 0
}

// printingMayAdd is false only for a body that has just been searched without a hit, and whose printed form can have none.
func (s *blockScan) printingMayAdd(i int, data []byte) bool {
	t := s.rows[i].Traits
	if !s.indexed || !s.wants(fieldBody) || s.outcome[i].matched || !t.WCF || t.JMS || t.Undecodable != "" {
		return true
	}
	return s.printing.MayAdd(data, s.index.Forms[s.rows[i].Index])
}

// searchPrinted looks at a body as show prints it.
func (s *blockScan) searchPrinted(i int, data []byte) error {
	body, err := s.body(i, data)
	if err != nil {
		return err
	}
	c, field := s.printer.Open(body), fieldPrinted
	switch c.Kind {
	case readable.WCF, readable.BinaryXML:
		field = fieldXML
	case readable.XML, readable.JSON, readable.PlainText:
		if s.wants(fieldBody) && utf8.Valid(c.Data) {
			return nil // They are printed as they are.
		}
	}
	if o := &s.outcome[i]; s.wants(field) {
		text, fault := s.printer.Printed(c)
		o.unreadable = o.unreadable || fault != nil && !errors.Is(fault, readable.ErrUnknownFormat)
		if hit, ok := s.query.FindUTF8(text); ok {
			s.note(o, field, text, hit, hit.Start)
		}
	}
	return nil
}

// urisRuleOutBodies says whether the block's list of URIs shows that reading the bodies would add nothing.
// Only a block that has a body index lists the URIs that are escaped or compressed.
func (s *blockScan) urisRuleOutBodies() bool {
	if s.uris == nil {
		return false
	}
	holders, known, _ := s.block.URIHolders(func(uri []byte) bool { // With an error, known is false.
		_, found := s.uris.FindUTF8(uri)
		return found || s.seeksIPs && string(uri) == uriindex.OtherIPs
	})
	return known && !slices.ContainsFunc(holders, func(t *dump.Traits) bool { return s.listsHits() || len(s.searchAddresses(t)) == 0 })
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
