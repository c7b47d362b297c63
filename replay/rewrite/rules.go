package rewrite

import (
	"fmt"
	"io"
	"strings"

	"github.com/mqrescue/mqrescue/internal/address"
	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/mapfile"
)

// Rule maps a host to a host, a CIDR block to one of equal size, or a whole
// queue, in any spelling, to another. [New] checks it.
type Rule struct {
	Old, New string
	// Place says where the rule was written, such as "map.csv, line 4". Errors start with it.
	Place string
}

// ParseRule reads OLD=NEW, where either side may be a format name with an equals sign of its own.
func ParseRule(text string) (Rule, error) {
	old, replacement, ok := addrmap.Split(text)
	if !ok {
		return Rule{}, fmt.Errorf("%s is not OLD=NEW; write it like 192.0.2.1=198.51.100.1", address.Quote(text))
	}
	if _, err := addrmap.KindOf(replacement); err != nil && strings.Contains(replacement, ",") {
		return Rule{}, fmt.Errorf("%s holds more than one rule or target; give each rule apart", address.Quote(text))
	}
	return Rule{Old: old, New: replacement, Place: address.Quote(text)}, nil
}

// SheetOptions settle what an ambiguous sheet leaves open. The zero value suits most sheets.
type SheetOptions struct {
	// OldColumn and NewColumn are each a header, a letter or a number from 1. Set both or neither.
	OldColumn, NewColumn string
	// Worksheet is a name in a workbook.
	Worksheet string
}

// Sheet is the content of a map file.
type Sheet struct {
	Rules []Rule
	// Layout tells people which columns were taken.
	Layout string
}

// ReadSheet reads rules from an .xlsx workbook or from delimited text, in the
// encodings and layouts that spreadsheets save. The name is for places and errors.
func ReadSheet(name string, r io.Reader, o SheetOptions) (Sheet, error) {
	read, err := mapfile.Read(name, r, mapfile.Options{Columns: [2]string{o.OldColumn, o.NewColumn}, Sheet: o.Worksheet})
	if err != nil {
		return Sheet{}, err
	}
	return Sheet{Rules: convertRules[Rule](read.Rules), Layout: read.Layout}, nil
}

func convertRules[To, From Rule | addrmap.Rule](rules []From) []To {
	converted := make([]To, len(rules))
	for i, rule := range rules {
		converted[i] = To(rule)
	}
	return converted
}
