package wcf

import (
	"bytes"
	"math"
	"slices"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// Storage says what a search of a body's bytes would miss of the values that a [Walker] visits.
type Storage struct {
	// Binary is set for binary XML, which stores numbers, dates and GUIDs in binary.
	Binary bool
	// Dictionary is set if a value is one of [StaticStrings], and is stored as its number.
	Dictionary bool
	// Scattered is set if [Walker.Unpack] returns something, a value is stored in
	// pieces, or a byte array or ASCII in UTF-16 is long enough to hold a GUID or another document.
	Scattered bool
}

// StaticStrings returns the strings that binary XML may store as numbers. Do not change them.
func StaticStrings() [][]byte { return staticStrings() }

// Skimmer tells how bodies are stored, several times faster than walking them.
// The zero value is ready, and it reuses its memory.
type Skimmer struct {
	// GUID, if set, is given the text of each binary GUID, and Number that of each
	// binary number that may reach ten million. A scattered body may hold more.
	GUID, Number func(text []byte)

	unwrapper
	found Storage
	value []byte
}

// Framed skims a body for which IsFramed is true. It does not check text XML.
func (s *Skimmer) Framed(body []byte) (Storage, error) {
	c := cursor{data: body}
	s.read(&c)
	s.found = Storage{Binary: s.syntax >= syntaxBinary, Scattered: s.isPacked()}
	if c.err != nil || !s.found.Binary || s.found.Scattered {
		return s.found, c.err
	}
	err := s.unwrap(body, s.skim)
	return s.found, err
}

// Bare skims binary XML that has no framing.
func (s *Skimmer) Bare(doc []byte) (Storage, error) {
	s.found = Storage{Binary: true}
	err := s.skim(s.openBare(doc))
	return s.found, err
}

func (s *Skimmer) skim(reader nodeReader) error {
	for inText := false; ; {
		if !inText {
			s.binary.passLeaves(s.noteValue)
		}
		kind := reader.next()
		switch kind {
		case nodeNone:
			return reader.failure()
		case nodeStart, nodeArray:
			for i := range s.node.attributes {
				s.noteText(&s.node.attributes[i].value)
			}
			if kind == nodeArray {
				record := s.node.text.record.base()
				for value := range slices.Chunk(s.node.text.data, record.valueSize()) {
					s.noteValue(record, value)
				}
			}
		case nodeText, nodeComment:
			s.found.Scattered = s.found.Scattered || inText
			s.noteText(&s.node.text)
		case nodeEnd:
		}
		inText = kind == nodeText || kind == nodeComment
	}
}

func (s *Skimmer) noteText(t *text) {
	switch kind := t.record.base(); kind {
	case dictionaryText:
		s.found.Dictionary = s.found.Dictionary || t.entry == noEntry
	case startListText, qNameDictionaryText:
		s.found.Scattered = true
	default:
		s.noteValue(kind, t.data)
	}
}

func (s *Skimmer) noteValue(kind record, data []byte) {
	// The margin is for a single's text, which may be rounded up.
	const long = 9e6
	var magnitude float64
	switch kind {
	case uniqueIDText, uuidText:
		if s.GUID != nil {
			s.value = dotnet.AppendGUID(s.value[:0], data)
			s.GUID(s.value)
		}
	case bytes8Text, bytes16Text, bytes32Text:
		s.found.Scattered = s.found.Scattered || len(data) >= dotnet.GUIDSize
	case unicodeChars8Text, unicodeChars16Text, unicodeChars32Text:
		const shortestBase64 = 24
		s.found.Scattered = s.found.Scattered || bytes.Count(data, []byte{0}) >= shortestBase64
	case int32Text, int64Text:
		magnitude = float64(dotnet.Signed(data))
	case uint64Text:
		magnitude = float64(dotnet.Bits(data))
	case floatText:
		magnitude = float64(math.Float32frombits(uint32(dotnet.Bits(data))))
	case doubleText:
		magnitude = math.Float64frombits(dotnet.Bits(data))
	case decimalText:
		magnitude = float64(dotnet.Bits(data[8:]) | dotnet.Bits(data[4:8])<<32)
	}
	if math.Abs(magnitude) >= long && s.Number != nil {
		s.value = appendTyped(s.value[:0], kind, data)
		s.Number(s.value)
	}
}

// TextOffset returns how much of its document [Walker.WalkText] has read.
func (w *Walker) TextOffset() int { return w.text.scanner.End }
