package mapfile

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mqrescue/mqrescue/internal/addrmap"
)

// Delimiters that are not one character between cells.
const (
	equalsSign = '=' // OLD=NEW, as on the command line
	spaces     = ' ' // aligned columns
)

// sampleRows are enough to tell the delimiter.
const sampleRows = 200

func readText(name string, data []byte) (*table, error) {
	// UTF-16 may take half as much again in UTF-8.
	text, err := decode(name, bytes.NewReader(data), 2*MaxBytes)
	if err != nil {
		return nil, err
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "<") {
		return nil, errors.New(name + " holds JSON or XML, not a sheet; a map file is .xlsx or CSV with an old and a new column")
	}
	t := &table{name: name, unit: "line"}
	for s := (splitter{text: text, delimiter: chooseDelimiter(text)}); s.text != ""; {
		if err := t.add(s.next()); err != nil {
			return nil, err
		}
	}
	return t.splitAgain()
}

// splitAgain mends a table whose lines a spreadsheet put whole into one column,
// as it does when it expects another delimiter.
func (t *table) splitAgain() (*table, error) {
	if slices.ContainsFunc(t.rows, func(r row) bool { return !isOneCell(r) || strings.Contains(firstCell(r), "\n") }) {
		return t, nil
	}
	var sample strings.Builder
	for _, r := range t.rows {
		sample.WriteString(firstCell(r) + "\n")
	}
	split := &table{name: t.name, worksheet: t.worksheet, unit: t.unit}
	delimiter := chooseDelimiter(sample.String())
	for _, r := range t.rows {
		s := splitter{text: r.shown(len(r.cells)-1) + "\n", delimiter: delimiter}
		_, cells := s.next()
		if err := split.add(r.number, cells); err != nil {
			return nil, err
		}
	}
	return split, nil
}

// clean drops the padding around a cell, and the marks that keep a spreadsheet from reading it as a number.
func clean(cell string) string {
	isPadding := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	cell = norm.NFC.String(strings.TrimFunc(strings.ReplaceAll(cell, notText, ""), isPadding)) // as Windows composes accents
	switch {
	case len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`):
		cell = cell[2 : len(cell)-1]
	case strings.HasPrefix(cell, "'"):
		cell = strings.TrimSuffix(cell[1:], "'")
	}
	return strings.TrimFunc(cell, isPadding)
}

// chooseDelimiter takes the one that uncovers the most addresses and headers, in rows that could be a rule.
func chooseDelimiter(text string) byte {
	best, most := byte(','), 0
	for _, delimiter := range []byte{',', ';', '\t', '|', equalsSign, spaces} {
		s, uncovered := splitter{text: text, delimiter: delimiter}, 0
		for rows := 0; rows < sampleRows && s.text != ""; {
			_, cells := s.next()
			hosts, sure := 0, 0
			for _, cell := range cells {
				if cell = withoutComment(clean(cell)); looksLikeAddress(cell) && !strings.ContainsAny(cell, "\t,|") || parseHeader(cell).side != neither {
					sure++
				} else if isValid(cell) {
					hosts++
				}
			}
			// Every word of a sentence looks like a host name.
			rows += min(len(cells), 1)
			if sure+hosts >= 2 && (delimiter != spaces || len(cells) == 2 || looksLikeAddress(cells[0]) && looksLikeAddress(cells[1])) {
				uncovered += 1 + min(sure, 2)
			}
		}
		if uncovered > most {
			best, most = delimiter, uncovered
		}
	}
	return best
}

// splitter cuts text, which ends in a line feed, into rows. Unlike encoding/csv it allows padding around
// quotes, and an unclosed quote does not swallow the rows that follow it.
type splitter struct {
	text      string
	delimiter byte
	// literal takes no line for a comment.
	literal bool
	line    int
	cells   []string
}

// next returns a row's first line number and its cells, which the next call overwrites.
func (s *splitter) next() (int, []string) {
	s.line++
	first := s.line
	line, rest, _ := strings.Cut(s.text, "\n")
	s.cells = s.cells[:0]
	switch {
	case !s.literal && isComment(line, s.delimiter):
		s.text = rest
	case s.delimiter == equalsSign || s.delimiter == spaces:
		s.text = rest
		s.cells = splitLoosely(line, s.delimiter)
	default:
		for more := true; more; {
			var cell string
			cell, more = s.cell()
			if len(s.cells) < maxColumns {
				s.cells = append(s.cells, cell)
			}
		}
	}
	return first, s.cells
}

// passedOver matches a sep= line, a line drawn under a header, and a Markdown fence.
var passedOver = regexp.MustCompile("^(?i:[\" ]*sep=[,;\t|]|[-=|:+ \t]*$|```)")

// numbered matches a row that starts with # and counts: a row number, or a spreadsheet's error value.
var numbered = regexp.MustCompile(`^[" ]*#(\d+|N/A|REF!|VALUE!|NAME\?)[" ]*([,;\t|]|$)`)

// isComment reports whether a line holds no cells. #TYPE is a comment, but a
// header may start with a column called #, or be commented out as a whole.
func isComment(line string, delimiter byte) bool {
	comment, found := strings.CutPrefix(strings.TrimLeft(line, `" `), "#")
	if !found || numbered.MatchString(line) {
		return passedOver.MatchString(line)
	}
	r := row{cells: strings.SplitN(strings.ReplaceAll(comment, `"`, ""), string(delimiter), maxColumns)}
	return delimiter == spaces || !isHeader(r) || r.hasAddress()
}

var quoted = regexp.MustCompile(`^[ \xa0]*"((?:[^"]|"")*)"[ \xa0]*`)

// cell takes one cell, and reports whether its row goes on.
func (s *splitter) cell() (string, bool) {
	ends := string(s.delimiter) + "\n"
	end := strings.IndexAny(s.text, ends)
	cell := s.text[:end]
	if strings.Contains(cell, `"`) {
		if match := quoted.FindStringSubmatch(s.text); match != nil && strings.IndexAny(s.text[len(match[0]):], ends) == 0 {
			cell, end = strings.ReplaceAll(match[1], `""`, `"`), len(match[0])
			s.line += strings.Count(cell, "\n")
		}
	}
	more := s.text[end] == s.delimiter
	s.text = s.text[end+1:]
	return cell, more
}

// splitLoosely cuts OLD=NEW, OLD -> NEW, or columns that are aligned with spaces.
func splitLoosely(line string, delimiter byte) []string {
	line, _, _ = strings.Cut(line, " #")
	for _, arrow := range []string{"->", "=>", "→"} {
		if strings.Contains(line, arrow) {
			return strings.SplitN(line, arrow, maxColumns)
		}
	}
	if delimiter == equalsSign {
		old, replacement, _ := addrmap.Split(line)
		return []string{cmp.Or(old, line), replacement}
	}
	var cells []string
	for word := range strings.FieldsSeq(line) {
		// A header such as Old IP is one cell.
		if last := len(cells) - 1; last >= 0 && isAddressWord(strings.ToLower(word)) && parseHeader(cells[last]).side != neither {
			cells[last] += " " + word
		} else if len(cells) < maxColumns {
			cells = append(cells, word)
		}
	}
	return cells
}
