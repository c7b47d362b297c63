package rewrite

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/mapfile"
)

// SheetOptions settle what a sheet leaves open. The zero value suits most sheets.
type SheetOptions struct {
	// Columns holds the old and the new column: each a header, a letter or a number from 1.
	Columns [2]string
	// Worksheet names the worksheet of a workbook.
	Worksheet string
}

// Sheet is a map file that has been read. Give it to [New] in [Options.Sheets].
type Sheet struct {
	// File identifies the very bytes that the rules come from.
	File  dump.Input
	Rules []Rule
	// Layout tells a person which columns were taken.
	Layout string
	// Others holds the sheet's other columns, such as an owner: their headers,
	// then a row for each rule. It is nil if the sheet has no header or no other column.
	Others [][]string
}

// Cell returns what the row of Rules[rule] has under a header of Others, in any letter case, or "" if there is no such column.
func (s Sheet) Cell(rule int, header string) string {
	if column := s.column(header); column >= 0 {
		return strings.TrimSpace(s.Others[rule+1][column])
	}
	return ""
}

// HasColumn reports whether Others has a column with that header.
func (s Sheet) HasColumn(header string) bool { return s.column(header) >= 0 }

func (s Sheet) column(header string) int {
	if len(s.Others) == 0 {
		return -1
	}
	return slices.IndexFunc(s.Others[0], func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), strings.TrimSpace(header)) })
}

// ReadSheet reads old and new addresses from a workbook (.xlsx) or from text such
// as CSV. Where the sheet could be read in two ways, the error says so and names
// the choices. name is for errors and for the archive's manifest.
func ReadSheet(name string, r io.Reader, o SheetOptions) (Sheet, error) {
	var content bytes.Buffer
	read, err := mapfile.Read(name, io.TeeReader(r, &content), mapfile.Options{Columns: o.Columns, Sheet: o.Worksheet})
	if err != nil {
		return Sheet{}, err
	}
	sum := sha256.Sum256(content.Bytes())
	return Sheet{
		File:  dump.Input{Name: name, Size: int64(content.Len()), SHA256: hex.EncodeToString(sum[:])},
		Rules: convertRules[Rule](read.Rules), Layout: read.Layout, Others: read.Others,
	}, nil
}
